//! Test sessions that real versions of Proteum saved.

use std::collections::BTreeMap;
use std::fs;

use regex::Regex;
use serde_json::json;

use crate::support::Project;

const FIXTURES: &str = "tests/sessions/fixtures/proteum";

/// A line of expected.txt.
struct Expected {
    enabled: bool,
    label: String,
    status: i32,
    args: Vec<String>,
    streams: Vec<Vec<u8>>,
}

/// The byte strings in `text`, which are written as in Python.
fn literals(text: &str) -> Vec<Vec<u8>> {
    let unit = Regex::new(r"\\x..|\\n|.").unwrap();
    let byte = |unit: &str| match unit {
        "\\n" => b'\n',
        _ => unit.strip_prefix("\\x").map_or(unit.as_bytes()[0], |digits| u8::from_str_radix(digits, 16).unwrap()),
    };
    text.split('\'')
        .skip(1)
        .step_by(2)
        .map(|text| unit.find_iter(text).map(|unit| byte(unit.as_str())).collect())
        .collect()
}

fn expected(text: &str) -> Vec<Expected> {
    let line = Regex::new(r"flags (\d) b'(\w+)' .* exit (\d) \[(.*)\] (.*)").unwrap();
    let read = |found: regex::Captures| Expected {
        enabled: &found[1] == "1",
        label: found[2].to_owned(),
        status: found[3].parse().unwrap(),
        args: literals(&found[4]).into_iter().map(|arg| String::from_utf8(arg).unwrap()).collect(),
        streams: literals(&found[5]),
    };
    line.captures_iter(text).map(read).collect()
}

pub fn check_inputs(project: &Project, text: &str) {
    let (cases, expected) = (project.cases(), expected(text));
    assert_eq!((cases.len(), expected.len()), (7, 7));
    for (number, (case, expected)) in (1..).zip(cases.iter().zip(expected)) {
        assert_eq!(
            json!([case["number"], case["label"], case["args"]]),
            json!([number, expected.label, expected.args])
        );
        assert_eq!(project.raw(number, "stdin"), expected.streams[0]);
    }
}

fn check(project: &Project, text: &str) {
    check_inputs(project, text);
    for (number, (case, expected)) in (1..).zip(project.cases().iter().zip(expected(text))) {
        assert_eq!(json!([case["enabled"], case["status"]]), json!([expected.enabled, expected.status]));
        assert_eq!([project.raw(number, "stdout"), project.raw(number, "stderr")], expected.streams[1..]);
    }
}

/// An empty project, with Proteum's files beside it under `old`.
fn beside(version: &str) -> Project {
    let mut project = Project::named("old");
    project.add(&format!("{FIXTURES}/{version}"));
    project.root.set_file_name("project");
    fs::create_dir(&project.root).unwrap();
    project
}

#[test]
fn both_versions_import_to_what_they_hold() {
    for version in ["141", "im20"] {
        let project = beside(version);
        let run = project.ok("session import ../old/flow.PTM").prints("Wrote flow.c").prints("`flow`, with 7 cases");
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        check(&project, &project.read("../old/expected.txt"));
        let settings = &project.ok("session list --json").json_lines()[0]["settings"];
        assert_eq!(json!([settings["research"], settings["ignore-status"]]), json!([true, true]));
    }
}

/// No 64-bit Proteum is at hand, so the 32-bit file is laid out again with a `long` of 8 bytes.
#[test]
fn the_wide_layout_imports_too() {
    let project = beside("im20");
    let narrow = fs::read(project.root.join("../old/flow.TCS")).unwrap();
    let (header, rest) = narrow.split_at(64);
    let widened = |bytes: &[u8]| bytes.chunks(4).flat_map(|word| [word, &[0; 4]].concat()).collect::<Vec<u8>>();
    let mut wide = [header, &widened(&rest[..4104]), &rest[4104..5128]].concat();
    for record in rest[5128..].chunks(1072) {
        wide.extend([&widened(&record[..8]), &record[8..1068], &[0; 4], &widened(&record[1068..])].concat());
    }
    assert_eq!(wide.len(), 64 + 9232 + 8 * 1088);
    project.write("../old/flow.TCS", wide);
    project.write("flow.c", project.read("../old/flow.c"));
    project.ok("session new lab flow.c --build 'cc flow.c -o flow' --program ./flow");
    project.ok("case import --format proteum ../old/flow.TCS");
    check(&project, &project.read("../old/expected.txt"));
}

#[test]
fn a_truncated_or_foreign_file_is_refused_whole() {
    let project = beside("im20");
    let [index, log] = ["TCS", "IOL"].map(|end| fs::read(project.root.join(format!("../old/flow.{end}"))).unwrap());
    let refused = |index: &[u8], log: &[u8], reason: &str| {
        project.write("../old/flow.TCS", index);
        project.write("../old/flow.IOL", log);
        project.refused("session import ../old/flow.PTM").says(reason);
    };
    for size in [40, 64, 3000, index.len() - 1072, index.len() - 1] {
        refused(&index[..size], &log, "flow.TCS is truncated");
    }
    refused(&index, &log[..log.len() - 1], "flow.IOL is truncated");
    refused(b"", &log, "not a Proteum .TCS file");
    refused(&log, &log, "not a Proteum .TCS file");
    refused(&index, include_bytes!("fixtures/proteum/141/flow.IOL"), "not of the same version");
    assert!(project.files().len() == 1 && project.ok("session list").stdout.is_empty());
}

