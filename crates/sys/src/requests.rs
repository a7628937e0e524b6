//! The one way in which Sievert talks to a second process of its own: requests and answers, one JSON value a line.
//!
//! The second process ends, with all that it started, when its standard input closes. So even `kill -9` of Sievert
//! leaves nothing running.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sievert_model::failure::{Failure, FailureKind};

use crate::files::Relocation;
use crate::{family, interrupt, readiness};

/// How often Sievert looks for Ctrl-C while it waits for an answer.
const INTERRUPT_PERIOD: Duration = Duration::from_millis(50);

/// What a second process is for.
pub struct ProcessRole<'a> {
    /// The hidden subcommand that calls [`Requests::serve`].
    pub subcommand: &'a str,
    /// What messages call it, such as "a worker".
    pub name: &'static str,
    /// What to tell the user if it ends without an answer.
    pub if_lost: &'static str,
}

/// Sievert's side.
pub struct Client {
    child: Child,
    answers: BufReader<ChildStdout>,
    if_lost: &'static str,
}

impl Client {
    pub fn start(role: ProcessRole) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg(role.subcommand).stdin(Stdio::piped()).stdout(Stdio::piped());
        // In a group of its own, the terminal's Ctrl-C does not reach it: a test that it cut short would look failed.
        command.process_group(0);
        let mut child = command.spawn().with_context(|| format!("cannot start {}", role.name))?;
        tracing::debug!("started {} ({}) as process {}", role.name, role.subcommand, child.id());
        let answers = BufReader::new(child.stdout.take().expect("piped above"));
        Ok(Self { child, answers, if_lost: role.if_lost })
    }

    pub fn ask<A: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<A> {
        let line = encode(request, None)?;
        let requests = self.child.stdin.as_mut().expect("piped at the start");
        if requests.write_all(&line).is_err() {
            return Err(self.lost());
        }
        while !readiness::wait(&mut [readiness::readable(self.answers.get_ref())], INTERRUPT_PERIOD) {
            interrupt::check()?;
        }
        match receive::<Result<A, SentError>>(&mut self.answers, None)? {
            Some(answer) => answer.map_err(SentError::into_error),
            None => Err(self.lost()),
        }
    }

    /// Reads the bytes that follow the last answer.
    pub fn read_attachment(&mut self, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.answers.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    fn lost(&self) -> anyhow::Error {
        io::Error::other(self.if_lost).into()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.child.stdin.take());
        // It may be writing an answer that nobody wants any more.
        let _ = io::copy(&mut self.answers, &mut io::sink());
        if let Ok(status) = self.child.wait() {
            tracing::debug!("process {} has ended with {status}", self.child.id());
        }
    }
}

pub struct Answer<A> {
    pub value: A,
    /// Bytes that follow the line as they are, because JSON would be too slow for them. `value` must give their length.
    pub attachment: Vec<u8>,
}

impl<A> Answer<A> {
    pub fn plain(value: A) -> Self {
        Self { value, attachment: Vec::new() }
    }
}

/// The second process's side.
pub struct Requests<R, W> {
    input: R,
    output: W,
    /// How the paths in a request change on their way in, and those in an answer on their way out.
    inward: Option<Relocation>,
    outward: Option<Relocation>,
}

impl Requests<io::StdinLock<'static>, io::StdoutLock<'static>> {
    pub fn on_standard_streams() -> Self {
        Self { input: io::stdin().lock(), output: io::stdout().lock(), inward: None, outward: None }
    }
}

impl<R: BufRead, W: Write> Requests<R, W> {
    pub fn relocate(&mut self, inward: Relocation, outward: Relocation) {
        self.inward = Some(inward);
        self.outward = Some(outward);
    }

    /// `None` if Sievert has no more to ask.
    pub fn receive<Q: DeserializeOwned>(&mut self) -> Result<Option<Q>> {
        receive(&mut self.input, self.inward.as_ref())
    }

    pub fn answer<A: Serialize>(&mut self, answer: Result<Answer<A>>) -> io::Result<()> {
        let (value, attachment) = match answer {
            Ok(Answer { value, attachment }) => (Ok(value), attachment),
            Err(error) => (Err(SentError::of(&error)), Vec::new()),
        };
        self.output.write_all(&encode(&value, self.outward.as_ref())?)?;
        self.output.write_all(&attachment)?;
        self.output.flush()
    }

