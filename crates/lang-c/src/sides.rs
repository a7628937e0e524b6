//! The sides of each `#if`, and whether libclang took those that the real compiler took.
//!
//! With the same macros the two can still differ, on `__has_builtin` and its kin. The compiler's preprocessed output is
//! the evidence: a side from which it printed something was taken, and one that would have printed something was not.

use std::ops::RangeInclusive;
use std::sync::Arc;

use sievert_model::source::{Source, Span};

use super::lexer::{self, Token, TokenKind, directive_name};
use super::preprocessed::markers::Printed;

/// The conditionals of one file.
pub struct Conditionals {
    text: Vec<u8>,
    tokens: Vec<Token>,
    /// In the order of their directives.
    sides: Vec<Side>,
}

struct Side {
    /// The index of the side that opens its conditional.
    first: usize,
    /// The index of the side around its conditional.
    parent: Option<usize>,
    /// `#if`, `#elif` or `#else`.
    directive: Span,
    is_else: bool,
    /// From the end of its directive to the start of the next one of its conditional.
    body: Span,
    /// From the last line of its directive to the first of that next one.
    lines: RangeInclusive<u32>,
}

/// A side on which libclang and the compiler differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispute {
    side: usize,
    pub body: Span,
    /// If so, libclang has missed it. If not, libclang has read dead text.
    pub is_compiled: bool,
}

impl Conditionals {
    /// `None` if it has none, or if the compiler numbers its lines otherwise.
    pub fn of(text: Vec<u8>) -> Option<Self> {
        if lexer::lone_carriage_returns(&text).next().is_some() {
            return None;
        }
        let source = Source::new(String::new(), text);
        let tokens = lexer::tokens(&source.text);
        let mut sides: Vec<Side> = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for token in tokens.iter().filter(|token| token.kind == TokenKind::Directive) {
            let name = directive_name(source.slice(token.span));
            let first = match name {
                b"if" | b"ifdef" | b"ifndef" => sides.len(),
                b"elif" | b"elifdef" | b"elifndef" | b"else" | b"endif" => {
                    let previous = &mut sides[open.pop()?];
                    previous.body.end = token.span.start;
                    previous.lines = *previous.lines.start()..=source.line(token.span.start);
                    previous.first
                }
                b"line" | [b'0'..=b'9', ..] => return None,
                _ => continue,
            };
            if name != b"endif" {
                let line = source.line(token.span.end);
                let parent = open.last().copied();
                open.push(sides.len());
                let body = Span::at(token.span.end);
                let is_else = name == b"else";
                sides.push(Side { first, parent, directive: token.span, is_else, body, lines: line..=line });
            }
        }
        (!sides.is_empty()).then_some(Self { text: source.text, tokens, sides })
    }

    fn tokens_in(&self, span: Span) -> impl Iterator<Item = &Token> {
        let first = self.tokens.partition_point(|token| token.span.start < span.start);
        self.tokens[first..].iter().take_while(move |token| token.span.end <= span.end)
    }

    /// The indices of all the sides of the conditional that `side` belongs to.
    fn siblings(&self, side: usize) -> impl Iterator<Item = usize> {
        let first = self.sides[side].first;
        (first..self.sides.len()).filter(move |index| self.sides[*index].first == first)
    }
}

/// Whether the compiler printed anything from a side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Some,
    /// Only on the lines of its directives, so the compiler's count of lines is a little off.
    Doubtful,
    None,
}

/// What the compiler printed from each side of one file, in one translation unit.
pub struct Testimony {
    conditionals: Arc<Conditionals>,
    outputs: Vec<Output>,
    /// The file is included again, perhaps to take other sides.
    is_repeated: bool,
}

impl Testimony {
    pub fn new(conditionals: Arc<Conditionals>, printed: &Printed) -> Self {
        let has_any = |first: u32, last: u32| {
            let next = printed.lines.partition_point(|line| *line < first);
            printed.lines.get(next).is_some_and(|line| *line <= last)
        };
        let output = |side: &Side| {
            let (first, last) = side.lines.clone().into_inner();
            if has_any(first + 1, last - 1) {
                Output::Some
            } else if has_any(first, last) {
                Output::Doubtful
            } else {
                Output::None
            }
        };
        let outputs = conditionals.sides.iter().map(output).collect();
        Self { conditionals, outputs, is_repeated: printed.is_repeated }
    }

    /// The outermost sides on which libclang differs. It has `skipped` some parts of the file, and tells by `is_in_macro`
    /// which offsets lie in a macro's invocation, and so may leave no output.
    pub fn disputes(&self, skipped: &[Span], is_in_macro: impl Fn(u32) -> bool) -> Vec<Dispute> {
        let conditionals = &*self.conditionals;
        let would_print = |token: &Token| match token.kind {
            _ if skipped.iter().any(|span| span.holds(token.span.start)) => false,
            TokenKind::Comment => false,
            TokenKind::Directive => {
                matches!(directive_name(&conditionals.text[token.span.range()]), b"define" | b"undef" | b"include")
            }
            _ => !is_in_macro(token.span.start),
        };
        let mut disputes = Vec::new();
        let mut taken_by_both = vec![false; conditionals.sides.len()];
        for (index, side) in conditionals.sides.iter().enumerate() {
            if side.parent.is_some_and(|parent| !taken_by_both[parent]) {
                continue;
            }
            let is_parsed = !skipped.iter().any(|span| span.contains(side.body));
            let is_disputed = match self.outputs[index] {
                Output::Some => !is_parsed,
                Output::Doubtful => false,
                Output::None => {
                    is_parsed
                        && (self.compiled_sibling(index).is_some()
                            || conditionals.tokens_in(side.body).any(would_print))
                }
            };
            taken_by_both[index] = is_parsed && !is_disputed;
            if is_disputed {
                disputes.push(Dispute { side: index, body: side.body, is_compiled: !is_parsed });
            }
        }
        disputes
    }

