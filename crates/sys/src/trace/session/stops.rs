//! What the tracer does when ptrace stops a thread.

use std::cell::RefCell;
use std::fs;
use std::rc::Rc;

use super::{Thread, TraceSession};
use crate::trace::probes::{self, Space};
use crate::trace::table::{self, SystemCall};
use crate::trace::tracee::{Register, Resume, Tracee};

/// The kernel's own result of an interrupted call, which starts again only if the signal's handler asks for that.
const MAY_RESTART: i64 = -512;
/// The same, for a call that starts again in any case.
const WILL_RESTART: i64 = -513;
/// What the register for the result holds as a call is entered.
const NOT_YET_MADE: i64 = -(libc::ENOSYS as i64);
/// The signal that a stop at a system call shows.
const CALL_TRAP: i32 = libc::SIGTRAP | 0x80;
const NO_SIGNAL: i32 = 0;

/// Why a thread has stopped. ptrace(2) describes each kind.
#[derive(Debug, PartialEq, Eq)]
enum Stop {
    /// It is entering or leaving a system call.
    Call,
    /// It is about to get this signal.
    Signal(i32),
    Exec,
    /// It has started a process with a copy of its memory.
    Fork,
    /// It has started a thread, or a process that shares its memory.
    Clone,
    /// Its whole process was stopped by job control.
    JobControl,
    /// It is new, or the tracer has interrupted it.
    Interrupted,
}

impl Stop {
    /// `status` is as `wait` gives it.
    fn of(status: i32) -> Self {
        let signal = libc::WSTOPSIG(status);
        let event = status >> 16;
        match event {
            0 if signal == CALL_TRAP => Self::Call,
            0 => Self::Signal(signal),
            libc::PTRACE_EVENT_EXEC => Self::Exec,
            libc::PTRACE_EVENT_FORK => Self::Fork,
            libc::PTRACE_EVENT_VFORK | libc::PTRACE_EVENT_CLONE => Self::Clone,
            _ if signal == libc::SIGTRAP => Self::Interrupted,
            _ => Self::JobControl,
        }
    }
}

