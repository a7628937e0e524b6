//! Collects the output of a run, and stops the run if it passes a limit.

use std::io::{self, Read};
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use sievert_model::verdict::Cause;

use super::{End, Finished, Launch, Limits, Output, Started};
use crate::family::{self, Pid, Usage};
use crate::readiness::{self, is_ready, readable};

/// How often a long run's usage is looked at. Most runs end before the first look.
const TICK: Duration = Duration::from_millis(25);
/// A run whose output is already wrong gets this long to end by itself, which saves starting its fork server again.
const GRACE: Duration = Duration::from_millis(2);

/// How a run has ended, and what it used.
#[derive(Clone, Copy)]
pub struct RunEnding {
    pub end: End,
    pub usage: Usage,
}

pub struct Supervisor<'a> {
    process: &'a Started,
    launch: Launch<'a>,
    /// The fork server that the run comes from. What that has used is not charged to the run.
    server: Option<Pid>,
    output: Output,
    /// By stream: how much of the output has been compared with what is expected.
    compared: [usize; 2],
    has_wrong_output: bool,
    /// Whether there is output that `Launch::is_doomed` has not seen.
    has_fresh_output: bool,
    is_doomed: bool,
    meter: Meter,
    /// When to decide next whether the run may go on.
    next_look: Instant,
}

/// What a wait has found.
struct Activity {
    /// By stream.
    has_output: [bool; 2],
    has_news: bool,
    has_lost_sievert: bool,
}

impl<'a> Supervisor<'a> {
    /// For a run that is `process` itself.
    pub fn of_command(process: &'a Started, launch: Launch<'a>) -> Self {
        let now = Instant::now();
        Self {
            process,
            launch,
            server: None,
            output: Output::default(),
            compared: [0, 0],
            has_wrong_output: false,
            has_fresh_output: false,
            is_doomed: false,
            meter: Meter::new(now),
            next_look: now + TICK,
        }
    }

    /// For a run that a fork server makes. `output` is what the server wrote before it paused.
    pub fn of_server(server: &'a Started, launch: Launch<'a>, output: Output) -> Self {
        Self { server: Some(server.pid), output, ..Self::of_command(server, launch) }
    }

    /// Watches the run until `ending` reports its end. That is asked whenever `news` is readable. A run that passes a
    /// limit is stopped, together with all else that the worker has started.
    pub fn wait(mut self, news: BorrowedFd, mut ending: impl FnMut() -> Option<RunEnding>) -> io::Result<Finished> {
        let started = Instant::now();
        let RunEnding { end, usage } = loop {
            let activity = self.wait_for_activity(news);
            if activity.has_lost_sievert {
                family::end_all();
                return Err(io::ErrorKind::BrokenPipe.into());
            }
            let ending = if activity.has_news { ending() } else { None };
            for (stream, has_output) in activity.has_output.into_iter().enumerate() {
                // The run may have written its last output after the wait.
                if has_output || ending.is_some() {
                    self.read_output(stream);
                }
            }
            if let Some(cause) = self.reason_to_stop(ending) {
                family::end_all();
                break RunEnding { end: End::Stopped(cause), usage: self.meter.usage };
            }
            if let Some(ending) = ending {
                break ending;
            }
        };
        let end = if self.is_doomed && end == End::Signalled(libc::SIGKILL) { End::STOPPED_AS_DOOMED } else { end };
        Ok(Finished { end, output: self.output, cpu: usage.cpu, wall: started.elapsed(), memory: usage.memory })
    }

    fn wait_for_activity(&self, news: BorrowedFd) -> Activity {
        let streams = &self.process.streams;
        let [stdout, stderr] = &streams.readers;
        // A terminal is typed on through the descriptor that gives its output.
        let has_more_to_type = streams.type_more();
        let stdout_events = if has_more_to_type { PollFlags::IN | PollFlags::OUT } else { PollFlags::IN };
        let mut descriptors =
            [PollFd::new(stdout, stdout_events), readable(stderr), readable(&news), readiness::closing_of_stdin()];
        readiness::wait(&mut descriptors, self.next_look.saturating_duration_since(Instant::now()));

        let [stdout, stderr, news, stdin] = &descriptors;
        Activity {
            has_output: [is_ready(stdout), is_ready(stderr)],
            has_news: is_ready(news),
            has_lost_sievert: is_ready(stdin),
        }
    }

