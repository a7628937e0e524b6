//! Lists the sources in `java/` for embedding, without what a Maven run there has left, and names their version.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Release 0.1.0 named the sources that have this checksum by another hash function. The version is part of every
/// test's record, so they keep that name, and the records of that release hold until a source changes.
const RELEASED_CHECKSUM: &str = "367aebfb105c232d";
const RELEASED_VERSION: &str = "7e58f17ab79c76ad";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=java");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("java");
    let mut hasher = blake3::Hasher::new();
    let mut list = String::new();
    for path in sources(&root)? {
        let name = path.strip_prefix(&root)?;
        let content = fs::read(&path)?;
        hasher.update(format!("{}\0{}\0", name.display(), content.len()).as_bytes());
        hasher.update(&content);
        // `{:?}` writes each path as a string literal.
        writeln!(list, "({name:?}, include_bytes!({path:?})),")?;
    }
    let checksum = &hasher.finalize().to_hex()[..16];
    let version = if checksum == RELEASED_CHECKSUM { RELEASED_VERSION } else { checksum };
    println!("cargo::rustc-env=SIEVERT_JAVA_CHECKSUM={version}");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("java_sources.rs"), format!("&[{list}]"))?;
    Ok(())
}

fn sources(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if !path.is_dir() {
            found.push(path);
        } else if !path.ends_with("target") {
            found.extend(sources(&path)?);
        }
    }
    found.sort();
    Ok(found)
}
