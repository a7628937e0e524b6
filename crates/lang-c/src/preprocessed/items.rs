//! Splits a preprocessed unit into its declarations at file scope, and finds the names that each declares.
//!
//! It reads the real compiler's output, which libclang may not accept, so it works on tokens. Where it cannot tell,
//! it takes a name as declared: that links more declarations together, and never fewer.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::LazyLock;

use crate::lexer::{self, TokenKind};

const KEYWORDS: &str = "auto bool break case char const constexpr continue default do double else enum extern float \
    for goto if inline int long register restrict return short signed sizeof static struct switch thread_local typedef \
    union unsigned void volatile while _Bool _Complex _Noreturn _Thread_local __const __extension__ __inline \
    __inline__ __int128 __restrict __restrict__ __signed__ __thread __volatile__";
/// Keywords whose parentheses declare nothing.
const WITH_OPERAND: &str = "alignas asm static_assert typeof typeof_unqual _Alignas _Atomic _BitInt _Static_assert \
    __asm __asm__ __attribute __attribute__ __declspec __typeof __typeof__";
/// Attributes that give a declaration an effect even if nothing names it.
const SELF_STARTING: &str = "alias constructor destructor ifunc section used";

pub fn is_keyword(word: &[u8]) -> bool {
    static ALL: LazyLock<HashSet<&[u8]>> =
        LazyLock::new(|| KEYWORDS.split(' ').chain(WITH_OPERAND.split(' ')).map(str::as_bytes).collect());
    ALL.contains(word)
}

fn is_among(list: &str, word: &[u8]) -> bool {
    list.as_bytes().split(|byte| *byte == b' ').any(|known| known == word)
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub kind: TokenKind,
    pub text: &'a [u8],
    /// An index into `Unit::files`.
    file: usize,
}

pub struct File {
    /// As the compiler names it.
    pub name: String,
    pub is_system: bool,
}

pub struct Item<'a> {
    pub words: Range<usize>,
    /// Where a function's body starts; for anything else, its end.
    pub body: usize,
    pub file: usize,
    pub declares: Vec<&'a [u8]>,
    pub function: Option<&'a [u8]>,
    /// Other units can use it: it defines a function or an object that is not static.
    pub is_external: bool,
    /// It has an effect even if nothing names it.
    pub starts_itself: bool,
}

pub struct Unit<'a> {
    pub words: Vec<Word<'a>>,
    pub files: Vec<File>,
    pub items: Vec<Item<'a>>,
}

impl<'a> Unit<'a> {
    /// Without items, for a language whose declarations cannot be told apart.
    pub fn words_of(text: &'a [u8]) -> Self {
        let unnamed = File { name: String::new(), is_system: false };
        let (mut unit, mut file) = (Self { words: Vec::new(), files: vec![unnamed], items: Vec::new() }, 0);
        for token in lexer::tokens(text).into_iter().filter(|token| token.kind != TokenKind::Comment) {
            let text = &text[token.span.range()];
            let parts = if token.kind == TokenKind::Directive { lexer::directive_words(text) } else { Vec::new() };
            match parts[..] {
                [[b'0'..=b'9', ..], name, ref flags @ ..] => file = unit.file(name, flags),
                [b"pragma", b"GCC" | b"clang", b"diagnostic", ..] => {}
                _ => unit.words.push(Word { kind: token.kind, text, file }),
            }
        }
        unit
    }

    /// The file that a line marker names.
    fn file(&mut self, quoted: &[u8], flags: &[&[u8]]) -> usize {
        let name = String::from_utf8_lossy(&unquoted(quoted)).into_owned();
        self.files.iter().position(|file| file.name == name).unwrap_or_else(|| {
            // Later markers also say "system" around the use of a system macro, so only the first one counts.
            self.files.push(File { name, is_system: flags.contains(&&b"3"[..]) });
            self.files.len() - 1
        })
    }

    pub fn of(text: &'a [u8]) -> Self {
        let mut unit = Self::words_of(text);
        let mut types = HashSet::new();
        let mut extents: Vec<(Range<usize>, usize)> = Vec::new();
        while let Some(start) = Some(extents.last().map_or(0, |(last, _)| last.end)).filter(|at| *at < unit.words.len())
        {
            let (body, end) = unit.extent(start);
            // A K&R definition declares its parameters, each with a semicolon, between its name and its body.
            let header = (body == start).then(|| extents.iter().rposition(|(words, _)| unit.is_old_header(words)));
            let start = header
                .flatten()
                .and_then(|first| extents.drain(first..).next())
                .map_or(start, |(words, _)| words.start);
            extents.push((start..end, body));
        }
        unit.items = extents.into_iter().map(|(words, body)| unit.item(words, body, &mut types)).collect();
        unit
    }