    /// Reads what has been written to one stream, and compares it with what is expected.
    fn read_output(&mut self, stream: usize) {
        let output = &mut self.output[stream];
        // One byte more than the limit shows that the limit was passed.
        let room = (self.launch.limits.output + 1).saturating_sub(output.len());
        // The pipe does not block, so this ends with an error once it is empty.
        let _ = (&self.process.streams.readers[stream]).take(room as u64).read_to_end(output);

        let fresh = self.compared[stream]..output.len();
        self.compared[stream] = output.len();
        self.has_fresh_output |= !fresh.is_empty();
        if let Some(expected) = self.launch.expected
            && !self.has_wrong_output
            && expected[stream].get(fresh.clone()) != Some(&output[fresh])
        {
            self.has_wrong_output = true;
            self.next_look = Instant::now() + GRACE;
        }
    }

    /// A run that has ended by itself still counts as stopped if it has passed a limit on the way.
    fn reason_to_stop(&mut self, ending: Option<RunEnding>) -> Option<Cause> {
        let limits = self.launch.limits;
        if self.output.iter().any(|stream| stream.len() > limits.output) {
            return Some(Cause::Limit);
        }
        if let Some(RunEnding { usage, .. }) = ending {
            return (usage.memory > limits.memory).then_some(Cause::Limit);
        }
        if Instant::now() < self.next_look {
            return None;
        }
        if self.has_wrong_output {
            return Some(Cause::Output);
        }
        self.end_if_doomed();
        let usage = family::usage(self.server);
        let now = Instant::now();
        self.meter.note(usage, now);
        self.next_look = now + TICK;
        self.meter.passed_limit(limits)
    }

    /// A fork server is spared, since it may have taken long to reach its pause. It reports the run's end as usual.
    fn end_if_doomed(&mut self) {
        if std::mem::take(&mut self.has_fresh_output) {
            self.is_doomed |= self.launch.is_doomed.is_some_and(|is_doomed| is_doomed(&self.output));
        }
        if self.is_doomed {
            family::kill_all_but(self.server);
        }
    }
}

/// What a run has used, as of the last look at it.
struct Meter {
    looked_at: Instant,
    idle: Duration,
    usage: Usage,
}

impl Meter {
    fn new(now: Instant) -> Self {
        Self { looked_at: now, idle: Duration::ZERO, usage: Usage::default() }
    }

    fn note(&mut self, usage: Usage, now: Instant) {
        if !usage.is_busy && usage.cpu == self.usage.cpu {
            // A worker that was itself suspended has not seen the run sleep.
            self.idle += (now - self.looked_at).min(2 * TICK);
        }
        self.usage = usage;
        self.looked_at = now;
    }

    fn passed_limit(&self, limits: &Limits) -> Option<Cause> {
        if self.usage.memory > limits.memory {
            Some(Cause::Limit)
        } else if self.usage.cpu > limits.cpu || self.idle > limits.idle {
            Some(Cause::Timeout)
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sleep_that_the_worker_has_seen_counts_as_idle() {
        let limits = Limits { idle: 3 * TICK, ..Limits::NONE };
        let asleep = Usage::default();
        let waiting_for_a_core = Usage { is_busy: true, ..asleep };
        let start = Instant::now();
        let mut meter = Meter::new(start);

        meter.note(waiting_for_a_core, start + 100 * TICK);
        meter.note(asleep, start + 200 * TICK);
        meter.note(asleep, start + 201 * TICK);
        assert_eq!(meter.passed_limit(&limits), None);
        meter.note(asleep, start + 202 * TICK);
        assert_eq!(meter.passed_limit(&limits), Some(Cause::Timeout));
    }
}
