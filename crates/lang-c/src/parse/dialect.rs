//! What the real compiler has before it reads a source: its macros, its forced includes and its search path.
//!
//! It is asked with the flags of the real compile, so no flag, response file, spec file or wrapper script need be
//! understood here.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

use sievert_model::digest::digest;
use sievert_project::compile::UnitLanguage;

use crate::preprocessed::markers::{Marker, MarkerStep};

#[derive(Debug, Default)]
pub struct Dialect {
    /// By name: the definition, as `-D` takes it.
    pub(super) macros: BTreeMap<String, String>,
    /// The files of `-include` and `-imacros`, in order.
    pub(super) forced: Vec<Forced>,
    /// Where only `#include "..."` looks.
    pub(super) quote_folders: Vec<String>,
    pub(super) folders: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Forced {
    pub path: String,
    /// Whether anything but its macros reaches the compiler.
    pub has_code: bool,
}

impl Dialect {
    /// Asks `compiler`, which has the flags of a compile, and no input. The error is the compiler's own message.
    pub fn of(mut compiler: Command, language: UnitLanguage) -> Result<Self, String> {
        compiler.args(["-E", "-dD", "-v", "-x", language.name(), "/dev/null"]).env("LC_ALL", "C").stdin(Stdio::null());
        tracing::info!("asking {} for its macros and its search path", compiler.get_program().display());
        let output = compiler.output().map_err(|error| format!("cannot run the compiler: {error}"))?;
        let remarks = String::from_utf8_lossy(&output.stderr);
        let mut dialect = Self::default();
        dialect.read_prologue(&String::from_utf8_lossy(&output.stdout));
        let has_search_path = dialect.read_search_path(&remarks);
        if output.status.success() && has_search_path && !dialect.macros.is_empty() {
            return Ok(dialect);
        }
        let reason = remarks.lines().find(|line| line.contains("error")).unwrap_or("it is neither gcc nor clang");
        Err(format!("the compiler does not tell its macros: {reason}"))
    }

    /// Reads what the preprocessor printed for an empty source.
    fn read_prologue(&mut self, output: &str) {
        // For each file that is open, whether it is a real one, unlike `<built-in>`.
        let mut open: Vec<bool> = Vec::new();
        for line in output.lines().filter(|line| !line.trim().is_empty()) {
            let is_in_forced_file = open.contains(&true);
            if let Some(Marker { file, step, .. }) = Marker::parse(line.as_bytes()) {
                let is_real = !file.starts_with('<');
                match step {
                    MarkerStep::Enter => open.push(is_real),
                    MarkerStep::Return => _ = open.pop(),
                    MarkerStep::Stay => {}
                }
                if step == MarkerStep::Enter && is_real && !is_in_forced_file {
                    self.forced.push(Forced { path: file, has_code: false });
                }
            } else if let Some(definition) = line.strip_prefix("#define ") {
                if !is_in_forced_file {
                    self.define(definition);
                }
            } else if let Some(name) = line.strip_prefix("#undef ") {
                if !is_in_forced_file {
                    self.macros.remove(name.trim());
                }
            } else if is_in_forced_file && let Some(forced) = self.forced.last_mut() {
                forced.has_code = true;
            }
        }
    }

    /// `definition` is what follows `#define `.
    fn define(&mut self, definition: &str) {
        let name_end = definition.find([' ', '(']).unwrap_or(definition.len());
        let has_parameters = definition[name_end..].starts_with('(');
        let head_end = if has_parameters { definition.find(')').map_or(name_end, |close| close + 1) } else { name_end };
        let (head, body) = definition.split_at(head_end);
        self.macros.insert(definition[..name_end].to_owned(), format!("{head}={}", body.trim()));
    }

    /// Returns whether the compiler has listed it.
    fn read_search_path(&mut self, remarks: &str) -> bool {
        let mut list = None;
        for line in remarks.lines() {
            match line {
                "#include \"...\" search starts here:" => list = Some(&mut self.quote_folders),
                "#include <...> search starts here:" => list = Some(&mut self.folders),
                "End of search list." => return true,
                _ => {
                    if let Some(list) = &mut list
                        && let Some(folder) = line.strip_prefix(' ')
                    {
                        list.push(folder.to_owned());
                    }
                }
            }
        }
        false
    }

    /// The body of the macro `name`, if it is defined.
    pub(super) fn value(&self, name: &str) -> Option<&str> {
        Some(self.macros.get(name)?.split_once('=')?.1)
    }

    /// The year of its standard of C++, or of a draft of the next. `None` for C.
    pub fn cpp_year(&self) -> Option<u32> {
        self.value("__cplusplus")?.get(..4)?.parse().ok()
    }

    pub fn is_gcc(&self) -> bool {
        self.value("__GNUC__").is_some() && self.value("__clang__").is_none()
    }

    /// Equal for two dialects that differ at most in their search paths.
    pub fn fingerprint(&self) -> u64 {
        let forced: Vec<_> = self.forced.iter().map(|file| (&file.path, file.has_code)).collect();
        digest((&self.macros, forced))
    }
}

/// Whether `folder` holds a compiler's own headers, which use its built-in functions.
pub(super) fn is_compilers_own(folder: &Path) -> bool {
    let is_compiler = |name: &std::ffi::OsStr| name == "gcc" || name == "gcc-cross" || name == "clang";
    folder.iter().any(is_compiler) && folder.join("stdarg.h").is_file()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_macros_of_a_forced_file_are_not_the_compiler_s() {
        let mut dialect = Dialect::default();
        dialect.read_prologue(
            "# 0 \"<built-in>\"\n#define A 1\n#define F(x, y) x + y\n#define GONE\n#undef GONE\n\
             # 1 \"forced.h\" 1\n#define B 2\nint b;\n# 0 \"<command-line>\" 2\n",
        );
        assert_eq!(Vec::from_iter(dialect.macros.values()), ["A=1", "F(x, y)=x + y"]);
        assert!(matches!(&dialect.forced[..], [Forced { path, has_code: true }] if path == "forced.h"));
    }
}
