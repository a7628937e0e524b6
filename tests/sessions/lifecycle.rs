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
