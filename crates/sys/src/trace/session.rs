//! The tracer's loop: answers the filter's reports and ptrace's stops. Its process has one thread.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::rc::Rc;

use super::Trace;
use super::calls::{Caller, Observer};
use super::filter;
use super::probes::{self, Entered, Entries, Mapping, Space};
use super::table::{self, Call};
use super::tracee::{Register, Tracee};
use crate::sys::{blank, owned, sys};

/// The kernel's own results: the call starts again only if the signal's handler asks for that, or in any case.
const MAY_RESTART: i64 = -512;
const WILL_RESTART: i64 = -513;

#[derive(Default)]
struct Thread {
    space: Rc<RefCell<Space>>,
    /// Its last reported call, if a signal may interrupt that.
    waits_in: Option<i64>,
    /// It is about to map this, at an address that the call will return.
    maps: Option<Mapping>,
    /// It is to be let go at its next stop, for the sake of this reported `ptrace` call.
    leaves_for: Option<(RawFd, u64)>,
}

pub struct Session<'a> {
    entries: Entries<'a>,
    child_signals: File,
    listeners: Vec<OwnedFd>,
    threads: HashMap<Tracee, Thread>,
    /// New threads that stopped before their parents said so, with their statuses.
    unannounced: HashMap<Tracee, i32>,
    observer: Observer,
    entered: Entered,
    processes: BTreeSet<Vec<PathBuf>>,
}

pub fn watch(fd: RawFd, events: i16) -> libc::pollfd {
    libc::pollfd { fd, events, revents: 0 }
}

