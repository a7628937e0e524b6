//! Reads what the project's own command has said of its tests, from its output and its JUnit reports.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use regex::Regex;

/// How the hook, or Surefire, says that a test class starts.
static RUNNING: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?m)^(?:\[sievert\] running|(?:\[INFO\] )?Running) (\S+)").expect("a fixed pattern"));

/// The folders of the reports of the launches that have started.
pub fn report_folders(output: &str) -> Vec<PathBuf> {
    output.lines().filter_map(|line| line.strip_prefix("[sievert] reports ")).map(PathBuf::from).collect()
}

/// Whether a step other than the tests has failed.
pub fn has_failed_build(output: &str) -> bool {
    output.lines().any(|line| line.starts_with("[sievert] build-failed ") || line.starts_with("> Compilation failed"))
}

/// The latest first.
pub fn started_classes(output: &str) -> Vec<&str> {
    let mut classes: Vec<&str> =
        RUNNING.captures_iter(output).filter_map(|found| Some(found.get(1)?.as_str())).collect();
    classes.reverse();
    classes
}

/// By class: the methods that have failed in a report. It reads as far as the report is whole.
pub fn failures_in(xml: &str) -> BTreeMap<String, Vec<String>> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut failures: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let mut case = (String::new(), String::new());
    while let Ok(event) = reader.read_event() {
        match event {
            Event::Start(element) if element.name().as_ref() == "testcase" => {
                case = (attribute(&element, "classname"), attribute(&element, "name"));
            }
            Event::Start(element) if matches!(element.name().as_ref(), "failure" | "error") => {
                // A name may go on with parameters, as in `total(int)[2]`.
                let method = case.1.split(['(', '[', '{']).next().unwrap_or_default().to_owned();
                let methods = failures.entry(case.0.clone()).or_default();
                if !method.is_empty() && !methods.contains(&method) {
                    methods.push(method);
                }
            }
            Event::Eof => break,
            _ => {}
        }
    }
    failures
}

fn attribute(element: &BytesStart, name: &str) -> String {
    element.try_get_attribute(name).ok().flatten().map(|found| found.value.into_owned()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_fails_once_and_a_failure_that_a_retry_mends_does_not_count() {
        let xml = r#"<testsuite><testcase classname="a.T" name="sum(int)[1]"><failure/></testcase>
            <testcase classname="a.T" name="sum(int)[2]"><error>x</error></testcase>
            <testcase classname="a.T" name="flaky"><flakyFailure/><system-out>&lt;error&gt;</system-out></testcase>
            <testcase classname="a.U" name=""><error/></testcase><testcase classname="a.V" name="cut"#;
        assert_eq!(failures_in(xml), [("a.T".into(), vec!["sum".into()]), ("a.U".into(), vec![])].into());
    }
}
