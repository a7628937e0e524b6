//! The JUnit XML files that Maven and Gradle leave, as far as static selection needs them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result};
use regex::Regex;

use super::files::changed_at;

#[derive(Debug, PartialEq, Eq)]
pub struct Report {
    /// The class of the file's name, and those of its test cases. Runners differ in which is the true one.
    pub classes: BTreeSet<String>,
    /// The file has a failure or an error, or is cut short.
    pub failed: bool,
    pub has_skipped: bool,
    pub millis: u64,
}

/// Those that were written after `since`, in that order.
pub fn read(folder: &Path, since: SystemTime) -> Result<Vec<Report>> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| unreadable(folder))?,
    };
    let parser = Parser::new()?;
    let mut reports = Vec::new();
    for entry in entries {
        let file = entry.with_context(|| unreadable(folder))?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let Some(class) = name.strip_prefix("TEST-").and_then(|rest| rest.strip_suffix(".xml")) else { continue };
        let written = changed_at(&file).with_context(|| unreadable(&file))?;
        if written > since {
            let text = fs::read(&file).with_context(|| unreadable(&file))?;
            reports.push((written, parser.parse(class, &String::from_utf8_lossy(&text))));
        }
    }
    reports.sort_by_key(|(written, _)| *written);
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}

struct Parser {
    output: Regex,
    class: Regex,
    time: Regex,
}

impl Parser {
    fn new() -> Result<Self> {
        Ok(Self {
            output: Regex::new(r"(?s)<!\[CDATA\[.*?\]\]>")?,
            class: Regex::new(r#"<testcase\s[^<]*?\bclassname="([^"]*)""#)?,
            time: Regex::new(r#"<testsuite\s[^<]*?\btime="([0-9.]+)""#)?,
        })
    }

    fn parse(&self, class: &str, text: &str) -> Report {
        let text = self.output.replace_all(text, "");
        let seconds = self.time.captures(&text).and_then(|found| found[1].parse::<f64>().ok());
        let is_whole = text.trim_end().ends_with("</testsuite>") || !text.contains("<testcase") && seconds.is_some();
        Report {
            classes: self.class.captures_iter(&text).map(|found| found[1].into()).chain([class.into()]).collect(),
            failed: !is_whole || text.contains("<failure") || text.contains("<error"),
            has_skipped: text.contains("<skipped"),
            millis: (seconds.unwrap_or_default() * 1000.0) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSED: &str = r#"<testsuite name="A" time="1.5"><testcase name="a" classname="app.A$B">
        <system-out><![CDATA[<error> <failure>]]></system-out></testcase></testsuite>"#;

    #[test]
    fn a_test_s_output_is_no_failure() {
        let classes = ["app.A", "app.A$B"].map(String::from).into();
        let expected = Report { classes, failed: false, has_skipped: false, millis: 1500 };
        assert_eq!(Parser::new().unwrap().parse("app.A", PASSED), expected);
    }

    #[test]
    fn a_report_that_cannot_be_read_is_an_error() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("TEST-app.A.xml"), PASSED).unwrap();
        assert_eq!(read(folder.path(), SystemTime::UNIX_EPOCH).unwrap().len(), 1);
        std::os::unix::fs::symlink("gone", folder.path().join("TEST-app.B.xml")).unwrap();
        assert!(read(folder.path(), SystemTime::UNIX_EPOCH).is_err());
        assert!(read(&folder.path().join("TEST-app.A.xml"), SystemTime::UNIX_EPOCH).is_err());
    }

    #[test]
    fn a_report_that_is_cut_short_is_no_pass() {
        let parser = Parser::new().unwrap();
        assert!([0, 60, PASSED.len() - 1].iter().all(|&end| parser.parse("app.A", &PASSED[..end]).failed));
    }
}
