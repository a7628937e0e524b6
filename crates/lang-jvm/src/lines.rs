//! The format in which Java code talks to the binary: lines of tab-separated fields.
//!
//! Inside a field, a tab, a newline and a backslash are written as `\t`, `\n` and `\\`.

use std::borrow::Cow;

pub fn fields(line: &str) -> Vec<Cow<'_, str>> {
    line.split('\t').map(unescape).collect()
}

/// One line, with its end. The programs of mutation testing read it, and also know `\r` for a carriage return.
pub fn line<T: AsRef<str>>(fields: impl IntoIterator<Item = T>) -> String {
    let escape =
        |field: T| field.as_ref().replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r");
    fields.into_iter().map(escape).collect::<Vec<_>>().join("\t") + "\n"
}

fn unescape(field: &str) -> Cow<'_, str> {
    if !field.contains('\\') {
        return field.into();
    }
    // Escaped backslashes are taken out first, so that none is read as the start of another escape.
    let pieces = field.split("\\\\").map(|piece| piece.replace("\\t", "\t").replace("\\n", "\n"));
    pieces.collect::<Vec<_>>().join("\\").into()
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_escaped_backslash_starts_no_escape() {
        assert_eq!(super::fields("a\\tb\tc\\\\n\\\\\\n"), ["a\tb", "c\\n\\\n"]);
    }
}
