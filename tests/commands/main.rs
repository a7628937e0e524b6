//! Selection for any command and for C projects, and its audit.

mod audit;
mod cases;
mod files;
mod functions;
mod generated;
mod late;
mod linking;
mod projects;
mod runners;
mod runs;
#[path = "../support/mod.rs"]
mod support;
mod untraceable;

use support::{Project, Run};

const EACH: &str = "--each 'tests/*.sh' -- sh {}";
const NONE: [&str; 0] = [];

impl Project {
    /// With a script `tests/NAME.sh` for each name.
    fn of_scripts(scripts: &[(&str, &str)]) -> Self {
        let project = Self::with(&[]);
        scripts.iter().for_each(|(name, text)| project.write(&format!("tests/{name}.sh"), text));
        project
    }

    /// The names of the tests that `sievert affected` lists, without a script's folder and extension, in order.
    #[track_caller]
    fn affected(&self, arguments: &str) -> Vec<String> {
        let lines = self.sievert(&format!("affected --json {arguments}")).exits(0).json_lines();
        let mut names: Vec<_> = lines
            .iter()
            .filter(|line| line["selected"] == true)
            .map(|line| short(line["test"].as_str().unwrap()))
            .collect();
        names.sort();
        names
    }

    #[track_caller]
    fn replace(&self, path: &str, from: &str, to: &str) {
        let text = self.read(path);
        assert_eq!(text.matches(from).count(), 1, "`{from}` in {path}");
        self.write(path, text.replace(from, to));
    }

    /// Compiles `tests/commands/fixtures/probes/NAME.c` to `NAME`.
    fn compile(&self, name: &str) {
        let source = format!("{}/tests/commands/fixtures/probes/{name}.c", env!("CARGO_MANIFEST_DIR"));
        self.shell(&format!("cc -o {name} '{source}'")).exits(0);
    }
}

impl Run {
    /// The tests that got a line starting with one of `words`, in the order of those lines.
    fn with_result(&self, words: &[&str]) -> Vec<String> {
        let results =
            self.stdout.lines().filter_map(|line| line.split_once(' ')).filter(|(word, _)| words.contains(word));
        results.map(|(_, rest)| short(rest.split_once(" (").unwrap().0)).collect()
    }

    fn ran(&self) -> Vec<String> {
        self.with_result(&["PASS", "FAIL", "SKIP"])
    }
}

fn short(test: &str) -> String {
    test.trim_start_matches("tests/").trim_end_matches(".sh").to_owned()
}
