//! Makes every loop and `goto` count a step, so that a run is ended by how much it does and not by the clock.

use crate::lexer::{self, Token};
use sievert_model::mutant::{self, Edit};
use sievert_model::source::Span;

/// Works on tokens, so that it covers the mutants' copies as well as the original.
pub fn counted(text: &[u8]) -> Vec<u8> {
    let tokens: Vec<Token> =
        lexer::tokens(text).into_iter().filter(|token| token.is_code() || is_pragma(text, *token)).collect();
    let word = |index: usize| tokens.get(index).map_or(&[][..], |token| &text[token.span.range()]);
    let after = |index: usize, insertion: &str| Edit::new(Span::at(tokens[index].span.end), insertion);
    let mut edits = Vec::new();
    for index in 1..tokens.len() {
        match (word(index), word(index + 1)) {
            // A pragma such as OpenMP's requires its loop in a fixed form.
            _ if !tokens[index - 1].is_code() => {}
            (b"while", b"(") if (word(index + 2), word(index + 3)) != (b"0", b")") => {
                edits.push(after(index + 1, "__SV_STEP, "))
            }
            (b"for", b"(") => {
                let mut depth = 0;
                let ends_first_clause = |at: &usize| {
                    depth += i32::from(matches!(word(*at), b"(" | b"{")) - i32::from(matches!(word(*at), b")" | b"}"));
                    depth == 0 || depth == 1 && word(*at) == b";"
                };
                if let Some(end) = (index + 1..tokens.len()).find(ends_first_clause).filter(|end| word(*end) == b";") {
                    edits.push(after(end, if word(end + 1) == b";" { "__SV_STEP, 1" } else { "__SV_STEP, " }));
                }
            }
            // `asm goto (...)` is no statement of its own.
            (b"goto", next) if next != b"(" && word(index + 2) != b"(" || next == b"*" => {
                edits.push(Edit::new(Span::at(tokens[index].span.start), "if (__SV_STEP, 0) {} else "));
            }
            _ => {}
        }
    }
    mutant::apply(text, Span::new(0, text.len() as u32), &edits)
}

fn is_pragma(text: &[u8], token: Token) -> bool {
    token.kind == lexer::TokenKind::Directive
        && lexer::directive_words(&text[token.span.range()]).first() == Some(&&b"pragma"[..])
}

#[cfg(test)]
mod tests {
    fn counted(text: &str) -> String {
        String::from_utf8(super::counted(text.as_bytes())).unwrap().replace("__SV_STEP", "S")
    }

    #[test]
    fn every_way_of_looping_counts() {
        assert_eq!(counted("{ while (a) b; }"), "{ while (S, a) b; }");
        assert_eq!(counted("{ for (;;) b; }"), "{ for (;S, 1;) b; }");
        assert_eq!(counted("{ for (i = ({ a; b; });i;) b; }"), "{ for (i = ({ a; b; });S, i;) b; }");
        assert_eq!(counted("{ goto a; }"), "{ if (S, 0) {} else goto a; }");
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
