//! The action for GitHub and the template for GitLab. Their shell steps run here as the services would run them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::{Captures, Regex};
use serde_json::Value;
use tempfile::TempDir;

use crate::pipelines::{checkout, scripts};
use crate::project::{Output, Project, SIEVERT};
use crate::tools::installed;

const FLAGS: &str = "--each 'tests/*.sh'";

fn template(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("ci").join(name)
}

fn read_yaml(project: &Project, name: &str) -> Value {
    let script = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))";
    let mut python = project.command(&["/usr/bin/python3", "-c", script]);
    Output::of(python.arg(template(name))).passed().json_lines().remove(0)
}

/// A folder with `sievert.tar`, which is laid out as a release archive is. Its program starts the one under test.
fn release(project: &Project) -> TempDir {
    let folder = TempDir::new().unwrap();
    let pack = r#"mkdir -p sievert/bin && ln -s "$0" sievert/bin/sievert && tar -cf sievert.tar sievert"#;
    Output::of(project.command(&["sh", "-c", pack, SIEVERT]).current_dir(&folder)).passed();
    folder
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// Runs each step that is a script. Returns the run of the tests, and the job's summary.
fn github_job(project: &Project, inputs: &BTreeMap<&str, String>) -> (Output, String) {
    let action = read_yaml(project, "github/action.yml");
    let runner = TempDir::new().unwrap();
    let input = Regex::new(r"\$\{\{ inputs\.([a-z-]+) \}\}").unwrap();
    let value_of = |found: &Captures| {
        let default = text_of(&action["inputs"][&found[1]]["default"]);
        inputs.get(&found[1]).map_or(default, String::as_str).to_owned()
    };
    let mut tests = None;
    for step in action["runs"]["steps"].as_array().unwrap().iter().filter(|step| step["run"].is_string()) {
        let mut bash =
            project.command(&["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", text_of(&step["run"])]);
        bash.env("GITHUB_ACTION_PATH", template("github")).env("RUNNER_TEMP", runner.path());
        for file in ["GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY"] {
            bash.env(file, runner.path().join(file));
        }
        if let Ok(added) = fs::read_to_string(runner.path().join("GITHUB_PATH")) {
            bash.env("PATH", format!("{}:{}", added.trim(), std::env::var("PATH").unwrap()));
        }
        for (name, value) in step["env"].as_object().unwrap() {
            bash.env(name, input.replace_all(text_of(value), value_of).as_ref());
        }
        let output = Output::of(&mut bash);
        if step["name"] == "Run the tests" {
            tests = Some(output);
        } else {
            output.passed();
        }
    }
    (tests.unwrap(), fs::read_to_string(runner.path().join("GITHUB_STEP_SUMMARY")).unwrap())
}

/// Returns the run of `script`, and that of `after_script`.
fn gitlab_job(project: &Project, variables: &[(&str, &str)]) -> [Output; 2] {
    let job = &read_yaml(project, "gitlab/sievert.yml")[".sievert-test"];
    ["script", "after_script"].map(|section| {
        let lines: Vec<&str> = job[section].as_array().unwrap().iter().map(text_of).collect();
        let mut shell = project.command(&["sh", "-ec", &lines.join("\n")]);
        shell.envs(job["variables"].as_object().unwrap().iter().map(|(name, value)| (name, text_of(value))));
        Output::of(shell.envs(variables.iter().copied()))
    })
}

#[test]
fn actionlint_accepts_the_sample_workflow_and_checks_it_against_the_action() {
    let project = Project::new("sample");
    fs::create_dir(project.path(".git")).unwrap();
    project.copy(&template("github"), "sievert/ci/github");
    project.write(".github/workflows/tests.yml", fs::read(template("github/workflow.yml")).unwrap());
    let actionlint = [installed("actionlint/bin/actionlint")];
    project.run(&actionlint).passed();
    project.edit(".github/workflows/tests.yml", "share-write:", "share-writes:");
    project.run(&actionlint).failed().says("share-writes");
}

#[test]
fn the_action_installs_tests_and_reports() {
    let (project, _) = scripts(4);
    let release = release(&project);
    let mut inputs = BTreeMap::from([
        ("archive", release.path().join("sievert.tar").display().to_string()),
        ("share", release.path().join("the share").display().to_string()),
        ("share-write", "true".into()),
        ("flags", FLAGS.into()),
        ("command", "sh {}\n".into()),
    ]);
    for shard in ["1/2", "2/2"] {
        inputs.insert("shard", shard.into());
        github_job(&checkout(&project), &inputs).0.passed().says("skipped 0");
    }
    inputs.remove("shard");
    project.write("data/N2Test", "bad\n");
    let (tests, summary) = github_job(&project, &inputs);
    tests.failed().says("ran 1 test (1 failed), skipped 3");
    assert!(Regex::new(r"\n    All +3 +5 +3 ").unwrap().is_match(&summary), "{summary}");
}

#[test]
fn the_gitlab_template_installs_tests_and_reports() {
    let (project, _) = scripts(4);
    let release = release(&project);
    let [archive, share] = ["sievert.tar", "the share"].map(|name| release.path().join(name).display().to_string());
    let usual = [
        ("SIEVERT_ARCHIVE", &*archive),
        ("SIEVERT_SHARE", &share),
        ("SIEVERT_FLAGS", FLAGS),
        ("SIEVERT_COMMAND", "sh {}"),
    ];
    for index in ["1", "2"] {
        let parallel = [("CI_NODE_INDEX", index), ("CI_NODE_TOTAL", "2"), ("CI_COMMIT_REF_PROTECTED", "true")];
        let [tests, _] = gitlab_job(&checkout(&project), &[&usual[..], &parallel].concat());
        tests.passed().says("skipped 0");
    }
    project.write("data/N2Test", "bad\n");
    let [tests, report] = gitlab_job(&project, &usual);
    tests.failed().says("ran 1 test (1 failed), skipped 3");
    report.passed().says("file data/N2Test");
    // An unprotected branch has added nothing to the share.
    let stats = checkout(&project).sievert(&format!("stats --json --share '{share}'")).passed().json_lines();
    assert_eq!(stats[0]["runs"], 2);
}