impl<'a> Session<'a> {
    /// Blocks SIGCHLD, which a child must unblock.
    pub fn new(entries: Entries<'a>) -> io::Result<Self> {
        let mut signals: libc::sigset_t = blank();
        sys!(libc::sigaddset(&mut signals, libc::SIGCHLD))?;
        sys!(libc::sigprocmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut()))?;
        let child_signals = owned(sys!(libc::signalfd(-1, &signals, libc::SFD_NONBLOCK | libc::SFD_CLOEXEC))?).into();
        let (listeners, threads, unannounced, observer, entered, processes) = Default::default();
        Ok(Self { entries, child_signals, listeners, threads, unannounced, observer, entered, processes })
    }

    /// Traces a process that waits in `filter::submit` at the other end of `socket`, or notes why it cannot.
    pub fn attach(&mut self, tracee: Tracee, socket: UnixStream) {
        let obstacle = if !cfg!(target_arch = "x86_64") {
            "the processor is not x86-64".to_owned()
        } else if std::fs::read_to_string("/proc/sys/kernel/osrelease").is_ok_and(|it| filter::is_too_old(&it)) {
            "it needs Linux 5.8".to_owned()
        } else if let Err(error) = tracee.seize() {
            format!("ptrace is forbidden: {}", error.kind())
        } else {
            self.threads.insert(tracee, Thread::default());
            match filter::impose(socket) {
                Some(listener) => return self.listeners.push(listener),
                None => "seccomp notification is forbidden".to_owned(),
            }
        };
        self.note_gap(format!("cannot be traced here ({obstacle})"));
    }

    pub fn note_gap(&mut self, gap: String) {
        self.observer.ledger.gaps.insert(gap);
    }

    pub fn thread_count(&self) -> usize {
        self.threads.len()
    }

    pub fn is_over(&self) -> bool {
        self.listeners.is_empty() && self.threads.is_empty()
    }

    /// Notes the file that `tracee` has been given as its standard input.
    pub fn note_input(&mut self, tracee: Tracee) {
        self.observer.inherited_input(tracee);
    }

    pub fn trace(&mut self) -> Trace {
        let mut trace = self.observer.ledger.trace();
        let is_text = |path: &PathBuf| path.to_str().is_some();
        trace.images = self.entered.clone().into_iter().filter(|(path, _)| is_text(path)).collect();
        let running = self.threads.values().map(|thread| thread.space.borrow().images.clone());
        trace.processes = self.processes.iter().cloned().chain(running).filter(|it| it.iter().all(is_text)).collect();
        trace
    }

    /// Waits up to `millis` for something to happen, to the processes or to `others`, and deals with the former.
    /// Returns whether `root` has ended. It is left unreaped, so its parent has not heard yet.
    pub fn step(&mut self, root: Option<Tracee>, others: &mut [libc::pollfd], millis: i32) -> bool {
        let listeners = self.listeners.iter().map(AsRawFd::as_raw_fd);
        let own = [self.child_signals.as_raw_fd()].into_iter().chain(listeners).map(|fd| watch(fd, libc::POLLIN));
        let mut all: Vec<_> = others.iter().copied().chain(own).collect();
        let _ = sys!(libc::poll(all.as_mut_ptr(), all.len() as _, millis));
        let (theirs, own) = all.split_at(others.len());
        others.copy_from_slice(theirs);
        for listener in &own[1..] {
            if listener.revents & libc::POLLIN != 0 {
                self.answer(listener.fd);
            } else if listener.revents != 0 {
                self.listeners.retain(|kept| kept.as_raw_fd() != listener.fd);
            }
        }
        if own[0].revents == 0 {
            return false;
        }
        let _ = self.child_signals.read(&mut [0; 512]);
        self.drain(root)
    }

    /// Deals with every thread that has stopped or ended, up to the end of `root`.
    pub fn drain(&mut self, root: Option<Tracee>) -> bool {
        loop {
            let mut event: libc::siginfo_t = blank();
            let peek = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
            match sys!(libc::waitid(libc::P_ALL, 0, &mut event, peek)).and_then(|_| sys!(event.si_pid())).map(Tracee) {
                Err(_) | Ok(Tracee(0)) => return false,
                Ok(tracee) if Some(tracee) == root && event.si_code != libc::CLD_TRAPPED => return true,
                Ok(tracee) => drop(self.collect(tracee)),
            }
        }
    }

    /// Takes the status of a thread that has one to report.
    pub fn collect(&mut self, tracee: Tracee) -> i32 {
        let mut status = 0;
        if let Err(error) = sys!(libc::waitpid(tracee.0, &mut status, libc::__WALL)) {
            // An end that nobody saw must not look like a success.
            self.note_gap(format!("has a process whose end was not seen ({error})"));
            status = libc::SIGKILL;
        }
        if libc::WIFSTOPPED(status) {
            self.stopped(tracee, status)
        } else {
            self.forget(tracee)
        };
        status
    }

    fn forget(&mut self, tracee: Tracee) {
        self.unannounced.remove(&tracee);
        let Some(thread) = self.threads.remove(&tracee) else { return };
        self.processes.insert(thread.space.borrow().images.clone());
        thread.leaves_for.map(|(listener, id)| filter::release(listener, id));
    }

    fn answer(&mut self, listener: RawFd) {
        let Some(notice) = filter::receive(listener) else { return };
        let (tracee, call, arguments) = (Tracee(notice.pid as _), filter::reported(&notice.data), notice.data.args);
        let thread = self.threads.get(&tracee);
        let is_loader = thread.is_some_and(|it| it.space.borrow().loader.contains(&notice.data.instruction_pointer));
        let caller = Caller { tracee, number: notice.data.nr.into(), arguments, is_loader, is_held: thread.is_some() };
        let may_wait = self.observer.observe(call, caller);
        let is_deferred = match call {
            Call::Map => self.map(caller),
            Call::Ptrace => self.make_way(caller, (listener, notice.id)),
            _ => false,
        };
        let has_begun = !is_deferred && filter::release(listener, notice.id);
        if let Some(thread) = self.threads.get_mut(&tracee) {
            thread.waits_in = (may_wait && has_begun).then_some(notice.data.nr.into());
        }
    }

    /// A library with probes is mapped step by step. Returns whether the call was interrupted, to be made again.
    fn map(&mut self, Caller { tracee, arguments, is_loader, .. }: Caller) -> bool {
        let [_, length, _, _, descriptor, offset] = arguments;
        // Whatever else maps code, such as Valgrind, has read the file.
        let thread = self.threads.get_mut(&tracee).filter(|thread| is_loader && thread.maps.is_none());
        let Some(thread) = thread else { return false };
        let path = match tracee.target(descriptor as i32) {
            Ok(path) => path,
            Err(error) => {
                self.observer.failed("loading a library", &error);
                return false;
            }
        };
        let has_probes = (self.entries)(&path).is_some();
        let mapping = Mapping { path, addresses: 0..length, offset };
        if has_probes {
            thread.maps = Some(mapping);
            tracee.interrupt();
        } else {
            thread.space.borrow_mut().add(tracee, Mapping { addresses: 0..0, ..mapping }, None, &mut self.entered);
        }
        has_probes
    }

    /// A thread can have one tracer only. Returns whether the call must wait until Sievert has let go.
    fn make_way(&mut self, Caller { tracee, arguments, .. }: Caller, call: (RawFd, u64)) -> bool {
        let is = |request: i64| arguments[0] as i64 == request;
        let wanted = match () {
            _ if is(libc::PTRACE_TRACEME.into()) => tracee,
            _ if is(libc::PTRACE_ATTACH.into()) || is(libc::PTRACE_SEIZE.into()) => Tracee(arguments[1] as _),
            _ => return false,
        };
        let Some(thread) = self.threads.get_mut(&wanted) else { return false };
        thread.leaves_for = Some(call);
        wanted.interrupt();
        true
    }

    fn stopped(&mut self, tracee: Tracee, status: i32) {
        let (signal, event) = (libc::WSTOPSIG(status), status >> 16);
        let Some(thread) = self.threads.get_mut(&tracee) else {
            self.unannounced.insert(tracee, status);
            return;
        };
        let mut passed_on = 0;
        match event {
            0 if signal == libc::SIGTRAP | 0x80 => {
                // Errors are negative, and so is what a call shows at its entry.
                let result = tracee.get(Register::Result).filter(|result| *result != -i64::from(libc::ENOSYS));
                let is_map = tracee.get(Register::Call).is_some_and(|call| table::rule(call).call() == Some(Call::Map));
                if let Some(address) = result.filter(|result| is_map && *result > 0).map(|address| address as u64)
                    && let Some(mapping) = thread.maps.take()
                {
                    let entries = (self.entries)(&mapping.path);
                    let mapping = Mapping { addresses: address..address + mapping.addresses.end, ..mapping };
                    thread.space.borrow_mut().add(tracee, mapping, entries.as_deref(), &mut self.entered);
                } else if result.is_some_and(|result| is_map && result > MAY_RESTART) {
                    thread.maps = None;
                }
            }
            0 if signal == libc::SIGTRAP && thread.space.borrow().hit(tracee, &mut self.entered) => {}
            0 => {
                passed_on = signal;
                // Waiting for the tracer must not make `open` fail with EINTR.
                let (call, waits_in) = (tracee.get(Register::Call), thread.waits_in.take());
                if tracee.get(Register::Result) == Some(MAY_RESTART)
                    && call.is_some_and(|number| waits_in != call && is_reported(number, tracee))
                {
                    tracee.set(Register::Result, WILL_RESTART);
                }
            }
            libc::PTRACE_EVENT_EXEC => self.started(tracee),
            libc::PTRACE_EVENT_FORK | libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => {
                let space = match event {
                    libc::PTRACE_EVENT_FORK => Rc::new(RefCell::new(thread.space.borrow().clone())),
                    _ => thread.space.clone(),
                };
                if let Some(child) = tracee.offspring() {
                    self.threads.insert(child, Thread { space, ..Thread::default() });
                    self.unannounced.remove(&child).into_iter().for_each(|status| self.stopped(child, status));
                }
            }
            _ if signal != libc::SIGTRAP && thread.leaves_for.is_none() => return tracee.listen(),
            _ => {}
        }
        self.go_on(tracee, passed_on);
    }

    fn go_on(&mut self, tracee: Tracee, signal: i32) {
        let thread = &self.threads[&tracee];
        // A probe that it has hit already must be dealt with first, or its signal would end the process.
        if thread.leaves_for.is_none() || tracee.has_pending_trap() {
            return tracee.resume(signal, thread.maps.is_some());
        }
        self.entered.extend(thread.maps.iter().map(|mapping| (mapping.path.clone(), None)));
        thread.space.borrow_mut().clear(tracee, &mut self.entered);
        tracee.detach(signal);
        self.forget(tracee);
    }

    /// A process has become another program.
    fn started(&mut self, tracee: Tracee) {
        // Any thread may have made the call; it now has the number of the first.
        tracee.offspring().into_iter().for_each(|former| self.forget(former));
        self.forget(tracee);
        let (mut space, program) = (Space::default(), std::fs::read_link(tracee.file("exe")).ok());
        let mut mappings = probes::mappings(tracee).unwrap_or_else(|error| {
            self.observer.failed("starting a program", &error);
            Vec::new()
        });
        mappings.sort_by_key(|mapping| Some(&mapping.path) != program.as_ref());
        for mapping in mappings {
            self.observer.mapped(tracee, &mapping.path);
            if Some(&mapping.path) != program.as_ref() {
                space.loader = mapping.addresses.clone();
            }
            let entries = (self.entries)(&mapping.path);
            space.add(tracee, mapping, entries.as_deref(), &mut self.entered);
        }
        self.threads.insert(tracee, Thread { space: Rc::new(space.into()), ..Thread::default() });
    }
}

/// Whether the filter has reported the call in which `tracee` has stopped. One that it has not may wait for long.
fn is_reported(number: i64, tracee: Tracee) -> bool {
    // The number is negative outside a call. A register cannot be read only if the thread has been killed.
    number >= 0 && table::rule(number).is_reported(|position| tracee.argument(position).unwrap_or(0))
}
