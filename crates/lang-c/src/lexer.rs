//! Splits C or C++ text into tokens as written, before preprocessing.

use std::cell::LazyCell;

use sievert_model::source::{BYTE_ORDER_MARK, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    Number,
    /// A string or character literal.
    Quoted,
    Punctuator,
    Comment,
    /// A whole preprocessor line, without its line end.
    Directive,
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: TokenKind,
    pub span: Span,
}

impl Token {
    pub fn is_code(self) -> bool {
        !matches!(self.kind, TokenKind::Comment | TokenKind::Directive)
    }
}

const LONG_PUNCTUATORS: [&[u8]; 22] = [
    b"<<=", b">>=", b"...", b"->", b"++", b"--", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"&&", b"||", b"+=", b"-=",
    b"*=", b"/=", b"%=", b"&=", b"|=", b"^=",
];

/// The most characters between the quote of a raw string and its parenthesis.
const LONGEST_DELIMITER: usize = 16;

/// It is white space to C, but not to `u8::is_ascii_whitespace`.
const VERTICAL_TAB: u8 = 0x0B;

pub fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

/// Any bytes give tokens: what is not C becomes punctuators of one byte.
pub fn tokens(text: &[u8]) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    // Only white space and comments may stand before the `#` of a directive.
    let mut line_is_blank = true;
    while at < text.len() {
        if let Some(end) = splice_end(text, at) {
            at = end;
            continue;
        }
        if text[at].is_ascii_whitespace() || text[at] == VERTICAL_TAB {
            line_is_blank |= text[at] == b'\n';
            at += 1;
            continue;
        }
        let (kind, end) = if text[at] == b'#' && line_is_blank {
            (TokenKind::Directive, directive_end(text, at))
        } else {
            token(text, at)
        };
        line_is_blank &= kind == TokenKind::Comment;
        tokens.push(Token { kind, span: Span::new(at as u32, end as u32) });
        at = end;
    }
    tokens
}

/// The text of each token that is no comment.
pub(crate) fn words(text: &[u8]) -> Vec<&[u8]> {
    let tokens = tokens(text).into_iter().filter(|token| token.kind != TokenKind::Comment);
    tokens.map(|token| &text[token.span.range()]).collect()
}

/// The position of the word that closes the first parenthesis among `words`.
pub(crate) fn closing_parenthesis<'a>(mut words: impl Iterator<Item = &'a [u8]>) -> Option<usize> {
    let mut depth = 0;
    words.position(|word| {
        depth += i32::from(word == b"(") - i32::from(word == b")");
        depth == 0 && word == b")"
    })
}

/// The first word of a directive, such as `ifdef`. It is empty for a lone `#`.
pub(crate) fn directive_name(directive: &[u8]) -> &[u8] {
    directive_words(directive).first().copied().unwrap_or_default()
}

/// The words of a directive after its `#`: `["ifdef", "X"]`.
pub fn directive_words(directive: &[u8]) -> Vec<&[u8]> {
    let rest = &directive[1..];
    tokens(rest).into_iter().filter(|token| token.is_code()).map(|token| &rest[token.span.range()]).collect()
}

