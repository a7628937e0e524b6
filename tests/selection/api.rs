//! A program written against Ekstazi's Java API.

use crate::project::{BOTH, Project, SIEVERT};

fn driver() -> (Project, String) {
    let mut project = Project::new("sample");
    let jars = project.sievert("jvm path").passed().stdout.trim().to_owned();
    project.jars = format!("{jars}/sievert-api.jar");
    project.add("Driver.java");
    project.compile();
    (project, format!("'-javaagent:{jars}/sievert-agent.jar=mode=MULTI' app.Driver"))
}

#[test]
fn intervals_are_selected_under_sievert_test() {
    let (project, _) = driver();
    project.assert_selects(|| {
        project.compile();
        project.test(&project.java("app.Driver"))
    });
}

#[test]
fn the_agent_alone_is_enough() {
    let (mut project, with_agent) = driver();
    project.variables = vec![("SIEVERT_BINARY", SIEVERT.into())];
    project.assert_selects(|| {
        project.compile();
        project.run(&project.java(&with_agent))
    });
    project.run(&project.java(&with_agent)).failed().ran(&["LeftTest"]);
}

#[test]
fn without_the_binary_or_the_agent_everything_runs() {
    let (mut project, with_agent) = driver();
    project.variables = vec![("SIEVERT_BINARY", "no-such-binary".into())];
    for _ in 0..2 {
        project.run(&project.java(&with_agent)).passed().ran(BOTH).says("no `sievert` binary was found");
    }
    project.run(&project.java("app.Driver")).passed().ran(BOTH).says("warning: Sievert: running everything");
}
