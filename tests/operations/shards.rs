//! `--shard`, `--export` and `merge`.

use crate::support::Project;
use crate::{GAP, gap, verdicts};

#[test]
fn parts_from_several_checkouts_merge_into_what_one_run_gives() {
    let whole = gap().mutate("--research");
    let fresh = gap();
    let mut sizes = Vec::new();
    for number in 1..=3 {
        let (checkout, part) = (gap(), fresh.root.join(format!("{number}.part")));
        checkout.write("job.log", number.to_string());
        checkout
            .sievert(&format!("mutate --research --min-score 100 --shard {number}/3 --export {}", part.display()))
            .exits(0);
        sizes.push(checkout.mutants("").iter().filter(|mutant| mutant.status != "pending").count());
    }
    assert_eq!(sizes.iter().sum::<usize>(), whole.len());
    assert!(sizes.iter().all(|size| 6 * size > whole.len()), "{sizes:?}");

    fresh.sievert("merge 2.part").exits(0).says("missing, so their mutants are pending: 1/3, 3/3");
    assert_eq!(fresh.report()["pending"], whole.len() - sizes[1]);
    fresh.sievert("merge 2.part --min-score 50").exits(1);
    assert!(!fresh.sievert("merge 3.part 1.part 2.part").exits(0).stderr.contains("missing"));
    assert_eq!(fresh.mutants(""), whole);
    let report = fresh.report();
    fresh.sievert("merge 1.part").exits(0);
    assert_eq!(fresh.report(), report);
}

#[test]
fn a_part_of_another_run_is_refused_and_changes_nothing() {
    let project = gap();
    let export = |flags: &str, file: &str| {
        project.sievert(&format!("mutate {flags} --export {file} --store ../shards")).exits(0)
    };
    export("--shard 1/2", "first");
    assert!(!export("--shard 2/2", "second").stderr.contains("Building"));
    export("--shard 2/2 --operators ORRN", "operators");
    export("--shard 2/3", "thirds");
    project.write("prog.c", GAP.replace("* 2", "* 3"));
    export("--shard 2/2", "edited");
    project.sievert("merge first").exits(2).says("another prog.c than this checkout's");
    project.write("prog.c", GAP);
    project.sievert("merge first").exits(0);
    project.sievert("session export whole --store ../shards").exits(0);
    project.shell("head -c 9000 second > short").exits(0);

    let before = project.report();
    for (file, cause) in [
        ("operators", "its setting `operators` is [\"ORRN\"]"),
        ("thirds", "one of 3 parts, not of 2"),
        ("edited", "another prog.c"),
        ("whole", "not a part of a run"),
        ("short", "damaged or cut short"),
        ("prog.c", "--export FILE"),
    ] {
        project.sievert(&format!("merge second {file}")).exits(2).says(cause);
        assert_eq!(project.report(), before);
    }
    project.sievert("merge second").exits(0);
    assert_eq!(verdicts(project.mutants("")), verdicts(gap().mutate("")));
    for flags in ["--shard 0/2", "--shard 3/2", "--shard 2", "--shard 1/2 --export prog.c", "--shard 1/2 --slurm 2"] {
        project.sievert(&format!("mutate {flags}")).exits(2);
    }
    assert_eq!(project.read("prog.c"), GAP);
}

#[test]
fn parts_can_be_merged_as_they_are_made_and_a_new_file_starts_another_run() {
    let project = Project::with(&[("prog.c", GAP), ("tests/a.sh", "./prog 4 4 | grep -qx 0")]);
    let killed = || {
        for shard in ["1/2", "2/2"] {
            let tests = "for test in tests/*; do sh $test || exit 1; done";
            project
                .sievert(&format!("mutate --build 'cc prog.c -o prog' --test '{tests}' --shard {shard} --export part"))
                .exits(0);
            project.sievert("merge part").exits(0);
        }
        assert_eq!(project.report()["pending"], 0);
        project.report()["killed"].as_u64().unwrap()
    };
    let before = killed();
    project.write("tests/b.sh", "./prog 5 3 | grep -qx 4");
    assert!(killed() > before);

    let (ours, theirs) = (gap(), gap());
    theirs.sievert(&format!("mutate --cases {}/cases.txt --export ../part", theirs.root.display())).exits(0);
    ours.write("cases.txt", "1 2\n");
    ours.sievert(&format!("merge {}/../part", theirs.root.display())).exits(2).says("another cases.txt");
}
