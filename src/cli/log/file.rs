//! The file that holds the debug log of one run.
//!
//! A log never makes a store, and never fails a run. Its lines wait in memory for as long as there is no store to write
//! them to.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

const FOLDER: &str = "debug";
/// Licence checks that walk a checkout, such as Apache RAT, pass over a file with this ending.
const ENDING: &str = ".log.dat";
const LOGS_KEPT: usize = 50;
const MOST_BYTES: usize = 16 << 20;
const CUT_NOTICE: &[u8] = b"The log has reached its limit, and ends here.\n";

#[derive(Default)]
pub struct DebugLog {
    store_dir: Option<PathBuf>,
    opened: Option<Opened>,
    waiting: Vec<u8>,
    length: usize,
}

struct Opened {
    path: PathBuf,
    file: File,
}

impl DebugLog {
    pub fn keep_in(&mut self, store_dir: &Path) {
        self.store_dir = Some(store_dir.to_owned());
    }

    pub fn append(&mut self, line: &[u8]) {
        if self.length > MOST_BYTES {
            return;
        }
        self.length += line.len();
        self.waiting.extend(if self.length > MOST_BYTES { CUT_NOTICE } else { line });

        if self.opened.is_none()
            && let Some(store_dir) = self.store_dir.take_if(|folder| folder.is_dir())
        {
            // A store may be read-only.
            self.opened = create_in(&store_dir.join(FOLDER)).ok();
        }
        if let Some(opened) = &mut self.opened {
            // The disk may be full.
            let _ = opened.file.write_all(&self.waiting);
            self.waiting.clear();
        }
    }

    pub fn path_for_a_report(&mut self) -> io::Result<PathBuf> {
        if let Some(opened) = &self.opened {
            return Ok(opened.path.clone());
        }
        let (mut file, path) = tempfile::Builder::new().prefix("sievert-").suffix(".log").tempfile()?.keep()?;
        file.write_all(&self.waiting)?;
        self.waiting.clear();
        self.opened = Some(Opened { path: path.clone(), file });
        Ok(path)
    }
}

/// Makes a log whose name sorts after those of earlier runs, and removes the oldest ones.
fn create_in(folder: &Path) -> io::Result<Opened> {
    fs::create_dir_all(folder)?;
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let path = folder.join(format!("{:020}-{}{ENDING}", now.as_nanos(), std::process::id()));
    let file = File::create_new(&path)?;
    // The lock tells other runs that this log is still being written. Some network file systems have no locks.
    let _ = file.try_lock();
    remove_old_logs(folder)?;
    Ok(Opened { path, file })
}

fn remove_old_logs(folder: &Path) -> io::Result<()> {
    let mut logs = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.as_os_str().as_encoded_bytes().ends_with(ENDING.as_bytes()) {
            logs.push(path);
        }
    }
    logs.sort();
    for old in logs.iter().rev().skip(LOGS_KEPT) {
        let is_finished = File::open(old).is_ok_and(|file| file.try_lock_shared().is_ok());
        if is_finished {
            // Another run may have just removed it.
            let _ = fs::remove_file(old);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn log_in(store_dir: &Path, line: &str) -> DebugLog {
        let mut log = DebugLog::default();
        log.keep_in(store_dir);
        log.append(line.as_bytes());
        log
    }

    fn text_of(log: &mut DebugLog) -> String {
        fs::read_to_string(log.path_for_a_report().unwrap()).unwrap()
    }

    #[test]
    fn lines_wait_until_there_is_a_store() {
        let project = tempfile::tempdir().unwrap();
        let store_dir = project.path().join(".sievert");
        let mut log = log_in(&store_dir, "early\n");
        assert!(!store_dir.exists());

        fs::create_dir(&store_dir).unwrap();
        log.append(b"late\n");
        assert!(log.path_for_a_report().unwrap().starts_with(&store_dir));
        assert_eq!(text_of(&mut log), "early\nlate\n");
    }

    #[test]
    fn a_fault_has_a_log_even_without_a_store() {
        let mut log = log_in(Path::new("/no/such/store"), "all\n");
        assert_eq!(text_of(&mut log), "all\n");
        fs::remove_file(log.path_for_a_report().unwrap()).unwrap();
    }

    #[test]
    fn old_logs_go_but_not_that_of_a_run_in_progress() {
        let store = tempfile::tempdir().unwrap();
        let mut running = log_in(store.path(), "running");
        let first_finished = log_in(store.path(), "").path_for_a_report().unwrap();
        fs::write(store.path().join(FOLDER).join("0 notes"), "").unwrap();
        for _ in 0..LOGS_KEPT {
            log_in(store.path(), "");
        }
        assert!(!first_finished.exists());
        assert_eq!(text_of(&mut running), "running");
        assert_eq!(fs::read_dir(store.path().join(FOLDER)).unwrap().count(), LOGS_KEPT + 2);
    }

    #[test]
    fn a_log_says_where_it_was_cut() {
        let store = tempfile::tempdir().unwrap();
        let mut log = log_in(store.path(), "first\n");
        log.append(&vec![b'x'; MOST_BYTES]);
        log.append(b"more\n");
        assert_eq!(text_of(&mut log), "first\nThe log has reached its limit, and ends here.\n");
    }
}
