//! Generated tests end as under the real tool: in `sievert test`, and for each mutant in `sievert mutate`.
//!
//! `SIEVERT_RUNNER_TESTS` is how many must be compared in both commands, and `SIEVERT_SEED` draws others.

use std::collections::BTreeMap;

use fastrand::Rng;
use regex::{Captures, Regex};

use super::{Site, VARIANT, draw, meson_paths};
use crate::support::{Project, Run, setting};

/// `PASS`, `SKIP` or `FAIL`, by test.
type Results = BTreeMap<String, &'static str>;

fn wanted() -> usize {
    setting("SIEVERT_RUNNER_TESTS", 30)
}

/// Only a test that passes can judge mutants, so more are drawn than wanted.
fn drawn(mut test: impl FnMut(&mut Rng, usize) -> String) -> Vec<String> {
    let mut rng = Rng::with_seed(setting("SIEVERT_SEED", 1) as u64);
    (0..wanted() * 3).map(|number| test(&mut rng, number)).collect()
}

fn results_of(run: &Run) -> Results {
    let line = Regex::new(r"(?m)^(PASS|SKIP|FAIL) (t\d+) \(").unwrap();
    let word = |found: &str| ["PASS", "SKIP", "FAIL"].into_iter().find(|word| *word == found).unwrap();
    line.captures_iter(&run.stdout).map(|found| (found[2].to_owned(), word(&found[1]))).collect()
}

/// `real` runs the real tool in the folder that `sievert test` has built.
fn compare(site: &Site, declarations: &[String], real: impl Fn() -> Results) {
    let project = &site.project;
    let declaration = |test: &str| &declarations[test[1..].parse::<usize>().unwrap()];
    project.add("tests/commands/fixtures/runners");
    let [mutated, original] = [VARIANT.replace('-', "+"), VARIANT.to_owned()].map(|source| {
        project.write("variant.c", source);
        let run = site.sievert("test --all").exits(1);
        assert!(!run.stderr.contains("error: "), "{}", run.stderr);
        let (found, expected) = (results_of(&run), real());
        for (test, result) in &expected {
            assert_eq!(found.get(test), Some(result), "{}", declaration(test));
        }
        assert_eq!(found.len(), expected.len());
        expected
    });

    let with = |result| original.iter().filter(move |(_, its)| **its == result).map(|(test, _)| test);
    let skip_failing: String = with("FAIL").map(|test| format!(" --skip-test {test}")).collect();
    let run = site.sievert(&format!("mutate variant.c --operators OAAN,OABN --research{skip_failing}")).exits(0);
    // Thousands of tests do take minutes.
    let said = run.stderr.replace("warning: running the mutants will take", "");
    assert!(!said.contains("ends otherwise") && !said.contains("warning"), "{said}");
    let mut mutants = project.mutants("");
    mutants.retain(|mutant| !["n % n", "n ^ n"].contains(&mutant.replacement.as_str()));
    assert_eq!(mutants.len(), 5);
    for mutant in mutants {
        for test in original.keys() {
            let kills = original[test] == "PASS" && mutated[test] == "FAIL";
            assert_eq!(mutant.killed_by.contains(test), kills, "{}: {}", mutant.replacement, declaration(test));
        }
    }
    let killing = with("PASS").filter(|test| mutated[*test] == "FAIL").count();
    let passing = with("PASS").count();
    println!("{} tests in `test`, twice; {passing} in `mutate`, of which {killing} kill", original.len());
    assert!(passing >= wanted() && killing > 0 && killing < passing);
}

#[test]
fn generated_tests_end_as_under_ctest() {
    let tests = drawn(draw::ctest);
    let start = "cmake_minimum_required(VERSION 3.22)\nproject(p C)\nenable_testing()
        add_executable(actor actor.c variant.c)\n";
    let project = Project::with(&[("CMakeLists.txt", &(start.to_owned() + &tests.concat()))]);
    let site = Site { project, path: std::env::var("PATH").unwrap() };
    compare(&site, &tests, || {
        let printed = site.shell("ctest --test-dir .sievert/c/build").stdout;
        let line = Regex::new(r"Test +#\d+: (t\d+) \.*(.*)").unwrap();
        // A disabled test whose folder is missing is only said to be "Not Run", but CTest does not count it either.
        let is_disabled = |found: &Captures| {
            let declaration = &tests[found[1][1..].parse::<usize>().unwrap()];
            found[2].contains("Disabled") || (found[2].contains("Not Run") && declaration.contains("DISABLED [==[\nON"))
        };
        let lines = line.captures_iter(&printed).filter(|found| !is_disabled(found));
        let word = |text: &str| match text.split_whitespace().next() {
            Some("Passed") => "PASS",
            Some("***Skipped") => "SKIP",
            _ => "FAIL",
        };
        lines.map(|found| (found[1].to_owned(), word(&found[2]))).collect()
    });
}

fn compare_with_meson(path: String) {
    let site = Site { project: Project::with(&[]), path };
    let minor_version: u32 = site.shell("meson --version").stdout.split('.').nth(1).unwrap().parse().unwrap();
    let has_expected_exitcode = minor_version >= 11;
    let tests = drawn(|rng, number| draw::meson(rng, number, has_expected_exitcode));
    let start = "project('p', 'c')\nactor = executable('actor', 'actor.c', 'variant.c')
        add_test_setup('usual', env: {'V': 'set'}, exclude_suites: 'left_out', is_default: true)
        appending = environment()\nappending.append('V', 'ab')
        prepending = environment()\nprepending.prepend('V', 'a', separator: '')\n";
    site.project.write("meson.build", start.to_owned() + &tests.concat());
    compare(&site, &tests, || {
        let log = site.shell("cd .sievert/c/build; meson test --no-rebuild >&2; cat meson-logs/testlog*.json");
        let result = |entry: serde_json::Value| {
            let name = entry["name"].as_str().unwrap().rsplit([' ', ':']).next().unwrap().to_owned();
            match entry["result"].as_str().unwrap() {
                "OK" | "EXPECTEDFAIL" => (name, "PASS"),
                "SKIP" => (name, "SKIP"),
                _ => (name, "FAIL"),
            }
        };
        log.json_lines().into_iter().map(result).collect()
    });
}

#[test]
fn generated_tests_end_as_under_debians_meson() {
    let [path, _] = meson_paths();
    compare_with_meson(path);
}

#[test]
fn generated_tests_end_as_under_a_current_meson() {
    let [_, path] = meson_paths();
    compare_with_meson(path);
}
