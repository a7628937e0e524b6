//! Tests end as they do under the real CTest and Meson.

mod ctest;
mod draw;
mod generated;
mod meson;

use std::process::Command;

use crate::support::{Project, Run};

/// The `PATH` on which `meson` is Debian's, and the one on which it is 1.13.
fn meson_paths() -> [String; 2] {
    let folder = format!("{}/.cache/sievert-tools/meson-1.13/bin", std::env::var("HOME").unwrap());
    assert!(std::path::Path::new(&folder).is_dir(), "Meson 1.13 is missing: run scripts/setup.sh test");
    let path = std::env::var("PATH").unwrap();
    [format!("/usr/bin:{path}"), format!("{folder}:{path}")]
}

/// A project, with the `PATH` for all that runs in it.
struct Site {
    project: Project,
    path: String,
}

impl Site {
    fn sievert(&self, arguments: &str) -> Run {
        Run::of(self.project.command(arguments).env("PATH", &self.path))
    }

    fn shell(&self, command: &str) -> Run {
        Run::of(Command::new("sh").args(["-c", command]).current_dir(&self.project.root).env("PATH", &self.path))
    }
}

/// The tests that kill the mutant which turns `n - n` into `n + n`.
fn killers(project: &Project) -> Vec<String> {
    let mut killers = crate::support::find(&project.mutants(""), "n - n", "n + n").killed_by.clone();
    killers.sort();
    killers
}

const VARIANT: &str = "int variant(int n) { return n - n; }\n";
