//! A folder of things that javac has made, each named by a key for all that went into it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use sievert_sys::files;

pub struct Shelf {
    folder: PathBuf,
    used: HashSet<PathBuf>,
}

impl Shelf {
    pub fn open(cache: &Path, name: &str) -> Result<Self> {
        let folder = cache.join(name);
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, used: HashSet::new() })
    }

    /// Where the thing of this key is, or is to be moved once it is whole.
    pub fn place_of(&mut self, key: &str) -> PathBuf {
        let place = self.folder.join(key);
        self.used.insert(place.clone());
        place
    }

    /// Removes all that nobody has asked for, so that the shelf holds one state of the project.
    pub fn drop_unused(&self) -> Result<()> {
        for entry in fs::read_dir(&self.folder)? {
            let path = entry?.path();
            if !self.used.contains(&path) {
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}
