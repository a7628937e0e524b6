//! Follows the line markers of a compiler's preprocessed output, to tell which line of which file gave each line.

use std::collections::HashMap;

use super::items::unquoted;

/// The flags with which a compiler also prints the definitions and includes that it obeys.
pub const FLAGS: [&str; 3] = ["-E", "-dD", "-dI"];

/// A line such as `# 12 "a.h" 1`.
pub struct Marker {
    /// That of the next line of output.
    line: u32,
    /// As the compiler names it.
    pub file: String,
    pub step: Step,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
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
            [b' ', b'1', ..] => Step::Enter,
            [b' ', b'2', ..] => Step::Return,
            _ => Step::Stay,
        };
        Some(Self {
            line: str::from_utf8(&rest[..open]).ok()?.trim().parse().ok()?,
            file: String::from_utf8_lossy(&unquoted(&rest[open..=close])).into_owned(),
            step,
        })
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

/// By file. `identify` gives the file that the compiler has a name for, or `None` if it is of no interest.
pub fn printed<K: Clone + Eq + std::hash::Hash>(
    output: &[u8],
    identify: impl Fn(&str) -> Option<K>,
) -> HashMap<K, Printed> {
    let mut files: HashMap<K, Printed> = HashMap::new();
    let mut open: Vec<Reading<K>> = Vec::new();
    let mut number = 0;
    // It is not while the compiler names `<built-in>`, or what a `#line` has said.
    let mut is_in_open_file = false;
    for line in output.split(|byte| *byte == b'\n') {
        if let Some(marker) = Marker::parse(line) {
            if marker.step == Step::Enter || open.is_empty() {
                let file = identify(&marker.file);
                let is_first = file.as_ref().is_some_and(|file| !files.contains_key(file));
                if let Some(file) = &file {
                    files.entry(file.clone()).or_default();
                }
                open.push(Reading { name: marker.file.clone(), file, is_first });
            } else if marker.step == Step::Return && open.len() > 1 {
                open.pop();
            }
            is_in_open_file = open.last().is_some_and(|reading| reading.name == marker.file);
            number = marker.line;
            continue;
        }
        if let Some(Reading { file: Some(file), is_first, .. }) = open.last()
            && let Some(printed) = files.get_mut(file)
            && is_in_open_file
            && !line.trim_ascii().is_empty()
        {
            if *is_first {
                printed.lines.push(number);
            } else {
                printed.is_repeated = true;
            }
        }
        number = number.saturating_add(1);
    }
    for printed in files.values_mut() {
        printed.lines.sort_unstable();
    }
    files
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
