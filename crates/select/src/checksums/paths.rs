//! The checksums of what can be learnt about a path.
//!
//! "Nothing is there" is an answer, and has a checksum. "It cannot be read" is none: the path may have changed in any
//! way, so that is an error.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use sievert_model::record::Checksum;
use sievert_sys::trace::{Identity, Listing, PathStamp, bytes_of, entries_of, text_of};

const OTHERS_PERMISSIONS: u32 = 0o077;
const ANYONE_MAY_RUN: u32 = 0o111;

/// What a look at a path has found.
enum Found {
    Present(Metadata),
    /// The checksum tells the reasons apart.
    Missing(Checksum),
}

fn found(looked: io::Result<Metadata>) -> io::Result<Found> {
    let error = match looked {
        Ok(metadata) => return Ok(Found::Present(metadata)),
        Err(error) => error,
    };
    match error.raw_os_error() {
        Some(libc::ENOENT) => Ok(Found::Missing(Checksum::ABSENT)),
        Some(code @ (libc::ENOTDIR | libc::ELOOP | libc::ENAMETOOLONG)) => {
            Ok(Found::Missing(Checksum::of(format!("error {code}"))))
        }
        _ => Err(error),
    }
}

/// The type, and the permissions that decide what this user may do. Those of others are left out where they decide
/// nothing, because they differ between checkouts that were made with another umask.
fn type_and_rights(stamp: PathStamp) -> Checksum {
    let mode = stamp.mode;
    if stamp.user != Identity::own().user {
        return type_and_mode(stamp);
    }
    // The superuser may run a file that anyone may run.
    let is_program = mode & ANYONE_MAY_RUN != 0;
    Checksum::of_parts([(mode & !OTHERS_PERMISSIONS).to_le_bytes(), u32::from(is_program).to_le_bytes()])
}

/// The type, every permission bit, and the owners. This user and their group are the same on every machine.
pub fn type_and_mode(stamp: PathStamp) -> Checksum {
    let own = Identity::own();
    let user = if stamp.user == own.user { u32::MAX } else { stamp.user };
    let group = if stamp.group == own.group { u32::MAX } else { stamp.group };
    Checksum::of_parts([stamp.mode, user, group].map(u32::to_le_bytes))
}

/// Describes what `path` leads to. If it is a link, its text counts too.
fn through_link(path: &Path, describe: impl Fn(&Metadata) -> io::Result<Checksum>) -> io::Result<Checksum> {
    match found(fs::symlink_metadata(path))? {
        Found::Missing(checksum) => Ok(checksum),
        Found::Present(metadata) if metadata.is_symlink() => {
            let target = match found(fs::metadata(path))? {
                Found::Missing(checksum) => checksum,
                Found::Present(metadata) => describe(&metadata)?,
            };
            Ok(Checksum::of_parts([text_of(path)?, target]))
        }
        Found::Present(metadata) => describe(&metadata),
    }
}

/// The bytes of a file. Anything else has none here, since reading a pipe or a device could block.
fn bytes(path: &Path, metadata: &Metadata) -> io::Result<Checksum> {
    if metadata.is_file() { bytes_of(path) } else { Ok(Checksum::ABSENT) }
}

/// The bytes, with this user's rights.
pub fn content(path: &Path) -> io::Result<Checksum> {
    through_link(path, |metadata| {
        Ok(Checksum::of_parts([type_and_rights(PathStamp::of(metadata)), bytes(path, metadata)?]))
    })
}

/// The bytes, with every permission bit.
pub fn content_and_mode(path: &Path) -> io::Result<Checksum> {
    through_link(path, |metadata| Ok(bytes_and_mode(PathStamp::of(metadata), bytes(path, metadata)?)))
}

/// What [`content_and_mode`] gives for a file with this stamp, whose bytes have this checksum.
pub fn bytes_and_mode(stamp: PathStamp, bytes: Checksum) -> Checksum {
    Checksum::of_parts([type_and_mode(stamp), bytes])
}

pub fn presence(path: &Path) -> io::Result<Checksum> {
    through_link(path, |metadata| {
        let size = if metadata.is_file() { metadata.len() } else { 0 };
        Ok(Checksum::of_parts([type_and_rights(PathStamp::of(metadata)).as_ref(), &size.to_le_bytes()]))
    })
}

pub fn mode(path: &Path) -> io::Result<Checksum> {
    through_link(path, |metadata| Ok(type_and_mode(PathStamp::of(metadata))))
}

/// A link is not followed.
pub fn existence(path: &Path) -> io::Result<Checksum> {
    match found(fs::symlink_metadata(path))? {
        Found::Missing(checksum) => Ok(checksum),
        Found::Present(metadata) if metadata.is_symlink() => text_of(path),
        Found::Present(metadata) => Ok(existence_of(Some(PathStamp::of(&metadata)), None)),
    }
}

