//! Language packs: other languages than C, each described by a data file.
//!
//! Only `grammar` uses `unsafe`, to load a grammar from a shared library.
#![deny(unsafe_code)]

mod analysis;
mod generate;
#[allow(unsafe_code)]
mod grammar;
mod language;
mod operator;
mod syntax;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use self::language::Packs;
pub use self::operator::PackOperator;
use sievert_model::failure::Failure;
use sievert_project::profile::{self, ProjectRule};

const BUILT_IN: [&str; 2] = [include_str!("go.toml"), include_str!("pascal.toml")];

/// The contents of a pack's file. A pack that has the name of an earlier one adds to that one.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pack {
    pub name: String,
    /// The extensions of the language's source files.
    pub endings: Vec<String>,
    /// The name of a built-in grammar, or the path of a shared library from the pack's own folder.
    grammar: PathBuf,
    /// Globs for the files that are test code.
    pub tests: Vec<String>,
    /// A query that captures each `@function` and its `@name`. Nothing outside them is mutated.
    functions: String,
    /// A query that captures each `@constant` part, in which a change would not compile.
    constants: String,
    pub project: Option<ProjectRule>,
    #[serde(rename = "operator")]
    pub operators: Vec<PackOperator>,
}

/// The built-in packs, then those of the files at `paths`.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Pack>, Failure> {
    let mut packs = built_in();
    for path in paths {
        add_file(&mut packs, path).map_err(|problem| unreadable_pack(path, &problem))?;
    }
    Ok(packs)
}

pub fn built_in() -> Vec<Pack> {
    BUILT_IN.iter().map(|text| toml::from_str(text).expect("the built-in packs are valid")).collect()
}

fn unreadable_pack(path: &Path, problem: &str) -> Failure {
    Failure::usage(format!("cannot read the pack {}", path.display()))
        .detail(problem.trim_end())
        .help("the manual's page on language packs has the format")
}

/// Adds the pack at `path` to the one of its name in `packs`, or else as a new language.
fn add_file(packs: &mut Vec<Pack>, path: &Path) -> Result<(), String> {
    let pack = Pack::read(path)?;
    if let Some(earlier) = packs.iter_mut().find(|earlier| earlier.name == pack.name) {
        earlier.extend(pack);
        return earlier.check();
    }
    if pack.endings.is_empty() || pack.functions.is_empty() || !pack.has_grammar() {
        return Err("a new language needs `name`, `endings`, `grammar` and `functions`".into());
    }
    pack.check()?;
    packs.push(pack);
    Ok(())
}

/// The last pack that claims the file.
pub fn of<'a>(packs: &'a [Pack], path: &Path) -> Option<&'a Pack> {
    packs.iter().rfind(|pack| profile::has_ending(path, &pack.endings))
}

impl Pack {
    fn read(path: &Path) -> Result<Self, String> {
        let text = fs::read_to_string(path).map_err(|error| error.to_string())?;
        let mut pack: Self = toml::from_str(&text).map_err(|error| error.to_string())?;
        if grammar::is_library(&pack.grammar) {
            // Without the leading `./`, the loader would look for a bare name among the system's libraries.
            pack.grammar = Path::new(".").join(path).with_file_name(&pack.grammar);
        }
        for operator in &pack.operators {
            operator.check_name()?;
        }
        Ok(pack)
    }

    /// Loads its grammar and compiles its queries, so that a mistake in them is reported before any work is done.
    fn check(&self) -> Result<(), String> {
        generate::Mutator::new(self)?;
        Ok(())
    }

    fn has_grammar(&self) -> bool {
        self.grammar != Path::new("")
    }

    /// Lists and queries are added to. A grammar or a project rule takes the place of the earlier one.
    fn extend(&mut self, more: Self) {
        if more.has_grammar() {
            self.grammar = more.grammar;
        }
        if more.project.is_some() {
            self.project = more.project;
        }
        self.endings.extend(more.endings);
        self.tests.extend(more.tests);
        self.operators.extend(more.operators);
        self.functions += &more.functions;
        self.constants += &more.constants;
    }
}
