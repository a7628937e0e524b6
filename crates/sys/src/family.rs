//! The processes that descend from a worker: what they use, and how they all end.

use std::fs;
use std::io;
use std::time::Duration;

use super::sys::{blank, sys};

pub type Pid = libc::pid_t;

/// Makes every orphan a child of this process, so that none can slip away by leaving its process group.
pub fn adopt_orphans() -> io::Result<()> {
    sys!(libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1u64)).map(drop)
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub cpu: Duration,
    pub memory: u64,
    /// Whether any process is running, or waiting for a processor or a disk.
    pub is_busy: bool,
}

struct Process {
    pid: Pid,
    parent: Pid,
    usage: Usage,
}

fn process(pid: Pid) -> Option<Process> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    // The name before the last parenthesis may hold anything. proc(5) numbers the fields after it from 3.
    let fields: Vec<&str> =
        str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?.split_whitespace().collect();
    let number = |field: usize| fields.get(field - 3)?.parse::<u64>().ok();
    let ticks = number(14)? + number(15)? + number(16)? + number(17)?;
    let page = sys!(libc::sysconf(libc::_SC_PAGESIZE)).ok()? as u64;
    let usage = Usage {
        cpu: Duration::from_millis(ticks * 10),
        memory: number(24)? * page,
        is_busy: matches!(fields[0], "R" | "D"),
    };
    Some(Process { pid, parent: number(4)? as Pid, usage })
}

fn descendants() -> Vec<Process> {
    let pids = fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut others: Vec<Process> = pids.filter_map(process).collect();
    let (mut found, mut parents) = (Vec::new(), vec![std::process::id() as Pid]);
    while let Some(parent) = parents.pop() {
        for child in others.extract_if(.., |process| process.parent == parent) {
            parents.push(child.pid);
            found.push(child);
        }
    }
    found
}

/// The sum over all descendants but `except`. Memory is the largest one's, since forks share theirs.
pub fn usage(except: Option<Pid>) -> Usage {
    descendants().iter().filter(|process| Some(process.pid) != except).fold(Usage::default(), |sum, process| Usage {
        cpu: sum.cpu + process.usage.cpu,
        memory: sum.memory.max(process.usage.memory),
        is_busy: sum.is_busy || process.usage.is_busy,
    })
}

/// What this process and its descendants have used, those that have ended included.
pub fn cpu_so_far() -> Duration {
    process(std::process::id() as Pid).map_or(Duration::ZERO, |own| own.usage.cpu) + usage(None).cpu
}

/// Ends every descendant, and leaves the reaping to whoever waits for them.
pub fn kill_all() {
    descendants().iter().for_each(|process| drop(sys!(libc::kill(process.pid, libc::SIGKILL))));
}

pub fn size() -> usize {
    descendants().len()
}

/// Ends and reaps every descendant. With none, it costs one system call.
pub fn end_all() {
    let mut flags = libc::WNOHANG;
    while let Ok(reaped) = sys!(libc::waitpid(-1, std::ptr::null_mut(), flags | libc::__WALL)) {
        flags = if reaped == 0 { 0 } else { libc::WNOHANG };
        if reaped == 0 && std::process::id() == 1 {
            // The first process of a namespace reaches all the others at once, however fast they multiply.
            let _ = sys!(libc::kill(-1, libc::SIGKILL));
        } else if reaped == 0 {
            kill_all();
        }
    }
}

/// The status and usage of `pid`, if it has ended.
pub(super) fn reap(pid: Pid) -> Option<(i32, Usage)> {
    let (mut status, mut usage) = (0, blank::<libc::rusage>());
    let reaped = sys!(libc::wait4(pid, &mut status, libc::WNOHANG, &mut usage)).ok()?;
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    (reaped == pid).then(|| {
        (
            status,
            Usage {
                cpu: time(usage.ru_utime) + time(usage.ru_stime),
                memory: usage.ru_maxrss as u64 * 1024,
                is_busy: false,
            },
        )
    })
}
