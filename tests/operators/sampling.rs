//! Narrowing the mutants: by percentage, by a cap per site, and by connection.

use std::collections::BTreeSet;

use crate::counts;
use crate::probes::{generated, probe};
use crate::support::{Mutant, Project};

fn ids(mutants: &[Mutant]) -> BTreeSet<String> {
    mutants.iter().map(|mutant| mutant.id.clone()).collect()
}

#[test]
fn a_larger_sample_contains_a_smaller_and_a_seed_draws_another() {
    let (project, arguments) = probe("flow");
    let sample = |flags: &str| ids(&generated(&project, &arguments, &format!("--operators proteum {flags}")));
    let (small, large, other) = (sample("--percent 10"), sample("--percent 30"), sample("--percent 30 --seed 1"));
    assert!(small.is_subset(&large) && !small.is_subset(&other));
    // Proteum makes 1,069 mutants of this program. The bounds are four standard deviations.
    assert!((68..=146).contains(&small.len()), "{}", small.len());
    assert!((261..=381).contains(&large.len()) && (261..=381).contains(&other.len()));
}

#[test]
fn a_percentage_applies_to_its_class_and_a_later_entry_overrides_it() {
    let (project, arguments) = probe("flow");
    let mutants = generated(&project, &arguments, "--operators statement=50,SSDL,STRP=0,ORRN");
    let counts = counts(mutants.iter().map(|mutant| &mutant.operator));
    assert_eq!((counts["SSDL"], counts.get("STRP"), counts["ORRN"]), (42, None, 50));
    assert!((29..=67).contains(&counts["SRSR"]), "half of 96, not {}", counts["SRSR"]);
}

#[test]
fn a_cap_holds_at_each_site_and_raising_it_only_adds() {
    let (project, arguments) = probe("flow");
    let capped = |most| generated(&project, &arguments, &format!("--operators ORRN --max-per-site {most}"));
    let (one, three) = (capped(1), capped(3));
    // The program has ten comparisons, each with five mutants.
    let per_site = counts(three.iter().map(|mutant| &mutant.original));
    assert_eq!(per_site.into_values().collect::<Vec<_>>(), [3; 10]);
    assert!(one.len() == 10 && ids(&one).is_subset(&ids(&three)));
}

const CALLS: &str = "int leaf(int n) { return n; }
int other(int n) { return n; }
int middle(void) { return leaf(0); }
int main(void) { leaf(0); return middle() + other(0); }
";

#[test]
fn a_connection_chooses_the_calls_under_which_a_callee_is_mutated() {
    let project = Project::with(&[("a.c", CALLS)]);
    let verdicts = |connection: &str| {
        let flags = format!("--operators I-DirVarLogNeg,II-ArgLogNeg --connection '{connection}'");
        let mutants = project.mutate(&format!("a.c --build 'cc a.c' --test ./a.out {flags}"));
        mutants.iter().map(|mutant| format!("{} {}", mutant.function, mutant.status)).collect::<Vec<_>>()
    };
    // `main` ignores what `leaf` returns to it, and `middle` does not.
    assert_eq!(verdicts("main:leaf"), ["leaf survived", "main survived"]);
    assert_eq!(verdicts("middle:*"), ["leaf killed", "middle killed"]);
    assert_eq!(verdicts("*:other"), ["other killed", "main killed"]);
}

#[test]
fn a_wrong_choice_is_refused_with_its_remedy() {
    let project = Project::with(&[("a.c", CALLS)]);
    let refused =
        |flags: &str| project.sievert(&format!("mutate a.c --build 'cc a.c' --test ./a.out {flags}")).exits(2);
    refused("--connection main").says("main:parse");
    refused("--connection main:lef").says("main:leaf");
    refused("--max-per-site 0").says("1 or more");
    refused("--operators VLSR=101").says("from 0 to 100");
    refused("--operators I-RetStaDell").says("I-RetStaDel`");
}
