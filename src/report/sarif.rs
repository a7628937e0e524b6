//! SARIF 2.1.0: a result for each live mutant, which code-scanning services show on a pull request.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::survivors::{self, Survivor};
use super::{Report, kills};
use crate::model::verdict::Status;

const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let survivors = survivors::sites(report).concat();
    let operators: BTreeSet<&str> = survivors.iter().map(|survivor| &*survivor.row.entry.mutant.operator).collect();
    let rule = |name: &&str| json!({ "id": name, "shortDescription": { "text": format!("Live mutant: {}", kills::summary_of(name)) } });
    let result = |survivor: &Survivor| {
        let mutant = &survivor.row.entry.mutant;
        let [start, end] = mutant.positions();
        json!({
            "ruleId": &*mutant.operator,
            "level": if survivor.row.verdict.status == Status::Survived { "warning" } else { "note" },
            "message": { "text": plain(&survivor.message()) },
            "locations": [{
                "physicalLocation": {
                    "artifactLocation": {
                        "uri": utf8_percent_encode(&mutant.source.path, NOT_IN_PATHS).to_string(),
                        "uriBaseId": "%SRCROOT%",
                    },
                    "region": {
                        "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column,
                    },
                },
            }],
            "partialFingerprints": { "sievertMutant/v1": mutant.id.to_string() },
        })
    };
    let driver = json!({
        "name": "Sievert",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": operators.iter().map(rule).collect::<Vec<_>>(),
    });
    let results: Vec<_> = survivors.iter().map(result).collect();
    let run = json!({ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": results });
    serde_json::to_writer(&mut *out, &json!({ "version": "2.1.0", "runs": [run] }))?;
    writeln!(out)
}

/// Even a plain message has links in square brackets, and placeholders in braces.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}
