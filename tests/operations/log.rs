//! Seeing what happened: `-v`, `-vv`, the debug log, and faults of Sievert's own.

use std::fs;

use crate::gap;
use crate::support::Project;

fn debug_logs(project: &Project) -> Vec<String> {
    let folder = fs::read_dir(project.root.join(".sievert/debug")).unwrap();
    let mut paths: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn the_log_has_all_that_verbose_shows_and_no_secret() {
    let project = gap();
    let quiet = project.shell(&format!("TOKEN=hunter2 {} mutate --operators ORRN", crate::support::SIEVERT)).exits(0);
    assert!(!quiet.stderr.contains(" took "), "{}", quiet.stderr);
    let [log] = &debug_logs(&project)[..] else { panic!("one run leaves one log") };
    for text in ["cc prog.c -o prog", "Building took ", "the command took "] {
        assert!(log.contains(text), "no `{text}` in\n{log}");
    }
    assert!(!log.contains("hunter2"), "{log}");

    let verbose = project.sievert("-v test --build true --test 'cat cases.txt'").exits(0).says("cat cases.txt");
    assert!(!verbose.stderr.contains("DEBUG"), "{}", verbose.stderr);
    let why = "nothing that it depends on has changed";
    project.sievert("test -vv --build true --test 'cat cases.txt'").exits(0).says(why);
    assert!(debug_logs(&project)[2].contains(why));
}

#[test]
fn a_fault_of_sieverts_own_is_not_called_wrong_usage() {
    let project = gap();
    // Only Sievert itself talks to a worker, so a request that makes no sense is its own fault.
    let run = project.shell(&format!("echo nonsense | TMPDIR=$PWD {} __builder", crate::support::SIEVERT));
    let run = run.exits(70).says("a fault of its own");
    let log = run.stderr.trim_end().rsplit(' ').next().unwrap();
    assert!(fs::read_to_string(log).unwrap().contains("ERROR"), "{log}");
}
