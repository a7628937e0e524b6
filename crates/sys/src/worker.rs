//! A worker: a second Sievert process that sits in a sandbox, and runs builds or tests there on request.

use std::fs;
use std::io;
use std::os::fd::RawFd;

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::requests::{Answer, Client, ProcessRole, Requests};
use crate::run::ProcessRunner;
use crate::sandbox::{Config, Relocations, Sandbox};

pub struct Worker(Client);

impl Worker {
    /// `subcommand` is the hidden one that calls [`serve`].
    pub fn start(subcommand: &str, config: &Config) -> Result<Self> {
        let if_lost = "a worker process ended unexpectedly; the machine may be out of memory";
        let mut client = Client::start(ProcessRole { subcommand, name: "a worker", if_lost })?;
        client.ask::<()>(config)?;
        Ok(Self(client))
    }

    /// An error of the worker's comes back as the same kind: a `Failure`, an `io::Error`, or any other as its text.
    pub fn ask<A: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<A> {
        self.0.ask(request)
    }
}

/// The worker's side: enters the sandbox, makes a handler with `start`, and answers until no more is asked.
/// It must be all that this process does, from before it starts any thread.
pub fn serve<Q: DeserializeOwned, A: Serialize, H: FnMut(Q) -> Result<A>>(
    start: impl FnOnce(ProcessRunner, &Config) -> H,
) -> Result<()> {
    close_inherited()?;
    let mut requests = Requests::on_standard_streams();
    let Some(config) = requests.receive::<Config>()? else { return Ok(()) };
    let runner = match enter_sandbox(&config) {
        Ok(runner) => runner,
        Err(error) => return Ok(requests.answer::<()>(Err(error))?),
    };
    let mut handle = start(runner, &config);
    // If Sievert has gone, the loop below finds that out.
    let _ = requests.answer(Ok(Answer::plain(())));

    // A worker with a copy of its own has its own paths, which the other side never sees.
    if let Some(Relocations { inward, outward }) = config.relocations() {
        requests.relocate(inward, outward);
    }
    requests.serve(|request| handle(request).map(Answer::plain))
}

fn enter_sandbox(config: &Config) -> Result<ProcessRunner> {
    Ok(ProcessRunner::new(Sandbox::enter(config)?)?)
}

/// A descriptor that Sievert's caller left open would lead out of the sandbox, and no server could pause while it has
/// one.
fn close_inherited() -> io::Result<()> {
    let entries = fs::read_dir("/proc/self/fd")?.flatten();
    let open: Vec<RawFd> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|descriptor| *descriptor > libc::STDERR_FILENO) {
        // SAFETY: this only reads flags. It fails for the descriptor of the listing above, which is closed by now.
        let flags = unsafe { libc::fcntl(descriptor, libc::F_GETFD) };
        if flags == 0 {
            // SAFETY: nothing in this process owns it, since all that Sievert opens has the flag CLOEXEC.
            unsafe { libc::close(descriptor) };
        }
    }
    Ok(())
}
