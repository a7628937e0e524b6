//! `sievert init`.

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use sievert_lang_jvm::tools;
use sievert_model::failure::Failure;
use sievert_project::settings::FILE_NAME;
use sievert_project::survey::{self, ProjectSurvey};
use toml::Value;

use super::{Context, languages, say};

const OPENING: &str = "\
# Sievert's settings. Each is also a flag of the same name, and flags win.

# jobs = 4    # the default is one for each core
";

const JVM_TABLE: &str = r#"
[mutate]
# The build says what it compiles and which tests it runs. Another command may choose others.
# test = ["mvn -Pfast verify"]
# skip-test = ["*DockerTest"]
# operators = "default"    # `sievert operators` lists them

# Exit with status 1 under this percentage.
# min-score = 80
"#;

pub fn run(context: &Context) -> Result<ExitCode> {
    let profiles = languages::built_in().profiles();
    let found = survey::of(&context.root, &context.store_dir, &profiles)?;
    let mut text = OPENING.to_owned();
    if matches!(found.system.as_deref(), Some("Maven" | "Gradle")) {
        text += JVM_TABLE;
    } else if !found.sources.is_empty() {
        text += &mutate_table(&found);
    }
    text += &test_table(&found, &context.root);

    let mut file = File::create_new(context.root.join(FILE_NAME)).map_err(|error| {
        Failure::usage(format!("cannot create {FILE_NAME}: {error}")).help("to start afresh, move the old one away")
    })?;
    file.write_all(text.as_bytes())?;
    say(&format!("Wrote {FILE_NAME}"))
}

fn mutate_table(found: &ProjectSurvey) -> String {
    let remark = match &found.system {
        Some(system) => format!("This is a {system} project, so its build and its tests are found."),
        None => "No build system was found. Say how to build the project, and then name either its tests or its cases."
            .into(),
    };
    let [build, program] = match &found.guess {
        Some([build, program]) => [Value::from(build.as_str()), Value::from(program.as_str())],
        None => [Value::from("make"), Value::from("./prog")],
    };
    let is_guess_needed = found.system.is_none() && found.guess.is_some();
    let comment_sign = if is_guess_needed { "" } else { "# " };
    let sources = Value::from(found.sources.clone());
    format!(
        r#"
[mutate]
# {remark}
{comment_sign}build = {build}
# test = ["make check"]
{comment_sign}program = {program}
# cases = "cases.txt"    # one line of arguments for each case

# What to mutate. Test, vendored and generated code is left out by itself.
# sources = {sources}
# exclude = ["legacy/*"]
# operators = "default"    # `sievert operators` lists them

# Exit with status 1 under this percentage.
# min-score = 80
"#
    )
}

fn test_table(found: &ProjectSurvey, root: &Path) -> String {
    let how_to_test = if let Some(command) = tools::default_command(root) {
        format!("# `sievert test` runs this:\ncommand = {}", Value::from(command))
    } else if matches!(found.system.as_deref(), Some("CMake" | "Meson")) {
        "# `sievert test` finds the build and the tests, and selects by function.".to_owned()
    } else {
        "# Make a test of each file that matches.\n# each = [\"tests/*.sh\"]\n# command = [\"sh\", \"{}\"]".to_owned()
    };
    format!(
        r#"
[test]
{how_to_test}

# Tests that run every time.
# always-run = ["*Smoke*"]
"#
    )
}
