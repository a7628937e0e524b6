//! A resident: a program that stays alive in a worker's sandbox and answers requests, as a warm JVM does.
//!
//! Its last two arguments are the paths of the pipes on which it reads requests and writes answers. An answer is one
//! line. Its standard streams stay its own, so nothing that a test prints can pass for an answer.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};

use serde::{Deserialize, Serialize};
use sievert_model::test::Invocation;

use crate::family::{self, Usage};
use crate::run::{End, Finished, Launch, Limits, ProcessRunner, RunEnding, Started, Supervisor};
use crate::streams;

pub struct Resident {
    process: Started,
    invocation: Invocation,
    requests: File,
    answers: File,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Answer {
        line: String,
        /// The bytes that the resident holds now.
        memory: u64,
    },
    /// It has ended or passed a limit, and is gone with all that it started.
    Gone(Finished),
}

impl Resident {
    pub fn start(runner: &ProcessRunner, mut invocation: Invocation) -> io::Result<Self> {
        let (their_requests, requests) = io::pipe()?;
        let (answers, their_answers) = streams::pipe()?;
        let theirs: Vec<OwnedFd> = vec![their_requests.into(), their_answers.into()];
        invocation.argv.extend(theirs.iter().map(|pipe| format!("/proc/self/fd/{}", pipe.as_raw_fd())));
        let process = runner.spawn(Launch::new(&invocation, &Limits::NONE, false), theirs)?;
        Ok(Self { process, invocation, requests: OwnedFd::from(requests).into(), answers })
    }

    /// The `limits` on time hold for this request alone.
    pub fn ask(&mut self, request: &str, limits: &Limits) -> io::Result<Reply> {
        let spent = family::usage_of(self.process.pid).cpu;
        let limits = Limits { cpu: limits.cpu.saturating_add(spent), ..*limits };
        // A resident that has ended shows when its answer is awaited.
        let _ = self.requests.write_all(request.as_bytes());

        let mut line = Vec::new();
        let supervisor = Supervisor::of_command(&self.process, Launch::new(&self.invocation, &limits, false));
        let mut finished = supervisor.wait(self.answers.as_fd(), || {
            // The pipe does not block, so only its end makes this succeed.
            let is_closed = (&self.answers).read_to_end(&mut line).is_ok();
            (is_closed || line.ends_with(b"\n")).then_some(RunEnding { end: End::Exited(0), usage: Usage::default() })
        })?;
        if finished.end != End::Exited(0) {
            return Ok(Reply::Gone(finished));
        }
        if line.ends_with(b"\n") {
            let memory = family::usage_of(self.process.pid).memory;
            return Ok(Reply::Answer { line: String::from_utf8_lossy(&line).into_owned(), memory });
        }
        finished.end = End::from_status(family::wait_for(self.process.pid)?);
        family::end_all();
        Ok(Reply::Gone(finished))
    }
}
