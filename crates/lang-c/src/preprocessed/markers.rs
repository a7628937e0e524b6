//! Follows the line markers of a compiler's preprocessed output, to tell which line of which file gave each line.

use std::collections::HashMap;
use std::hash::Hash;

/// The flags with which a compiler also prints the definitions and includes that it obeys.
pub const FLAGS: [&str; 3] = ["-E", "-dD", "-dI"];

/// A line such as `# 12 "a.h" 1`.
pub struct Marker {
    /// The number of the next line of output.
    pub line: u32,
    /// As the compiler names it.
    pub file: String,
    pub step: MarkerStep,
}

/// Whether the compiler enters an included file, returns from one, or only moves within its file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MarkerStep {
    Enter,
    Return,
    Stay,
}

impl Marker {
    pub fn parse(line: &[u8]) -> Option<Self> {
        let rest = line.strip_prefix(b"# ")?;
        let open = rest.iter().position(|byte| *byte == b'"')?;
        let close = rest.iter().rposition(|byte| *byte == b'"')?;
        let step = match &rest[close + 1..] {
            [b' ', b'1', ..] => MarkerStep::Enter,
            [b' ', b'2', ..] => MarkerStep::Return,
            _ => MarkerStep::Stay,
        };
        Some(Self {
            line: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            file: unquoted(&rest[open..=close]),
            step,
        })
    }
}

/// The text of a line marker's string, which is written with quotes and with C's escapes.
pub(super) fn unquoted(quoted: &[u8]) -> String {
    let mut rest = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
    let mut bytes = Vec::new();
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                ((high - b'0') * 64 + (middle - b'0') * 8 + (low - b'0'), 4)
            }
            [b'\\', byte, ..] => (byte, 2),
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

/// What a compiler printed for one file.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// The lines that gave any output when the file was first read, in order.
    pub lines: Vec<u32>,
    /// It gave output when it was read again, too.
    pub is_repeated: bool,
}

/// One time that a file is read.
struct Reading<K> {
    name: String,
    file: Option<K>,
    is_first: bool,
}

/// What was printed for each file. `identify` gives the file that the compiler has a name for, or `None` if it is of
/// no interest.
pub fn printed<K: Clone + Eq + Hash>(output: &[u8], identify: impl Fn(&str) -> Option<K>) -> HashMap<K, Printed> {
    let mut follower = Follower { files: HashMap::new(), open: Vec::new(), is_in_open_file: false, line: 0 };
    for line in output.split(|byte| *byte == b'\n') {
        if let Some(marker) = Marker::parse(line) {
            follower.obey(marker, &identify);
            continue;
        }
        if !line.trim_ascii().is_empty() {
            follower.note_output();
        }
        follower.line = follower.line.saturating_add(1);
    }
    for printed in follower.files.values_mut() {
        printed.lines.sort_unstable();
    }
    follower.files
}

/// Keeps track of where the compiler was when it printed a line.
struct Follower<K> {
    files: HashMap<K, Printed>,
    /// The files that are being read, from the main one inwards.
    open: Vec<Reading<K>>,
    /// It is false while the compiler names `<built-in>`, or the file that a `#line` has given.
    is_in_open_file: bool,
    line: u32,
}

impl<K: Clone + Eq + Hash> Follower<K> {
    fn obey(&mut self, marker: Marker, identify: impl Fn(&str) -> Option<K>) {
        if marker.step == MarkerStep::Enter || self.open.is_empty() {
            let file = identify(&marker.file);
            let mut is_first = false;
            if let Some(file) = &file {
                is_first = !self.files.contains_key(file);
                self.files.entry(file.clone()).or_default();
            }
            self.open.push(Reading { name: marker.file.clone(), file, is_first });
        } else if marker.step == MarkerStep::Return && self.open.len() > 1 {
            self.open.pop();
        }
        self.is_in_open_file = self.open.last().is_some_and(|reading| reading.name == marker.file);
        self.line = marker.line;
    }

    fn note_output(&mut self) {
        if self.is_in_open_file
            && let Some(Reading { file: Some(file), is_first, .. }) = self.open.last()
            && let Some(printed) = self.files.get_mut(file)
        {
            if *is_first {
                printed.lines.push(self.line);
            } else {
                printed.is_repeated = true;
            }
        }
    }
}

/// The output as `-E` alone would have given it.
pub fn without_definitions(output: &[u8]) -> Vec<u8> {
    const ADDED: [&[u8]; 5] = [b"#define ", b"#undef ", b"#include", b"#import ", b"#__include_macros"];
    let mut kept = Vec::with_capacity(output.len());
    for line in output.split_inclusive(|byte| *byte == b'\n') {
        if !ADDED.iter().any(|start| line.starts_with(start)) {
            kept.extend_from_slice(line);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_traced_to_its_file() {
        let output = "# 0 \"a.c\"\n# 0 \"<built-in>\"\n#define B 1\n# 1 \"a.c\"\n\nint a;\n# 1 \"x \\\"y.h\" 1\nint x;\n\
                      # 4 \"a.c\" 2\n \nint b;\n# 1 \"x \\\"y.h\" 1\n\nint y;\n# 7 \"a.c\" 2\n";
        let files = printed(output.as_bytes(), |name| Some(name.to_owned()));
        assert_eq!(files["a.c"], Printed { lines: vec![2, 5], is_repeated: false });
        assert_eq!(files["x \"y.h"], Printed { lines: vec![1], is_repeated: true });
    }
}
