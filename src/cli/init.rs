//! `sievert init`.

use std::fmt::Write;
use std::fs::File;
use std::process::ExitCode;

use anyhow::Result;

use super::{Context, say};
use sievert_lang_jvm::tools;
use sievert_model::failure::Failure;
use sievert_project::{settings, survey};

pub fn run(context: &Context) -> Result<ExitCode> {
    let found = survey::of(&context.root, &context.store_dir)?;
    let mut text = String::from("# Sievert's settings. Each is also a flag of the same name, and flags win.\n\n");
    text += "# jobs = 4    # the default is one for each core\n";
    if !found.sources.is_empty() {
        text += "\n[mutate]\n";
        match &found.system {
            Some(system) => writeln!(text, "# This is a {system} project, so its build and its tests are found.")?,
            None => {
                text += "# No build system was found. Say how to build the project, and then name either its tests or its cases.\n"
            }
        }
        let [build, program] =
            found.guess.as_ref().map_or(["make", "./prog"], |[build, program]| [build, program]).map(toml::Value::from);
        let unless_found = if found.system.is_none() && found.guess.is_some() { "" } else { "# " };
        writeln!(text, "{unless_found}build = {build}\n# test = [\"make check\"]\n{unless_found}program = {program}")?;
        text += "# cases = \"cases.txt\"    # one line of arguments for each case\n\n";
        text += "# What to mutate. Test, vendored and generated code is left out by itself.\n";
        writeln!(text, "# sources = {}", toml::Value::from(found.sources))?;
        text += "# exclude = [\"legacy/*\"]\n# operators = \"default\"    # `sievert operators` lists them\n\n";
        text += "# Exit with status 1 under this percentage.\n# min-score = 80\n";
    }
    text += "\n[test]\n";
    match tools::default_command(&context.root) {
        Some(command) => writeln!(text, "# `sievert test` runs this:\ncommand = {}", toml::Value::from(command))?,
        None if matches!(found.system.as_deref(), Some("CMake" | "Meson")) => {
            text += "# `sievert test` finds the build and the tests, and selects by function.\n"
        }
        None => {
            text +=
                "# Make a test of each file that matches.\n# each = [\"tests/*.sh\"]\n# command = [\"sh\", \"{}\"]\n"
        }
    }
    text += "\n# Tests that run every time.\n# always-run = [\"*Smoke*\"]\n";

    let created = File::create_new(context.root.join(settings::FILE_NAME)).map_err(|error| {
        Failure::usage(format!("cannot create {}: {error}", settings::FILE_NAME))
            .help("to start afresh, move the old one away")
    });
    std::io::Write::write_all(&mut created?, text.as_bytes())?;
    say(&format!("Wrote {}", settings::FILE_NAME))
}
