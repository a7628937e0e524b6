//! Creating, switching, copying and deleting test sessions, and their checkpoints.

use serde_json::{Value, json};

use crate::support::Project;
use crate::{GAP, PROG, judged, lab};

fn sessions(project: &Project) -> Value {
    let listed = project.ok("session list --json").json_lines();
    listed.iter().map(|session| json!([session["name"], session["current"], session["cases"]])).collect()
}

#[test]
fn test_sessions_keep_apart() {
    let project = lab(GAP, "");
    project.ok("case add -- 5 3");
    project.ok(&format!("session new other {PROG} --research"));
    assert_eq!(sessions(&project), json!([["lab", false, 1], ["other", true, 0]]));
    project.ok("session list").prints("* other  research");

    project.ok("session copy lab twin");
    project.ok("--session twin case add -- 3 5").prints("Added case 2");
    project.ok("session use lab");
    project.ok("session delete other");
    assert_eq!(sessions(&project), json!([["lab", true, 1], ["twin", false, 2]]));

    project.refused(&format!("session new lab {PROG}")).says("exists already");
    project.refused("session copy twin lab").says("exists already");
    project.refused("session use twn").says("did you mean `twin`");
    project.refused("session delete other").says("unknown test session");
    project.refused(&format!("session new a@b {PROG}")).says("cannot be a name");
    project.sievert("session new broken prog.c --build false --program ./prog").exits(3);
    project.refused("session new typo prog.c --build 'cc prog.c -o prog' --program ./porg").says("it makes prog");
    assert_eq!(sessions(&project), json!([["lab", true, 1], ["twin", false, 2]]));

    project.ok("session delete lab");
    project.refused("case list").says("no test session is current");
}

#[test]
fn its_settings_lie_over_the_projects_and_under_flags() {
    let project =
        Project::with(&[("prog.c", GAP), ("sievert.toml", "[mutate]\noperators = 'OAAN'\nfunction = 'twice'")]);
    project.ok(&format!("session new lab {PROG} --function gap"));
    project.ok("case add -- 5 3");
    let kinds = |flags: &str| {
        let mutants = project.mutate(flags);
        (mutants.len(), mutants[0].operator.clone(), mutants[0].function.clone())
    };
    assert_eq!(kinds(""), (8, "OAAN".into(), "gap".into()));
    assert_eq!(kinds("--function twice"), (4, "OAAN".into(), "twice".into()));
}

#[test]
fn restoring_a_checkpoint_brings_back_cases_verdicts_and_marks_and_can_be_undone() {
    let project = judged("", "5 3");
    project.refused("session restore").says("`sievert session save` makes one");
    project.ok("session save");
    let saved = (project.mutants(""), project.cases());

    project.ok("case add -- 3 5");
    project.ok("case delete 1");
    project.ok("mutant generate --operators OAAN");
    project.ok(&format!("mutant equivalent {}", project.comparing(">=").id));
    let later = (project.mutants(""), project.cases());
    assert_ne!(later, saved);

    project.ok("session restore").prints("with its marks");
    assert_eq!((project.mutants(""), project.cases()), saved);
    assert_eq!(project.run_mutants(""), 0);
    project.ok("session restore undo");
    assert_eq!((project.mutants(""), project.cases()), later);

    project.ok(&format!("session new lab {PROG} --replace"));
    assert!(project.cases().is_empty());
    project.ok("session restore undo");
    assert_eq!((project.mutants(""), project.cases()), later);
}

#[test]
fn a_second_restore_keeps_what_the_first_put_aside() {
    let project = judged("", "5 3");
    project.ok("session save");
    project.ok("case add -- 3 5").says("Not final: with 2 pending mutants");
    project.ok("session list").prints("100.0% so far");
    project.ok("proteum muta -ms lab").prints("0.600000").says("Not final");
    project.ok("session restore");
    project.ok("session restore").prints("changed nothing");
    project.ok("session restore undo");
    assert_eq!(project.cases().len(), 2);
    project.ok("session save").prints("in place of the earlier one");
}

#[test]
fn a_restore_leaves_the_marks_of_others_alone() {
    let project = judged("", "5 3");
    let [own, theirs] = [">=", "!="].map(|symbol| project.comparing(symbol).id);
    let equivalent = |session: &str| project.mutants(&format!("--session {session} --status equivalent")).len();
    project.ok("session copy lab twin");
    project.ok("session save");
    project.ok(&format!("mutant equivalent {own}"));
    project.ok(&format!("--session twin mutant equivalent {theirs}"));
    let file = project.read("sievert-equivalents.toml");

    project.ok("session restore").prints("keeps 2 later marks");
    assert_eq!(project.read("sievert-equivalents.toml"), file);
    assert_eq!([equivalent("lab"), equivalent("twin")], [0, 2]);
    project.ok("session restore undo");
    assert_eq!(equivalent("lab"), 2);

    // With no other test session left, the mark that was made elsewhere is still not this one's to remove.
    project.ok("session delete twin");
    project.ok("session restore").prints("with its marks").prints("keeps 1 later mark ");
    let file = project.read("sievert-equivalents.toml");
    assert!(file.contains(&theirs) && !file.contains(&own), "{file}");
    project.ok(&format!("mutant equivalent {theirs}"));
    assert_eq!(equivalent("lab"), 1);
}

#[test]
fn its_settings_can_be_edited_if_the_project_builds_with_them() {
    let project = judged("--ignore-status", "5 3");
    let settings = || project.ok("session list --json").json_lines()[0]["settings"].clone();
    let before = settings();
    project.sievert("session edit --build false").exits(3);
    project.refused("session edit --unset progrm").says("did you mean `program`");
    assert_eq!(settings(), before);

    project.ok("session edit --build 'cc prog.c -o other' --program ./other --unset ignore-status");
    assert_eq!(json!([settings()["program"], settings()["ignore-status"]]), json!(["./other", false]));
    project.ok("mutant run --research").prints("Mutation score 60.0%");
    project.ok("case add -- 3 5");
    project.ok("mutant run --as-before");
    assert!(project.report()["subsumption"].is_object(), "the kill matrix is not whole");
    project.refused("mutant run --as-before --research").says("cannot be used with");
}
