//! Three programs that trigger every operator, with the counts that Proteum/IM 2.0 and 2.1 gave for them.

use std::collections::BTreeMap;

use crate::counts;
use crate::support::{Mutant, Project, disagreements};

/// Proteum's count and the right one. docs/reference/operators.md gives each reason.
pub const PROTEUM_BUGS: [(&str, &str, usize, usize); 4] = [
    ("arith", "OBSA", 4, 6),
    ("data", "I-DirVarRepPar", 14, 13),
    ("data", "I-IndVarRepPar", 27, 26),
    ("flow", "I-CovAllEdg", 20, 16),
];

/// The project, and the arguments of `mutate` for it.
pub fn probe(name: &str) -> (Project, String) {
    let project = Project::copy_of("tests/operators/fixtures/probes");
    let build = format!("cc -w -std=gnu89 -fsigned-char {name}.c -o {name}");
    (project, format!("{name}.c --build '{build}' --program ./{name} --cases {name}.cases"))
}

/// The mutants that `flags` make, none of which is built.
pub fn generated(project: &Project, arguments: &str, flags: &str) -> Vec<Mutant> {
    project.sievert(&format!("session new probe --replace {arguments}")).exits(0);
    project.sievert(&format!("mutant generate {flags}")).exits(0);
    project.mutants("")
}

/// By operator, named as Proteum 2 names it but for the `u-`.
fn proteum_counts(project: &Project, name: &str) -> BTreeMap<String, usize> {
    let tables = ["unit", "interface", "deletion"].map(|kind| project.read(&format!("{name}.{kind}-counts.tsv")));
    let rows = tables.iter().flat_map(|table| table.lines().skip(1)).map(|row| row.split_once('\t').unwrap());
    rows.map(|(operator, count)| (operator.trim_start_matches("u-").to_owned(), count.parse().unwrap())).collect()
}

/// `VGSR` and `VLSR` are the halves of `Vsrr`.
fn whole(operator: &str) -> String {
    match operator.as_bytes() {
        [b'V', b'G' | b'L', kind, b'R'] => format!("V{}rr", kind.to_ascii_lowercase() as char),
        _ => operator.to_owned(),
    }
}

#[test]
fn counts_equal_proteums_and_no_mutant_is_anomalous() {
    for name in ["arith", "data", "flow"] {
        let (project, arguments) = probe(name);
        let mut expected: BTreeMap<String, usize> = BTreeMap::new();
        for (operator, count) in proteum_counts(&project, name) {
            *expected.entry(whole(&operator)).or_default() += count;
        }
        for (_, operator, wrong, right) in PROTEUM_BUGS.into_iter().filter(|bug| bug.0 == name) {
            assert_eq!(expected.insert(operator.to_owned(), right), Some(wrong));
        }
        // A test that runs none of them is enough: each is compiled, with the others or else alone.
        let build = arguments.split(" --program").next().unwrap();
        let mutants = project.mutate(&format!("{build} --test true --operators proteum,deletion,interface"));
        assert_eq!(counts(mutants.iter().map(|mutant| &mutant.operator)), expected, "{name}");
        assert_eq!(mutants.iter().find(|mutant| mutant.status != "uncovered" && mutant.status != "survived"), None);
    }
}

#[test]
fn the_global_and_local_halves_equal_proteums() {
    let (project, arguments) = probe("data");
    for half in ["VG", "VL"] {
        let own = proteum_counts(&project, "data").into_iter().filter(|(operator, _)| operator.starts_with(half));
        let mutants = generated(&project, &arguments, &format!("--operators u-{half}xR"));
        let expected: BTreeMap<_, _> = own.map(|(operator, count)| (whole(&operator), count)).collect();
        assert_eq!(counts(mutants.iter().map(|mutant| &mutant.operator)), expected);
    }
}

#[test]
fn the_engines_agree_on_a_sample() {
    for name in ["arith", "data", "flow"] {
        let (project, arguments) = probe(name);
        let (default, rebuilt) = project.mutate_both_ways(&format!("{arguments} --operators all --percent 2"));
        assert_eq!(disagreements(&default, &rebuilt), [""; 0]);
    }
}
