//! Makes every loop and `goto` count a step, so that a run is ended by how much it does and not by the clock.

use sievert_model::mutant::{self, Edit};
use sievert_model::source::Span;

use crate::lexer::{self, Token, TokenKind};

/// Returns `text` with a step in each loop and before each `goto`. It works on tokens, so that it covers the mutants'
/// copies as well as the original.
pub fn counted(text: &[u8], is_cpp: bool) -> Vec<u8> {
    let mut tokens = lexer::tokens(text);
    tokens.retain(|token| token.is_code() || is_pragma(text, *token));
    let code = Code { text, tokens, is_cpp };
    let edits: Vec<Edit> = (1..code.tokens.len()).filter_map(|index| code.step_for(index)).collect();
    mutant::apply(text, Span::new(0, text.len() as u32), &edits)
}

fn is_pragma(text: &[u8], token: Token) -> bool {
    token.kind == TokenKind::Directive && lexer::directive_name(&text[token.span.range()]) == b"pragma"
}

struct Code<'a> {
    text: &'a [u8],
    /// The code and the pragmas.
    tokens: Vec<Token>,
    is_cpp: bool,
}

impl Code<'_> {
    /// It is empty past the end.
    fn word(&self, index: usize) -> &[u8] {
        self.tokens.get(index).map_or(&[], |token| &self.text[token.span.range()])
    }

    /// The edit that counts a step, if a loop or a `goto` begins at `index`.
    fn step_for(&self, index: usize) -> Option<Edit> {
        // A pragma such as OpenMP's requires its loop in a fixed form.
        if !self.tokens[index - 1].is_code() {
            return None;
        }
        let next = index + 1;
        match self.word(index) {
            b"while" | b"for" if self.is_cpp && self.word(next) == b"(" => self.step_in_cpp_loop(next),
            b"while" if self.word(next) == b"(" => self.step_in_while(next),
            b"for" if self.word(next) == b"(" => self.step_in_for(next),
            b"goto" if !self.is_part_of_asm(index) => {
                Some(Edit::new(Span::at(self.tokens[index].span.start), "if (__SV_STEP, 0) {} else "))
            }
            _ => None,
        }
    }

    /// A condition of C++ may be a declaration, and a loop over a range has none. So the step goes before the body.
    fn step_in_cpp_loop(&self, open: usize) -> Option<Edit> {
        let close = self.closing(open)?;
        let may_end_a_do = self.word(open - 1) == b"while" && self.word(close + 1) == b";";
        if !may_end_a_do {
            return Some(self.insert_after(close, " if (__SV_STEP, 0) {} else "));
        }
        let may_declare =
            (open..close).any(|index| matches!(self.word(index), b"=" | b"{")) && self.word(open + 1) != b"(";
        if may_declare { None } else { self.step_in_while(open) }
    }

    fn closing(&self, open: usize) -> Option<usize> {
        Some(open + lexer::closing_parenthesis((open..self.tokens.len()).map(|index| self.word(index)))?)
    }

    /// `open` is the index of the loop's parenthesis.
    fn step_in_while(&self, open: usize) -> Option<Edit> {
        let never_repeats = self.word(open + 1) == b"0" && self.word(open + 2) == b")";
        if never_repeats { None } else { Some(self.insert_after(open, "__SV_STEP, ")) }
    }

    /// The step goes into the condition, after the first semicolon that is in no further bracket.
    fn step_in_for(&self, open: usize) -> Option<Edit> {
        let mut depth = 0;
        for index in open..self.tokens.len() {
            match self.word(index) {
                b"(" | b"{" => depth += 1,
                b")" | b"}" if depth == 1 => return None,
                b")" | b"}" => depth -= 1,
                b";" if depth == 1 => {
                    let has_condition = self.word(index + 1) != b";";
                    return Some(self.insert_after(index, if has_condition { "__SV_STEP, " } else { "__SV_STEP, 1" }));
                }
                _ => {}
            }
        }
        None
    }

    /// In `asm goto (...)` and `asm goto volatile (...)`, the `goto` is no statement of its own.
    fn is_part_of_asm(&self, goto: usize) -> bool {
        let is_computed = self.word(goto + 1) == b"*";
        !is_computed && (self.word(goto + 1) == b"(" || self.word(goto + 2) == b"(")
    }

    fn insert_after(&self, index: usize, text: &str) -> Edit {
        Edit::new(Span::at(self.tokens[index].span.end), text)
    }
}

#[cfg(test)]
mod tests {
    fn counted(text: &str) -> String {
        String::from_utf8(super::counted(text.as_bytes(), false)).unwrap().replace("__SV_STEP", "S")
    }

    #[test]
    fn every_way_of_looping_counts() {
        assert_eq!(counted("{ while (a) b; }"), "{ while (S, a) b; }");
        assert_eq!(counted("{ for (;;) b; }"), "{ for (;S, 1;) b; }");
        assert_eq!(counted("{ for (i = ({ a; b; });i;) b; }"), "{ for (i = ({ a; b; });S, i;) b; }");
        assert_eq!(counted("{ goto a; }"), "{ if (S, 0) {} else goto a; }");
    }

    #[test]
    fn a_loop_of_cpp_counts_in_its_body() {
        let counted =
            |text: &str| String::from_utf8(super::counted(text.as_bytes(), true)).unwrap().replace("__SV_STEP", "S");
        assert_eq!(counted("{ for (int n; auto a : b) c; }"), "{ for (int n; auto a : b) if (S, 0) {} else  c; }");
        assert_eq!(counted("{ while (auto a = b()) c; }"), "{ while (auto a = b()) if (S, 0) {} else  c; }");
        assert_eq!(counted("{ do a; while (b); }"), "{ do a; while (S, b); }");
        assert_eq!(counted("{ while (auto a = b()); }"), "{ while (auto a = b()); }");
    }

    #[test]
    fn what_is_no_plain_loop_is_left_alone() {
        for text in
            ["{ do a; while (0); }", "{ asm goto (\"\"); }", "{\n#pragma omp for\nfor (;;) b; }", "{ /* while (a) */ }"]
        {
            assert_eq!(counted(text), text);
        }
    }
}
