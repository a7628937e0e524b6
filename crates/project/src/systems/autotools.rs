//! Projects with a `configure` script, whether or not Autoconf wrote it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use sievert_model::test::Invocation;

use super::{BuildPlan, BuildSystem, NeededProgram, Project, make};

pub const SYSTEM: BuildSystem = BuildSystem { detect, generator: None };

const AUTORECONF: NeededProgram = NeededProgram { name: "autoreconf", packages: "autoconf automake libtool" };

fn detect(project: &Project) -> Result<Option<BuildPlan>> {
    let has_script = project.snapshot.has("configure");
    if !has_script && !project.snapshot.has("configure.ac") {
        return Ok(None);
    }
    if project.subject.build.as_ref().is_some_and(|command| !needs_configuring(command)) {
        return Ok(None);
    }

    let mut plan = BuildPlan { system: "Autotools".into(), tools: vec![make::MAKE], ..BuildPlan::default() };
    if !has_script {
        plan.configure.push(Invocation::new(["autoreconf", "--install"], project.tree));
        plan.tools.push(AUTORECONF);
    }
    // The user's makefiles hold absolute paths, so the copy is configured afresh with the same options.
    let mut configure = Invocation::new(["./configure"], project.tree);
    configure.argv.extend(recorded_options(project.root).unwrap_or_default());
    plan.configure.push(configure);
    plan.build = make::build(project.tree);
    if project.snapshot.has("Makefile.am") {
        // With no tests to run, this only builds their programs.
        plan.build.push(Invocation::new(["make", "check", "TESTS="], project.tree));
    }
    Ok(Some(plan))
}

/// Whether the user's build command needs makefiles that it does not generate itself.
fn needs_configuring(command: &str) -> bool {
    let configures_itself = ["configure", "autogen", "cmake", "meson"].iter().any(|word| command.contains(word));
    command.contains("make") && !configures_itself
}

/// The options that the user last gave `./configure`. `config.status` has them as one quoted word of quoted words.
fn recorded_options(root: &Path) -> Option<Vec<String>> {
    let status = fs::read(root.join("config.status")).ok()?;
    let status = String::from_utf8_lossy(&status);
    let options = status.lines().find_map(|line| shlex::split(line.strip_prefix("ac_cs_config=")?)?.pop())?;
    shlex::split(&options)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_options_of_the_last_configure_are_read_back() {
        let root = tempfile::tempdir().unwrap();
        assert_eq!(recorded_options(root.path()), None);
        fs::write(root.path().join("config.status"), "#!/bin/sh\nac_cs_config=\"'--with-x' 'CFLAGS=-O2 -g'\"\n")
            .unwrap();
        assert_eq!(recorded_options(root.path()).unwrap(), ["--with-x", "CFLAGS=-O2 -g"]);
    }
}
