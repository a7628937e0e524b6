//! Finds the tokens and comments of a Java source. It reads bytes, so it serves any encoding that agrees with ASCII.

use sievert_model::source::Span;

/// Both lists are in order. Each sign of an operator is a token by itself.
#[derive(Default)]
pub struct Tokens {
    pub code: Vec<Span>,
    pub comments: Vec<Span>,
}

impl Tokens {
    pub fn of(text: &[u8]) -> Self {
        let mut tokens = Self::default();
        let mut start = 0;
        while start < text.len() {
            let rest = &text[start..];
            let length = length_of_first(rest);
            let span = Span::new(start as u32, (start + length) as u32);
            if rest.starts_with(b"//") || rest.starts_with(b"/*") {
                tokens.comments.push(span);
            } else if !rest[0].is_ascii_whitespace() {
                tokens.code.push(span);
            }
            start += length;
        }
        tokens
    }

    /// How many tokens of code start before `offset`.
    pub fn count_before(&self, offset: u32) -> usize {
        self.code.partition_point(|token| token.start < offset)
    }

    pub fn within(&self, span: Span) -> &[Span] {
        &self.code[self.count_before(span.start)..self.count_before(span.end.max(span.start))]
    }
}

/// The same code without its comments, on one line. It must hold no text block.
pub fn on_one_line(text: &[u8]) -> Vec<u8> {
    let mut line = Vec::new();
    let mut end = 0;
    for token in Tokens::of(text).code {
        if token.start > end {
            line.push(b' ');
        }
        line.extend_from_slice(&text[token.range()]);
        end = token.end;
    }
    line
}

fn length_of_first(text: &[u8]) -> usize {
    let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..);
    match text {
        [b'/', b'/', ..] => text.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(text.len()),
        [b'/', b'*', rest @ ..] => rest.windows(2).position(|pair| pair == b"*/").map_or(text.len(), |end| end + 4),
        [b'"', b'"', b'"', ..] => length_of_quoted(text, &text[..3]),
        [b'"' | b'\'', ..] => length_of_quoted(text, &text[..1]),
        _ => text.iter().take_while(|byte| is_of_word(byte)).count().max(1),
    }
}

fn length_of_quoted(text: &[u8], quote: &[u8]) -> usize {
    let mut at = quote.len();
    while at < text.len() && !text[at..].starts_with(quote) {
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    (at + quote.len()).min(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_comments_hide_each_other() {
        let text = b"a /* \" */ \"// \\\" \" '\\'' \"\"\"\n \"x\" \"\"\" // end";
        let tokens = Tokens::of(text);
        let code: Vec<&[u8]> = tokens.code.iter().map(|token| &text[token.range()]).collect();
        assert_eq!(code, [&b"a"[..], b"\"// \\\" \"", b"'\\''", b"\"\"\"\n \"x\" \"\"\""]);
        assert_eq!(tokens.comments.len(), 2);
    }

    #[test]
    fn code_on_one_line_keeps_its_signs_together_and_apart() {
        assert_eq!(on_one_line(b"a >>= // why\r\n  b -/**/- 1.5e-3"), b"a >>= b - - 1.5e-3");
    }
}
