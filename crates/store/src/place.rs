//! Where a store's files lie.
//!
//! Sievert deletes and rewrites what is in the store's folder, and no test depends on it. So that folder must be
//! Sievert's alone. `.sievert` is, by its name. Any other folder may hold the user's files, now or later: it gets only
//! the database, and a folder `sievert.work` for all the rest.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

pub const DEFAULT_FOLDER: &str = ".sievert";
pub const DATABASE: &str = "sievert.db";
const WORK_FOLDER: &str = "sievert.work";

/// The names, beside its database and locks, that a store from before `sievert.work` has in its folder.
const EARLIER_NAMES: [&str; 8] = [".gitignore", "audit", "c", "cache", "logs", "private-copies", "runs", "slurm"];

/// The folder that is Sievert's alone, for a store that the user wants in `chosen`.
pub fn own_folder(chosen: &Path) -> PathBuf {
    // A link called `.sievert` can lead to any folder.
    let real = chosen.canonicalize().unwrap_or_else(|_| chosen.to_owned());
    if real.ends_with(DEFAULT_FOLDER) || real.ends_with(WORK_FOLDER) {
        return chosen.to_owned();
    }
    chosen.join(WORK_FOLDER)
}

/// The folder that the user knows the store by, which holds its database.
pub fn chosen_folder(own: &Path) -> &Path {
    match own.parent() {
        Some(parent) if own.ends_with(WORK_FOLDER) => parent,
        _ => own,
    }
}

pub fn database(own: &Path) -> PathBuf {
    chosen_folder(own).join(DATABASE)
}

/// Makes the folders, and has git ignore what Sievert puts there.
pub(super) fn create(own: &Path) -> io::Result<()> {
    let chosen = chosen_folder(own);
    fs::create_dir_all(chosen)?;
    if chosen != own && fs::read_dir(chosen)?.next().is_none() {
        fs::write(chosen.join(".gitignore"), format!("/.gitignore\n/{DATABASE}*\n/damaged-*.db*\n"))?;
    }
    fs::create_dir_all(own)?;
    let ignore = own.join(".gitignore");
    if !ignore.exists() {
        fs::write(ignore, "*\n")?;
    }
    Ok(())
}

/// Whether a file or folder in a project belongs to some store, and so is no part of the project.
pub fn is_part_of_a_store(path: &Path) -> bool {
    let Some(name) = path.file_name() else { return false };
    if name == DEFAULT_FOLDER || name == WORK_FOLDER {
        return true;
    }
    if is_database_file(name) {
        return path.with_file_name(WORK_FOLDER).is_dir();
    }
    if !path.join(DATABASE).exists() {
        return false;
    }
    let is_stores = |name: &OsStr| {
        let is_lock = Path::new(name).extension().is_some_and(|ending| ending == "lock");
        is_lock || is_database_file(name) || name == WORK_FOLDER || EARLIER_NAMES.iter().any(|known| name == *known)
    };
    fs::read_dir(path).is_ok_and(|mut entries| entries.all(|entry| entry.is_ok_and(|it| is_stores(&it.file_name()))))
}

/// The database, SQLite's files beside it, and damaged ones that were set aside.
fn is_database_file(name: &OsStr) -> bool {
    let Some(name) = name.to_str() else { return false };
    let name = name.trim_end_matches("-wal").trim_end_matches("-shm");
    name == DATABASE || name.starts_with("damaged-") && name.ends_with(".db")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_with_sieverts_name_is_its_own() {
        let root = tempfile::tempdir().unwrap();
        let root = root.path();
        assert_eq!(own_folder(&root.join(".sievert")), root.join(".sievert"));
        assert_eq!(database(&root.join(".sievert")), root.join(".sievert/sievert.db"));

        let own = own_folder(&root.join("scratch"));
        assert_eq!(own, root.join("scratch/sievert.work"));
        assert_eq!(own_folder(&own), own);
        assert_eq!(database(&own), root.join("scratch/sievert.db"));

        fs::create_dir(root.join("scratch")).unwrap();
        std::os::unix::fs::symlink("scratch", root.join(".sievert")).unwrap();
        assert_eq!(own_folder(&root.join(".sievert")), root.join(".sievert/sievert.work"));
    }

    #[test]
    fn a_users_folder_stays_in_the_project_when_a_store_moves_in() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("tests");
        create(&own_folder(&folder)).unwrap();
        fs::write(folder.join(DATABASE), "").unwrap();
        assert!(is_part_of_a_store(&folder));

        fs::write(folder.join("t.c"), "").unwrap();
        assert!(!is_part_of_a_store(&folder));
        assert!(!is_part_of_a_store(&folder.join("t.c")));
        assert!(is_part_of_a_store(&folder.join("sievert.db-wal")));
        assert!(is_part_of_a_store(&folder.join("sievert.work")));
    }
}
