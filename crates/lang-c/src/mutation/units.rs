//! The translation units of a build, and what their real compilers say about them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use sievert_model::digest::digest;
use sievert_project::compile::{Compile, UnitLanguage};

use crate::parse::Dialect;
use crate::preprocessed::markers;

/// Flags that would change the form of preprocessed output, or write files beside it.
const DISTURBING: [&str; 6] = ["-P", "-C", "-CC", "-Wp,-P", "-fdirectives-only", "-fpch-preprocess"];

pub struct Unit<'a> {
    /// That of its compile in the build's list.
    pub index: usize,
    pub compile: &'a Compile,
    pub file: &'a Path,
    pub language: UnitLanguage,
}

impl<'a> Unit<'a> {
    pub fn all_of(compiles: &'a [Compile]) -> Vec<Self> {
        let mut units = Vec::new();
        for (index, compile) in compiles.iter().enumerate() {
            for (file, language) in &compile.sources {
                units.push(Unit { index, compile, file, language: *language });
            }
        }
        // The order of a parallel build is chance, and the first view of a file is the one that is counted.
        units.sort_by_key(|unit| (unit.file, &unit.compile.flags));
        units
    }

    /// What the compiler prints with `markers::FLAGS`. `None` if it fails, and then nothing is known about the unit.
    pub fn preprocess(&self) -> Option<Vec<u8>> {
        let mut command = preprocessor(self.compile, &self.compile.plain_flags());
        let output = command.args(markers::FLAGS).args(["-x", self.language.name()]).arg(self.file).output().ok()?;
        output.status.success().then_some(output.stdout)
    }

    /// The file that the compiler calls `name`. `None` for a name such as `<built-in>`.
    pub fn resolve(&self, name: &str) -> Option<PathBuf> {
        self.compile.folder.join(name).canonicalize().ok()
    }
}

fn preprocessor(compile: &Compile, flags: &[String]) -> Command {
    let is_disturbing = |flag: &str| DISTURBING.contains(&flag) || flag.starts_with("-save-temps");
    let mut command = compile.command();
    command.args(flags.iter().filter(|flag| !is_disturbing(flag))).args(["-w", "-g0"]);
    command
}

type Answer = Result<Arc<Dialect>, String>;

/// Asks each compiler only once for each set of flags.
#[derive(Default)]
pub struct Dialects(Mutex<HashMap<u64, Arc<OnceLock<Answer>>>>);

impl Dialects {
    /// The dialect that the compile has, or would have if it were of that language.
    pub fn of(&self, compile: &Compile, language: UnitLanguage) -> Answer {
        let mut flags = compile.plain_flags();
        flags.retain(|flag| !flag.starts_with("-std=") || flag.contains("++") == (language == UnitLanguage::Cpp));
        let key = digest(((&compile.compiler, &compile.folder, &compile.variables, &flags), language.name()));
        let answer = self.0.lock().expect("no reader panicked").entry(key).or_default().clone();
        answer.get_or_init(|| Dialect::of(preprocessor(compile, &flags), language).map(Arc::new)).clone()
    }
}