/// Code as both tools spell it: Proteum's parentheses and macros are no part of a change.
fn plain(code: &str) -> String {
    let mut code = code.replace("__MAXINT__", "2147483647").replace("__MININT__", "-2147483647 - 1");
    for (name, meaning) in [
        ("PRED", "@ - 1"),
        ("SUCC", "@ + 1"),
        ("TRAP_ON_POSITIVE", "@ > 0 ? __builtin_trap, @ : @"),
        ("TRAP_ON_NEGATIVE", "@ < 0 ? __builtin_trap, @ : @"),
        ("TRAP_ON_ZERO", "@ == 0 ? __builtin_trap, @ : @"),
    ] {
        if let Some((before, rest)) = code.split_once(&format!("{name}(")) {
            let (operand, after) = rest.split_once(')').unwrap();
            code = format!("{before}{}{after}", meaning.replace('@', operand));
        }
    }
    code.replace(|c: char| c.is_whitespace() || "(){}".contains(c), "")
}

/// Pairs a mutant of Proteum's with Sievert's. An expression's mutant goes by its line as mutated. Proteum lists a
/// statement's in its own terms, so those go by the function, and by how the statement starts where that is given.
fn key(operator: &str, line: usize, old: &str, new: &str, mutated_line: impl Fn() -> String) -> String {
    let function = [22, 49].iter().filter(|start| line >= **start).count();
    let start: String = plain(old).chars().take(30).collect();
    match operator {
        "SRSR" => format!("{operator} {function} {start} {}", plain(new)),
        "SSDL" | "STRP" => format!("{operator} {function} {start}"),
        _ if operator.starts_with('S') => format!("{operator} {function}"),
        _ => format!("{operator} {line} {}", mutated_line()),
    }
}

#[test]
fn verdicts_are_proteums_but_for_unset_variables_and_its_unsigned_minimum() {
    let project = beside("im20");
    project.ok("session import ../old/flow.PTM");
    project.ok("mutant generate --operators proteum");
    project.ok("mutant run");

    // Proteum numbers the lines that the preprocessor leaves.
    let source = project.read("flow.c");
    let lines: Vec<(usize, &str)> = (1..).zip(source.lines()).skip(1).filter(|(_, line)| !line.is_empty()).collect();
    let mut theirs: BTreeMap<String, Vec<bool>> = BTreeMap::new();
    for row in project.read("../old/verdicts.tsv").lines().skip(1) {
        let [_, operator, status, line, edits] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("{row}") };
        let (line, text) = lines[line.parse::<usize>().unwrap() - 1];
        // The labels of a deleted statement are edits of their own.
        let mut changes = edits.split(" ;; ").map(|edit| edit.split_once(" =>").unwrap_or(("", "")));
        let (old, new) = changes.find(|(old, _)| !old.is_empty()).unwrap_or_default();
        let mutated = || {
            let (before, after) =
                plain(text).rsplit_once(&plain(old)).map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
            before + &plain(new) + &after
        };
        let key = key(&operator[2..].replace("VLSR", "Vsrr"), line, old, new, mutated);
        theirs.entry(key).or_default().push(status == "Dead");
    }
    let mut ours: BTreeMap<String, Vec<(bool, String)>> = BTreeMap::new();
    for mutant in project.ok("mutant list --json --patch").json_lines() {
        let [operator, old, new, patch] =
            ["operator", "original", "replacement", "patch"].map(|field| mutant[field].as_str().unwrap());
        let mutated = || plain(&patch.lines().rfind(|line| line.starts_with('+')).unwrap()[1..]);
        let key = key(operator, mutant["line"].as_u64().unwrap() as usize, old, new, mutated);
        ours.entry(key).or_default().push((mutant["status"] == "killed", patch.to_owned()));
    }
    assert_eq!(ours.keys().collect::<Vec<_>>(), theirs.keys().collect::<Vec<_>>());
    assert_eq!(ours.values().map(Vec::len).sum::<usize>(), 1069);

    let mut unexplained = Vec::new();
    for ((key, ours), theirs) in ours.iter().zip(theirs.values()) {
        let killed = ours.iter().filter(|(killed, _)| *killed).count();
        if (ours.len(), killed) == (theirs.len(), theirs.iter().filter(|dead| **dead).count()) {
            continue;
        }
        // What an unset variable holds is chance, so the compiler is asked whether the mutant can read one.
        project.write("../mutant.patch", &ours[0].1);
        let compile = "patch -s -p1 -o - < ../mutant.patch | gcc -O2 -Wall -x c -S - -o -";
        if ours.len() > 1 || !project.shell(compile).exits(0).stderr.contains("uninitialized") {
            unexplained.push(key.as_str());
        }
    }
    assert_eq!(unexplained, ["CRCR 39 if-2147483647-1<0", "CRCR 41 if-2147483647-1>20||n==4"]);

    // The head of the report, with each operator's count, is Proteum's own. So are the lines about each case.
    project.ok("proteum report -tcase -L 510 flow");
    let read = |path: &str| String::from_utf8_lossy(&fs::read(project.root.join(path)).unwrap()).into_owned();
    let measured = Regex::new(r"(ALIVE MUTANTS|SCORE|Number of .*|Time .*): [\d.]+").unwrap();
    let [ours, theirs] =
        ["flow.lst", "../old/flow.lst"].map(|path| measured.replace_all(&read(path), "$1").into_owned());
    assert_eq!(ours.trim_end(), theirs.trim_end());
}
