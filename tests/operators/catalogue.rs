//! The names, sets and patterns of operators, and the manual's account of them.

use crate::probes::PROTEUM_BUGS;
use crate::{names, operators};

const MANUAL: &str = include_str!("../../docs/reference/operators.md");

#[test]
fn sets_and_classes_have_proteums_sizes() {
    for (list, size) in [("proteum", 71), ("interface", 33), ("deletion", 3), ("all", 108), ("statement", 15)] {
        assert_eq!(names(list).len(), size, "{list}");
    }
    let of_class = |class: &str| operators("proteum").iter().filter(|operator| operator["class"] == class).count();
    assert_eq!(["constant", "operator", "statement", "variable"].map(of_class), [3, 46, 15, 7]);
}

#[test]
fn patterns_and_prefixes_select_what_they_spell() {
    assert_eq!(names("u-vlsr,VGAR"), ["Varr", "Vsrr"]);
    assert_eq!(names("i-xxxVarRepPar"), ["I-DirVarRepPar", "I-IndVarRepPar"]);
    assert_eq!(names("u-S*"), names("statement"));
    assert_eq!([names("I-*").len(), names("II-*").len(), names("u-*").len()], [24, 9, 75]);
}

#[test]
fn the_manual_lists_every_operator_as_the_program_does() {
    let row = |operator: &serde_json::Value| {
        let [name, summary, original, replacement] = ["name", "summary", "original", "replacement"]
            .map(|key| operator[key].as_str().unwrap().replace('|', "\\|"));
        let default = if operator["default"] == true { "yes" } else { "" };
        format!("| {name} | {summary} | `{original}` | `{replacement}` | {default} |")
    };
    let catalogue = MANUAL.split_once("\n## Catalogue\n").unwrap().1.split("\n## ").next().unwrap();
    let mut listed: Vec<&str> = catalogue.lines().filter(|line| line.starts_with('|') && line.contains('`')).collect();
    let mut expected: Vec<String> = operators("all").iter().map(row).collect();
    listed.sort();
    expected.sort();
    assert_eq!(listed, expected);
}

#[test]
fn the_manual_explains_every_count_that_differs_from_proteums() {
    for (program, operator, wrong, right) in PROTEUM_BUGS {
        assert!(MANUAL.contains(&format!("| `{program}.c` | {operator} | {wrong} | {right} |")), "{operator}");
    }
}
