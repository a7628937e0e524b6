//! Landlock, which limits writes and signals without namespaces or privileges.

use std::io;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope,
};

use crate::files;

/// The version that has every right to change a file. Later ones add rights to use devices and sockets, which tests
/// keep.
const VERSION_OF_WRITES: ABI = ABI::V3;
const DEVICES: [&str; 6] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts"];

/// A ruleset that fails where the kernel lacks a feature, instead of going without.
fn strict_ruleset() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

pub fn can_limit_writes() -> bool {
    strict_ruleset().handle_access(AccessFs::WriteFile).is_ok()
}

pub fn can_limit_signals() -> bool {
    strict_ruleset().scope(Scope::Signal).is_ok()
}

/// Rules that allow writes only under some paths, and signals only inside the sandbox, as far as the kernel can.
pub struct LandlockRules(RulesetCreated);

impl LandlockRules {
    /// `None` if the kernel has no Landlock.
    pub fn allowing_writes_to(writable: &[PathBuf]) -> io::Result<Option<Self>> {
        if !can_limit_writes() {
            return Ok(None);
        }
        let on_files = AccessFs::WriteFile | AccessFs::Truncate;
        let on_folders = AccessFs::from_write(VERSION_OF_WRITES);
        let mut rules = Ruleset::default()
            .handle_access(on_folders)
            .and_then(|ruleset| ruleset.scope(Scope::Signal))
            .and_then(Ruleset::create)
            .map_err(os_error)?;
        for path in writable {
            let rights = if path.is_dir() { on_folders } else { on_files };
            rules = rules.add_rule(PathBeneath::new(files::hold(path)?, rights)).map_err(os_error)?;
        }
        for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
            rules = rules.add_rule(PathBeneath::new(files::hold(device)?, on_files)).map_err(os_error)?;
        }
        Ok(Some(Self(rules)))
    }

    pub fn try_clone(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    /// Puts the calling process under the rules. It allocates nothing, so it may be called between fork and exec.
    pub fn enforce(self) -> io::Result<()> {
        match self.0.restrict_self().map_err(os_error)?.ruleset {
            RulesetStatus::NotEnforced => Err(rustix::io::Errno::NOTSUP.into()),
            RulesetStatus::FullyEnforced | RulesetStatus::PartiallyEnforced => Ok(()),
        }
    }
}

fn os_error(error: RulesetError) -> io::Error {
    io::Error::from_raw_os_error(*landlock::Errno::from(error))
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;

    #[test]
    fn only_the_named_folder_stays_writable() {
        let open = tempfile::tempdir().unwrap();
        let closed = tempfile::tempdir().unwrap();
        let Some(rules) = LandlockRules::allowing_writes_to(&[open.path().to_owned()]).unwrap() else { return };
        // The rules bind only the thread that enforces them.
        thread::scope(|scope| {
            scope.spawn(|| {
                rules.enforce().unwrap();
                fs::write(open.path().join("file"), "text").unwrap();
                let refusal = fs::write(closed.path().join("file"), "text").unwrap_err();
                assert_eq!(refusal.kind(), io::ErrorKind::PermissionDenied);
            });
        });
    }
}
