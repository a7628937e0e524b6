//! A judge that shares no code with Sievert: `patch`, and `fixtures/ByHand.java`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::project::{JavaProject, QUICK_JVM};
use crate::support::Run;

/// Runs the judge on a project with JUnit 4. It prints a line for the original, and then one for each folder.
pub fn run(project: &JavaProject, options: &[&str], mutated: &[PathBuf]) -> Vec<String> {
    let home = project.variables.iter().find(|(name, _)| *name == "JAVA_HOME");
    let mut java = Command::new(home.map_or("java".into(), |(_, home)| format!("{home}/bin/java")));
    java.args(QUICK_JVM.split(' ')).args(options).arg("-cp").arg(junit(project));
    java.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/java/fixtures/ByHand.java")).args(mutated);
    Run::of(java.current_dir(&project.root)).exits(0).stdout.lines().map(String::from).collect()
}

fn junit(project: &JavaProject) -> String {
    let answer = Path::new(env!("CARGO_TARGET_TMPDIR")).join("junit4-class-path");
    let is_whole = |jars: &String| jars.split(':').all(|jar| Path::new(jar).is_file());
    if let Some(known) = fs::read_to_string(&answer).ok().filter(is_whole) {
        return known;
    }
    let own = project.outside.path().join("class-path");
    let mut maven = Command::new("mvn");
    maven.args(["--batch-mode", "--quiet", "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"]);
    Run::of(project.prepare(maven.arg(format!("-Dmdep.outputFile={}", own.display())).current_dir(&project.root)))
        .exits(0);
    fs::copy(&own, &answer).unwrap();
    fs::read_to_string(own).unwrap()
}

/// The mutants that Sievert has judged otherwise than their patches are judged by hand.
pub fn disagreements(project: &JavaProject) -> Vec<String> {
    let mutants = project.sievert("mutant list --json --patch").exits(0).json_lines();
    let mut folders = Vec::new();
    for mutant in &mutants {
        let folder = project.outside.path().join(mutant["id"].as_str().unwrap());
        let file = mutant["file"].as_str().unwrap();
        fs::create_dir_all(folder.join(file).parent().unwrap()).unwrap();
        fs::copy(project.root.join(file), folder.join(file)).unwrap();
        fs::write(folder.join("patch"), mutant["patch"].as_str().unwrap()).unwrap();
        Run::of(Command::new("patch").args(["-p1", "--binary", "-i", "patch"]).current_dir(&folder)).exits(0);
        folders.push(folder);
    }
    let verdicts = run(project, &[], &folders);
    assert_eq!((verdicts[0].as_str(), verdicts.len()), ("survived", mutants.len() + 1));

    let mut found = Vec::new();
    for (mutant, by_hand) in mutants.iter().zip(&verdicts[1..]) {
        if mutant["status"].as_str().unwrap().replace("uncovered", "survived") != *by_hand {
            found.push(format!("{} but by hand {by_hand}:\n{}", mutant["status"], mutant["patch"].as_str().unwrap()));
        }
    }
    found
}
