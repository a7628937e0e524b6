//! SARIF 2.1.0: a result for each live mutant, which code-scanning services show on a pull request.

use std::collections::BTreeSet;
use std::io::{self, Write};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::survivors::{self, Survivor};
use super::{Report, counted, kills, text, unjudged};
use sievert_model::unjudged::Unjudged;
use sievert_model::verdict::Status;

const NOT_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// GitHub rejects a run that has more.
const MOST_RESULTS: usize = 25_000;

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut survivors = survivors::sites(report).concat();
    survivors.sort_by_key(|survivor| survivor.diagnosis);
    survivors.truncate(MOST_RESULTS);

    let operators: BTreeSet<&str> = survivors.iter().map(|survivor| &*survivor.row.entry.mutant.operator).collect();
    let driver = json!({
        "name": "Sievert",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": operators.into_iter().map(rule).collect::<Vec<_>>(),
    });
    let mut notifications: Vec<Value> = unjudged::of(report).iter().map(unjudged_notification).collect();
    for caveat in [left_out(report), text::caveat(&report.total())].into_iter().flatten() {
        notifications.push(json!({ "level": "warning", "message": { "text": plain(&caveat) } }));
    }
    let run = json!({
        "tool": { "driver": driver },
        "invocations": [{ "executionSuccessful": true, "toolExecutionNotifications": notifications }],
        "columnKind": "unicodeCodePoints",
        "results": survivors.iter().map(result).collect::<Vec<_>>(),
    });
    serde_json::to_writer(&mut *out, &json!({ "version": "2.1.0", "runs": [run] }))?;
    writeln!(out)
}

/// Says which live mutants do not fit, if any.
pub fn left_out(report: &Report) -> Option<String> {
    let live: usize = survivors::sites(report).iter().map(Vec::len).sum();
    if live <= MOST_RESULTS {
        return None;
    }
    Some(format!(
        "GitHub takes at most {MOST_RESULTS} results, so this SARIF report leaves out the {} of least use; \
         `sievert report --format csv` has them all",
        counted(live - MOST_RESULTS, "live mutant")
    ))
}

fn rule(operator: &str) -> Value {
    json!({ "id": operator, "shortDescription": { "text": format!("Live mutant: {}", kills::summary_of(operator)) } })
}

fn result(survivor: &Survivor) -> Value {
    let mutant = &survivor.row.entry.mutant;
    let [start, end] = mutant.positions();
    let region =
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column });
    json!({
        "ruleId": &*mutant.operator,
        "level": if survivor.row.verdict.status == Status::Survived { "warning" } else { "note" },
        "message": { "text": plain(&survivor.message()) },
        "locations": [{ "physicalLocation": { "artifactLocation": artifact(&mutant.source.path), "region": region } }],
        "partialFingerprints": { "sievertMutant/v1": mutant.id.to_string() },
    })
}

fn unjudged_notification(unjudged: &Unjudged) -> Value {
    let mut location = json!({ "artifactLocation": artifact(&unjudged.file) });
    if let Some(lines) = unjudged.lines {
        location["region"] = json!({ "startLine": lines.first, "endLine": lines.last });
    }
    let text = format!("{}: {}: {}", unjudged::HEADING, unjudged.place(), unjudged.reason);
    json!({ "level": "note", "message": { "text": plain(&text) }, "locations": [{ "physicalLocation": location }] })
}

fn artifact(path: &str) -> Value {
    json!({ "uri": utf8_percent_encode(path, NOT_IN_PATHS).to_string(), "uriBaseId": "%SRCROOT%" })
}

/// Even a plain message has links in square brackets, and placeholders in braces.
fn plain(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use sievert_model::mutant::{Edit, Mutant, MutantId};
    use sievert_model::session::{Entry, Session, TestResults};
    use sievert_model::source::{Source, Span};
    use sievert_model::verdict::Outcome;

    #[test]
    fn past_githubs_limit_the_least_useful_results_give_way() {
        let count = MOST_RESULTS + 3;
        let source = Arc::new(Source::new("a.c".to_owned(), b"a\n".repeat(count)));
        let mut session = Session { tests: vec![TestResults::new("t".to_owned())], ..Session::default() };
        for number in 0..count {
            let start = 2 * number as u32;
            let mutant = Mutant {
                id: MutantId(number as u64),
                operator: "Vsrr".into(),
                source: source.clone(),
                function: "f".into(),
                edit: Edit { span: Span::new(start, start + 1), text: b"b".to_vec() },
                support: Vec::new(),
                in_second_half: false,
            };
            session.entries.push(Entry { mutant, listed: true, active: true, anomalous: false, strays: None });
            // Only the very last one is run, and survives.
            let outcome = if number + 1 == count { Outcome::Passed } else { Outcome::Unreached };
            session.tests[0].column.set(number, outcome);
        }
        let mut out = Vec::new();
        write(&Report::new(&session), &mut out).unwrap();
        let run = &serde_json::from_slice::<Value>(&out).unwrap()["runs"][0];
        assert_eq!(run["results"].as_array().unwrap().len(), 25_000);
        assert_eq!(run["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], count);
        let notice = run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"].as_str().unwrap();
        assert!(notice.contains("leaves out the 3 live mutants"), "{notice}");
    }
}
