//! Telling one JDK from another without starting it.

use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use sievert_model::failure::Failure;
use sievert_model::record::Checksum;

use super::option_files;

/// These count by their size, since they are too large to read for each launch.
const BY_SIZE: [&str; 9] = [
    "lib/modules",
    "lib/rt.jar",
    "jre/lib/rt.jar",
    "lib/tzdb.dat",
    "jre/lib/tzdb.dat",
    "lib/security/cacerts",
    "jre/lib/security/cacerts",
    "lib/security/jssecacerts",
    "jre/lib/security/jssecacerts",
];

/// The files that users edit to configure a JDK.
const CONFIGURATION: [&str; 5] =
    ["security/java.security", "security/java.policy", "logging.properties", "net.properties", "jaxp.properties"];

/// The home of `java`, which is a home itself, a path or a name on `search_path`.
pub fn home(java: &Path, search_path: &OsStr) -> Result<PathBuf> {
    let found = if java.components().count() > 1 {
        Some(java.to_owned())
    } else {
        std::env::split_paths(search_path).map(|folder| folder.join(java)).find(|path| path.is_file())
    };
    let Some(path) = found.and_then(|path| fs::canonicalize(path).ok()) else {
        let failure = Failure::usage(format!("cannot find {}", java.display()));
        return Err(failure.help("install a JDK, or put its `bin` folder on the PATH").into());
    };
    // Java 8 has its launcher in jre/bin too.
    if let Some(home) = path.ancestors().take(4).find(|folder| is_home(folder)) {
        return Ok(home.to_owned());
    }
    if path.is_dir() {
        return Ok(path);
    }
    ask_for_home(&path)
}

/// For a `java` that lies in no JDK, as a version manager's script does.
fn ask_for_home(java: &Path) -> Result<PathBuf> {
    tracing::info!("running {} -XshowSettings:properties -version, to find its JDK", java.display());
    let settings = Command::new(java).args(["-XshowSettings:properties", "-version"]).output()?.stderr;
    let settings = String::from_utf8_lossy(&settings);
    let Some(home) = settings.lines().find_map(|line| line.trim().strip_prefix("java.home = ")) else {
        let failure = Failure::usage(format!("{} does not say where its JDK is", java.display()));
        return Err(failure.help("run the tests with the `java` in a JDK's `bin` folder").into());
    };
    Ok(home.into())
}

fn is_home(folder: &Path) -> bool {
    folder.join("lib/modules").is_file() || folder.join("jre/lib/rt.jar").is_file()
}

/// The checksum of a JDK's version, its configuration and the size of its classes. It is the same wherever the JDK is
/// installed.
pub fn checksum(home: &Path) -> Result<Checksum> {
    let mut parts = vec![option_files::content(&home.join("release"))?];
    for file in BY_SIZE {
        parts.push(match fs::metadata(home.join(file)) {
            Ok(metadata) => Checksum::of(metadata.len().to_le_bytes()),
            Err(error) if error.kind() == ErrorKind::NotFound => Checksum::ABSENT,
            Err(error) => return Err(error).with_context(|| format!("cannot read {file} of the JDK")),
        });
    }
    for file in CONFIGURATION {
        // Java 8 has them in `lib`, under its own home or that of its JRE.
        for folder in ["conf", "lib", "jre/lib"] {
            parts.push(option_files::content(&home.join(folder).join(file))?);
        }
    }
    Ok(Checksum::of_parts(parts))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn its_configuration_counts_and_must_be_readable() {
        let home = tempfile::tempdir().unwrap();
        fs::create_dir_all(home.path().join("conf/security")).unwrap();
        let with = |text: &str| {
            fs::write(home.path().join("conf/security/java.security"), text).unwrap();
            checksum(home.path()).unwrap()
        };
        assert_ne!(with("crypto.policy=limited"), with("crypto.policy=unlimited"));
        fs::create_dir(home.path().join("release")).unwrap();
        assert!(checksum(home.path()).is_err());
    }
}