/// What [`existence`] gives for a path with this stamp. `text` is the checksum of a link's text.
pub fn existence_of(stamp: Option<PathStamp>, text: Option<Checksum>) -> Checksum {
    match (stamp, text) {
        (None, _) => Checksum::ABSENT,
        (Some(stamp), Some(text)) if stamp.is(libc::S_IFLNK) => text,
        (Some(stamp), _) => type_and_rights(stamp),
    }
}

/// As [`output`], for a writer that can go on to ask for the mode, which a file that was there would keep.
pub fn output_and_mode(path: &Path) -> io::Result<Checksum> {
    match found(fs::symlink_metadata(path))? {
        Found::Missing(checksum) => Ok(checksum),
        Found::Present(metadata) => Ok(output_of(Some(PathStamp::of(&metadata)))),
    }
}

/// What [`output_and_mode`] gives for a path with this stamp.
pub fn output_of(stamp: Option<PathStamp>) -> Checksum {
    match stamp {
        Some(stamp) if !stamp.is_usual_file() => {
            Checksum::of_parts([type_and_mode(stamp).as_ref(), &[u8::from(stamp.has_other_names)]])
        }
        _ => Checksum::ABSENT,
    }
}

/// A file that can be written afresh, with no effect on another name of it, counts as absent.
pub fn output(path: &Path) -> io::Result<Checksum> {
    match found(fs::symlink_metadata(path))? {
        Found::Present(metadata) if is_plain_output(&metadata) => Ok(Checksum::ABSENT),
        Found::Present(metadata) if metadata.is_file() && metadata.nlink() > 1 => {
            Ok(Checksum::of_parts([existence(path)?, Checksum::of("it has other names")]))
        }
        _ => existence(path),
    }
}

fn is_plain_output(metadata: &Metadata) -> bool {
    let rights = metadata.mode() & (0o700 | ANYONE_MAY_RUN);
    metadata.is_file() && metadata.nlink() == 1 && metadata.uid() == Identity::own().user && rights == 0o600
}

/// Describes the entries of the folder that `path` leads to, or else what is there in its place.
pub fn of_folder(path: &Path, describe: impl Fn(&Listing) -> Checksum) -> io::Result<Checksum> {
    match found(fs::metadata(path))? {
        Found::Present(metadata) if metadata.is_dir() => Ok(describe(&entries_of(path)?)),
        _ => existence(path),
    }
}

pub fn emptiness(is_empty: bool) -> Checksum {
    Checksum::of(if is_empty { "an empty folder" } else { "a folder with entries" })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn another_umask_changes_only_what_shows_the_mode() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("key");
        fs::write(&path, "secret").unwrap();
        let checksums = |bits| {
            set_mode(&path, bits);
            [existence, presence, content, mode, content_and_mode].map(|checksum| checksum(&path).unwrap())
        };
        let differences = |a, b| checksums(a).iter().zip(checksums(b)).map(|(a, b)| *a != b).collect::<Vec<_>>();
        assert_eq!(differences(0o600, 0o664), [false, false, false, true, true]);
        assert_eq!(differences(0o644, 0o444), [true; 5]);
        assert_eq!(differences(0o644, 0o645), [true; 5]);
    }

    #[test]
    fn the_reasons_for_finding_nothing_differ() {
        let folder = tempfile::tempdir().unwrap();
        let (above, path) = (folder.path().join("a"), folder.path().join("a/b"));
        assert_eq!(existence(&path).unwrap(), Checksum::ABSENT);
        fs::write(&above, "").unwrap();
        let under_a_file = existence(&path).unwrap();
        fs::remove_file(&above).unwrap();
        symlink("a", &above).unwrap();
        let in_a_loop = existence(&path).unwrap();
        assert!(under_a_file != Checksum::ABSENT && in_a_loop != Checksum::ABSENT && under_a_file != in_a_loop);
    }

    #[test]
    fn what_cannot_be_read_has_no_checksum() {
        // Even the superuser cannot read this file from its start.
        let unreadable = Path::new("/proc/self/mem");
        assert!(content(unreadable).is_err());
        assert!(content_and_mode(unreadable).is_err());
        for code in [libc::EACCES, libc::EIO, libc::ESTALE, libc::ENOMEM] {
            assert!(found(Err(io::Error::from_raw_os_error(code))).is_err());
        }
    }

    #[test]
    fn a_plain_file_is_as_good_an_output_as_none() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        assert_eq!(output(&path).unwrap(), Checksum::ABSENT);
        fs::write(&path, "old").unwrap();
        assert_eq!(output(&path).unwrap(), Checksum::ABSENT);
        fs::hard_link(&path, folder.path().join("twin")).unwrap();
        assert_ne!(output(&path).unwrap(), Checksum::ABSENT);
        assert_ne!(output(folder.path()).unwrap(), Checksum::ABSENT);
    }

    #[test]
    fn a_listing_has_types() {
        let folder = tempfile::tempdir().unwrap();
        let entry = folder.path().join("a");
        fs::write(&entry, "").unwrap();
        let with_a_file = entries_of(folder.path()).unwrap();
        fs::remove_file(&entry).unwrap();
        symlink("b", &entry).unwrap();
        assert_ne!(entries_of(folder.path()).unwrap(), with_a_file);
    }
}
