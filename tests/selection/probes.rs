//! Code with probes behaves as it does without them.

use crate::project::{BOTH, Project, words};
use crate::tools::installed;

const LEFT: &str = "src/main/java/app/Left.java";

#[test]
fn branches_handlers_and_lines_survive_a_probe() {
    let project = Project::compiled("junit4", "junit4", &["ShapesTest.java"]);
    for java in ["jdk8/bin/java", "jdk25/bin/java"] {
        let mut command = project.junit(&["ShapesTest"]);
        command[0] = installed(java);
        project.test(&command).passed().ran(&["ShapesTest"]).lacks("warning: ");
        project.sievert("deps ShapesTest").passed().says("ShapesTest#loopFromTheStart(I)I");
    }
}

#[test]
fn the_late_methods_of_a_long_class_are_told_apart() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let methods =
        String::from_iter((0..300).map(|n| format!("static int m{n}(int x) {{ return x > 0 ? x : {n}; }}\n")));
    project.edit(LEFT, "return 1;", "return m200(1);");
    project.edit(LEFT, "private Left() {}", &methods);
    let run = || {
        project.compile();
        project.test(&project.junit(BOTH))
    };
    run().passed().ran(BOTH);
    project.edit(LEFT, "x : 199", "0 : 199");
    run().passed().ran(&[]);
    project.edit(LEFT, "x : 200", "0 : 200");
    run().failed().ran(&["LeftTest"]);
}

#[test]
fn a_class_with_no_room_for_a_probe_still_counts() {
    let project = Project::compiled("junit4", "junit4", &[]);
    // Each increment takes three of the 65,535 bytes that a method may have.
    project.edit(
        LEFT,
        "private Left() {}",
        &format!("static int big(int x) {{ {} return x; }}", "x++;".repeat(21_844)),
    );
    project.compile();
    project.test(&project.junit(BOTH)).passed().ran(BOTH);
    project.break_left();
    project.compile();
    project.test(&project.junit(BOTH)).failed().says("ran LeftTest");
}

#[test]
fn a_class_with_no_room_for_the_constants_of_probes_still_counts() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let constants = || {
        let bytes = std::fs::read(project.path("classes/app/Left.class")).unwrap();
        u16::from_be_bytes([bytes[8], bytes[9]])
    };
    // Each field takes one constant for its name, and all share one for their type.
    let names: Vec<_> = (constants()..u16::MAX - 5).map(|number| format!("f{number}")).collect();
    project.edit(LEFT, "private Left() {}", &format!("private Left() {{}} static int {};", names.join(", ")));
    project.compile();
    assert!(constants() >= u16::MAX - 5);
    project.test(&project.junit(BOTH)).passed().ran(BOTH).lacks("warning: ");
    project.break_left();
    project.compile();
    project.test(&project.junit(BOTH)).failed().says("ran LeftTest");
}

#[test]
fn the_jit_compiler_leaves_the_slow_path_of_a_probe_out_of_line() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let only_the_agent = "-Xcomp -XX:CompileCommand=compileonly,dev.sievert.agent.*::* -XX:+UnlockDiagnosticVMOptions";
    let mut command = project.junit(&["LeftTest"]);
    command[0] = installed("jdk25/bin/java");
    command.splice(1..1, words(&format!("{only_the_agent} -XX:+PrintInlining -XX:TieredStopAtLevel=1")));
    let output = project.test(&command).passed();
    let mut calls = output.stdout.lines().filter(|line| line.contains("Trace::entered")).peekable();
    assert!(calls.peek().is_some() && calls.all(|line| line.contains("don't inline by annotation")));
}