    /// Answers each request with `handle` until Sievert has gone, and then ends all that this process has started.
    pub fn serve<Q: DeserializeOwned, A: Serialize>(
        mut self,
        handle: impl FnMut(Q) -> Result<Answer<A>>,
    ) -> Result<()> {
        let served = self.answer_all(handle);
        family::end_all();
        served
    }

    fn answer_all<Q: DeserializeOwned, A: Serialize>(
        &mut self,
        mut handle: impl FnMut(Q) -> Result<Answer<A>>,
    ) -> Result<()> {
        while let Some(request) = self.receive()? {
            match self.answer(handle(request)) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => break,
                answered => answered?,
            }
        }
        Ok(())
    }
}

/// An error on its way to Sievert. It keeps its kind, which decides whether the user, the machine or Sievert is blamed.
#[derive(Serialize, Deserialize)]
enum SentError {
    Failure { kind: FailureKind, message: String, details: Vec<String>, help: Option<String> },
    Os { context: Option<String>, code: i32 },
    OtherIo(String),
    Fault(String),
}

impl SentError {
    fn of(error: &anyhow::Error) -> Self {
        if let Some(failure) = error.downcast_ref::<Failure>() {
            let Failure { kind, message, details, help } = failure.clone();
            return Self::Failure { kind, message, details, help };
        }
        if let Some(code) = error.root_cause().downcast_ref::<io::Error>().and_then(io::Error::raw_os_error) {
            let has_context = error.chain().len() > 1;
            return Self::Os { context: has_context.then(|| error.to_string()), code };
        }
        let text = format!("{error:#}");
        if error.chain().any(|cause| cause.is::<io::Error>()) { Self::OtherIo(text) } else { Self::Fault(text) }
    }

    fn into_error(self) -> anyhow::Error {
        match self {
            Self::Failure { kind, message, details, help } => Failure { kind, message, details, help }.into(),
            Self::Os { context: None, code } => io::Error::from_raw_os_error(code).into(),
            Self::Os { context: Some(context), code } => anyhow!(io::Error::from_raw_os_error(code)).context(context),
            Self::OtherIo(text) => io::Error::other(text).into(),
            Self::Fault(text) => anyhow!(text),
        }
    }
}

fn encode(value: &impl Serialize, relocation: Option<&Relocation>) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(relocated(line, relocation))
}

/// `None` if the other side has ended, perhaps in the middle of a line.
fn receive<T: DeserializeOwned>(from: &mut impl BufRead, relocation: Option<&Relocation>) -> Result<Option<T>> {
    let mut line = Vec::new();
    from.read_until(b'\n', &mut line)?;
    if !line.ends_with(b"\n") {
        return Ok(None);
    }
    Ok(Some(serde_json::from_slice(&relocated(line, relocation))?))
}

fn relocated(line: Vec<u8>, relocation: Option<&Relocation>) -> Vec<u8> {
    match relocation {
        Some(relocation) => relocation.apply(&line),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_lines_are_answered_with_their_paths_moved_and_attachments_as_they_are() {
        let input = b"\"/home/a\"\n\"cut sho".as_slice();
        let mut requests = Requests { input, output: Vec::new(), inward: None, outward: None };
        requests.relocate(Relocation::new("home", "live"), Relocation::new("live", "home"));
        let echo = |path: String| Ok(Answer { attachment: path.clone().into(), value: path });
        requests.answer_all(echo).unwrap();
        assert_eq!(requests.output, b"{\"Ok\":\"/home/a\"}\n/live/a");
    }

    #[test]
    fn an_error_keeps_its_kind_and_its_words() {
        let send = |error: anyhow::Error| {
            let received = SentError::of(&error).into_error();
            assert_eq!(format!("{received:#}"), format!("{error:#}"));
            received
        };
        let failure = send(Failure::baseline("it fails").help("mend it").into());
        assert_eq!(failure.downcast_ref::<Failure>().unwrap().help.as_deref(), Some("mend it"));
        let full = send(anyhow!(io::Error::from_raw_os_error(libc::ENOSPC)).context("cannot write"));
        assert_eq!(full.downcast_ref::<io::Error>().unwrap().kind(), io::ErrorKind::StorageFull);
        assert!(send(io::Error::from_raw_os_error(libc::EIO).into()).is::<io::Error>());
        assert!(send(io::Error::other("no code").into()).is::<io::Error>());
        assert!(!send(anyhow!("a fault")).is::<io::Error>());
    }
}
