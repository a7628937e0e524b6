//! Keeps the caches in the user's home within a size.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

/// The most bytes of instrumented classes, and of the jars of other versions of Sievert.
pub const PROBES: u64 = 256 << 20;
pub const JARS: u64 = 32 << 20;

/// A cache is measured at most this often, since that takes a call for each of its files.
const INTERVAL: Duration = Duration::from_secs(60 * 60);

/// The time at which this file was written is that of the last measurement.
const STAMP: &str = "measured";

/// Removes the entries of `folder` that were used longest ago, until it holds at most `limit` bytes. What was used
/// within the interval stays, since another run may be at work with it. What cannot be removed is only litter.
pub fn enforce(folder: &Path, limit: u64) {
    let stamp = folder.join(STAMP);
    let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age < INTERVAL);
    if fs::metadata(&stamp).and_then(|stamp| stamp.modified()).is_ok_and(is_recent) || fs::write(&stamp, "").is_err() {
        return;
    }
    let Ok(entries) = fs::read_dir(folder) else { return };
    let mut entries: Vec<_> = entries.flatten().map(|entry| (last_use_and_size(&entry), entry.path())).collect();
    entries.sort();
    let mut total: u64 = entries.iter().map(|((_, size), _)| size).sum();
    for ((last_use, size), path) in entries {
        if total <= limit || is_recent(last_use) {
            break;
        }
        // An empty file, such as a lock, frees nothing.
        if size > 0 && sievert_sys::files::remove(&path).is_ok() {
            total -= size;
        }
    }
}

fn last_use_and_size(entry: &DirEntry) -> (SystemTime, u64) {
    let mut last_use = SystemTime::UNIX_EPOCH;
    let mut size = 0;
    let metadata = WalkDir::new(entry.path()).into_iter().flatten().filter_map(|file| file.metadata().ok());
    for file in metadata.filter(|file| file.is_file()) {
        last_use = [file.accessed(), file.modified()].into_iter().flatten().fold(last_use, SystemTime::max);
        size += file.len();
    }
    (last_use, size)
}

#[cfg(test)]
mod tests {
    use std::fs::{File, FileTimes};

    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_until_the_rest_fits() {
        let folder = tempfile::tempdir().unwrap();
        let days_ago = |days: u64| SystemTime::now() - Duration::from_secs(days * 86_400);
        for (name, written, read) in [("old", 9, 9), ("read-lately", 10, 1), ("middle", 5, 5), ("new", 2, 2)] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(100).unwrap();
            file.set_times(FileTimes::new().set_modified(days_ago(written)).set_accessed(days_ago(read))).unwrap();
        }
        enforce(folder.path(), 250);
        let is_there = |name| folder.path().join(name).exists();
        assert_eq!(["old", "middle", "new", "read-lately"].map(is_there), [false, false, true, true]);
    }
}
