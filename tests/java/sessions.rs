//! What test sessions, shards, reports and audits do for C, they do for Java.

use std::process::Command;

use crate::builds::{small_project, test_class};
use crate::generated::project_of;
use crate::project::JavaProject;
use crate::support::{Mutant, Run, SIEVERT, setting};

fn verdicts(mutants: &[Mutant]) -> Vec<(&str, &str)> {
    mutants.iter().map(|mutant| (mutant.id.as_str(), mutant.status.as_str())).collect()
}

fn shop() -> JavaProject {
    let project = JavaProject::of(&[]);
    project.add("examples/java-shop");
    project
}

#[test]
fn an_edit_keeps_the_ids_and_verdicts_that_it_passes_by() {
    let project = shop();
    project.shell("git init -q . && git add . && git -c user.name=a -c user.email=a@example.com commit -qm a").exits(0);
    let before = project.mutate("--research");
    let of_discount = before.iter().find(|mutant| mutant.original == "cents * 9").unwrap();
    assert_eq!(of_discount.killed_by.len(), 2);

    project.edit("src/main/java/shop/Cart.java", "    return cents;", "    // In cents.\n    return cents * 1;");
    let after = project.mutate("--research");
    let runs = &project.report()["runs"];
    assert!(runs["reused"].as_u64() > Some(0) && runs["executed"].as_u64() > Some(0), "{runs}");
    assert!(after.iter().any(|mutant| mutant.id == of_discount.id));
    project.sievert("mutate --research --session fresh").exits(0);
    let killers = |mutants: &[Mutant]| mutants.iter().map(|it| (it.id.clone(), it.killed_by.len())).collect::<Vec<_>>();
    assert_eq!(killers(&after), killers(&project.mutants("--session fresh")));

    let changed = project.mutate("--since HEAD");
    assert!(!changed.is_empty() && changed.iter().all(|mutant| mutant.function == "shop.Cart.total"));
}

/// `SIEVERT_SEED` is the first seed, and `SIEVERT_PROGRAMS` their number.
#[test]
fn after_an_edit_to_a_test_of_a_drawn_program_the_verdicts_are_those_of_a_fresh_run() {
    let first = setting("SIEVERT_SEED", 2) as u64;
    for seed in first..first + setting("SIEVERT_PROGRAMS", 1) as u64 {
        let project = project_of(seed);
        project.mutate("");
        // The test does what it did to the static state, and notices nothing.
        let path = format!("src/test/java/app/Suite{}Test.java", seed % 4);
        project.write(&path, project.read(&path).replace("Check.that", "Math.max"));
        let kept = project.mutate("");
        project.sievert("mutate --session fresh").exits(0);
        assert_eq!(verdicts(&kept), verdicts(&project.mutants("--session fresh")), "seed {seed}");
    }
}

#[test]
fn a_checkout_at_another_path_takes_every_verdict_from_the_share() {
    let (first, second) = (shop(), shop());
    let share = first.outside.path().join("share");
    let written = first.mutate(&format!("--share {} --share-write", share.display()));
    let read = second.mutate(&format!("--share {}", share.display()));
    assert_eq!(verdicts(&read), verdicts(&written));
    assert_eq!(second.report()["runs"]["executed"], 0);
}

#[test]
fn shards_without_namespaces_merge_into_a_report_for_the_tools_of_pit() {
    let project = shop();
    for part in [1, 2] {
        project
            .sievert(&format!("mutate --isolation copies --operators pit --shard {part}/2 --export ../{part}"))
            .exits(0);
    }
    project.sievert("--store ../merged merge ../1 ../2").exits(0);
    project.sievert("--store ../merged report --format pit --output ../mutations.xml").exits(0);
    let ask = |path: &str| {
        project.shell(&format!("xmllint --xpath \"{path}\" ../mutations.xml")).exits(0).stdout.trim().to_owned()
    };
    assert_eq!(ask("count(//mutation)"), project.mutants("--store ../merged").len().to_string());
    assert_eq!(ask("count(//mutation[@status='NOT_STARTED'])"), "0");
    let boundary = "//mutation[mutatedClass='shop.Discount'][contains(mutator, 'ConditionalsBoundaryMutator')]";
    assert_eq!(ask(&format!("string({boundary}/killingTest)")), "shop.DiscountTest.startsAtTen");
    assert_eq!(ask("string(//mutation[@detected='false']/mutatedMethod)"), "add");
}

#[test]
fn an_audit_finds_that_selection_picks_the_killer_and_no_other_test() {
    let project = small_project();
    project.write("src/test/java/com/example/OtherTest.java", test_class("OtherTest", "assertEquals(1, 1)"));
    let trials = project.sievert("audit --json --operators SRVR").exits(0).json_lines();
    assert_eq!(trials[0]["failing"], serde_json::json!(["com.example.SumTest"]));
    assert_eq!(trials[0]["selected"], trials[0]["failing"]);
}

#[test]
fn the_maven_goal_writes_the_report_and_fails_the_build_under_a_score() {
    let project = shop();
    project.sievert("jvm install").exits(0);
    let goal = format!("dev.sievert:sievert-maven-plugin:{}:mutate", env!("CARGO_PKG_VERSION"));
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", &goal, "-Dsievert.arguments=--min-score,100"]).env("SIEVERT_BINARY", SIEVERT);
    Run::of(project.prepare(&mut maven).current_dir(&project.root)).exits(1).prints("too many mutants survive");
    assert!(project.read("target/pit-reports/mutations.xml").contains("<mutatedClass>shop.Cart</mutatedClass>"));
}
