//! What each function of a translation unit means: a checksum of its preprocessed text and of all that it names.
//!
//! Compiled code would not do for mutants. They also run what the compiler drops from the original.

mod graph;
mod items;
pub mod lines;
pub mod markers;
mod words;

use std::collections::{BTreeSet, HashSet};

use self::graph::{Closure, ItemGraph};
use self::items::{Item, ItemizedUnit};
use self::words::{Word, Words, checksum_of, is_keyword};
use crate::lexer::{self, TokenKind};

/// What one translation unit defines and uses.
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

impl Meaning {
    /// For a unit of C++ that has no mutated function, and so counts as one.
    pub fn whole(preprocessed: &[u8]) -> Self {
        let words = Words::of(preprocessed);
        Self { rest: checksum_of(&words.all), includes_binary: words.includes_binary(), ..Self::default() }
    }

    /// `mutated` gives the path of a file that is mutated, from the compiler's name for it.
    pub fn of(preprocessed: &[u8], mutated: impl Fn(&str) -> Option<String>) -> Self {
        let unit = ItemizedUnit::of(preprocessed);
        let files = &unit.words.files;
        let paths: Vec<Option<String>> =
            files.iter().map(|file| if file.is_system { None } else { mutated(&file.name) }).collect();
        let graph = ItemGraph::new(&unit, |item| item.function.is_some() && paths[item.file].is_some());
        // The items that become `functions`, in the same order.
        let mutated_items: Vec<usize> = (0..unit.items.len()).filter(|index| graph.is_mutated(*index)).collect();
        let functions_in = |closure: &Closure| -> Vec<usize> {
            closure.items.iter().filter_map(|item| mutated_items.binary_search(item).ok()).collect()
        };
        let defined: HashSet<&[u8]> = unit.items.iter().filter_map(|item| item.function).collect();

        let has_main = defined.contains(b"main".as_slice());
        let mut meaning = Self { has_main, includes_binary: unit.words.includes_binary(), ..Self::default() };
        let mut roots_of_rest = Vec::new();
        for (index, item) in unit.items.iter().enumerate() {
            if files[item.file].is_system {
                meaning.foreign.extend(item.declares.iter().copied().map(text));
                continue;
            }
            let path = &paths[item.file];
            if let Some(name) = item.function.map(text) {
                if let Some(path) = path {
                    let closure = graph.closure(&[index]);
                    meaning.functions.push(Function {
                        path: path.clone(),
                        name,
                        checksum: closure.checksum,
                        is_external: item.is_external,
                        calls: functions_in(&closure),
                    });
                } else if item.is_external {
                    meaning.foreign.insert(name);
                }
            }
            if item.starts_itself || (item.is_external && !graph.is_mutated(index)) {
                roots_of_rest.push(index);
            }
            if path.is_some() {
                meaning.strings.extend(parts_of_strings(unit.whole(item)));
            }
            let used = graph.used_in_body(index).iter().flat_map(|used| &unit.items[*used].declares);
            meaning.imports.extend(used.filter(|name| !defined.contains(*name)).copied().map(text));
            meaning.weak.extend(weak_names(&unit, item));
        }
        let rest = graph.closure(&roots_of_rest);
        meaning.rest = rest.checksum;
        meaning.called = functions_in(&rest);
        meaning
    }

    /// The functions that nothing leads to, if other units call only those that are `wanted`.
    pub fn unused(&self, wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = &Function> {
        let mut pending = self.called.clone();
        for (index, function) in self.functions.iter().enumerate() {
            if function.name == "main" || wanted(&function.name) {
                pending.push(index);
            }
        }
        let mut is_used = vec![false; self.functions.len()];
        while let Some(index) = pending.pop() {
            if !is_used[index] {
                is_used[index] = true;
                pending.extend(&self.functions[index].calls);
            }
        }
        self.functions.iter().zip(is_used).filter(|(_, is_used)| !is_used).map(|(function, _)| function)
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The parts between slashes of each string among `words`.
fn parts_of_strings(words: &[Word]) -> impl Iterator<Item = String> {
    let strings = words.iter().filter(|word| word.kind == TokenKind::Quoted).filter_map(Word::name);
    strings.flat_map(|string| string.split(|byte| *byte == b'/')).map(text)
}

/// The names that `item` declares weak, by an attribute or by `#pragma weak`.
fn weak_names(unit: &ItemizedUnit, item: &Item) -> Vec<String> {
    if let Some(pragma) = unit.pragma(item).map(text) {
        return pragma.split_whitespace().skip_while(|word| *word != "weak").skip(1).map(String::from).collect();
    }
    let is_weak = unit.header(item).iter().any(|word| matches!(word.text, b"weak" | b"__weak__"));
    if is_weak { item.declares.iter().copied().map(text).collect() } else { Vec::new() }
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
