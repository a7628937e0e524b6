//! The processes that descend from this one: what they use, and how they all end.

use std::fs;
use std::io;
use std::process::Child;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
pub(crate) use nix::unistd::Pid;
use rustix::process::WaitOptions;

use crate::procfs;

/// Without this option, a wait passes over traced threads, and children that `clone` made in unusual ways.
const EVERY_KIND: WaitOptions = WaitOptions::from_bits_retain(libc::__WALL as u32);
/// The unit of times in `/proc`.
const CLOCK_TICK_MILLIS: u64 = 10;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub cpu: Duration,
    /// In bytes.
    pub memory: u64,
    /// Whether any process is running, or waiting for a processor or a disk.
    pub is_busy: bool,
}

struct Process {
    pid: Pid,
    parent: Pid,
    usage: Usage,
}

impl Process {
    fn read(pid: Pid) -> Option<Self> {
        Self::parse(pid, &fs::read(procfs::path(pid, "stat")).ok()?)
    }

    fn parse(pid: Pid, stat: &[u8]) -> Option<Self> {
        // The name before the last parenthesis may hold anything. proc(5) numbers the fields after it from 3.
        let after_name = stat.rsplit(|byte| *byte == b')').next()?;
        let fields: Vec<&str> = str::from_utf8(after_name).ok()?.split_whitespace().collect();
        let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();

        let state = *fields.first()?;
        let parent = Pid::from_raw(number(4)? as i32);
        let own_ticks = number(14)? + number(15)?;
        let ticks_of_reaped_children = number(16)? + number(17)?;
        let resident_pages = number(24)?;
        let usage = Usage {
            cpu: Duration::from_millis((own_ticks + ticks_of_reaped_children) * CLOCK_TICK_MILLIS),
            memory: resident_pages * rustix::param::page_size() as u64,
            is_busy: matches!(state, "R" | "D"),
        };
        Some(Self { pid, parent, usage })
    }
}

/// Every process that can be read. Any may end meanwhile, so errors are passed over.
fn all_processes() -> Vec<Process> {
    let Ok(entries) = fs::read_dir("/proc") else { return Vec::new() };
    let numbers = entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    numbers.map(Pid::from_raw).filter_map(Process::read).collect()
}

fn descendants() -> Vec<Process> {
    let mut others = all_processes();
    let mut found = Vec::new();
    let mut parents = vec![Pid::this()];
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

pub(crate) fn pid_of(child: &Child) -> Pid {
    Pid::from_raw(child.id() as i32)
}

/// Makes every orphan a child of this process, so that none can slip away by leaving its process group.
pub(crate) fn adopt_orphans() -> io::Result<()> {
    Ok(nix::sys::prctl::set_child_subreaper(true)?)
}

/// The sum over all descendants but `except`. Memory is the largest one's, since forks share theirs.
pub(crate) fn usage(except: Option<Pid>) -> Usage {
    let mut sum = Usage::default();
    for process in descendants().iter().filter(|process| Some(process.pid) != except) {
        sum.cpu += process.usage.cpu;
        sum.memory = sum.memory.max(process.usage.memory);
        sum.is_busy |= process.usage.is_busy;
    }
    sum
}

/// What one process has used. It is nothing once the process has ended.
pub(crate) fn usage_of(pid: Pid) -> Usage {
    Process::read(pid).map(|process| process.usage).unwrap_or_default()
}

/// What this process and its descendants have used, those that have ended included.
pub fn cpu_so_far() -> Duration {
    usage_of(Pid::this()).cpu + usage(None).cpu
}

/// How many descendants there are.
pub(crate) fn size() -> usize {
    descendants().len()
}

/// Ends every descendant, and leaves the reaping to whoever waits for them.
pub fn kill_all() {
    kill_all_but(None);
}

pub(crate) fn kill_all_but(spared: Option<Pid>) {
    for process in descendants().iter().filter(|process| Some(process.pid) != spared) {
        // It may have ended meanwhile.
        let _ = kill(process.pid, Signal::SIGKILL);
    }
}

/// Ends and reaps every descendant. With none, it costs one system call.
pub fn end_all() {
    // A wait fails once there is no child left.
    while let Ok(reaped) = rustix::process::wait(EVERY_KIND | WaitOptions::NOHANG) {
        if reaped.is_some() {
            continue;
        }
        if std::process::id() == 1 {
            // The first process of a namespace reaches all the others at once, however fast they multiply.
            let _ = kill(Pid::from_raw(-1), Signal::SIGKILL);
        } else {
            kill_all();
        }
        if rustix::process::wait(EVERY_KIND).is_err() {
            break;
        }
    }
}

/// Waits until a child ends or a traced thread stops, and returns its status.
pub(crate) fn wait_for(pid: Pid) -> io::Result<i32> {
    let pid = rustix::process::Pid::from_raw(pid.as_raw()).ok_or(rustix::io::Errno::CHILD)?;
    let reported = rustix::io::retry_on_intr(|| rustix::process::waitpid(Some(pid), EVERY_KIND))?;
    let (_, status) = reported.expect("only a wait that does not block can find nothing");
    Ok(status.as_raw())
}

/// The status and usage of the child `pid`, if it has ended.
pub(crate) fn reap_if_ended(pid: Pid) -> Option<(i32, Usage)> {
    let mut status = 0;
    // SAFETY: the structure holds only integers, for which zero is a valid value.
    let mut used: libc::rusage = unsafe { std::mem::zeroed() };
    // SAFETY: both pointers lead to local variables of the types that the call writes.
    let reaped = unsafe { libc::wait4(pid.as_raw(), &mut status, libc::WNOHANG, &mut used) };
    if reaped != pid.as_raw() {
        return None;
    }
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let cpu = duration(used.ru_utime) + duration(used.ru_stime);
    Some((status, Usage { cpu, memory: used.ru_maxrss as u64 * 1024, is_busy: false }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_name_of_a_process_cannot_pass_for_its_fields() {
        let stat = b"9 (a) S 1 \xff) R 7 9 9 0 -1 0 0 0 0 0 1 2 3 4 20 0 1 0 5 4096 3 0\n";
        let process = Process::parse(Pid::from_raw(9), stat).unwrap();
        assert_eq!(process.parent, Pid::from_raw(7));
        assert_eq!(process.usage.cpu, Duration::from_millis(100));
        assert_eq!(process.usage.memory, 3 * rustix::param::page_size() as u64);
        assert!(process.usage.is_busy);
    }
}
