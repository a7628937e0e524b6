//! What each function of a translation unit means: a checksum of its preprocessed text and of all that it names.
//!
//! Compiled code would not do for mutants. They also run what the compiler drops from the original.

mod items;
pub mod markers;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::items::{Item, Unit, Word, is_keyword};
use super::lexer::{self, TokenKind};
use sievert_model::digest::digest;

#[derive(Default)]
pub struct Meaning {
    /// The functions that the mutated files define.
    pub functions: Vec<Function>,
    /// Covers all else that a run could use: other functions and objects that are external or start themselves.
    pub rest: u64,
    /// Those of `functions` that the rest names.
    called: Vec<usize>,
    /// The external functions that others provide: those that other files define and system headers declare.
    pub foreign: BTreeSet<String>,
    /// The functions that it uses and leaves to other units to define.
    pub imports: BTreeSet<String>,
    /// The names that it declares weak, so that the linker may bind them to another definition or to none.
    pub weak: BTreeSet<String>,
    pub has_main: bool,
    /// The parts, between slashes, of the mutated files' strings.
    pub strings: BTreeSet<String>,
    /// It assembles a file that the preprocessor does not see.
    pub includes_binary: bool,
}

pub struct Function {
    pub path: String,
    pub name: String,
    /// Covers no other mutated function's body.
    pub checksum: u64,
    pub is_external: bool,
    /// Those of the unit's `functions` that it names.
    calls: Vec<usize>,
}

/// A part of an item.
struct Piece {
    checksum: u64,
    /// The items that declare a name in it.
    uses: Vec<usize>,
}

struct Graph {
    /// By item: its header, then its body.
    pieces: Vec<[Piece; 2]>,
    is_mutated: Vec<bool>,
    /// They change the meaning of whatever follows.
    pragmas: Vec<usize>,
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A string can name a function too, for `dlsym` or an alias.
fn name<'a>(word: &Word<'a>) -> Option<&'a [u8]> {
    match word.kind {
        TokenKind::Word => Some(word.text),
        TokenKind::Quoted => word.text.get(1..word.text.len() - 1),
        _ => None,
    }
}

fn includes_binary(unit: &Unit) -> bool {
    unit.words.iter().any(|word| word.kind == TokenKind::Quoted && text(word.text).contains(".incbin"))
}

fn weak_names(unit: &Unit, item: &Item) -> Vec<String> {
    let header = &unit.words[item.words.start..item.body];
    if let Some(pragma) = header.first().filter(|word| word.kind == TokenKind::Directive) {
        let pragma = text(pragma.text);
        return pragma.split_whitespace().skip_while(|word| *word != "weak").skip(1).map(String::from).collect();
    }
    let is_weak = header.iter().any(|word| matches!(word.text, b"weak" | b"__weak__"));
    if is_weak { item.declares.iter().map(|name| text(name)).collect() } else { Vec::new() }
}

impl Meaning {
    /// For C++, in which the whole unit counts as one.
    pub fn whole(preprocessed: &[u8]) -> Self {
        let unit = Unit::words_of(preprocessed);
        Self { rest: checksum_of(&unit.words), includes_binary: includes_binary(&unit), ..Self::default() }
    }

    /// `mutated` gives the path of a file that is mutated, from the compiler's name for it.
    pub fn of(preprocessed: &[u8], mutated: impl Fn(&str) -> Option<String>) -> Self {
        let unit = Unit::of(preprocessed);
        let paths: Vec<Option<String>> =
            unit.files.iter().map(|file| (!file.is_system).then(|| mutated(&file.name)).flatten()).collect();
        let graph = Graph::new(&unit, &paths);
        let functions: Vec<usize> = (0..unit.items.len()).filter(|index| graph.is_mutated[*index]).collect();
        let follow = |roots: &[usize]| {
            let (named, checksum) = graph.follow(roots);
            (named.iter().filter_map(|index| functions.binary_search(index).ok()).collect(), checksum)
        };
        let defined: HashSet<&[u8]> = unit.items.iter().filter_map(|item| item.function).collect();
        let has_main = defined.contains(&b"main"[..]);
        let mut meaning = Self { has_main, includes_binary: includes_binary(&unit), ..Self::default() };
        let mut roots = Vec::new();
        for (index, item) in unit.items.iter().enumerate() {
            if unit.files[item.file].is_system {
                meaning.foreign.extend(item.declares.iter().map(|name| text(name)));
                continue;
            }
            match (item.function.map(text), paths[item.file].clone()) {
                (Some(name), Some(path)) => {
                    let (calls, checksum) = follow(&[index]);
                    meaning.functions.push(Function { path, name, checksum, is_external: item.is_external, calls });
                }
                (name, _) => meaning.foreign.extend(name.filter(|_| item.is_external)),
            }
            meaning.weak.extend(weak_names(&unit, item));
            roots.extend((item.starts_itself || item.is_external && !graph.is_mutated[index]).then_some(index));
            let used = graph.pieces[index][1].uses.iter().flat_map(|used| &unit.items[*used].declares);
            meaning.imports.extend(used.filter(|name| !defined.contains(*name)).map(|name| text(name)));
            let strings = unit.words[item.words.clone()].iter().filter(|word| word.kind == TokenKind::Quoted);
            let parts = strings.filter_map(name).flat_map(|string| string.split(|byte| *byte == b'/'));
            meaning.strings.extend(parts.filter(|_| paths[item.file].is_some()).map(text));
        }
        (meaning.called, meaning.rest) = follow(&roots);
        meaning
    }

