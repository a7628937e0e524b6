//! Tells whether a fork server that has paused in the middle of its test holds anything that a fork would lose, or that
//! its forks would share. Whatever cannot be read counts against it.

use std::fs;

use crate::control::layout::{FileOffset, MOST_OFFSETS};
use crate::family::{self, Pid};
use crate::procfs::{self, MappedRange, Signals};
use crate::run::Started;

/// Whether it has one thread, no children, timers or pending signals, and no shared memory but the control file.
pub fn is_self_contained(server: Pid) -> bool {
    let read = |name| procfs::read(&procfs::path(server, name));
    read("status").is_ok_and(|status| has_quiet_status(&status))
        && read("timers").is_ok_and(|timers| timers.is_empty())
        && read("maps").is_ok_and(|maps| has_only_private_memory(&maps))
        && family::size() == 1
}

fn has_quiet_status(status: &str) -> bool {
    let is_empty = |set| Signals::in_status(status, set).is_some_and(Signals::is_empty);
    // If the program caught or ignored SIGCHLD, the ends of the server's children would disturb it.
    let lacks_sigchld = |set| Signals::in_status(status, set).is_some_and(|signals| !signals.contains(libc::SIGCHLD));
    procfs::field(status, "Threads") == Some("1")
        && is_empty("SigPnd")
        && is_empty("ShdPnd")
        && lacks_sigchld("SigCgt")
        && lacks_sigchld("SigIgn")
}

fn has_only_private_memory(maps: &str) -> bool {
    maps.lines().all(|line| MappedRange::parse(line).is_some_and(|range| !range.is_shared() || range.is_control_file()))
}

/// The position of every open file, which the server restores for each fork. `None` unless all that it has open, apart
/// from its output streams and its socket to Sievert, is a few unlocked files that it cannot write.
pub fn file_offsets(server: &Started) -> Option<Vec<FileOffset>> {
    let mut offsets = Vec::new();
    let mut sockets = 0;
    for entry in fs::read_dir(procfs::path(server.pid, "fd")).ok()? {
        let entry = entry.ok()?;
        let link = entry.path();
        let descriptor: i64 = entry.file_name().to_str()?.parse().ok()?;
        if matches!(descriptor, 1 | 2) && server.streams.is_output(&link) {
            continue;
        }
        let target = fs::read_link(&link).ok()?;
        let target = target.to_str()?;
        if target.starts_with("socket:") {
            sockets += 1;
            continue;
        }
        let info = fs::read_to_string(procfs::path(server.pid, &format!("fdinfo/{descriptor}"))).ok()?;
        let flags = i32::from_str_radix(procfs::field(&info, "flags")?, 8).ok()?;
        // The file of standard input is open for writing, but sealed.
        let is_read_only = flags & libc::O_ACCMODE == libc::O_RDONLY || target.starts_with("/memfd:stdin");
        let is_locked = procfs::field(&info, "lock").is_some();
        if is_locked || !is_read_only || !link.is_file() {
            return None;
        }
        offsets.push(FileOffset { descriptor, position: procfs::field(&info, "pos")?.parse().ok()? });
    }
    (sockets == 1 && offsets.len() <= MOST_OFFSETS).then_some(offsets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_thread_a_pending_signal_or_a_handler_for_children_forbids_forks() {
        let quiet = "Threads:\t1\nSigPnd:\t0\nShdPnd:\t0\nSigIgn:\t1000\nSigCgt:\t2\n";
        assert!(has_quiet_status(quiet));
        assert!(!has_quiet_status(&quiet.replace("Threads:\t1", "Threads:\t2")));
        assert!(!has_quiet_status(&quiet.replace("ShdPnd:\t0", "ShdPnd:\t200")));
        assert!(!has_quiet_status(&quiet.replace("SigCgt:\t2", "SigCgt:\t10002")));
        assert!(!has_quiet_status(""));
    }
}
