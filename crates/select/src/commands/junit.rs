//! The results of a run as JUnit XML. Tests that did not run are there too, as skipped.

use std::collections::HashMap;
use std::io::{self, Write};

use super::Group;
use super::execute::{Ran, Status};
use sievert_model::xml::{attribute, text};

pub fn write(out: &mut impl Write, groups: &[Group], results: &[Ran]) -> io::Result<()> {
    let results: HashMap<_, _> = results.iter().map(|ran| (ran.position, ran)).collect();
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>")?;
    for (number, group) in groups.iter().enumerate() {
        let own: Vec<Option<&&Ran>> = (0..group.tests.len()).map(|test| results.get(&(number, test))).collect();
        let failures = own.iter().flatten().filter(|ran| matches!(ran.status, Status::Failed(_))).count();
        let skipped = own.iter().filter(|ran| ran.is_none_or(|ran| ran.status == Status::Skipped)).count();
        let time: f64 = own.iter().flatten().fold(0.0, |sum, ran| sum + ran.wall.as_secs_f64());
        let (suite, tests) = (attribute(&group.suite.name), own.len());
        writeln!(
            out,
            r#"  <testsuite name="{suite}" tests="{tests}" failures="{failures}" errors="0" skipped="{skipped}" time="{time:.3}">"#
        )?;
        for (decision, ran) in group.decisions.iter().zip(own) {
            let (name, time) = (attribute(&decision.test), ran.map_or(0.0, |ran| ran.wall.as_secs_f64()));
            writeln!(out, r#"    <testcase name="{name}" classname="{suite}" time="{time:.3}">"#)?;
            let remark = match ran.map(|ran| &ran.status) {
                Some(Status::Passed) => None,
                Some(Status::Failed(cause)) => Some(("failure", cause.clone())),
                Some(Status::Skipped) => Some(("skipped", "it skipped itself".into())),
                None if decision.is_selected() => Some(("skipped", "the run stopped before its turn".into())),
                None => Some(("skipped", decision.reason.to_string())),
            };
            if let Some((element, message)) = remark {
                writeln!(out, r#"      <{element} message="{}"/>"#, attribute(&message))?;
            }
            if let Some(ran) = ran.filter(|ran| !ran.output.is_empty()) {
                writeln!(out, "      <system-out>{}</system-out>", text(&String::from_utf8_lossy(&ran.output)))?;
            }
            writeln!(out, "    </testcase>")?;
        }
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")?;
    out.flush()
}