impl TraceSession<'_> {
    /// Deals with the reason for the stop, and lets the thread go on.
    pub(super) fn answer_stop(&mut self, tracee: Tracee, status: i32) {
        let Some(thread) = self.threads.get_mut(&tracee) else {
            // Nothing is known of its memory until its parent has reported it.
            self.unannounced.insert(tracee, status);
            return;
        };
        let mut passed_on = NO_SIGNAL;
        match Stop::of(status) {
            Stop::Call => self.finish_mapping(tracee),
            Stop::Signal(signal) => {
                let is_probe = signal == libc::SIGTRAP && thread.space.borrow().hit(tracee, &mut self.entered);
                if !is_probe {
                    passed_on = signal;
                    restart_if_only_the_tracer_delayed(tracee, thread.waits_in.take());
                }
            }
            Stop::Exec => self.note_new_program(tracee),
            Stop::Fork => {
                let copy = thread.space.borrow().clone();
                self.adopt_offspring(tracee, Rc::new(RefCell::new(copy)));
            }
            Stop::Clone => {
                let shared = Rc::clone(&thread.space);
                self.adopt_offspring(tracee, shared);
            }
            Stop::JobControl if thread.leaves_for.is_none() => return tracee.resume(Resume::OnceContinued, NO_SIGNAL),
            Stop::JobControl | Stop::Interrupted => {}
        }
        self.go_on(tracee, passed_on);
    }

    /// If the thread is leaving the call that maps a library, plants that library's probes.
    fn finish_mapping(&mut self, tracee: Tracee) {
        let Some(thread) = self.threads.get_mut(&tracee) else { return };
        let Some(result) = tracee.get(Register::Result) else { return };
        let is_map =
            tracee.get(Register::Call).is_some_and(|number| table::rule(number).call() == Some(SystemCall::Map));
        let is_yet_to_be_made = result == NOT_YET_MADE || result <= MAY_RESTART;
        if !is_map || is_yet_to_be_made {
            return;
        }
        let Some(mut mapping) = thread.maps.take() else { return };
        // Errors are negative.
        if result > 0 {
            let address = result as u64;
            mapping.addresses = address..address + mapping.addresses.end;
            let entries = (self.entries)(&mapping.path);
            thread.space.borrow_mut().add(tracee, mapping, entries.as_deref(), &mut self.entered);
        }
    }

    /// Starts to follow the thread or process that `parent` has just started.
    fn adopt_offspring(&mut self, parent: Tracee, space: Rc<RefCell<Space>>) {
        let Some(child) = parent.offspring() else { return };
        self.threads.insert(child, Thread { space, ..Thread::default() });
        if let Some(status) = self.unannounced.remove(&child) {
            self.answer_stop(child, status);
        }
    }

    /// A process has become another program.
    fn note_new_program(&mut self, tracee: Tracee) {
        // Any thread may have made the call; it now has the number of the first.
        if let Some(former) = tracee.offspring() {
            self.forget(former);
        }
        self.forget(tracee);

        let program = fs::read_link(tracee.file("exe")).ok();
        let mut mappings = probes::mappings(tracee).unwrap_or_else(|error| {
            self.observer.failed("starting a program", &error);
            Vec::new()
        });
        // So far only the program and its loader are mapped. The program is to be the first of the images.
        let is_loader = |mapping: &probes::Mapping| Some(&mapping.path) != program.as_ref();
        mappings.sort_by_key(is_loader);

        let mut space = Space::default();
        for mapping in mappings {
            self.observer.mapped(tracee, &mapping.path);
            if is_loader(&mapping) {
                space.loader = mapping.addresses.clone();
            }
            let entries = (self.entries)(&mapping.path);
            space.add(tracee, mapping, entries.as_deref(), &mut self.entered);
        }
        self.threads.insert(tracee, Thread { space: Rc::new(RefCell::new(space)), ..Thread::default() });
    }

    /// Resumes a stopped thread with `signal`, or lets go of it if the test is waiting to trace it.
    fn go_on(&mut self, tracee: Tracee, signal: i32) {
        let thread = &self.threads[&tracee];
        // A probe that it has hit already must be dealt with first, or its signal would end the process.
        if thread.leaves_for.is_none() || tracee.has_pending_trap() {
            let how = if thread.maps.is_some() { Resume::UntilCall } else { Resume::Freely };
            return tracee.resume(how, signal);
        }
        if let Some(mapping) = &thread.maps {
            // That library will get no probes, so any of its functions may be entered.
            self.entered.insert(mapping.path.clone(), None);
        }
        thread.space.borrow_mut().clear(tracee, &mut self.entered);
        tracee.resume(Resume::Detached, signal);
        self.forget(tracee);
    }
}

/// A signal that comes while a call waits for the tracer must not make it fail with EINTR, as `open` never would.
/// `waits_in` is the call, if any, that the tracer has released and that may be waiting for reasons of its own.
fn restart_if_only_the_tracer_delayed(tracee: Tracee, waits_in: Option<i64>) {
    if tracee.get(Register::Result) == Some(MAY_RESTART)
        && let Some(number) = tracee.get(Register::Call)
        && waits_in != Some(number)
        && is_reported(number, tracee)
    {
        tracee.set(Register::Result, WILL_RESTART);
    }
}

/// Whether the filter has reported the call in which `tracee` has stopped. One that it has not may wait for long.
fn is_reported(number: i64, tracee: Tracee) -> bool {
    // The number is negative outside a call. A register cannot be read only if the thread has been killed.
    number >= 0 && table::rule(number).is_reported(|position| tracee.argument(position).unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stop_is_told_by_its_event_and_its_signal() {
        let stop = |event: i32, signal: i32| Stop::of((event << 16) | (signal << 8) | 0x7f);
        assert_eq!(stop(0, CALL_TRAP), Stop::Call);
        assert_eq!(stop(0, libc::SIGRTMIN()), Stop::Signal(libc::SIGRTMIN()));
        assert_eq!(stop(libc::PTRACE_EVENT_VFORK, libc::SIGTRAP), Stop::Clone);
        assert_eq!(stop(libc::PTRACE_EVENT_STOP, libc::SIGTRAP), Stop::Interrupted);
        assert_eq!(stop(libc::PTRACE_EVENT_STOP, libc::SIGTSTP), Stop::JobControl);
    }
}
