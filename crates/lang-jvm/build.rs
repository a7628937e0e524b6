//! Lists the sources in `java/` for embedding, without what a Maven run there has left, and names their version.

use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=java");
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("java");
    let mut hasher = DefaultHasher::new();
    let mut list = String::new();
    for path in sources(&root)? {
        let name = path.strip_prefix(&root)?;
        (name, fs::read(&path)?).hash(&mut hasher);
        writeln!(list, "({name:?}, include_bytes!({path:?})),")?;
    }
    println!("cargo::rustc-env=SIEVERT_JAVA_CHECKSUM={:016x}", hasher.finish());
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("java_sources.rs"), format!("&[{list}]"))?)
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
