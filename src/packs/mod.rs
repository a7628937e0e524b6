//! Language packs: other languages than C, each described by a data file.

pub mod generate;
mod grammar;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::model::failure::Failure;

const BUILT_IN: [&str; 2] = [include_str!("go.toml"), include_str!("pascal.toml")];

/// One that has the name of an earlier pack adds to that.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pack {
    pub name: String,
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
    pub operators: Vec<Operator>,
}

/// How a project in the language is recognised, built and tested.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ProjectRule {
    pub marker: String,
    pub build: String,
    pub test: String,
    /// Variables that name a folder which the tools write. Each is pointed into the private copy.
    #[serde(default)]
    pub caches: Vec<String>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Operator {
    pub name: String,
    pub class: String,
    /// Captures a `@site`, and perhaps the `@token` in it that is replaced.
    query: String,
    /// By text, in lower case: its replacements.
    #[serde(default)]
    swap: BTreeMap<String, Vec<String>>,
    /// Replacements for any text, in which `{}` stands for it.
    #[serde(default)]
    with: Vec<String>,
    /// Amounts to add to a whole number.
    #[serde(default)]
    add: Vec<i64>,
}

/// The built-in packs, then those of the files at `paths`.
pub fn load(paths: &[PathBuf]) -> Result<Vec<Pack>, Failure> {
    let mut packs: Vec<Pack> = BUILT_IN.map(|text| toml::from_str(text).expect("a built-in pack")).into();
    for path in paths {
        let wrong = |detail: &str| {
            let failure = Failure::usage(format!("cannot read the pack {}", path.display()));
            failure.detail(detail.trim_end()).help("the manual's page on language packs has the format")
        };
        let text = fs::read_to_string(path).map_err(|error| wrong(&error.to_string()))?;
        let mut pack: Pack = toml::from_str(&text).map_err(|error| wrong(&error.to_string()))?;
        if pack.grammar.extension().is_some() {
            pack.grammar = Path::new(".").join(path).with_file_name(&pack.grammar);
        }
        let is_plain = |name: &str| !name.is_empty() && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-');
        if let Some(operator) = pack.operators.iter().find(|operator| !is_plain(&operator.name)) {
            return Err(wrong(&format!("`{}` is no name for an operator: use letters, digits and -", operator.name)));
        }
        let place = packs.iter().position(|known| known.name == pack.name).unwrap_or(packs.len());
        match packs.get_mut(place) {
            Some(known) => known.extend(pack),
            None if pack.endings.is_empty() || pack.functions.is_empty() || pack.grammar == Path::new("") => {
                return Err(wrong("a new language needs `name`, `endings`, `grammar` and `functions`"));
            }
            None => packs.push(pack),
        }
        generate::Mutator::new(&packs[place]).map_err(|problem| wrong(&problem))?;
    }
    Ok(packs)
}

/// The last pack that claims the file.
pub fn of<'a>(packs: &'a [Pack], path: &Path) -> Option<&'a Pack> {
    let ending = path.extension()?;
    packs
        .iter()
        .rfind(|pack| pack.endings.iter().any(|known| ending.eq_ignore_ascii_case(known.trim_start_matches('.'))))
}

impl Pack {
    fn extend(&mut self, more: Self) {
        self.endings.extend(more.endings);
        self.tests.extend(more.tests);
        self.operators.extend(more.operators);
        self.functions += &more.functions;
        self.constants += &more.constants;
        self.project = more.project.or(self.project.take());
        if more.grammar != Path::new("") {
            self.grammar = more.grammar;
        }
    }
}
