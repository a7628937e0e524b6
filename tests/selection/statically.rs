//! `--static`.

use crate::project::{BOTH, Project, words};

const INDIRECT: &[&str] =
    &["Annotated$AnnotatedTest", "Computed$ComputedTest", "Served$ServedTest", "Spelt$SpeltTest", "RightTest"];

#[test]
fn no_agent_runs_and_only_a_pass_advances_the_checksums() {
    let project = Project::compiled("junit4", "junit4", &[]);
    let mut command = project.junit(BOTH);
    command.insert(1, "-verbose:class".into());
    let run = || project.wrap("test --static", &command).lacks("dev.sievert").lacks("warning: ");
    run().passed().ran(BOTH);
    run().passed().ran(&[]);
    project.break_left();
    project.compile();
    run().failed().ran(&["LeftTest"]);
    run().failed().ran(&["LeftTest"]);
    project.mend_left();
    project.compile();
    run().passed().ran(&["LeftTest"]);
    run().passed().ran(&[]);
}

#[test]
fn strings_annotations_and_service_files_are_edges_and_the_rest_is_named() {
    let project = Project::compiled("junit4", "junit4", &["Indirect.java"]);
    project.write("classes/META-INF/services/app.Service", "# a comment\napp.Providing$Provider\n");
    let command = project.junit(INDIRECT);
    project.wrap("test --static", &command).passed();
    project.break_left();
    project.compile();

    let lines = project.wrap("affected --static --json", &command).passed().json_lines();
    let computed = lines.iter().find(|line| line["test"] == "app.Computed$ComputedTest").unwrap();
    assert_eq!(computed["blind_spot"], "reflection in app.Computed$ComputedTest");
    project.wrap("affected --static", &command).says("app.Spelt$SpeltTest is selected, and --static cannot follow");
    project
        .sievert("why 'Served$ServedTest'")
        .says("class app.Left changed\n    referred to by app.Providing$Provider");
    let graph = project.sievert("deps --graph 'Served$ServedTest'").passed().lacks("app.Right");
    graph.says("strict digraph").says(r#""META-INF/services/app.Service" -> "app.Providing$Provider";"#);

    project
        .wrap("test --static", &command)
        .failed()
        .ran(&["AnnotatedTest", "ServedTest", "SpeltTest"])
        .says("which it cannot follow: app.Computed$ComputedTest\n");
}

#[test]
fn maven_s_reports_tell_which_classes_passed_even_if_it_ignores_failures() {
    let project = Project::sample("junit4");
    let command = words("mvn --batch-mode -P junit4 -Dmaven.test.failure.ignore test");
    project.break_left();
    project.wrap("test --static", &command).passed().ran(BOTH).says("ran 2 test classes (1 failed)");
    project.wrap("test --static", &command).passed().ran(&["LeftTest"]);
}
