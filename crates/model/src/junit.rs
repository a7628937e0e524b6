//! JUnit XML, in which both jobs report to CI services.
//!
//! The crate `quick-junit` is not used, since it strips tabs, and so would spoil the patch of a mutant.

use std::io::{self, Write};
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

pub struct JunitSuite {
    pub name: String,
    pub cases: Vec<JunitCase>,
}

#[derive(Default)]
pub struct JunitCase {
    pub name: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// What a CI service groups it under, if not its suite's name.
    pub class: Option<String>,
    pub time: Option<Duration>,
    pub result: JunitResult,
    pub output: String,
}

#[derive(Default)]
pub enum JunitResult {
    #[default]
    Passed,
    Failed {
        kind: Option<&'static str>,
        message: String,
        details: String,
    },
    /// For this reason.
    Skipped(String),
}

type Attributes = Vec<(&'static str, String)>;

pub fn write(out: impl Write, name: Option<&str>, suites: &[JunitSuite]) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let root = xml.create_element("testsuites").with_attributes(name.map(|name| ("name", name)));
    root.write_inner_content(|xml| suites.iter().try_for_each(|suite| suite.write(xml)))?;
    writeln!(xml.get_mut())
}

/// Writes one suite with no declaration before it and no element around it, as the JVM's build tools have them.
pub fn write_bare_suite(out: impl Write, suite: &JunitSuite) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    suite.write(&mut xml)?;
    writeln!(xml.get_mut())
}

impl JunitSuite {
    fn write(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        let results = || self.cases.iter().map(|case| &case.result);
        let failures = results().filter(|result| matches!(result, JunitResult::Failed { .. })).count();
        let skipped = results().filter(|result| matches!(result, JunitResult::Skipped(_))).count();
        let mut attributes = vec![
            ("name", allowed(&self.name)),
            ("tests", self.cases.len().to_string()),
            ("failures", failures.to_string()),
            ("errors", "0".to_owned()),
            ("skipped", skipped.to_string()),
        ];
        let time: Option<Duration> = self.cases.iter().map(|case| case.time).sum();
        attributes.extend(time.map(time_attribute));
        let element = xml.create_element("testsuite").with_attributes(borrowed(&attributes));
        element.write_inner_content(|xml| self.cases.iter().try_for_each(|case| case.write(xml, &self.name)))?;
        Ok(())
    }
}

impl JunitCase {
    fn write(&self, xml: &mut Writer<impl Write>, suite: &str) -> io::Result<()> {
        let class = self.class.as_deref().unwrap_or(suite);
        let mut attributes = vec![("name", allowed(&self.name)), ("classname", allowed(class))];
        attributes.extend(self.file.as_ref().map(|file| ("file", allowed(file))));
        attributes.extend(self.line.map(|line| ("line", line.to_string())));
        attributes.extend(self.time.map(time_attribute));
        xml.create_element("testcase").with_attributes(borrowed(&attributes)).write_inner_content(|xml| {
            self.result.write(xml)?;
            if !self.output.is_empty() {
                xml.create_element("system-out").write_text_content(BytesText::new(&allowed(&self.output)))?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

impl JunitResult {
    fn write(&self, xml: &mut Writer<impl Write>) -> io::Result<()> {
        match self {
            Self::Passed => {}
            Self::Skipped(reason) => {
                xml.create_element("skipped").with_attribute(("message", &*allowed(reason))).write_empty()?;
            }
            Self::Failed { kind, message, details } => {
                let element = xml.create_element("failure").with_attributes(kind.map(|kind| ("type", kind)));
                let element = element.with_attribute(("message", &*allowed(message)));
                if details.is_empty() {
                    element.write_empty()?;
                } else {
                    element.write_text_content(BytesText::new(&allowed(details)))?;
                }
            }
        }
        Ok(())
    }
}

fn time_attribute(time: Duration) -> (&'static str, String) {
    ("time", format!("{:.3}", time.as_secs_f64()))
}

fn borrowed(attributes: &Attributes) -> impl Iterator<Item = (&str, &str)> {
    attributes.iter().map(|(name, value)| (*name, value.as_str()))
}

/// XML has no way to write most control characters, not even escaped.
pub fn allowed(text: &str) -> String {
    let is_forbidden = |character: char| match character {
        '\t' | '\n' | '\r' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        _ => character < ' ',
    };
    text.replace(is_forbidden, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        let hostile = "<a&\"\t\r\n\x1b";
        let result = JunitResult::Failed { kind: None, message: hostile.into(), details: hostile.into() };
        let suite = JunitSuite { name: "s".into(), cases: vec![JunitCase { result, ..JunitCase::default() }] };
        let mut out = Vec::new();
        write(&mut out, None, &[suite]).unwrap();
        let xml = String::from_utf8(out).unwrap();
        assert!(xml.contains(r#"tests="1" failures="1" errors="0" skipped="0">"#), "{xml}");
        assert!(xml.contains("message=\"&lt;a&amp;&quot;&#9;&#13;&#10;\u{fffd}\""), "{xml}");
        assert!(xml.contains(">&lt;a&amp;&quot;\t&#13;\n\u{fffd}</failure>"), "{xml}");
    }
}
