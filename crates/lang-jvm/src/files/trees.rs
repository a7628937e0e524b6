//! Sets of whole folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

/// Files, and folders with all that is in them.
#[derive(Debug, Default)]
pub struct Trees {
    roots: HashSet<PathBuf>,
    /// How many parts the deepest root has. Hashing every ancestor of a far deeper path would take quadratic time.
    depth: usize,
}

impl Trees {
    pub fn insert(&mut self, root: PathBuf) {
        self.depth = self.depth.max(root.components().count());
        self.roots.insert(root);
    }

    pub fn has_root(&self, path: &Path) -> bool {
        self.roots.contains(path)
    }

    /// The roots that are `path` or lie above it, innermost first.
    pub fn roots_of<'a>(&self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        let too_deep = path.components().count().saturating_sub(self.depth);
        path.ancestors().skip(too_deep).filter(|ancestor| self.has_root(ancestor))
    }

    pub fn contains(&self, path: &Path) -> bool {
        self.roots_of(path).next().is_some()
    }
}

impl FromIterator<PathBuf> for Trees {
    fn from_iter<I: IntoIterator<Item = PathBuf>>(roots: I) -> Self {
        let mut trees = Self::default();
        for root in roots {
            trees.insert(root);
        }
        trees
    }
}
