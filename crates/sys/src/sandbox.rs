//! Where a worker runs builds and tests: its view of the private copy, and the walls around it.

use std::fs::{self, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::copy_view::CopyView;
use super::files::{self, Relocation};
use super::overlay_view::OverlayView;
use super::{family, landlock, namespaces};
use sievert_model::options::Isolation;

/// That of `/tmp`.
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
    pub worker: usize,
    pub writable: Vec<PathBuf>,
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

impl Config {
    /// With nothing opened up.
    pub fn new(home: PathBuf, isolation: Isolation) -> Self {
        let (writable, env) = Default::default();
        Self {
            isolation,
            visible: vec![home.clone()],
            home,
            pristine: None,
            covered: None,
            worker: 0,
            writable,
            share_network: false,
            env,
        }
    }

    /// Where this worker finds the copy.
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
    pub fn relocations(&self) -> Option<(Relocation, Relocation)> {
        let tail = |path: &Path| {
            path.iter().skip(path.iter().count().saturating_sub(2)).collect::<PathBuf>().display().to_string()
        };
        let (home, live) = (tail(&self.home), tail(&self.live()));
        (home != live).then(|| (Relocation::new(&home, &live), Relocation::new(&live, &home)))
    }
}

/// What mutants could still do under `isolation` on this kernel.
pub fn gaps(isolation: Isolation) -> Vec<&'static str> {
    let version = landlock::version();
    let gaps = [
        (version == 0, "write any file that you can (the kernel has no Landlock)"),
        (version < landlock::SIGNAL_VERSION, "signal your other processes (Landlock stops that from Linux 6.12)"),
        (true, "use the network"),
    ];
    gaps.into_iter().filter(|(is_open, _)| *is_open && isolation == Isolation::Copies).map(|(_, gap)| gap).collect()
}

enum View {
    Direct,
    Overlay(OverlayView),
    Copy(Box<CopyView>),
}

pub struct Sandbox {
    view: View,
    pub scratch: PathBuf,
    /// The first is the one that `TMPDIR` names.
    temporary: Vec<PathBuf>,
    /// The entries of the temporary folders that are no run's litter.
    mounted: Vec<PathBuf>,
    pub(super) ruleset: Option<OwnedFd>,
    pub(super) env: Vec<(String, Option<String>)>,
}

impl Sandbox {
    /// Confines the calling process, which must have only one thread. It may return in a child of it.
    pub fn enter(config: &Config) -> Result<Self> {
        let live = config.live();
        let scratch = scratch_of(&live);
        fs::create_dir_all(&live)?;
        fs::create_dir_all(&scratch)?;
        let mut writable = config.writable.clone();
        let relocation = config.relocations().map(|(there, _)| there);
        let moved =
            |value: &String| relocation.as_ref().map_or(value.clone(), |relocation| relocation.apply_to_text(value));
        let env = config.env.iter().map(|(name, value)| (name.clone(), value.as_ref().map(moved))).collect();
        let sandbox = match config.isolation {
            Isolation::Namespaces => {
                namespaces::enter(config.share_network)?;
                writable.extend(config.pristine.is_none().then(|| live.clone()));
                let mounted =
                    namespaces::confine(&writable, &[config.visible.as_slice(), std::slice::from_ref(&live)].concat())?;
                namespaces::mount_memory(&scratch)?;
                let view = match (&config.covered, &config.pristine) {
                    (Some(folder), _) => View::Overlay(OverlayView::new(folder, folder, &scratch)?),
                    (None, Some(pristine)) => View::Overlay(OverlayView::new(pristine, &live, &scratch)?),
                    (None, None) => View::Direct,
                };
                let is_private =
                    |folder: &PathBuf| folder.is_dir() && !config.writable.iter().any(|path| folder.starts_with(path));
                let temporary = namespaces::TEMPORARY.iter().map(PathBuf::from).filter(is_private).collect();
                Self { view, scratch, temporary, mounted, ruleset: None, env }
            }
            Isolation::Copies => {
                anyhow::ensure!(config.covered.is_none(), "covering a folder needs namespaces");
                files::remove(&scratch)?;
                let temporary = scratch.join("tmp");
                fs::create_dir_all(&temporary)?;
                let copy = |(pristine, relocation): (&PathBuf, _)| {
                    CopyView::new(pristine, &live, scratch.join("stash"), relocation)
                };
                let view = config
                    .pristine
                    .as_ref()
                    .zip(relocation)
                    .map(copy)
                    .transpose()?
                    .map_or(View::Direct, |view| View::Copy(Box::new(view)));
                writable.extend([live, scratch.clone()]);
                Self {
                    view,
                    scratch,
                    temporary: vec![temporary],
                    mounted: Vec::new(),
                    ruleset: landlock::ruleset(&writable)?,
                    env,
                }
            }
        };
        family::adopt_orphans()?;
        Ok(sandbox)
    }

    pub(super) fn temporary_folder(&self) -> &Path {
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
    fn restore_temporary_folders(&self) -> Result<()> {
        for folder in &self.temporary {
            if fs::metadata(folder).is_ok_and(|it| it.is_dir() && it.mode() & 0o7777 == TEMPORARY_MODE) {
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
        self.litter()?.iter().try_for_each(|path| files::remove(path))?;
        match &mut self.view {
            View::Direct => Ok(false),
            View::Overlay(view) => view.reset(),
            View::Copy(view) => view.reset(),
        }
    }

    /// Whether `reset` has anything to undo.
    pub fn is_dirty(&mut self) -> bool {
        !self.litter().is_ok_and(|litter| litter.is_empty())
            || match &mut self.view {
                View::Direct => true,
                View::Overlay(view) => view.is_dirty(),
                View::Copy(view) => view.is_dirty(),
            }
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
        match &mut self.view {
            View::Direct => Ok(()),
            View::Overlay(view) => view.discard(),
            View::Copy(view) => view.discard(),
        }
    }
}