    fn text(&self, at: usize) -> &'a [u8] {
        self.words.get(at).map_or(&[], |word| word.text)
    }

    fn is_name(&self, at: usize) -> bool {
        self.words.get(at).is_some_and(|word| word.kind == TokenKind::Word && !is_keyword(word.text))
    }

    /// The position after the word at `at`, or after the whole group that it opens.
    fn skip(&self, mut at: usize) -> usize {
        let mut depth = 0;
        loop {
            match self.text(at) {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
            at += 1;
            if depth <= 0 || at >= self.words.len() {
                return at;
            }
        }
    }

    /// At `struct`, `union` or `enum`: its tag, and the position of its members or of whatever else follows.
    fn aggregate(&self, at: usize) -> Option<(Option<&'a [u8]>, usize)> {
        let (mut tag, mut next) = (None, matches!(self.text(at), b"struct" | b"union" | b"enum").then_some(at + 1)?);
        loop {
            match self.text(next) {
                b"__attribute__" | b"__attribute" => next = self.skip(next + 1),
                b"[" if self.text(next + 1) == b"[" => next = self.skip(next),
                b":" => next = (next..).find(|at| matches!(self.text(*at), b"{" | b";" | b""))?,
                name if tag.is_none() && self.is_name(next) => (tag, next) = (Some(name), next + 1),
                _ => return Some((tag, next)),
            }
        }
    }

    /// Where the body of the item at `start` begins, and where the item ends.
    fn extent(&self, start: usize) -> (usize, usize) {
        let (mut at, mut is_initialised) = (start, false);
        while at < self.words.len() {
            match (self.text(at), self.aggregate(at)) {
                (b";", _) => return (at + 1, at + 1),
                ([b'#', ..], _) if at == start => return (at + 1, at + 1),
                (b"{", _) if !is_initialised => return (at, self.skip(at)),
                (_, Some((_, members))) if self.text(members) == b"{" => at = members,
                (word, _) => is_initialised |= word == b"=",
            }
            at = self.skip(at);
        }
        (self.words.len(), self.words.len())
    }

    fn is_old_header(&self, words: &Range<usize>) -> bool {
        let goes_on = |at: usize| self.words.get(at).is_some_and(|word| word.kind == TokenKind::Word);
        words.clone().any(|at| self.text(at) == b")" && goes_on(at + 1) && !is_among(WITH_OPERAND, self.text(at + 1)))
    }

    /// The names that the declarators in `header` declare, each with whether a parameter list follows it.
    fn declarators(&self, header: Range<usize>, types: &HashSet<&[u8]>) -> Vec<(&'a [u8], bool)> {
        let (mut found, mut at) = (Vec::new(), header.start);
        while at < header.end {
            let has_list = self.text(at + 1) == b"(";
            at = match (self.text(at), self.aggregate(at)) {
                (_, Some((_, next))) => next,
                (b"[" | b"{", _) => self.skip(at),
                (b"=", _) => std::iter::successors(Some(at), |at| Some(self.skip(*at)))
                    .find(|at| *at >= header.end || self.text(*at) == b",")
                    .unwrap_or(header.end),
                (word, _) if has_list && (word == b")" || is_keyword(word) && is_among(WITH_OPERAND, word)) => {
                    self.skip(at + 1)
                }
                (word, _) if self.is_name(at) && !types.contains(word) => {
                    found.push((word, has_list));
                    if has_list { self.skip(at + 1) } else { at + 1 }
                }
                _ => at + 1,
            };
        }
        found
    }

    /// The tags and enumerators that `header` defines, however deeply.
    fn members(&self, header: Range<usize>) -> Vec<&'a [u8]> {
        let mut found = Vec::new();
        for (at, (tag, open)) in header.filter_map(|at| Some((at, self.aggregate(at)?))) {
            found.extend(tag.filter(|_| self.text(open) == b"{"));
            if self.text(at) == b"enum" && self.text(open) == b"{" {
                let starts = (open..self.skip(open)).filter(|at| matches!(self.text(*at), b"{" | b","));
                found.extend(starts.filter(|at| self.is_name(at + 1)).map(|at| self.text(at + 1)));
            }
        }
        found
    }

    /// `types` holds the typedef names so far.
    fn item(&self, words: Range<usize>, body: usize, types: &mut HashSet<&'a [u8]>) -> Item<'a> {
        let (header, file) = (words.start..body, self.words[words.start].file);
        let outermost =
            std::iter::successors(Some(header.start), |at| Some(self.skip(*at))).take_while(|at| *at < body);
        let outermost: Vec<&[u8]> = outermost.map(|at| self.text(at)).collect();
        let says = |word: &str| outermost.contains(&word.as_bytes());
        let declarators = self.declarators(header.clone(), types);
        let named = declarators.iter().find(|(_, has_list)| *has_list).or(declarators.last());
        let function = named.map(|(name, _)| *name).filter(|_| body < words.end);
        let is_object = declarators.iter().any(|(_, has_list)| !has_list) && (!says("extern") || says("="));
        let is_attribute = |at: usize| {
            let name = self.text(at).strip_prefix(b"__").and_then(|name| name.strip_suffix(b"__"));
            is_among(SELF_STARTING, name.unwrap_or(self.text(at)))
        };
        let has_attributes = says("__attribute__") || says("__attribute") || says("[");
        let starts_itself = has_attributes && header.clone().any(is_attribute)
            || matches!(self.text(words.start), b"asm" | b"__asm" | b"__asm__")
            || body < words.end && function.is_none();
        let mut declares: Vec<&[u8]> = declarators.into_iter().map(|(name, _)| name).collect();
        types.extend(declares.iter().filter(|_| says("typedef")));
        declares.extend(self.members(header));
        let is_external = (function.is_some() || is_object) && !says("static") && !says("typedef");
        Item { words, body, file, declares, function, is_external, starts_itself }
    }
}

