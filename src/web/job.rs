//! One command of Sievert's, run for the page. Being a process of its own, it does just what the command line does.

use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anstream::adapter::strip_str;
use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::conversation::{Phase, WebConversation};
use super::project::ServedProject;
use sievert_model::event::Event;
use sievert_project::cases_file;
use sievert_sys::interrupt;
use sievert_sys::terminal::Console;

const COMMANDS: [&str; 8] = ["session", "case", "mutant", "mutate", "report", "operators", "affected", "stats"];
/// The exit status that stands for a command that a signal has ended.
const INTERRUPTED: i32 = 130;

#[derive(PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    args: Vec<String>,
    /// More arguments, as the user typed them, in shell quoting. They go after `--`.
    #[serde(default)]
    words: String,
    #[serde(default)]
    stdin: String,
    #[serde(default)]
    pub terminal: bool,
    /// What the page shows while it runs. A job without one is a mere question.
    pub title: Option<String>,
    session: Option<String>,
    /// What the page means to do with the result. It is handed back, so that any tab can finish the job.
    #[serde(default)]
    pub sequel: Value,
}

#[derive(Default, Serialize)]
pub struct JobState {
    /// The exit status, once it has ended.
    pub status: Option<i32>,
    stdout: String,
    /// Standard error, without the stages and progress.
    messages: Vec<String>,
    stage: Option<String>,
    progress: Option<[usize; 2]>,
    /// For a command on a terminal: how far the conversation is, and what has been said.
    phase: Option<Phase>,
    dialogue: String,
}

pub struct WebJob {
    pub order: Order,
    process: Mutex<Process>,
}

struct Process {
    child: Child,
    conversation: Option<WebConversation>,
    readers: Vec<JoinHandle<()>>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl WebJob {
    pub fn start(order: Order, project: &ServedProject) -> Result<Arc<Self>> {
        ensure!(order.args.first().is_some_and(|name| COMMANDS.contains(&&**name)), "the UI has no such command");
        let mut command = project.sievert(order.session.as_deref())?;
        command.arg("--events").args(&order.args);
        let words = cases_file::words(&order.words)?;
        if !words.is_empty() {
            command.arg("--").args(words);
        }
        let (mut child, conversation) = if order.terminal {
            let (child, console) = Console::spawn(&mut command)?;
            (child, Some(WebConversation::on(console)))
        } else {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
            (command.spawn()?, None)
        };
        if let Some(mut pipe) = child.stdin.take() {
            let input = order.stdin.clone();
            std::thread::spawn(move || pipe.write_all(input.as_bytes()));
        }
        let pipes = child.stdout.take().zip(child.stderr.take());
        let process = Process { child, conversation, readers: Vec::new(), stdout: Vec::new(), stderr: Vec::new() };
        let job = Arc::new(Self { order, process: Mutex::new(process) });
        if let Some((stdout, stderr)) = pipes {
            let readers = vec![
                job.collect(stdout, |process| &mut process.stdout),
                job.collect(stderr, |process| &mut process.stderr),
            ];
            job.process().readers = readers;
        }
        Ok(job)
    }

    fn process(&self) -> MutexGuard<'_, Process> {
        self.process.lock().expect("no thread panicked")
    }

    fn collect(
        self: &Arc<Self>,
        mut pipe: impl Read + Send + 'static,
        into: fn(&mut Process) -> &mut Vec<u8>,
    ) -> JoinHandle<()> {
        let job = self.clone();
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                into(&mut job.process()).extend(&buffer[..count]);
            }
        })
    }

    pub fn is_running(&self) -> bool {
        matches!(self.process().status(), Ok(None))
    }

    /// Until it has ended, or for `longest`.
    pub fn wait(&self, longest: Duration) {
        let started = Instant::now();
        while started.elapsed() < longest && self.is_running() {
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    pub fn state(&self) -> Result<JobState> {
        let mut process = self.process();
        let mut state = JobState { status: process.status()?, ..JobState::default() };
        if let Some(conversation) = &process.conversation {
            state.stdout = conversation.screen();
            state.phase = Some(conversation.phase());
            state.dialogue = conversation.dialogue();
        } else if state.status.is_some() {
            state.stdout = String::from_utf8_lossy(&process.stdout).into_owned();
        }
        for line in String::from_utf8_lossy(&process.stderr).lines() {
            state.take_in(line);
        }
        Ok(state)
    }

    pub fn type_in(&self, bytes: &[u8]) -> Result<()> {
        Ok(self.process().conversation.as_mut().context("this command has no terminal")?.type_in(bytes)?)
    }

    pub fn cancel(&self) {
        let mut process = self.process();
        if let Some(conversation) = &mut process.conversation {
            conversation.hang_up();
        }
        if matches!(process.child.try_wait(), Ok(None)) {
            interrupt::pass_on(process.child.id());
        }
    }
}

impl JobState {
    /// Reads one line of standard error.
    fn take_in(&mut self, line: &str) {
        match serde_json::from_str(line) {
            Ok(Event::Stage(name)) => {
                self.stage = Some(name);
                self.progress = None;
            }
            Ok(Event::Progress { done, total }) => self.progress = Some([done, total]),
            Ok(Event::Note(text)) => self.messages.push(text),
            Ok(Event::Warning(text)) => self.messages.push(format!("warning: {text}")),
            // Build tools write here too, and some use colours whatever they are told.
            Err(_) => self.messages.push(strip_str(line).to_string()),
        }
    }
}

impl Process {
    /// `None` until it has ended and all its output has been read.
    fn status(&mut self) -> Result<Option<i32>> {
        let ended = self.child.try_wait()?;
        if let Some(conversation) = &mut self.conversation {
            conversation.read();
        }
        if ended.is_some() && self.conversation.as_ref().is_some_and(WebConversation::is_broken_off) {
            return Ok(Some(INTERRUPTED));
        }
        if !self.readers.iter().all(JoinHandle::is_finished) {
            return Ok(None);
        }
        Ok(ended.map(|status| status.code().unwrap_or(INTERRUPTED)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn standard_error_is_split_into_progress_and_plain_messages() {
        let mut state = JobState::default();
        state.take_in(r#"{"Stage":"Building"}"#);
        state.take_in(r#"{"Progress":{"done":1,"total":4}}"#);
        state.take_in("[\x1b[1;31mERROR\x1b[m] \x1b[01m\x1b[KCart.java:3\x1b[m");
        assert_eq!(state.stage.as_deref(), Some("Building"));
        assert_eq!(state.progress, Some([1, 4]));
        assert_eq!(state.messages, ["[ERROR] Cart.java:3"]);
    }
}
