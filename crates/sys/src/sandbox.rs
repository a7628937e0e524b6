//! Where a worker runs builds and tests: its view of the private copy, and the walls around it.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sievert_model::digest::{digest, shortened};
use sievert_model::options::Isolation;
use walkdir::WalkDir;

use crate::copy_view::CopyView;
use crate::files::{self, Relocation};
use crate::landlock::{self, LandlockRules};
use crate::namespaces::{self, Network};
use crate::overlay_view::{Change, OverlayView};
use crate::{content, family};

/// The permissions of `/tmp`.
const TEMPORARY_MODE: u32 = 0o1777;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Config {
    pub isolation: Isolation,
    /// The path under which the private copy is built. Its last name has four characters.
    pub home: PathBuf,
    /// A built copy that appears at `home` and is never changed. `None` works on `home` itself.
    pub pristine: Option<PathBuf>,
    /// A folder of the user's that stays at its own path, under an overlay that takes all writes. It needs namespaces.
    pub covered: Option<PathBuf>,
    /// The number of the worker, which keeps its copy apart from those of the others.
    pub worker: usize,
    /// Paths outside the copy that commands may write.
    pub writable: Vec<PathBuf>,
    /// Folders that commands seem to write, such as a build tool's cache, and that stay as they are. Without
    /// namespaces they can only be read.
    pub shielded: Vec<PathBuf>,
    /// Paths that must stay readable even if they lie in a temporary folder.
    pub visible: Vec<PathBuf>,
    pub share_network: bool,
    /// Changes to the environment of every command. `None` unsets.
    pub env: Vec<(String, Option<String>)>,
}

/// The folder beside `home` that holds what a worker shares with its runs, apart from the tree.
pub fn scratch_of(home: &Path) -> PathBuf {
    home.with_extension("run")
}

pub struct Relocations {
    /// To the paths that a worker has.
    pub inward: Relocation,
    /// Back to those that Sievert knows.
    pub outward: Relocation,
}

impl Config {
    /// A sandbox around `home`, with nothing opened up.
    pub fn new(home: PathBuf, isolation: Isolation) -> Self {
        Self {
            isolation,
            visible: vec![home.clone()],
            home,
            pristine: None,
            covered: None,
            worker: 0,
            writable: Vec::new(),
            shielded: Vec::new(),
            share_network: false,
            env: Vec::new(),
        }
    }

    /// Where this worker finds the copy. The path is as long as `home`, so it can replace that even in binary files.
    fn live(&self) -> PathBuf {
        match (&self.pristine, self.isolation) {
            (Some(pristine), Isolation::Copies) => {
                // The workers of two builds can be alive at once, so the build's initial keeps their copies apart.
                let build = pristine.file_name().unwrap_or_default().to_string_lossy();
                self.home.with_file_name(format!("{build:.1}{:03x}", self.worker))
            }
            _ => self.home.clone(),
        }
    }

    /// How paths change on their way to this worker, and back; `None` if they do not. Only their last two names are
    /// matched, because build tools escape any special characters in the rest.
    pub fn relocations(&self) -> Option<Relocations> {
        let home = last_two_names(&self.home);
        let live = last_two_names(&self.live());
        if home == live {
            return None;
        }
        Some(Relocations { inward: Relocation::new(&home, &live), outward: Relocation::new(&live, &home) })
    }

    /// `env`, with the paths in it as this worker has them.
    fn relocated_env(&self) -> Vec<(String, Option<String>)> {
        let mut env = self.env.clone();
        if let Some(Relocations { inward, .. }) = self.relocations() {
            for value in env.iter_mut().filter_map(|(_, value)| value.as_mut()) {
                *value = inward.apply_to_text(value);
            }
        }
        env
    }
}

fn last_two_names(path: &Path) -> String {
    let before = path.iter().count().saturating_sub(2);
    let tail: PathBuf = path.iter().skip(before).collect();
    tail.display().to_string()
}

/// What mutants could still do under `isolation` on this kernel.
pub fn gaps(isolation: Isolation) -> Vec<&'static str> {
    let mut gaps = Vec::new();
    if isolation == Isolation::Namespaces {
        return gaps;
    }
    if !landlock::can_limit_writes() {
        gaps.push("write any file that you can (the kernel has no Landlock)");
    }
    if !landlock::can_limit_signals() {
        gaps.push("signal your other processes (Landlock stops that from Linux 6.12)");
    }
    gaps.push("use the network");
    gaps
}

