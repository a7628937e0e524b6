//! Branches, matrices and parallel jobs: several records for each test, and shards.

use std::collections::BTreeSet;

use crate::project::{BOTH, Project};
use crate::tools::installed;

pub const EACH: &str = "--each 'tests/*.sh' -- sh {}";

/// Shell tests called `N0Test` and so on. Each reads `common` and a file of its own, which must say `good`.
pub fn scripts(count: usize) -> (Project, Vec<String>) {
    let project = Project::new("sample");
    let names: Vec<String> = (0..count).map(|number| format!("N{number}Test")).collect();
    project.write("common", "1");
    for name in &names {
        project.write(&format!("tests/{name}.sh"), format!(": < common\nread word < data/{name}\n[ $word = good ]\n"));
        project.write(&format!("data/{name}"), "good\n");
    }
    (project, names)
}

/// A fresh checkout of the project, at another path and without its store.
pub fn checkout(project: &Project) -> Project {
    let mut copy = Project::new("sample");
    copy.copy(&project.path(""), "");
    std::fs::remove_dir_all(copy.path(".sievert")).ok();
    copy.jars = project.jars.clone();
    copy.variables = project.variables.clone();
    copy
}

#[test]
fn a_tree_that_was_green_runs_nothing_on_either_jdk() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let usual = project.junit(BOTH);
    let newer = [&[installed("jdk25/bin/java")], &usual[1..]].concat();
    project.test(&usual).passed().ran(BOTH);
    project.test(&newer).passed().ran(BOTH);
    project.break_left();
    project.compile();
    project.test(&usual).failed().ran(&["LeftTest"]);
    project.mend_left();
    project.compile();
    project.test(&newer).passed().ran(&[]);
    project.test(&usual).passed().ran(&[]);
    project.break_left();
    project.compile();
    project.test(&usual).failed().ran(&["LeftTest"]);
    project.test(&newer).failed().ran(&["LeftTest"]);
}

#[test]
fn jvm_shards_run_each_class_once_whatever_their_stores_hold() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let command = project.junit(BOTH);
    let plan = project.path("plan.json");
    project.wrap(&format!("affected --write-plan '{}'", plan.display()), &command).passed();
    for flags in [String::new(), format!("--plan '{}'", plan.display())] {
        let job = |part| checkout(&project).wrap(&format!("test --shard {part}/2 {flags}"), &command).passed().text;
        let jobs = [1, 2].map(job);
        for test in BOTH {
            assert_eq!(jobs.concat().matches(&format!("ran {test}\n")).count(), 1, "{jobs:?}");
        }
        assert!(flags.is_empty() || jobs.iter().all(|text| text.contains("ran 1 test class")), "{jobs:?}");
    }
}

#[test]
fn no_failure_falls_between_jobs_that_know_different_things() {
    let (project, names) = scripts(9);
    project.sievert(&format!("test {EACH}")).passed();
    for name in &names {
        project.write(&format!("data/{name}"), "bad\n");
    }
    project.sievert(&format!("affected --write-plan plan.json {EACH}")).passed();
    // The plan does not know this one.
    project.write("tests/LateTest.sh", "exit 1\n");
    for flags in ["", "--plan plan.json"] {
        let mut failed = Vec::new();
        for part in 1..=3 {
            let fresh = checkout(&project);
            let job = if part == 2 { &project } else { &fresh };
            job.sievert(&format!("test --shard {part}/3 {flags} --junit report.xml {EACH}"));
            let report = std::fs::read_to_string(job.path("report.xml")).unwrap();
            let cases = report.split("<testcase").filter(|case| case.contains("<failure"));
            failed.extend(cases.map(|case| case.split('"').nth(1).unwrap().to_owned()));
        }
        assert_eq!((failed.len(), BTreeSet::from_iter(&failed).len()), (10, 10), "{failed:?}");
    }
}

#[test]
fn a_plan_that_cannot_be_read_stops_the_job() {
    let (project, _) = scripts(2);
    project.write("plan.json", "{\"format\": 1, \"tes");
    project.sievert(&format!("test --shard 1/2 --plan plan.json {EACH}")).exited(2).says("cannot read the plan");
    project.sievert(&format!("test --plan plan.json {EACH}")).exited(2).says("give --shard K/N too");
    project.sievert(&format!("test --shard 3/2 {EACH}")).exited(2);
}
