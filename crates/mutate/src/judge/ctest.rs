//! CTest's rules for a test that has exited. A crash or a timeout fails a test whatever its properties are.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::{Judgement, inverted};
use sievert_model::test::CTestRules;
use sievert_model::verdict::Cause;

/// A line that gives CTest a label or a remark, and which it takes out of the output.
static MESSAGE_TO_CTEST: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?s-u)<CTestDetails>.*</CTestDetails>|<CTestLabel>.*</CTestLabel>").expect("a fixed pattern")
});

/// Compiles each pattern once.
#[derive(Default)]
pub struct Patterns(HashMap<String, Regex>);

impl Patterns {
    fn any(&mut self, patterns: &[String], output: &[u8]) -> bool {
        patterns.iter().any(|pattern| {
            let compile = || Regex::new(pattern).expect("it was compiled when the test was listed");
            self.0.entry(pattern.clone()).or_insert_with(compile).is_match(output)
        })
    }
}

pub fn judge(status: i32, output: &[u8], rules: &CTestRules, patterns: &mut Patterns) -> Judgement {
    let has_patterns = [&rules.pass, &rules.fail, &rules.skip].iter().any(|list| !list.is_empty());
    let output = if has_patterns { as_ctest_sees(output) } else { Vec::new() };
    if rules.skip_status == Some(status) || patterns.any(&rules.skip, &output) {
        return Judgement::Skipped;
    }
    let lacks_pass = !rules.pass.is_empty() && !patterns.any(&rules.pass, &output);
    let failure = if lacks_pass || patterns.any(&rules.fail, &output) {
        Some(Cause::Output)
    } else if status != 0 && rules.pass.is_empty() {
        Some(Cause::Exit)
    } else {
        None
    };
    if rules.will_fail { inverted(failure) } else { failure.map_or(Judgement::Passed, Judgement::Failed) }
}

/// CTest cuts the output into lines, at NUL bytes too, and ends each with a newline. It drops the carriage returns
/// before a line's end, which a last line without an end therefore keeps.
fn as_ctest_sees(output: &[u8]) -> Vec<u8> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\0');
    let mut seen = Vec::with_capacity(output.len() + 1);
    for mut line in output.split_inclusive(is_line_end) {
        if line.last().is_some_and(is_line_end) {
            line = &line[..line.len() - 1];
            while let Some(shorter) = line.strip_suffix(b"\r") {
                line = shorter;
            }
        }
        if !MESSAGE_TO_CTEST.is_match(line) {
            seen.extend_from_slice(line);
            seen.push(b'\n');
        }
    }
    seen
}

#[cfg(test)]
mod tests {
    use super::as_ctest_sees;

    #[test]
    fn patterns_see_whole_lines_without_messages_to_ctest() {
        assert_eq!(as_ctest_sees(b""), b"");
        assert_eq!(as_ctest_sees(b"a\r\r\nb\0c\r"), b"a\nb\nc\r\n");
        assert_eq!(as_ctest_sees(b"x <CTestLabel>l</CTestLabel> y\n<CTestLabel>\n"), b"<CTestLabel>\n");
    }
}
