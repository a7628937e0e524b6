//! Splits a preprocessed unit into its declarations at file scope, and finds the names that each declares.
//!
//! It reads the real compiler's output, which libclang may not accept, so it works on tokens. Where it cannot tell,
//! it takes a name as declared: that links more declarations together, and never fewer.

use std::collections::HashSet;
use std::ops::Range;

use super::words::{Word, Words, takes_operand};
use crate::lexer::TokenKind;

/// Attributes that give a declaration an effect even if nothing names it.
const SELF_STARTING: [&[u8]; 6] = [b"alias", b"constructor", b"destructor", b"ifunc", b"section", b"used"];

/// Where an item lies among the words.
#[derive(Clone, Copy)]
struct Extent {
    start: usize,
    /// Where a function's body starts; for anything else, its end.
    body: usize,
    end: usize,
}

/// A declaration, a definition or a pragma at file scope.
pub struct Item<'a> {
    extent: Extent,
    /// An index into `Words::files`.
    pub file: usize,
    pub declares: Vec<&'a [u8]>,
    /// The name of the function that it defines.
    pub function: Option<&'a [u8]>,
    /// Other units can use it: it defines a function or an object that is not static.
    pub is_external: bool,
    /// It has an effect even if nothing names it.
    pub starts_itself: bool,
}

pub struct ItemizedUnit<'a> {
    pub words: Words<'a>,
    pub items: Vec<Item<'a>>,
}

impl<'a> ItemizedUnit<'a> {
    pub fn of(preprocessed: &'a [u8]) -> Self {
        let words = Words::of(preprocessed);
        let mut splitter = Splitter { words: &words, types: HashSet::new() };
        let items = splitter.extents().into_iter().map(|extent| splitter.item(extent)).collect();
        Self { words, items }
    }

    pub fn whole(&self, item: &Item) -> &[Word<'a>] {
        &self.words.all[item.extent.start..item.extent.end]
    }

    /// All of the item but a function's body.
    pub fn header(&self, item: &Item) -> &[Word<'a>] {
        &self.words.all[item.extent.start..item.extent.body]
    }

    pub fn body(&self, item: &Item) -> &[Word<'a>] {
        &self.words.all[item.extent.body..item.extent.end]
    }

    /// The item's text, if it is a pragma. The preprocessor leaves no other directive.
    pub fn pragma(&self, item: &Item) -> Option<&'a [u8]> {
        let first = self.words.all[item.extent.start];
        (first.kind == TokenKind::Directive).then_some(first.text)
    }
}

/// The start of a `struct`, `union` or `enum` type.
struct Aggregate<'a> {
    tag: Option<&'a [u8]>,
    /// The position of the brace before its members, or of whatever else follows the tag.
    next: usize,
}

struct Declarator<'a> {
    name: &'a [u8],
    has_parameters: bool,
}

struct Splitter<'w, 'a> {
    words: &'w Words<'a>,
    /// The typedef names so far.
    types: HashSet<&'a [u8]>,
}

