//! Writes sources into a built copy so that the project's own build is sure to notice.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_project::workspace::Plain;
use sievert_sys::files;

/// Makefiles often lack the dependency of an object on a header, or of a test on a library. A stale program would let
/// a mutant survive, so what may be stale is made to look so.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Refresh {
    touch: BTreeSet<PathBuf>,
    remove: BTreeSet<PathBuf>,
}

impl Refresh {
    /// After a change to a file that the compiles numbered `readers` read.
    pub fn after(plain: &Plain, readers: &BTreeSet<usize>) -> Self {
        let mut refresh = Self::default();
        for (index, compile) in plain.compiles.iter().enumerate() {
            let sources = compile.sources.iter().map(|(path, _)| path.clone());
            if readers.contains(&index) {
                refresh.touch.extend(sources);
                // An output such as /dev/null must stay.
                refresh.remove.extend(compile.output.clone().filter(|output| output.is_file() || !output.exists()));
            } else if compile.links() && !plain.is_exact {
                refresh.touch.extend(sources);
                refresh.touch.extend(compile.objects.iter().filter(|path| is_object(path)).cloned());
            }
        }
        refresh
    }

    /// Writes `sources`, each a path and its new text. Nothing outside `tree` is touched or removed.
    pub fn apply(&self, tree: &Path, sources: &[(PathBuf, Vec<u8>)]) -> Result<()> {
        for path in self.remove.iter().filter(|path| path.starts_with(tree)) {
            files::remove(path)?;
        }
        let touched = self.touch.iter().filter(|path| path.starts_with(tree));
        let (objects, others): (Vec<&PathBuf>, Vec<&PathBuf>) = touched.partition(|path| is_object(path));
        // Objects go first, so that none looks newer than its source.
        for path in objects {
            files::touch(path)?;
        }
        for (path, text) in sources {
            fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        for path in others.into_iter().chain(sources.iter().map(|(path, _)| path)) {
            files::touch(path)?;
        }
        Ok(())
    }
}

fn is_object(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "o")
}
