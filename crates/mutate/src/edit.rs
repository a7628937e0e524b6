//! Writes sources into a built copy so that the project's own build is sure to notice.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use sievert_project::workspace::Plain;
use sievert_sys::files;

/// Makefiles often lack the dependency of an object on a header, or of a test on a library. A stale program would let
/// a mutant survive, so what may be stale is made to look so.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Refresh {
    pub touch: BTreeSet<PathBuf>,
    pub remove: BTreeSet<PathBuf>,
}

impl Refresh {
    /// After a change to a file that the compiles numbered `readers` read.
    pub fn after(plain: &Plain, readers: &BTreeSet<usize>) -> Self {
        let mut refresh = Self::default();
        for (index, compile) in plain.compiles.iter().enumerate() {
            if readers.contains(&index) || compile.links() && !plain.is_exact {
                refresh.touch.extend(compile.sources.iter().map(|(path, _)| path.clone()));
            }
            if readers.contains(&index) {
                refresh.remove.extend(compile.output.clone().filter(|output| output.is_file() || !output.exists()));
            } else if compile.links() && !plain.is_exact {
                refresh.touch.extend(
                    compile.objects.iter().filter(|path| path.extension().is_some_and(|end| end == "o")).cloned(),
                );
            }
        }
        refresh
    }

    /// Writes `sources`. Nothing outside `tree` is changed.
    pub fn apply(&self, tree: &std::path::Path, sources: &[(PathBuf, Vec<u8>)]) -> Result<()> {
        let inside = |paths: &'_ BTreeSet<PathBuf>| {
            paths.iter().filter(|path| path.starts_with(tree)).cloned().collect::<Vec<_>>()
        };
        inside(&self.remove).iter().try_for_each(|path| files::remove(path))?;
        // Objects go first, so that none looks newer than its source.
        let (objects, others): (Vec<_>, Vec<_>) =
            inside(&self.touch).into_iter().partition(|path| path.extension().is_some_and(|end| end == "o"));
        objects.iter().try_for_each(|path| files::touch(path))?;
        for (path, text) in sources {
            fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))?;
        }
        others.iter().chain(sources.iter().map(|(path, _)| path)).try_for_each(|path| files::touch(path))
    }
}
