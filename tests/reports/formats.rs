//! The formats for CI, each read back by another program, on text that would break a careless writer.

use std::process::Command;

use serde_json::Value;

use crate::support::Run;
use crate::{HOSTILE_FILE, MARKUP, hostile};

#[test]
fn every_format_tells_the_same_and_keeps_text_as_text() {
    let project = hostile();
    let mutants = project.mutants("");
    let live: Vec<_> = mutants.iter().filter(|mutant| mutant.status == "survived").collect();
    assert!(!live.is_empty() && live.len() < mutants.len());
    let report = |format: &str| {
        let text = project.sievert(&format!("report --format {format}")).exits(0).stdout;
        assert!(!text.contains(['\x1b', '\u{9b}']), "{format}");
        project.write(&format!("../report.{format}.json"), &text);
        text
    };
    report("text");

    let sarif: Value = serde_json::from_str(&report("sarif")).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert_eq!(results.len(), live.len());
    for result in results {
        let mutant = live.iter().find(|it| result["partialFingerprints"]["sievertMutant/v1"] == it.id).unwrap();
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(place["artifactLocation"]["uri"], "%3Da%20%3Cb%3E%26%7C%25%2C%3A.c");
        assert_eq!(
            [&place["region"]["startLine"], &place["region"]["startColumn"]],
            [mutant.line, mutant.column].each_ref()
        );
        assert!(!result["message"]["text"].as_str().unwrap().contains("[a](b)"));
    }

    let stryker: Value = serde_json::from_str(&report("stryker")).unwrap();
    assert!(stryker["files"][HOSTILE_FILE]["source"].as_str().unwrap().contains("😀\x7f\u{9b}"));
    let listed = stryker["files"][HOSTILE_FILE]["mutants"].as_array().unwrap();
    assert_eq!(listed.iter().filter(|mutant| mutant["status"] == "Survived").count(), live.len());
    let modules = concat!(env!("CARGO_MANIFEST_DIR"), "/target/node/node_modules");
    let schema = format!("{modules}/mutation-testing-report-schema/dist/src/mutation-testing-report-schema.json");
    let validate = |file: &str| {
        Run::of(Command::new("/usr/bin/jsonschema").args(["-i", file, &schema]).current_dir(&project.root))
    };
    validate("../report.stryker.json").exits(0);
    validate("../report.sarif.json").exits(1);

    report("junit");
    let query = |path: &str| project.shell(&format!("xmllint --xpath '{path}' ../report.junit.json")).exits(0).stdout;
    assert_eq!(query("count(//testcase/failure)").trim(), live.len().to_string());
    assert_eq!(query("string(//testsuite/@name)").trim(), HOSTILE_FILE);
    assert!(query("string(//failure)").contains(MARKUP));

    report("markdown");
    let rendered = project.shell("cmark-gfm --unsafe -e table ../report.markdown.json").exits(0).stdout;
    assert!(rendered.contains("<td><code>=a &lt;b&gt;&amp;|%,:.c</code></td>"), "{rendered}");
    assert!(rendered.contains("&lt;img") && !rendered.contains("<img") && !rendered.contains("<a "), "{rendered}");

    let annotations = report("github");
    assert!(annotations.lines().all(|line| line.starts_with("::warning file==a <b>&|%25%2C%3A.c,line=")));
    assert_eq!(annotations.matches(" survived: ").count(), live.len());

    let table = report("csv");
    let rows: Vec<_> = csv::Reader::from_reader(table.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!((rows.len(), &rows[0][3]), (mutants.len(), &*format!("'{HOSTILE_FILE}")));
}
