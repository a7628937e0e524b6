//! One command of Sievert's, run for the page. Being a process of its own, it does just what the command line does.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::model::event::Event;
use crate::process::interrupt;
use crate::process::terminal::Console;
use crate::project::cases_file;

const COMMANDS: [&str; 7] = ["session", "case", "mutant", "mutate", "report", "operators", "affected"];
/// Of a conversation on a terminal, only the end is kept.
const LONGEST_SCREEN: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    args: Vec<String>,
    /// More arguments, as the user typed them, in shell quoting. They go after `--`.
    #[serde(default)]
    words: String,
    #[serde(default)]
    stdin: String,
    #[serde(default)]
    terminal: bool,
    /// What the page shows while it runs.
    title: Option<String>,
    pub session: Option<String>,
}

#[derive(Serialize)]
pub struct State {
    /// The exit status, once it has ended.
    pub status: Option<i32>,
    stdout: String,
    /// Standard error, without the stages and progress.
    messages: Vec<String>,
    stage: Option<String>,
    progress: Option<[usize; 2]>,
}

pub struct Job {
    pub title: Option<String>,
    inner: Mutex<Inner>,
}

struct Inner {
    child: Child,
    console: Option<Console>,
    readers: Vec<JoinHandle<()>>,
    output: [Vec<u8>; 2],
}

impl Job {
    pub fn start(order: Order, flags: &[OsString]) -> Result<Arc<Self>> {
        ensure!(order.args.first().is_some_and(|name| COMMANDS.contains(&&**name)), "the UI has no such command");
        let mut command = Command::new(std::env::current_exe()?);
        command
            .args(flags)
            .args(order.session.map(|name| format!("--session={name}")))
            .arg("--events")
            .args(&order.args);
        let words = cases_file::words(&order.words)?;
        command.args((!words.is_empty()).then_some("--")).args(words).env("NO_COLOR", "1").stderr(Stdio::piped());
        let (mut child, console) = match order.terminal {
            true => Console::spawn(&mut command).map(|(child, console)| (child, Some(console)))?,
            false => (command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?, None),
        };
        if let Some(mut stdin) = child.stdin.take() {
            std::thread::spawn(move || stdin.write_all(order.stdin.as_bytes()));
        }
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let inner = Inner { child, console, readers: Vec::new(), output: Default::default() };
        let job = Arc::new(Self { title: order.title, inner: Mutex::new(inner) });
        let readers = [stdout.map(|pipe| job.collect(0, pipe)), stderr.map(|pipe| job.collect(1, pipe))];
        job.inner().readers.extend(readers.into_iter().flatten());
        Ok(job)
    }

    fn inner(&self) -> MutexGuard<'_, Inner> {
        self.inner.lock().expect("no thread panicked")
    }

    fn collect(self: &Arc<Self>, stream: usize, mut pipe: impl Read + Send + 'static) -> JoinHandle<()> {
        let (job, mut buffer) = (self.clone(), vec![0; 1 << 16]);
        std::thread::spawn(move || {
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                job.inner().output[stream].extend(&buffer[..count]);
            }
        })
    }

    /// Until it has ended, or for `longest`.
    pub fn wait(&self, longest: Duration) {
        let started = Instant::now();
        while started.elapsed() < longest && matches!(self.inner().status(), Ok(None)) {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn state(&self) -> Result<State> {
        let mut inner = self.inner();
        let status = inner.status()?;
        let [stdout, stderr] = &inner.output;
        let stdout = if status.is_some() || inner.console.is_some() {
            String::from_utf8_lossy(stdout).into()
        } else {
            String::new()
        };
        let mut state = State { status, stdout, messages: Vec::new(), stage: None, progress: None };
        for line in String::from_utf8_lossy(stderr).lines() {
            match serde_json::from_str(line) {
                Ok(Event::Stage(name)) => (state.stage, state.progress) = (Some(name), None),
                Ok(Event::Progress { done, total }) => state.progress = Some([done, total]),
                Ok(Event::Note(text)) => state.messages.push(text),
                Ok(Event::Warning(text)) => state.messages.push(format!("warning: {text}")),
                Err(_) => state.messages.push(line.to_owned()),
            }
        }
        Ok(state)
    }

    /// What is typed shows on the screen too, as on any terminal.
    pub fn type_in(&self, bytes: &[u8]) -> Result<()> {
        let mut inner = self.inner();
        inner.status()?;
        inner.console.as_ref().context("this command has no terminal")?.write(bytes)?;
        inner.output[0].extend(bytes.iter().filter(|byte| **byte >= b'\t'));
        Ok(())
    }

    pub fn cancel(&self) {
        let mut inner = self.inner();
        inner.console = None;
        if matches!(inner.child.try_wait(), Ok(None)) {
            interrupt::pass_on(inner.child.id());
        }
    }
}

impl Inner {
    /// `None` until it has ended and all its output has been read.
    fn status(&mut self) -> Result<Option<i32>> {
        let ended = self.child.try_wait()?.filter(|_| self.readers.iter().all(JoinHandle::is_finished));
        if let Some(console) = &self.console {
            let screen = &mut self.output[0];
            console.read_into(screen);
            screen.drain(..screen.len().saturating_sub(LONGEST_SCREEN));
        }
        Ok(ended.map(|status| status.code().unwrap_or(130)))
    }
}