/// What runs see at the path of the copy.
enum View {
    /// The copy itself, where what they write stays.
    Direct,
    Overlay(OverlayView),
    Copy(Box<CopyView>),
}

pub struct Sandbox {
    view: View,
    /// One for each of the folders that are [`Config::shielded`].
    shields: Vec<OverlayView>,
    /// See [`scratch_of`].
    pub scratch: PathBuf,
    /// The worker's own temporary folders. The first is the one that `TMPDIR` names.
    temporary: Vec<PathBuf>,
    /// The entries of the temporary folders that the sandbox itself has put there.
    mounted: Vec<PathBuf>,
    /// What each command must put itself under, where there are no namespaces.
    pub(crate) rules: Option<LandlockRules>,
    pub(crate) env: Vec<(String, Option<String>)>,
}

impl Sandbox {
    /// Confines the calling process, which must have only one thread. It may return in a child of it.
    pub(crate) fn enter(config: &Config) -> Result<Self> {
        let live = config.live();
        let scratch = scratch_of(&live);
        fs::create_dir_all(&live)?;
        fs::create_dir_all(&scratch)?;
        let sandbox = match config.isolation {
            Isolation::Namespaces => Self::in_namespaces(config, live, scratch)?,
            Isolation::Copies => Self::with_own_copy(config, live, scratch)?,
        };
        family::adopt_orphans()?;
        Ok(sandbox)
    }

    fn in_namespaces(config: &Config, live: PathBuf, scratch: PathBuf) -> Result<Self> {
        namespaces::enter(if config.share_network { Network::Shared } else { Network::Private })?;
        let mut writable = config.writable.clone();
        if config.pristine.is_none() {
            writable.push(live.clone());
        }
        let mut visible = config.visible.clone();
        visible.push(live.clone());
        visible.extend(config.shielded.iter().cloned());
        let mounted = namespaces::confine(&writable, &visible)?;
        namespaces::mount_memory(&scratch)?;

        let mut shields = Vec::new();
        for folder in config.shielded.iter().filter(|folder| folder.is_dir()) {
            let layers = scratch.join(format!("shield-{}", shields.len()));
            fs::create_dir(&layers)?;
            shields.push(OverlayView::new(folder, folder, &layers)?);
        }
        let view = match (&config.covered, &config.pristine) {
            (Some(folder), _) => View::Overlay(OverlayView::new(folder, folder, &scratch)?),
            (None, Some(pristine)) => View::Overlay(OverlayView::new(pristine, &live, &scratch)?),
            (None, None) => View::Direct,
        };
        // A temporary folder that the user has opened up is the machine's, and must never be emptied.
        let is_opened_up = |folder: &Path| config.writable.iter().any(|path| folder.starts_with(path));
        let mut temporary = Vec::from(namespaces::TEMPORARY.map(PathBuf::from));
        temporary.retain(|folder| folder.is_dir() && !is_opened_up(folder));
        Ok(Self { view, shields, scratch, temporary, mounted, rules: None, env: config.relocated_env() })
    }

    fn with_own_copy(config: &Config, live: PathBuf, scratch: PathBuf) -> Result<Self> {
        ensure!(config.covered.is_none(), "covering a folder needs namespaces");
        files::remove(&scratch)?;
        let temporary = scratch.join("tmp");
        fs::create_dir_all(&temporary)?;

        let view = match (&config.pristine, config.relocations()) {
            (Some(pristine), Some(Relocations { inward, .. })) => {
                View::Copy(Box::new(CopyView::new(pristine, &live, scratch.join("stash"), inward)?))
            }
            _ => View::Direct,
        };
        let mut writable = config.writable.clone();
        writable.extend([live, scratch.clone()]);
        let rules = LandlockRules::allowing_writes_to(&writable)?;
        Ok(Self {
            view,
            shields: Vec::new(),
            scratch,
            temporary: vec![temporary],
            mounted: Vec::new(),
            rules,
            env: config.relocated_env(),
        })
    }

    pub(crate) fn temporary_folder(&self) -> &Path {
        self.temporary.first().map_or(Path::new("/tmp"), PathBuf::as_path)
    }

