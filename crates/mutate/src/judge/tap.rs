//! The Test Anything Protocol, as Meson 1.0 to 1.13 read it.

use std::borrow::Cow;

use sievert_model::test::Version;

/// From this version, subtests may come in any order, and a fault counts even if no subtest ran.
const ANY_ORDER: Version = Version(1, 7, 0);
/// From this version, a line of spaces can be part of a YAML block.
const SPACES_INDENT: Version = Version(1, 11, 2);
const FIRST_TAP_WITH_YAML: u64 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TapReading {
    Passed,
    Skipped,
    /// A subtest failed.
    Failed,
    /// The test bailed out, or broke the protocol.
    Broken,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Directive {
    Skip,
    Todo,
}

#[derive(Default)]
struct Reader {
    allows_any_order: bool,
    allows_yaml: bool,
    /// The indentation of the YAML block that is open.
    block: Option<String>,
    follows_subtest: bool,
    planned: Option<u64>,
    /// The plan came after some subtests, and no more has come since.
    is_closed: bool,
    has_bailed_out: bool,
    count: u64,
    latest_number: u64,
    highest_number: u64,
    has_run_subtest: bool,
    /// Of several troubles, the last one decides.
    trouble: Option<TapReading>,
}

pub fn read(output: &[u8], meson: Version) -> TapReading {
    let mut reader = Reader { allows_any_order: meson >= ANY_ORDER, ..Reader::default() };
    for (index, line) in output.split_inclusive(|byte| *byte == b'\n').enumerate() {
        let line = decoded(line).replace("\r\n", "\n");
        let trimmed = line.trim_end_matches(is_space);
        if !reader.takes_as_yaml(if meson >= SPACES_INDENT { &line } else { trimmed }) {
            reader.take(trimmed, index == 0);
        }
    }
    reader.finish()
}

impl Reader {
    fn note_fault_if(&mut self, is_fault: bool) {
        if is_fault {
            self.trouble = Some(TapReading::Broken);
        }
    }

    fn takes_as_yaml(&mut self, line: &str) -> bool {
        let text = line.trim_start_matches(is_space);
        let indentation = &line[..line.len() - text.len()];
        let may_open = std::mem::take(&mut self.follows_subtest) && self.allows_yaml;
        if may_open && !indentation.is_empty() && text.starts_with("---") {
            self.block = Some(indentation.to_owned());
            return true;
        }
        let Some(block) = self.block.take() else { return false };
        if !indentation.is_empty() && text.starts_with("...") {
            return true;
        }
        let is_inside = line.starts_with(&block);
        self.note_fault_if(!is_inside);
        if is_inside {
            self.block = Some(block);
        }
        is_inside
    }

    /// Any other line is a comment or is unknown, and changes nothing.
    fn take(&mut self, line: &str, is_first: bool) {
        if let Some(rest) = line.strip_prefix("ok") {
            self.take_subtest(true, rest);
        } else if let Some(rest) = line.strip_prefix("not ok") {
            self.take_subtest(false, rest);
        } else if let Some((planned, rest)) = line.strip_prefix("1..").and_then(leading_number) {
            self.take_plan(planned, rest);
        } else if line.starts_with("Bail out!") {
            self.has_bailed_out = true;
            self.trouble = Some(TapReading::Broken);
        } else if let Some((version, _)) = line.strip_prefix("TAP version ").and_then(leading_number) {
            let is_valid = is_first && version >= FIRST_TAP_WITH_YAML;
            self.allows_yaml |= is_valid;
            self.note_fault_if(!is_valid);
        }
    }

    fn take_subtest(&mut self, is_ok: bool, rest: &str) {
        let was_closed = std::mem::take(&mut self.is_closed);
        self.note_fault_if(was_closed);
        self.count += 1;
        let given = leading_number(rest.trim_start_matches(is_space)).map(|(number, _)| number);
        if self.allows_any_order {
            self.latest_number = given.unwrap_or(self.latest_number.saturating_add(1));
            self.highest_number = self.highest_number.max(self.latest_number);
            self.note_fault_if(self.planned.is_some_and(|planned| self.latest_number > planned));
        } else {
            self.note_fault_if(given.is_some_and(|number| number != self.count));
        }
        let directive = rest.split_once('#').and_then(|(_, comment)| directive(comment));
        self.has_run_subtest |= !(is_ok && directive == Some(Directive::Skip));
        let should_be_ok = directive != Some(Directive::Todo);
        if is_ok != should_be_ok {
            self.trouble = Some(TapReading::Failed);
        }
        self.follows_subtest = true;
    }

    fn take_plan(&mut self, planned: u64, rest: &str) {
        if self.planned.is_some() {
            return self.note_fault_if(true);
        }
        match rest.trim_start_matches(is_space).strip_prefix('#').and_then(directive) {
            Some(Directive::Skip) => self.note_fault_if(planned > 0),
            Some(Directive::Todo) => self.note_fault_if(true),
            None => {}
        }
        self.planned = Some(planned);
        self.is_closed = self.count > 0;
    }

    fn finish(mut self) -> TapReading {
        self.note_fault_if(self.block.is_some());
        if !self.has_bailed_out {
            self.note_fault_if(self.planned.is_some_and(|planned| planned != self.count));
            self.note_fault_if(self.allows_any_order && self.highest_number != self.count);
        }
        let fault_counts = self.allows_any_order && self.trouble == Some(TapReading::Broken);
        if !self.has_run_subtest && !fault_counts {
            return TapReading::Skipped;
        }
        self.trouble.unwrap_or(TapReading::Passed)
    }
}

/// `comment` is what follows a `#`.
fn directive(comment: &str) -> Option<Directive> {
    let (word, rest) = comment.trim_start_matches(is_space).split_at_checked(4)?;
    let word_goes_on = rest.starts_with(|next: char| next.is_alphanumeric() || next == '_');
    if word.eq_ignore_ascii_case("skip") {
        Some(Directive::Skip)
    } else if word.eq_ignore_ascii_case("todo") && !word_goes_on {
        Some(Directive::Todo)
    } else {
        None
    }
}

/// The number at the start of a text, and the rest. One too large to hold is larger than any count.
fn leading_number(text: &str) -> Option<(u64, &str)> {
    let rest = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let digits = &text[..text.len() - rest.len()];
    if digits.is_empty() { None } else { Some((digits.parse().unwrap_or(u64::MAX), rest)) }
}

/// Python also counts the four separator characters.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1c'..='\x1f').contains(&character)
}

/// A line that is not UTF-8 is taken for Latin-1.
fn decoded(line: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(line) {
        Ok(text) => text.into(),
        Err(_) => line.iter().copied().map(char::from).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::TapReading::{Broken, Failed, Passed, Skipped};
    use super::*;

    #[test]
    fn each_version_reads_a_stream_in_its_own_way() {
        let versions = [Version(1, 6, 1), Version(1, 7, 0), Version(1, 11, 2)];
        for (output, readings) in [
            ("1..2\nok 1\nnot ok 2 # TODO later\n", [Passed; 3]),
            ("ok 1 # TODO\n", [Failed; 3]),
            ("not ok 1 # todos\n", [Failed; 3]),
            ("1..2\nok 1\n", [Broken; 3]),
            ("Bail out!\nnot ok\n", [Failed; 3]),
            ("ok # skipped\nnoise\n", [Skipped; 3]),
            ("ok 2\nok 1\n", [Broken, Passed, Passed]),
            ("1..2\n", [Skipped, Broken, Broken]),
            ("TAP version 13\nok\n  ---\n  \n  ...\n", [Broken, Broken, Passed]),
        ] {
            assert_eq!(versions.map(|version| read(output.as_bytes(), version)), readings, "{output}");
        }
    }
}
