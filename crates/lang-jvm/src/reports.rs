//! The JUnit XML files that Maven and Gradle leave, as far as static selection needs them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::files::changed_at;

#[derive(Debug, PartialEq, Eq)]
pub struct JunitReport {
    /// The class of the file's name, and those of its test cases. Runners differ in which is the true one.
    pub classes: BTreeSet<String>,
    /// The file has a failure or an error, or is cut short or damaged.
    pub failed: bool,
    pub has_skipped: bool,
    pub millis: u64,
}

/// The reports in `folder` that were written after `since`, oldest first.
pub fn read(folder: &Path, since: SystemTime) -> Result<Vec<JunitReport>> {
    let unreadable = |path: &Path| format!("cannot read {}", path.display());
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.with_context(|| unreadable(folder))?,
    };
    let mut reports = Vec::new();
    for entry in entries {
        let file = entry.with_context(|| unreadable(folder))?.path();
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let Some(class) = name.strip_prefix("TEST-").and_then(|rest| rest.strip_suffix(".xml")) else { continue };
        let written = changed_at(&file).with_context(|| unreadable(&file))?;
        if written > since {
            let text = fs::read(&file).with_context(|| unreadable(&file))?;
            reports.push((written, JunitReport::parse(class, &String::from_utf8_lossy(&text))));
        }
    }
    reports.sort_by_key(|(written, _)| *written);
    Ok(reports.into_iter().map(|(_, report)| report).collect())
}

impl JunitReport {
    /// `class` is the one in the file's name.
    fn parse(class: &str, xml: &str) -> Self {
        let mut report = Self { classes: [class.to_owned()].into(), failed: false, has_skipped: false, millis: 0 };
        if let Err(error) = report.read_suite(xml) {
            tracing::debug!("the report of {class} counts as a failure: {error}");
            report.failed = true;
        }
        report
    }

    /// Fails unless `xml` is one whole `<testsuite>`.
    fn read_suite(&mut self, xml: &str) -> Result<()> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        // Surefire writes a control character in a test's output as a reference that XML does not allow.
        reader.config_mut().allow_dangling_amp = true;
        let mut depth = 0;
        let mut has_suite = false;
        loop {
            match reader.read_event()? {
                Event::Start(root) if depth == 0 => {
                    ensure!(root.name().as_ref() == "testsuite", "it is no <testsuite>");
                    let seconds = attribute(&root, "time")?.and_then(|time| time.parse::<f64>().ok());
                    self.millis = (seconds.unwrap_or_default() * 1000.0) as u64;
                    has_suite = true;
                    depth += 1;
                }
                Event::Start(element) => {
                    self.read_element(&element)?;
                    depth += 1;
                }
                Event::End(_) => depth -= 1,
                Event::Eof => break,
                _ => {}
            }
        }
        ensure!(has_suite && depth == 0, "it is cut short");
        Ok(())
    }

    fn read_element(&mut self, element: &BytesStart) -> Result<()> {
        match element.name().as_ref() {
            "testcase" => self.classes.extend(attribute(element, "classname")?),
            "failure" | "error" => self.failed = true,
            "skipped" => self.has_skipped = true,
            _ => {}
        }
        Ok(())
    }
}

/// The value as it is written. Those that are read here, a class's name and a number, need no escapes.
fn attribute(element: &BytesStart, name: &str) -> Result<Option<String>> {
    let found = element.try_get_attribute(name)?;
    Ok(found.map(|attribute| attribute.value.into_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PASSED: &str = r#"<testsuite name="A" time="1.5"><testcase name="a" classname="app.A$B">
        <system-out><![CDATA[<error> <failure>]]></system-out></testcase></testsuite>"#;

    #[test]
    fn a_test_s_output_is_no_failure() {
        let classes = ["app.A", "app.A$B"].map(String::from).into();
        let expected = JunitReport { classes, failed: false, has_skipped: false, millis: 1500 };
        assert_eq!(JunitReport::parse("app.A", PASSED), expected);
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
        for end in 0..PASSED.len() {
            assert!(JunitReport::parse("app.A", &PASSED[..end]).failed, "{}", &PASSED[..end]);
        }
    }

    #[test]
    fn outcomes_are_told_by_elements() {
        let with =
            |inner: &str| JunitReport::parse("A", &format!("<testsuite><testcase>{inner}</testcase></testsuite>"));
        assert!(with("<failure message='a > b'/>").failed);
        assert!(with("<error>trace</error>").failed);
        assert!(with("<skipped/>").has_skipped);
        assert!(with("<unclosed>").failed);
        assert!(!with("<!-- <failure/> --><system-out>&amp#27; & &lt;error&gt;</system-out>").failed);
    }

    #[test]
    fn a_suite_may_be_empty() {
        assert!(!JunitReport::parse("A", r#"<?xml version="1.0"?><testsuite name="A" time="0"/>"#).failed);
    }
}
