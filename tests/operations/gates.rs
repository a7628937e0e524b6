//! A gate that fails does so whatever becomes of its output, and never passes on a stale score.

use std::process::Stdio;

use crate::gap;
use crate::support::Project;

/// The exit status when nobody reads standard output or standard error.
fn status_unheard(project: &Project, arguments: &str) -> Option<i32> {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = project.command(arguments);
    command.stdout(Stdio::from(writer.try_clone().unwrap())).stderr(writer);
    command.status().unwrap().code()
}

#[test]
fn a_closed_pipe_changes_no_status() {
    let project = gap();
    project.sievert("mutate --shard 1/1 --export ../all.sievert").exits(0);
    for (least, status) in [(100, 1), (1, 0)] {
        let mut commands = vec!["mutate".to_owned(), "--store ../merged merge ../all.sievert".to_owned()];
        for format in ["text", "json", "html", "markdown", "csv", "matrix", "sarif", "stryker", "junit", "github"] {
            commands.push(format!("report --format {format}"));
        }
        for command in commands {
            assert_eq!(status_unheard(&project, &format!("{command} --min-score {least}")), Some(status), "{command}");
        }
    }
    let id = &project.mutants("")[0].id;
    for command in ["mutant list", &format!("mutant show {id} --patch"), "completions bash", "test --test true"] {
        assert_eq!(status_unheard(&project, command), Some(0), "{command}");
    }
    assert_eq!(status_unheard(&project, "test --test false"), Some(1));
}

#[test]
fn a_report_that_cannot_be_written_fails() {
    let project = crate::release::with_store_in(".sievert");
    project.sievert("report --min-score 1 --output /dev/full").exits(2);
}

#[test]
fn the_score_of_an_earlier_text_meets_no_gate() {
    let project = crate::release::with_store_in(".sievert");
    project.sievert("report --min-score 80").exits(0);
    project.write("gap.c", project.read("gap.c") + "int untested(int a) { return a + 1; }\n");
    project.sievert("report").exits(0).says("gap.c has changed");
    project.sievert("report --min-score 80").exits(1).says("not that of the present gap.c");
}
