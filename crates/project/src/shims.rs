//! Scripts named as the machine's compilers. They come first on the build's `PATH`, and lead to the wrapper.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};
use sievert_model::failure::Failure;

/// The name of a compiler, such as `cc`, `clang++-19` or `x86_64-linux-gnu-gcc-14`.
const NAME: &str = r"(?:[\w.]+-)*(?:cc|gcc|clang|c\+\+|g\+\+|clang\+\+)(?:-[\d.]+)?";
static IS_COMPILER: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{NAME}$")).expect("a fixed pattern"));
/// The absolute path of a compiler in a command. The groups are what precedes it, the path, its name and what follows.
static ABSOLUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r#"(^|[\s='"])(/[^\s'"]*/({NAME}))($|[\s'"])"#)).expect("a fixed pattern"));

/// Where the copy at `home` has its shims.
pub fn folder(home: &Path) -> PathBuf {
    home.join("bin")
}

fn path_folders() -> Vec<PathBuf> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path).filter(|folder| folder.is_absolute()).collect()
}

/// Where `PATH` leads for `name`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    path_folders().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// Refuses a `store` whose folders could not stand on the `PATH`.
pub(crate) fn check_fits_on_path(store: &Path) -> Result<(), Failure> {
    if store.to_str().is_some_and(|path| !path.contains(':')) {
        return Ok(());
    }
    Err(Failure::usage(format!("cannot build under {}", store.display()))
        .detail("a path on the PATH must be UTF-8, with no colon")
        .help("put the store elsewhere with --store DIR"))
}

/// The real compiler behind each name.
#[derive(Clone, Debug, Default)]
pub struct Compilers(BTreeMap<String, PathBuf>);

impl Compilers {
    /// The first compiler of each name on the `PATH`.
    pub fn on_path() -> Self {
        let mut compilers = BTreeMap::new();
        for folder in path_folders() {
            let Ok(entries) = fs::read_dir(folder) else { continue };
            for entry in entries.flatten() {
                let name = entry.file_name().to_string_lossy().into_owned();
                if is_compiler_name(&name) && entry.path().is_file() {
                    compilers.entry(name).or_insert(entry.path());
                }
            }
        }
        Self(compilers)
    }

    /// One of the usual C compilers, or else any.
    pub fn c_compiler(&self) -> Option<&Path> {
        if let Some(usual) = ["cc", "gcc", "clang"].iter().find_map(|name| self.0.get(*name)) {
            return Some(usual);
        }
        let (_, other) = self.0.iter().find(|(name, _)| !name.contains("++"))?;
        Some(other)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.values().map(PathBuf::as_path)
    }

    /// A compiler named by its absolute path would pass the shims by. This gives it a shim, and `text` its bare name.
    pub fn intercept(&mut self, text: &str) -> String {
        let replace = |found: &Captures| {
            let (whole, [before, path, name, after]) = found.extract();
            if !Path::new(path).is_file() {
                return whole.to_owned();
            }
            self.0.insert(name.to_owned(), path.into());
            format!("{before}{name}{after}")
        };
        ABSOLUTE.replace_all(text, replace).into_owned()
    }

    /// Writes the shims into the copy at `copy`, for use when it is at `home`.
    pub fn write_shims(&self, copy: &Path, home: &Path) -> Result<()> {
        fs::create_dir_all(folder(copy))?;
        let sievert = quoted(&std::env::current_exe()?)?;
        let home = quoted(home)?;
        for (name, compiler) in &self.0 {
            let command = format!("exec {sievert} __compiler {home} {} \"$@\"", quoted(compiler)?);
            write_script(&folder(copy).join(name), &command)?;
        }
        Ok(())
    }
}

fn is_compiler_name(name: &str) -> bool {
    // `c99-gcc` is a script that calls `gcc`.
    IS_COMPILER.is_match(name) && !name.starts_with("c89") && !name.starts_with("c99")
}

/// A path as one word of a shell script.
pub(crate) fn quoted(path: &Path) -> Result<String> {
    Ok(shlex::try_quote(&path.to_string_lossy())?.into_owned())
}

/// Makes `path` a shell script that runs `command`.
pub(crate) fn write_script(path: &Path, command: &str) -> Result<()> {
    let script = format!("#!/bin/sh\n{command}\n");
    // A compiler that looks newer would have everything built again.
    let is_current = fs::read_to_string(path).is_ok_and(|present| present == script);
    if !is_current {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        fs::write(path, script)?;
    }
    Ok(fs::set_permissions(path, Permissions::from_mode(0o755))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_are_known_by_name() {
        for name in ["cc", "clang++-19", "x86_64-linux-gnu-gcc-14"] {
            assert!(is_compiler_name(name), "{name}");
        }
        for name in ["c99-gcc", "gcc-ar", "clang-format", "yacc"] {
            assert!(!is_compiler_name(name), "{name}");
        }
    }

    #[test]
    fn a_compiler_with_an_absolute_path_gets_a_shim() {
        let folder = tempfile::tempdir().unwrap();
        let compiler = folder.path().join("my-gcc");
        fs::write(&compiler, "").unwrap();
        let mut compilers = Compilers::default();
        assert_eq!(compilers.intercept(&format!("make CC='{}' all", compiler.display())), "make CC='my-gcc' all");
        assert_eq!(compilers.intercept("/nowhere/gcc a.c"), "/nowhere/gcc a.c");
        assert_eq!(compilers.c_compiler(), Some(compiler.as_path()));
    }
}
