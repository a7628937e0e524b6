//! The verdicts that a warm JVM is most likely to get wrong, and the mutants that javac is most likely to reject.

use crate::by_hand;
use crate::project::JavaProject;
use crate::support::{disagreements, find, setting};

#[test]
fn static_state_and_runaway_mutants_get_the_verdicts_that_their_lines_state() {
    let project = JavaProject::of(&["junit4", "state"]).on_jdk("jdk8");
    project.edit("pom.xml", "<maven.compiler.release>8</maven.compiler.release>", "");
    let before = project.files();
    let mutants = project.mutate("");
    assert_eq!(project.check_expectations(&mutants), 20);
    assert_eq!(find(&mutants, "rows + columns", "rows - columns").killed_in, ["app.CheckTest#registry"]);
    assert_eq!(project.files(), before);

    // The rebuild engine takes some minutes for these.
    if setting("SIEVERT_REBUILD_ALL", 0) == 1 {
        project.sievert("mutate --engine rebuild --session rebuilt").exits(0);
        assert_eq!(disagreements(&mutants, &project.mutants("--session rebuilt")), [""; 0]);
    }
}

#[test]
fn every_mutant_of_java_25_compiles_and_has_the_verdict_of_its_patch() {
    let project = JavaProject::of(&["language"]).on_jdk("jdk25");
    let source = "src/main/java/app/Modern.java";
    project.write(source, project.read(source).replace('\n', "\r\n"));
    // A trap would end the judge's own JVM.
    let percent = setting("SIEVERT_PERCENT", 20);
    // OBLN would have to copy a lambda, and so is built alone.
    let mutants = project.mutate(&format!("--operators all={percent},default,STRP=0,OBLN=0"));
    assert!(mutants.len() > 150, "{}", mutants.len());
    assert_eq!(by_hand::disagreements(&project), [""; 0]);

    assert_eq!(find(&mutants, "side < 0", "side <= 0").function, "app.Modern.Square.<init>");
    assert_eq!(find(&mutants, "reader.mark(1);", "{ if (false) reader.mark(1); }").status, "survived");
    assert!(!mutants.iter().any(|mutant| mutant.original.starts_with("throw new IllegalStateException")));
    assert!(project.report()["skipped"]["mutants"]["constant expression"].as_u64().unwrap() > 0);
}
