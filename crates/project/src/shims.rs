//! Scripts named as the machine's compilers. They come first on the build's `PATH`, and lead to the wrapper.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

const NAME: &str = r"(?:[\w.]+-)*(?:cc|gcc|clang|c\+\+|g\+\+|clang\+\+)(?:-[\d.]+)?";
static IS_COMPILER: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("^{NAME}$")).expect("a fixed pattern"));
static ABSOLUTE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r#"(^|[\s='"])(/[^\s'"]*/({NAME}))($|[\s'"])"#)).expect("a fixed pattern"));

pub fn folder(home: &Path) -> PathBuf {
    home.join("bin")
}

fn path_folders() -> Vec<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute()).collect()
}

/// Where `PATH` leads for `name`.
pub fn find_program(name: &str) -> Option<PathBuf> {
    path_folders().into_iter().map(|folder| folder.join(name)).find(|path| path.is_file())
}

/// The real compiler behind each name.
#[derive(Clone, Debug, Default)]
pub struct Compilers(BTreeMap<String, PathBuf>);

impl Compilers {
    pub fn on_path() -> Self {
        let mut compilers = BTreeMap::new();
        for entry in path_folders().iter().flat_map(fs::read_dir).flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            // `c99-gcc` is a script that calls `gcc`.
            if IS_COMPILER.is_match(&name)
                && !name.starts_with("c89")
                && !name.starts_with("c99")
                && entry.path().is_file()
            {
                compilers.entry(name).or_insert(entry.path());
            }
        }
        Self(compilers)
    }

    pub fn c_compiler(&self) -> Option<&Path> {
        let usual = ["cc", "gcc", "clang"].iter().find_map(|name| self.0.get(*name));
        usual.or(self.0.iter().find(|(name, _)| !name.contains("++")).map(|(_, path)| path)).map(PathBuf::as_path)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.values().map(PathBuf::as_path)
    }

    /// A compiler named by its absolute path would pass the shims by. This gives it a shim, and `text` its bare name.
    pub fn intercept(&mut self, text: &str) -> String {
        let replace = |found: &Captures| match Path::new(&found[2]).is_file() {
            true => {
                self.0.insert(found[3].to_owned(), found[2].into());
                format!("{}{}{}", &found[1], &found[3], &found[4])
            }
            false => found[0].to_owned(),
        };
        ABSOLUTE.replace_all(text, replace).into_owned()
    }

    /// Writes them into the copy at `copy`, for use when it is at `home`.
    pub fn write_shims(&self, copy: &Path, home: &Path) -> Result<()> {
        fs::create_dir_all(folder(copy))?;
        let sievert = std::env::current_exe()?;
        for (name, compiler) in &self.0 {
            let words = [&sievert, Path::new("__compiler"), home, compiler].map(Path::to_string_lossy);
            let path = folder(copy).join(name);
            fs::write(
                &path,
                format!("#!/bin/sh\nexec {} \"$@\"\n", shlex::try_join(words.iter().map(AsRef::as_ref))?),
            )?;
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
        Ok(())
    }
}
