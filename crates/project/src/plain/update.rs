//! Brings the unmutated build up to date after edits to code, where that gives what a fresh build would.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::Result;
use sievert_model::event::{Event, Events};
use sievert_sys::{files, interrupt};

use super::Plain;
use crate::snapshot;
use crate::workspace::{PLAIN, Workspace};

impl Workspace {
    /// Builds only what edits to code call for. `None` if that might not give what a fresh build would.
    pub(super) fn update(&self, old: Plain, events: Events) -> Result<Option<Plain>> {
        let is_edited = |path: &&String| old.checksums.get(*path) != self.checksums.get(*path);
        let edited: BTreeSet<String> = self.checksums.keys().filter(is_edited).cloned().collect();
        if let Some(obstacle) = self.obstacle_to_update(&old, &edited) {
            tracing::info!("building afresh: {obstacle}");
            return Ok(None);
        }
        tracing::info!("updating the kept build for {} edited files", edited.len());
        files::remove(self.home())?;
        fs::rename(self.kept(PLAIN), self.home())?;
        self.write_changed(edited.iter().map(|path| Ok((self.tree().join(path), fs::read(self.root.join(path))?))))?;
        self.check_copied(edited.iter())?;

        let mut builder = self.builder()?;
        let git = self.watch_git();
        events(Event::Stage("Building".into()));
        let built = if old.is_sketch() {
            self.sketch(&mut builder, git.as_ref(), events)
        } else {
            self.build(&mut builder, git.as_ref(), events).map(Some)
        };
        interrupt::check()?;
        let Ok(Some(built)) = built else {
            tracing::info!("building afresh: the update has failed");
            return Ok(None);
        };
        if !built.compiles.iter().all(|compile| old.compiles.contains(compile)) {
            tracing::info!("building afresh: the update has called a compiler in a new way");
            return Ok(None);
        }
        // An update shows only a part of the build, so what describes the whole comes from the old record.
        Ok(Some(Plain {
            edited: edited.into_iter().chain(old.edited).collect(),
            is_by_ninja: old.is_by_ninja,
            duration: old.duration,
            compiles: old.compiles,
            tests: if built.tests.is_empty() { old.tests } else { built.tests },
            tests_compile: old.tests_compile,
            asks_git: old.asks_git || built.asks_git,
            ..built
        }))
    }

    /// Why the `old` build cannot be trusted to follow the `edited` files.
    fn obstacle_to_update(&self, old: &Plain, edited: &BTreeSet<String>) -> Option<String> {
        if !old.is_exact {
            return Some("the build may not know all its dependencies".into());
        }
        if !old.muted.is_empty() {
            return Some("the build runs tests".into());
        }
        if !old.checksums.keys().eq(self.checksums.keys()) {
            return Some("files have come or gone".into());
        }
        for path in edited {
            if !snapshot::is_code(path.as_ref()) || self.root.join(path).is_symlink() {
                return Some(format!("{path} has changed, and is no plain source"));
            }
            // An edit is written into the copy's file, which keeps its mode. Its owner may always read and write it.
            let mode_in = |root: &Path| fs::metadata(root.join(path)).ok().map(|metadata| metadata.mode() | 0o600);
            if mode_in(&self.root) != mode_in(&self.kept_tree(PLAIN)) {
                return Some(format!("the mode of {path} has changed"));
            }
        }
        None
    }
}
