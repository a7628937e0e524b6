//! What the tracer does when the filter reports a system call.

use std::rc::Rc;

use super::{TraceSession, WaitingCall};
use crate::family::Pid;
use crate::trace::calls::CallingThread;
use crate::trace::filter;
use crate::trace::listener::Listener;
use crate::trace::probes::Mapping;
use crate::trace::table::SystemCall;
use crate::trace::tracee::Tracee;

impl TraceSession<'_> {
    /// Notes the call that waits at `listener`, and lets it go ahead unless a thread must stop first.
    pub(super) fn answer_report(&mut self, listener: Rc<Listener>) {
        let Some(notice) = listener.receive() else { return };
        let call = filter::reported(&notice.data);
        let caller = self.caller_of(&notice);
        let may_wait = self.observer.observe(call, caller);
        let is_held_back = match call {
            SystemCall::Map => self.begin_mapping(caller),
            SystemCall::Ptrace => self.make_way(caller, WaitingCall { listener: Rc::clone(&listener), id: notice.id }),
            _ => false,
        };
        let has_begun = !is_held_back && listener.release(notice.id);
        if let Some(thread) = self.threads.get_mut(&caller.tracee) {
            thread.waits_in = (may_wait && has_begun).then_some(caller.number);
        }
    }

    fn caller_of(&self, notice: &libc::seccomp_notif) -> CallingThread {
        let tracee = Tracee(Pid::from_raw(notice.pid as i32));
        let thread = self.threads.get(&tracee);
        let address = notice.data.instruction_pointer;
        CallingThread {
            tracee,
            number: notice.data.nr.into(),
            arguments: notice.data.args,
            is_loader: thread.is_some_and(|thread| thread.space.borrow().loader.contains(&address)),
            is_held: thread.is_some(),
        }
    }

    /// Notes a file that the dynamic loader is about to map as code. To plant probes there, the tracer must see the
    /// call return. So it interrupts the thread, which then makes the call again. Returns whether it has done that.
    fn begin_mapping(&mut self, caller: CallingThread) -> bool {
        let CallingThread { tracee, arguments: [_, length, _, _, descriptor, offset], .. } = caller;
        // Whatever else maps code, such as Valgrind, has read the file.
        if !caller.is_loader {
            return false;
        }
        let Some(thread) = self.threads.get_mut(&tracee) else { return false };
        let is_made_again = thread.maps.is_some();
        if is_made_again {
            return false;
        }
        let path = match tracee.target(descriptor as i32) {
            Ok(path) => path,
            Err(error) => {
                self.observer.failed("loading a library", &error);
                return false;
            }
        };
        let needs_probes = (self.entries)(&path).is_some();
        if needs_probes {
            thread.maps = Some(Mapping { path, addresses: 0..length, offset });
            tracee.interrupt();
        } else {
            thread.space.borrow_mut().add(tracee, Mapping { path, addresses: 0..0, offset }, None, &mut self.entered);
        }
        needs_probes
    }

    /// A thread can have only one tracer, so Sievert lets go of one that the test wants to trace itself. Returns
    /// whether the test's `call` must wait for that.
    fn make_way(&mut self, caller: CallingThread, call: WaitingCall) -> bool {
        let [request, target, ..] = caller.arguments;
        let wanted = match request.try_into() {
            Ok(libc::PTRACE_TRACEME) => caller.tracee,
            Ok(libc::PTRACE_ATTACH | libc::PTRACE_SEIZE) => Tracee(Pid::from_raw(target as i32)),
            _ => return false,
        };
        let Some(thread) = self.threads.get_mut(&wanted) else { return false };
        thread.leaves_for = Some(call);
        wanted.interrupt();
        true
    }
}