impl<'a> Splitter<'_, 'a> {
    fn text(&self, at: usize) -> &'a [u8] {
        self.words.text(at)
    }

    fn extents(&self) -> Vec<Extent> {
        let mut extents: Vec<Extent> = Vec::new();
        let mut start = 0;
        while start < self.words.all.len() {
            let mut extent = self.extent(start);
            // A K&R definition declares its parameters, each with a semicolon, between its name and its body. So
            // a body that stands alone is joined with all since that name.
            if extent.body == start
                && let Some(header) = extents.iter().rposition(|earlier| self.is_old_style_header(*earlier))
            {
                extent.start = extents[header].start;
                extents.truncate(header);
            }
            extents.push(extent);
            start = extent.end;
        }
        extents
    }

    /// The item at `start` ends with a semicolon, or with a block that is neither an initialiser nor a type's members.
    fn extent(&self, start: usize) -> Extent {
        let without_body = |end| Extent { start, body: end, end };
        if self.text(start).starts_with(b"#") {
            return without_body(start + 1);
        }
        let mut at = start;
        let mut is_initialised = false;
        while at < self.words.all.len() {
            match self.text(at) {
                b";" => return without_body(at + 1),
                b"{" if !is_initialised => return Extent { start, body: at, end: self.words.skip(at) },
                b"=" => is_initialised = true,
                _ => {}
            }
            if let Some(aggregate) = self.aggregate_with_members(at) {
                at = aggregate.next;
            }
            at = self.words.skip(at);
        }
        without_body(self.words.all.len())
    }

    /// Whether a declaration follows a parameter list in it, as in `int f(a) int a;`.
    fn is_old_style_header(&self, extent: Extent) -> bool {
        (extent.start..extent.end).any(|at| {
            self.text(at) == b")" && self.words.is_name_or_keyword(at + 1) && !takes_operand(self.text(at + 1))
        })
    }

    /// `None` unless the word at `at` is `struct`, `union` or `enum`.
    fn aggregate(&self, at: usize) -> Option<Aggregate<'a>> {
        if !matches!(self.text(at), b"struct" | b"union" | b"enum") {
            return None;
        }
        let mut tag = None;
        let mut next = at + 1;
        loop {
            match self.text(next) {
                b"__attribute__" | b"__attribute" => next = self.words.skip(next + 1),
                b"[" if self.text(next + 1) == b"[" => next = self.words.skip(next),
                // An enumeration's underlying type follows.
                b":" => next = (next..).find(|at| matches!(self.text(*at), b"{" | b";" | b""))?,
                name if tag.is_none() && self.words.is_name(next) => {
                    tag = Some(name);
                    next += 1;
                }
                _ => return Some(Aggregate { tag, next }),
            }
        }
    }

    fn aggregate_with_members(&self, at: usize) -> Option<Aggregate<'a>> {
        self.aggregate(at).filter(|aggregate| self.text(aggregate.next) == b"{")
    }

    fn declarators(&self, header: Range<usize>) -> Vec<Declarator<'a>> {
        let mut found = Vec::new();
        let mut at = header.start;
        while at < header.end {
            let word = self.text(at);
            let has_parentheses = self.text(at + 1) == b"(";
            let is_declared = self.words.is_name(at) && !self.types.contains(word);
            if is_declared {
                found.push(Declarator { name: word, has_parameters: has_parentheses });
            }
            at = if let Some(aggregate) = self.aggregate(at) {
                aggregate.next
            } else if word == b"[" || word == b"{" {
                self.words.skip(at)
            } else if word == b"=" {
                // An initialiser declares nothing.
                self.words.outermost(at, header.end).find(|at| self.text(*at) == b",").unwrap_or(header.end)
            } else if has_parentheses && (is_declared || word == b")" || takes_operand(word)) {
                // Nor do parameters and operands, but other parentheses may hold a name, as in `int (*name)`.
                self.words.skip(at + 1)
            } else {
                at + 1
            };
        }
        found
    }

    /// The tags and enumerators that `header` defines, however deeply.
    fn tags_and_enumerators(&self, header: Range<usize>) -> Vec<&'a [u8]> {
        let mut found = Vec::new();
        for at in header {
            let Some(Aggregate { tag, next: open }) = self.aggregate_with_members(at) else { continue };
            found.extend(tag);
            if self.text(at) != b"enum" {
                continue;
            }
            for inner in open..self.words.skip(open) {
                if matches!(self.text(inner), b"{" | b",") && self.words.is_name(inner + 1) {
                    found.push(self.text(inner + 1));
                }
            }
        }
        found
    }

    fn item(&mut self, extent: Extent) -> Item<'a> {
        let header = extent.start..extent.body;
        let outermost: Vec<&[u8]> = self.words.outermost(header.start, header.end).map(|at| self.text(at)).collect();
        let says = |word: &str| outermost.contains(&word.as_bytes());
        let declarators = self.declarators(header.clone());

        let has_body = extent.body < extent.end;
        let function = if has_body { function_name(&declarators) } else { None };
        let declares_object = declarators.iter().any(|declarator| !declarator.has_parameters);
        let defines_object = declares_object && (!says("extern") || says("="));
        let is_external = (function.is_some() || defines_object) && !says("static") && !says("typedef");

        let has_attributes = says("__attribute__") || says("__attribute") || says("[");
        let is_marked = has_attributes && header.clone().any(|at| is_self_starting(self.text(at)));
        let is_assembly = matches!(self.text(extent.start), b"asm" | b"__asm" | b"__asm__");
        let is_not_understood = has_body && function.is_none();
        let starts_itself = is_marked || is_assembly || is_not_understood;

        let mut declares: Vec<&[u8]> = declarators.iter().map(|declarator| declarator.name).collect();
        if says("typedef") {
            self.types.extend(&declares);
        }
        declares.extend(self.tags_and_enumerators(header));
        Item { extent, file: self.words.all[extent.start].file, declares, function, is_external, starts_itself }
    }
}

/// The name of the function whose definition has these declarators. In `int (name)(void)` no list follows it at once.
fn function_name<'a>(declarators: &[Declarator<'a>]) -> Option<&'a [u8]> {
    let with_parameters = declarators.iter().find(|declarator| declarator.has_parameters);
    Some(with_parameters.or(declarators.last())?.name)
}

/// Whether `word` is such an attribute, which may be written between double underscores.
fn is_self_starting(word: &[u8]) -> bool {
    let bare = word.strip_prefix(b"__").and_then(|name| name.strip_suffix(b"__"));
    SELF_STARTING.contains(&bare.unwrap_or(word))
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
        ItemizedUnit::of(text.as_bytes()).items.iter().map(describe).collect()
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
        let unit =
            ItemizedUnit::of(b"# 1 \"a\\303\\251.c\"\n# 1 \"/s.h\" 1 3\nint s;\n# 2 \"a\\303\\251.c\" 3 4\nint a;");
        let files: Vec<_> =
            unit.items.iter().map(|item| &unit.words.files[item.file]).map(|f| (&*f.name, f.is_system)).collect();
        assert_eq!(files, [("/s.h", true), ("aé.c", false)]);
    }
}