/// The bytes of a line marker's string.
pub fn unquoted(quoted: &[u8]) -> Vec<u8> {
    let (mut rest, mut bytes) = (quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] => return bytes,
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => ((a & 3) << 6 | (b & 7) << 3 | c & 7, 4),
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each item: its names, then `()` for a function, `+` if it is external and `!` if it starts itself.
    fn outline(text: &str) -> Vec<String> {
        let describe = |item: &Item| {
            let marks = [(item.function.is_some(), "()"), (item.is_external, "+"), (item.starts_itself, "!")];
            let marks: String = marks.iter().filter(|(is_set, _)| *is_set).map(|(_, mark)| *mark).collect();
            format!("{}{marks}", String::from_utf8_lossy(&item.declares.join(&b' ')))
        };
        Unit::of(text.as_bytes()).items.iter().map(describe).collect()
    }

    #[test]
    fn declarations_name_what_they_declare_and_not_what_they_use() {
        let text = "typedef struct s { enum { A, B = A } kind; int n; } s_t; extern s_t *make(int n), one;
                    static int table[B] = { A, 2 }, last = A; void (*hook)(s_t *p); enum e : char { C };";
        assert_eq!(outline(text), ["s_t s A B", "make one", "table last", "hook+", "e C"]);
    }

    #[test]
    fn a_function_ends_with_its_body_in_every_style() {
        let text = "struct s get(void) { return x; } static void (*pick(int i))(int) { return 0; }
                    int old(a, b) int a; char *b; { return a; } int (odd)(void) { } int after;";
        assert_eq!(outline(text), ["get()+", "pick()", "old a b()+", "odd()+", "after+"]);
    }

    #[test]
    fn what_runs_unnamed_is_marked() {
        let text = "static void __attribute__((__constructor__)) init(void) { } __asm__(\"nop\"); static int used;";
        assert_eq!(outline(text), ["init()!", "!", "used"]);
    }

    #[test]
    fn a_system_macro_does_not_make_a_system_file() {
        let unit = Unit::of(b"# 1 \"a\\303\\251.c\"\n# 1 \"/s.h\" 1 3\nint s;\n# 2 \"a\\303\\251.c\" 3 4\nint a;");
        let files: Vec<_> =
            unit.items.iter().map(|item| &unit.files[item.file]).map(|f| (&*f.name, f.is_system)).collect();
        assert_eq!(files, [("/s.h", true), ("aé.c", false)]);
    }
}
