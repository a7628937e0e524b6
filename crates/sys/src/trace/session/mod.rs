//! The tracer's loop: answers the filter's `reports` and ptrace's `stops`. Its process has one thread.

mod reports;
mod stops;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags};

use super::calls::Observer;
use super::listener::Listener;
use super::probes::{Entered, Entries, Mapping, Space};
use super::tracee::{ThreadNews, Tracee};
use super::{Trace, filter};
use crate::family;
use crate::readiness::{self, ChildSignals, readable};

/// A thread that ptrace follows.
#[derive(Default)]
struct Thread {
    /// Shared with the other threads of its process.
    space: Rc<RefCell<Space>>,
    /// The number of its last reported call, if a signal may interrupt that.
    waits_in: Option<i64>,
    /// It is about to map this, at an address that the call will return.
    maps: Option<Mapping>,
    /// It is to be let go at its next stop, for the sake of this `ptrace` call.
    leaves_for: Option<WaitingCall>,
}

/// A reported call that has not been allowed to go ahead yet.
struct WaitingCall {
    listener: Rc<Listener>,
    id: u64,
}

pub struct TraceSession<'a> {
    entries: Entries<'a>,
    child_signals: ChildSignals,
    /// One for each command that still has a process.
    listeners: Vec<Rc<Listener>>,
    threads: HashMap<Tracee, Thread>,
    /// New threads that stopped before their parents said so, with their statuses.
    unannounced: HashMap<Tracee, i32>,
    observer: Observer,
    entered: Entered,
    /// The images of each process that has ended or become another program.
    processes: BTreeSet<Vec<PathBuf>>,
}

/// What [`TraceSession::step`] has found.
pub struct TraceStep {
    /// If so, it is left uncollected, so its parent has not heard yet.
    pub has_root_ended: bool,
    /// For each of the caller's descriptors.
    pub are_ready: Vec<bool>,
}

impl<'a> TraceSession<'a> {
    /// Blocks SIGCHLD, which a child must unblock.
    pub fn new(entries: Entries<'a>) -> io::Result<Self> {
        Ok(Self {
            entries,
            child_signals: ChildSignals::new()?,
            listeners: Vec::new(),
            threads: HashMap::new(),
            unannounced: HashMap::new(),
            observer: Observer::default(),
            entered: Entered::new(),
            processes: BTreeSet::new(),
        })
    }

    /// Forgets all that it has seen. Every traced process must have been ended.
    pub fn start_afresh(&mut self) {
        let Self { entries: _, child_signals: _, listeners, threads, unannounced, observer, entered, processes } = self;
        listeners.clear();
        threads.clear();
        unannounced.clear();
        *observer = Observer::default();
        entered.clear();
        processes.clear();
    }

    /// Traces a process that waits in `listener::submit` at the other end of `socket`, or notes why it cannot.
    pub fn attach(&mut self, tracee: Tracee, socket: UnixStream) {
        if let Err(obstacle) = self.try_to_attach(tracee, socket) {
            self.note_gap(format!("cannot be traced here ({obstacle})"));
        }
    }

    fn try_to_attach(&mut self, tracee: Tracee, socket: UnixStream) -> Result<(), String> {
        if !cfg!(target_arch = "x86_64") {
            return Err("the processor is not x86-64".to_owned());
        }
        if fs::read_to_string("/proc/sys/kernel/osrelease").is_ok_and(|release| filter::is_too_old(&release)) {
            return Err("it needs Linux 5.8".to_owned());
        }
        tracee.seize().map_err(|error| format!("ptrace is forbidden: {}", error.kind()))?;
        self.threads.insert(tracee, Thread::default());
        let listener = Listener::obtain(socket).ok_or("seccomp notification is forbidden")?;
        self.listeners.push(Rc::new(listener));
        Ok(())
    }

    fn note_gap(&mut self, gap: String) {
        self.observer.ledger.gaps.insert(gap);
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    /// Whether every traced process has ended.
    pub fn is_over(&self) -> bool {
        self.listeners.is_empty() && self.threads.is_empty()
    }

    /// Notes the file that `tracee` has been given as its standard input.
    pub fn note_input(&mut self, tracee: Tracee) {
        self.observer.inherited_input(tracee);
    }

    /// All that has been seen so far.
    pub fn trace(&mut self) -> Trace {
        let mut trace = self.observer.ledger.trace();
        trace.images = self.entered.clone();
        trace.processes = self.processes.clone();
        trace.processes.extend(self.threads.values().map(|thread| thread.space.borrow().images.clone()));

        // JSON cannot hold a path that is not UTF-8. The ledger has made an unknown input of each.
        let is_text = |path: &PathBuf| path.to_str().is_some();
        trace.images.retain(|path, _| is_text(path));
        trace.processes.retain(|images| images.iter().all(is_text));
        trace
    }

    /// Waits for at most `patience` until something happens to the processes or to `others`, and deals with the former.
    pub fn step(&mut self, root: Option<Tracee>, others: Vec<PollFd>, patience: Duration) -> TraceStep {
        let count_of_others = others.len();
        let mut descriptors = others;
        descriptors.push(readable(&self.child_signals));
        descriptors.extend(self.listeners.iter().map(readable));
        readiness::wait(&mut descriptors, patience);

        let events: Vec<PollFlags> = descriptors.iter().map(PollFd::revents).collect();
        let (of_others, own) = events.split_at(count_of_others);
        let (of_children, of_listeners) = own.split_first().expect("pushed above");
        self.serve_listeners(of_listeners);
        let mut has_root_ended = false;
        if !of_children.is_empty() {
            self.child_signals.clear();
            has_root_ended = self.drain(root);
        }
        TraceStep { has_root_ended, are_ready: of_others.iter().map(|events| !events.is_empty()).collect() }
    }

    /// `events` are in the order of the listeners.
    fn serve_listeners(&mut self, events: &[PollFlags]) {
        // Going backwards keeps the positions right when one is removed.
        for (position, events) in events.iter().enumerate().rev() {
            if events.contains(PollFlags::IN) {
                self.answer_report(Rc::clone(&self.listeners[position]));
            } else if !events.is_empty() {
                // It has hung up: its last process has ended.
                self.listeners.remove(position);
            }
        }
    }

    /// Deals with every thread that has stopped or ended, up to the end of `root`. Returns whether it came to that.
    pub fn drain(&mut self, root: Option<Tracee>) -> bool {
        while let Some(report) = ThreadNews::peek() {
            if Some(report.tracee) == root && !report.is_stop() {
                return true;
            }
            self.collect(report.tracee);
        }
        false
    }

    /// Takes the status of a thread that has one to report, deals with it, and returns it.
    pub fn collect(&mut self, tracee: Tracee) -> i32 {
        let status = family::wait_for(tracee.0).unwrap_or_else(|error| {
            // An end that nobody saw must not look like a success.
            self.note_gap(format!("has a process whose end was not seen ({error})"));
            libc::SIGKILL
        });
        if libc::WIFSTOPPED(status) {
            self.answer_stop(tracee, status);
        } else {
            self.forget(tracee);
        }
        status
    }

    /// For a thread that has ended or been let go.
    fn forget(&mut self, tracee: Tracee) {
        self.unannounced.remove(&tracee);
        let Some(thread) = self.threads.remove(&tracee) else { return };
        self.processes.insert(thread.space.borrow().images.clone());
        if let Some(call) = thread.leaves_for {
            call.listener.release(call.id);
        }
    }
}