    /// What runs have left in the temporary folders.
    fn litter(&self) -> io::Result<Vec<PathBuf>> {
        let mut litter = Vec::new();
        for folder in &self.temporary {
            for entry in fs::read_dir(folder)? {
                litter.push(entry?.path());
            }
        }
        litter.retain(|path| !self.mounted.contains(path));
        Ok(litter)
    }

    /// A run may remove or lock a temporary folder itself, and every later run would fail for it.
    pub(crate) fn restore_temporary_folders(&self) -> Result<()> {
        for folder in &self.temporary {
            if fs::metadata(folder).is_ok_and(|found| found.is_dir() && found.mode() & 0o7777 == TEMPORARY_MODE) {
                continue;
            }
            if !folder.is_dir() {
                files::remove(folder)?;
                fs::create_dir_all(folder)?;
            }
            fs::set_permissions(folder, Permissions::from_mode(TEMPORARY_MODE))?;
        }
        Ok(())
    }

    /// Undoes what the last run wrote. Returns whether a fork server must start again to see the result.
    pub fn reset(&mut self) -> Result<bool> {
        self.restore_temporary_folders()?;
        for path in self.litter()? {
            files::remove(&path)?;
        }
        match &mut self.view {
            View::Direct => Ok(false),
            View::Overlay(view) => view.reset(),
            View::Copy(view) => view.reset(),
        }
    }

    /// Whether a run may have written anything since `reset`.
    pub(crate) fn is_dirty(&mut self) -> bool {
        if !self.litter().is_ok_and(|litter| litter.is_empty()) {
            return true;
        }
        match &mut self.view {
            View::Direct => true,
            View::Overlay(view) => view.is_dirty(),
            View::Copy(view) => view.is_dirty(),
        }
    }

    /// Whether `changes` can be told.
    pub(crate) fn knows_changes(&self) -> bool {
        matches!(self.view, View::Overlay(_))
    }

    /// What runs have written since `reset`. A folder comes before its contents.
    pub(crate) fn changes(&self) -> Result<Vec<Change>> {
        let View::Overlay(view) = &self.view else { bail!("only an overlay shows what has changed") };
        let mut changes = view.changes()?;
        for path in self.litter()? {
            for entry in WalkDir::new(path).follow_root_links(false) {
                let path = entry?.into_path();
                changes.push(Change { now: path.clone(), path, before: None });
            }
        }
        Ok(changes)
    }

    /// A checksum of all that runs have left in files since `reset`. `None` if that cannot be told.
    pub fn leftovers(&mut self) -> Option<u64> {
        if !self.is_dirty() {
            return Some(0);
        }
        let mut states = BTreeMap::new();
        for Change { path, now, .. } in self.changes().ok()? {
            let metadata = fs::symlink_metadata(&now).ok()?;
            let bytes = if metadata.is_file() { Some(shortened(content::hash_file(&now).ok()?)) } else { None };
            states.insert(path, (metadata.mode(), bytes, fs::read_link(&now).ok()));
        }
        Some(digest(states))
    }

    /// Keeps the tree as it is now, through every `reset`, until `discard`.
    pub fn keep(&mut self) -> Result<()> {
        match &mut self.view {
            View::Direct => Ok(()),
            View::Overlay(view) => view.keep(),
            View::Copy(view) => view.keep(),
        }
    }

    /// Returns to the pristine tree.
    pub fn discard(&mut self) -> Result<()> {
        for shield in &mut self.shields {
            shield.discard()?;
        }
        match &mut self.view {
            View::Direct => Ok(()),
            View::Overlay(view) => view.discard(),
            View::Copy(view) => view.discard(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_worker_with_a_copy_of_its_own_has_other_paths() {
        let config = |isolation| Config {
            pristine: Some("/cache/schema".into()),
            worker: 26,
            env: vec![("PATH".into(), Some("/cache/home/bin:/home/bin".into()))],
            ..Config::new("/cache/home".into(), isolation)
        };
        assert!(config(Isolation::Namespaces).relocations().is_none());
        assert_eq!(config(Isolation::Copies).relocated_env()[0].1.as_deref(), Some("/cache/s01a/bin:/home/bin"));
    }
}