/// The offsets of the CRs that are not half of a CRLF.
pub fn lone_carriage_returns(text: &[u8]) -> impl Iterator<Item = usize> {
    (0..text.len()).filter(|at| text[*at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
}

/// The offset of the first lone CR that ends a line with any effect. One in a `/* comment */` has none, and nor has one
/// that only adds an empty line.
pub fn first_line_ending_in_carriage_return(text: &[u8]) -> Option<u32> {
    let tokens = LazyCell::new(|| tokens(text));
    let is_in_block_comment = |at: usize| {
        let ended_before = tokens.partition_point(|token| token.span.end as usize <= at);
        let Some(token) = tokens.get(ended_before) else { return false };
        token.span.holds(at as u32) && text[token.span.range()].starts_with(b"/*")
    };
    let first = lone_carriage_returns(text).find(|at| !adds_empty_line(text, *at) && !is_in_block_comment(*at))?;
    Some(first as u32)
}

/// Whether the CR at `at` is followed only by more CRs up to the end of the line, and follows no backslash.
fn adds_empty_line(text: &[u8], at: usize) -> bool {
    let next = text[at..].iter().find(|byte| **byte != b'\r');
    next.is_none_or(|byte| *byte == b'\n') && !text[..at].ends_with(b"\\")
}

/// Where the splice at `at` ends, if there is one. A splice is a backslash and a line end, and joins two lines.
fn splice_end(text: &[u8], at: usize) -> Option<usize> {
    match text[at..] {
        [b'\\', b'\n', ..] => Some(at + 2),
        [b'\\', b'\r', b'\n', ..] => Some(at + 3),
        _ => None,
    }
}

/// The kind of the token at `start`, and where it ends.
fn token(text: &[u8], start: usize) -> (TokenKind, usize) {
    let rest = &text[start..];
    match *rest {
        [b'/', b'/', ..] => (TokenKind::Comment, line_end(text, start, |at| at + 1)),
        [b'/', b'*', ..] => {
            let close = rest[2..].windows(2).position(|pair| pair == b"*/");
            (TokenKind::Comment, close.map_or(text.len(), |close| start + close + 4))
        }
        [b'"' | b'\'', ..] => (TokenKind::Quoted, quoted_end(text, start)),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (TokenKind::Number, number_end(text, start)),
        [first, ..] if is_word_byte(first) => {
            let length = rest.iter().take_while(|byte| is_word_byte(**byte)).count();
            match (&rest[..length], rest.get(length)) {
                (b"L" | b"u" | b"U" | b"u8", Some(b'"' | b'\'')) => {
                    (TokenKind::Quoted, quoted_end(text, start + length))
                }
                (b"R" | b"LR" | b"uR" | b"UR" | b"u8R", Some(b'"')) => match raw_string_end(text, start + length) {
                    Some(end) => (TokenKind::Quoted, end),
                    None => (TokenKind::Word, start + length),
                },
                _ => (TokenKind::Word, start + length),
            }
        }
        _ => {
            let long = LONG_PUNCTUATORS.iter().find(|punctuator| rest.starts_with(punctuator));
            (TokenKind::Punctuator, start + long.map_or(1, |punctuator| punctuator.len()))
        }
    }
}

/// It moves on by whole tokens, since a comment in a directive may span lines.
fn directive_end(text: &[u8], start: usize) -> usize {
    line_end(text, start + 1, |at| {
        if text[at].is_ascii_whitespace() {
            return at + 1;
        }
        let (_, end) = token(text, at);
        end
    })
}

/// The end of the line, with any lines that are spliced to it. `step` gives the next offset to look at.
fn line_end(text: &[u8], mut at: usize, step: impl Fn(usize) -> usize) -> usize {
    while at < text.len() && text[at] != b'\n' {
        at = splice_end(text, at).unwrap_or_else(|| step(at));
    }
    at
}

/// An unclosed quote ends with its line, as an apostrophe in an `#if 0` block does.
fn quoted_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while at < text.len() && text[at] != b'\n' {
        if text[at] == text[start] {
            return at + 1;
        }
        let length = if text[at] == b'\\' { 2 } else { 1 };
        at = splice_end(text, at).unwrap_or(at + length);
    }
    at.min(text.len())
}

/// Where a string such as `"x(text)x"` ends, if one has its quote at `start`.
fn raw_string_end(text: &[u8], start: usize) -> Option<usize> {
    let rest = &text[start + 1..];
    let open = rest.iter().take(LONGEST_DELIMITER + 1).position(|byte| b"( \n\"".contains(byte))?;
    if rest[open] != b'(' {
        return None;
    }
    let closer = [b")", &rest[..open], b"\""].concat();
    let close = rest.windows(closer.len()).position(|window| window == closer)?;
    Some(start + 1 + close + closer.len())
}

fn number_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    loop {
        match text[at..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => at += 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => at += 2,
            [byte, ..] if byte == b'.' || is_word_byte(byte) => at += 1,
            _ => return at,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        tokens(text.as_bytes()).iter().map(|token| &text[token.span.range()]).collect()
    }

    #[test]
    fn tokens_are_the_longest_possible() {
        assert_eq!(split("a<<=1'000+.5e-3->L\"x\\\"\""), ["a", "<<=", "1'000", "+", ".5e-3", "->", "L\"x\\\"\""]);
    }

    #[test]
    fn a_raw_string_holds_quotes_and_directives() {
        assert_eq!(split("R\"x(a)\"\n#if)x\" b R\"c\""), ["R\"x(a)\"\n#if)x\"", "b", "R", "\"c\""]);
    }

    #[test]
    fn a_directive_spans_splices_and_comments() {
        assert_eq!(split(" #if A \\\r\n /* x\n */ B\nc # d"), ["#if A \\\r\n /* x\n */ B", "c", "#", "d"]);
    }

    #[test]
    fn a_lone_carriage_return_counts_where_it_ends_a_line() {
        let first = |text: &str| first_line_ending_in_carriage_return(text.as_bytes());
        assert_eq!(first("a;\r\nb; /* c\rd */\r\r\ne;\r"), None);
        assert_eq!(first("a;\rb;"), Some(2));
        assert_eq!(first("a;\n// b\rc;\n"), Some(7));
        assert_eq!(first("#define A \\\r\r\nb"), Some(11));
    }

    #[test]
    fn an_apostrophe_in_prose_ends_with_its_line() {
        assert_eq!(split("don't\nx // a \\\n b\ny"), ["don", "'t", "x", "// a \\\n b", "y"]);
    }
}