    /// The functions that nothing leads to, if other units call only those that are `wanted`.
    pub fn unused(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Function> {
        let mut is_used = vec![false; self.functions.len()];
        let is_wanted = |index: &usize| self.functions[*index].name == "main" || wanted(&self.functions[*index].name);
        let mut open: Vec<usize> = (0..is_used.len()).filter(is_wanted).chain(self.called.iter().copied()).collect();
        while let Some(index) = open.pop() {
            if !std::mem::replace(&mut is_used[index], true) {
                open.extend(&self.functions[index].calls);
            }
        }
        self.functions.iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|(function, _)| function)
    }
}

fn checksum_of(words: &[Word]) -> u64 {
    digest(words.iter().map(|word| word.text).collect::<Vec<_>>().join(&b' '))
}

impl Graph {
    fn new(unit: &Unit, paths: &[Option<String>]) -> Self {
        let mut declarers: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for (index, item) in unit.items.iter().enumerate() {
            item.declares.iter().for_each(|name| declarers.entry(name).or_default().push(index));
        }
        let piece = |words: &[Word]| {
            let mut uses: Vec<usize> =
                words.iter().filter_map(|word| declarers.get(name(word)?)).flatten().copied().collect();
            uses.sort_unstable();
            uses.dedup();
            Piece { checksum: checksum_of(words), uses }
        };
        let pieces =
            |item: &Item| [item.words.start..item.body, item.body..item.words.end].map(|at| piece(&unit.words[at]));
        let is_pragma = |index: &usize| unit.words[unit.items[*index].words.start].kind == TokenKind::Directive;
        Self {
            pieces: unit.items.iter().map(pieces).collect(),
            is_mutated: unit.items.iter().map(|item| item.function.is_some() && paths[item.file].is_some()).collect(),
            pragmas: (0..unit.items.len()).filter(is_pragma).collect(),
        }
    }

    /// All that `roots` name at any remove, and its checksum. The bodies of other mutated functions are left out.
    fn follow(&self, roots: &[usize]) -> (BTreeSet<usize>, u64) {
        let mut seen: BTreeSet<usize> = roots.iter().chain(&self.pragmas).copied().collect();
        let counted = |index: usize| {
            let has_body = !self.is_mutated[index] || roots.binary_search(&index).is_ok();
            &self.pieces[index][..1 + usize::from(has_body)]
        };
        let mut open = roots.to_vec();
        while let Some(index) = open.pop() {
            open.extend(counted(index).iter().flat_map(|piece| &piece.uses).filter(|used| seen.insert(**used)));
        }
        let checksum = digest(seen.iter().copied().flat_map(counted).map(|piece| piece.checksum).collect::<Vec<_>>());
        (seen, checksum)
    }
}

/// The identifiers of some source text, other than keywords and the compiler's own.
pub fn names(source: &[u8]) -> impl Iterator<Item = &[u8]> {
    let words = lexer::tokens(source).into_iter().filter(|token| token.kind == TokenKind::Word);
    words.map(|token| &source[token.span.range()]).filter(|word| !is_keyword(word) && !word.starts_with(b"__builtin_"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNIT: &str = "# 1 \"lib.c\"\nenum { SIZE = 2 }; struct pair { int a[SIZE]; }; static const int table[] = { 7 };
        static int leaf(struct pair *p) { return p->a[0]; } int look(void) { return table[0] + leaf(0); }
        int idle(void) { return 1; }\n# 1 \"test.c\"\nstatic int want(void) { return 5; } int main(void) { return look() != want(); }";

    fn read(text: &str) -> Meaning {
        Meaning::of(text.as_bytes(), |file| (file == "lib.c").then(|| file.to_owned()))
    }

    /// What changes when `old` becomes `new`.
    fn changed(old: &str, new: &str) -> Vec<String> {
        let parts = |text: &str| {
            let Meaning { functions, rest, .. } = read(text);
            let functions = functions.into_iter().map(|function| (function.name, function.checksum));
            functions.chain([("the rest".to_owned(), rest)]).collect::<Vec<_>>()
        };
        assert!(UNIT.contains(old));
        let after = parts(&UNIT.replace(old, new));
        parts(UNIT).into_iter().filter(|part| !after.contains(part)).map(|(name, _)| name).collect()
    }

    #[test]
    fn a_change_reaches_those_that_name_it() {
        assert_eq!(changed("a[0]", "a[1]"), ["leaf"]);
        assert_eq!(changed("{ 7 }", "{ 8 }"), ["look"]);
        assert_eq!(changed("SIZE = 2", "SIZE = 3"), ["leaf", "look"]);
        assert_eq!(changed("return 5", "return 6"), ["the rest"]);
        assert_eq!(changed("int idle(void)", "long idle(void)"), ["idle"]);
        assert_eq!(changed("struct pair {", "\n#pragma pack(1)\nstruct pair {"), ["leaf", "look", "idle", "the rest"]);
    }

    #[test]
    fn what_nothing_names_changes_nothing_unless_it_starts_itself() {
        assert_eq!(changed("int idle", "\n\nint added(int n) { return n; } struct more { int n; }; int idle"), [""; 0]);
        assert_eq!(
            changed("int idle", "__attribute__((constructor)) static void init(void) { } int idle"),
            ["the rest"]
        );
    }

    #[test]
    fn weak_names_are_known() {
        let more = "void a(void) __attribute__((weak)); void b(void);\n#pragma weak b\nint idle";
        assert_eq!(read(&UNIT.replace("int idle", more)).weak, ["a".to_owned(), "b".to_owned()].into());
    }

    #[test]
    fn a_function_is_unused_if_no_chain_of_names_leads_to_it() {
        let meaning = read(UNIT);
        assert_eq!(meaning.unused(|_| false).map(|function| &function.name).collect::<Vec<_>>(), ["idle"]);
        assert_eq!(meaning.unused(|name| name == "idle").count(), 0);
    }
}