    fn compiled_sibling(&self, side: usize) -> Option<usize> {
        self.conditionals.siblings(side).find(|sibling| self.outputs[*sibling] == Output::Some)
    }

    /// The file's text with conditions that make libclang follow the compiler in `disputes`. Nothing in it moves.
    /// `None` if the file's conditions must stay free.
    pub fn settled_text(&self, disputes: &[Dispute]) -> Option<Vec<u8>> {
        if self.is_repeated {
            return None;
        }
        let sides = &self.conditionals.sides;
        let mut text = self.conditionals.text.clone();
        let mut decide = |index: usize, is_taken: bool| {
            let side = &sides[index];
            if !side.is_else {
                let name = if side.first == index { "if" } else { "elif" };
                overwrite(&mut text[side.directive.range()], &format!("#{name} {}", u8::from(is_taken)));
            }
        };
        for dispute in disputes {
            let earlier = self.conditionals.siblings(dispute.side).take_while(|sibling| *sibling < dispute.side);
            if let Some(compiled) = self.compiled_sibling(dispute.side) {
                for sibling in self.conditionals.siblings(dispute.side) {
                    decide(sibling, sibling == compiled);
                }
            } else if sides[dispute.side].is_else
                && let Some(previous) = earlier.last()
            {
                // An `#else` has no condition, so it is turned off by taking the side before it.
                decide(previous, true);
            } else {
                decide(dispute.side, false);
            }
        }
        Some(text)
    }
}

/// Writes `new` over `directive` if it fits, keeping its length and the number of its lines.
fn overwrite(directive: &mut [u8], new: &str) {
    let breaks = directive.iter().filter(|byte| **byte == b'\n').count();
    if new.len() + breaks > directive.len() {
        return;
    }
    directive.fill(b' ');
    directive[..new.len()].copy_from_slice(new.as_bytes());
    let first_break = directive.len() - breaks;
    directive[first_break..].fill(b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str =
        "#if A \\\n || B\na;\n#elif C\n#ifdef D\nd;\n#endif\n#else\nM()\n#endif\n#ifdef E\nM()\n#endif\n";

    fn testimony(lines: &[u32]) -> Testimony {
        let conditionals = Conditionals::of(TEXT.into()).unwrap();
        Testimony::new(Arc::new(conditionals), &Printed { lines: lines.to_vec(), is_repeated: false })
    }

    /// libclang skips from the first text of each pair to the end of the second.
    fn disputes(testimony: &Testimony, skipped: &[(&str, &str)]) -> Vec<Dispute> {
        let span = |(from, to): &(&str, &str)| {
            Span::new(TEXT.find(from).unwrap() as u32, (TEXT.find(to).unwrap() + to.len()) as u32)
        };
        let is_in_macro = |offset: u32| b"M()".contains(&TEXT.as_bytes()[offset as usize]);
        testimony.disputes(&skipped.iter().map(span).collect::<Vec<_>>(), is_in_macro)
    }

    fn shown(disputes: &[Dispute]) -> Vec<(&'static str, bool)> {
        disputes.iter().map(|dispute| (TEXT[dispute.body.range()].trim(), dispute.is_compiled)).collect()
    }

    #[test]
    fn a_side_that_only_expands_to_nothing_is_not_disputed() {
        assert_eq!(disputes(&testimony(&[3]), &[("#elif", "M()\n#endif")]), []);
    }

    #[test]
    fn libclang_is_made_to_take_the_side_that_the_compiler_took() {
        let testimony = testimony(&[6]);
        let disputes = disputes(&testimony, &[("#elif", "M()\n#endif")]);
        assert_eq!(shown(&disputes), [("a;", false), ("#ifdef D\nd;\n#endif", true)]);
        let settled = String::from_utf8(testimony.settled_text(&disputes).unwrap()).unwrap();
        assert_eq!(settled, TEXT.replace("#if A \\\n || B", "#if 0       \n").replace("#elif C", "#elif 1"));
    }

    #[test]
    fn code_that_left_no_output_is_dead() {
        let disputes = disputes(&testimony(&[]), &[("#elif", "M()\n#endif")]);
        assert_eq!(shown(&disputes), [("a;", false)]);
    }

    #[test]
    fn fuzzed_conditionals_are_read_without_a_panic() {
        sievert_fuzz::damage(TEXT.as_bytes(), |bytes| {
            let Some(conditionals) = Conditionals::of(bytes.to_vec()) else { return false };
            let testimony = Testimony::new(Arc::new(conditionals), &Printed { lines: vec![6], is_repeated: false });
            let settled = testimony.settled_text(&testimony.disputes(&[], |_| false)).unwrap();
            assert_eq!(settled.len(), bytes.len());
            true
        });
    }
}
