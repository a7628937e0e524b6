//! Telling one JDK from another without starting it.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::model::record::Checksum;

/// The home of `java`, which is a home itself, a path or a name on `search_path`.
pub fn home(java: &Path, search_path: &OsStr) -> Result<PathBuf> {
    let found = if java.components().count() > 1 {
        Some(java.to_owned())
    } else {
        std::env::split_paths(search_path).map(|folder| folder.join(java)).find(|path| path.is_file())
    };
    let path = found.and_then(|path| fs::canonicalize(path).ok());
    let path = path.with_context(|| format!("cannot find {}", java.display()))?;
    // Java 8 has its launcher in jre/bin too.
    if let Some(home) = path.ancestors().take(4).find(|folder| is_home(folder)) {
        return Ok(home.to_owned());
    }
    if path.is_dir() {
        return Ok(path);
    }
    // A version manager's script.
    let settings = Command::new(&path).args(["-XshowSettings:properties", "-version"]).output()?.stderr;
    let settings = String::from_utf8_lossy(&settings);
    let home = settings.lines().find_map(|line| line.trim().strip_prefix("java.home = "));
    Ok(home.with_context(|| format!("{} does not say where its JDK is", path.display()))?.into())
}

fn is_home(folder: &Path) -> bool {
    folder.join("lib/modules").is_file() || folder.join("jre/lib/rt.jar").is_file()
}

/// Of its version and the size of its classes; the same JDK has the same checksum wherever it is installed.
pub fn checksum(home: &Path) -> Checksum {
    let size = |file: &str| fs::metadata(home.join(file)).map_or(0, |metadata| metadata.len()).to_le_bytes().to_vec();
    let release = fs::read(home.join("release")).unwrap_or_default();
    Checksum::of_parts([release, size("lib/modules"), size("jre/lib/rt.jar"), size("lib/rt.jar")])
}
