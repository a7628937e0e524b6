//! Records what a tester types to a program on a terminal.
//!
//! The program gets the same kind of terminal as in a replay. The tester's own terminal echoes and edits each line, so
//! only finished lines are passed on and recorded.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use rustix::event::PollFlags;
use rustix::termios::{LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr};
use sievert_model::test::Invocation;

use crate::command::log_invocation;
use crate::family;
use crate::readiness::{self, is_ready, readable};
use crate::streams::{self, END_OF_INPUT, Streams};

/// What `case record` prints before and after the conversation. The UI tells the stages of a recording by them.
pub const RECORDING: &str = "Recording. Ctrl-D ends the input, and Ctrl-C the program.";
pub const KEEP_QUESTION: &str = "Keep this case? [Y/n] ";

const CTRL_C: u8 = 3;
/// The most that a terminal gives in one read, and so the longest line.
const CHUNK: usize = 4096;
/// A program that prints without end must not keep the keyboard waiting, so only this much is shown at a time.
const CHUNKS_IN_A_TURN: usize = 16;
/// Even after the program's end, a process that it has left behind may print on.
const CHUNKS_AT_THE_END: usize = 1024;
/// How often to look whether the program has ended.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Conversation {
    pub typed: Vec<u8>,
    /// The tester ended the program with Ctrl-C.
    pub was_cut_short: bool,
}

/// While this lives, Ctrl-C signals nobody: it ends the line, like Enter.
struct Keyboard {
    file: File,
    saved: Termios,
}

impl Keyboard {
    fn take() -> io::Result<Self> {
        let file = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let saved = tcgetattr(&file)?;
        let mut modes = saved.clone();
        modes.local_modes.remove(LocalModes::ISIG);
        modes.special_codes[SpecialCodeIndex::VEOL] = CTRL_C;
        tcsetattr(&file, OptionalActions::Now, &modes)?;
        Ok(Self { file, saved })
    }

    /// The next line, with the key that ended it. It is empty for Ctrl-D.
    fn read_line(&mut self) -> io::Result<Vec<u8>> {
        let mut buffer = [0; CHUNK];
        let count = self.file.read(&mut buffer)?;
        Ok(buffer[..count].to_vec())
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.file, OptionalActions::Now, &self.saved);
    }
}

/// Asks for one line. `None` if the answer is Ctrl-C or Ctrl-D.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    let mut keyboard = Keyboard::take()?;
    io::stderr().write_all(question.as_bytes())?;
    let line = keyboard.read_line()?;
    let Some(answer) = line.strip_suffix(b"\n") else {
        io::stderr().write_all(b"\n")?;
        return Ok(None);
    };
    Ok(Some(String::from_utf8_lossy(answer).into_owned()))
}

/// The program and all that it starts end with this.
struct Program<'a> {
    child: Child,
    invocation: &'a Invocation,
    started: Instant,
}

impl<'a> Program<'a> {
    fn start(invocation: &'a Invocation, streams: &Streams) -> io::Result<Self> {
        let mut command = Command::new(invocation.folder.join(&invocation.argv[0]));
        command.arg0(&invocation.argv[0]).args(&invocation.argv[1..]).current_dir(&invocation.folder);
        Ok(Self { child: spawn_on(streams, &mut command)?, invocation, started: Instant::now() })
    }

    fn has_ended(&mut self) -> io::Result<bool> {
        Ok(self.child.try_wait()?.is_some())
    }
}

impl Drop for Program<'_> {
    fn drop(&mut self) {
        let _ = killpg(family::pid_of(&self.child), Signal::SIGKILL);
        if let Ok(status) = self.child.wait() {
            log_invocation(self.invocation, status, self.started.elapsed());
        }
    }
}

/// Starts `command` in a session of its own, with the terminal of `streams`.
fn spawn_on(streams: &Streams, command: &mut Command) -> io::Result<Child> {
    streams.connect(command)?;
    let start_session = || {
        rustix::process::setsid()?;
        streams::take_terminal()
    };
    // SAFETY: between fork and exec the closure makes two system calls. It allocates nothing and takes no lock.
    unsafe { command.pre_exec(start_session) };
    command.spawn()
}

/// The far side of a command's terminal, for a tester who is somewhere else. Dropping it hangs up.
pub struct Console(File);

impl Console {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let streams = Streams::terminal(&[])?;
        let child = spawn_on(&streams, command.env("TERM", "dumb"))?;
        Ok((child, Self(streams.readers[0].try_clone()?)))
    }

    /// Appends what has been printed since the last call. It never waits.
    pub fn read_into(&self, screen: &mut Vec<u8>) {
        // The error says only that there is no more for now.
        let _ = (&self.0).take(1 << 20).read_to_end(screen);
    }

    pub fn write(&self, typed: &[u8]) -> io::Result<()> {
        (&self.0).write_all(typed)
    }
}

/// Runs the program until it ends or the tester types Ctrl-C. Standard input must be a terminal.
pub fn converse(invocation: &Invocation) -> io::Result<Conversation> {
    let streams = Streams::terminal(&[])?;
    let mut keyboard = Keyboard::take()?;
    let mut program = Program::start(invocation, &streams)?;
    let mut terminal = &streams.readers[0];

    let mut typed = Vec::new();
    // What has been typed, and the program's terminal has not yet taken.
    let mut unsent = Vec::new();
    let mut has_input_ended = false;
    while !program.has_ended()? {
        show(terminal, CHUNKS_IN_A_TURN)?;
        let sent = terminal.write(&unsent).unwrap_or(0);
        unsent.drain(..sent);

        let mut descriptors = [readable(&keyboard.file), readable(terminal)];
        readiness::wait(&mut descriptors, PATIENCE);
        let [keys, _] = &descriptors;
        // A line that comes after the program's end is the answer to the next question.
        if !is_ready(keys) || program.has_ended()? {
            continue;
        }
        let has_hung_up = keys.revents().contains(PollFlags::HUP);
        let line = keyboard.read_line()?;
        if has_hung_up || line.contains(&CTRL_C) {
            return Ok(Conversation { typed, was_cut_short: true });
        }
        if has_input_ended {
            continue;
        }
        if line.is_empty() {
            has_input_ended = true;
            unsent.extend(END_OF_INPUT);
        } else {
            typed.extend(&line);
            unsent.extend(&line);
        }
    }
    show(terminal, CHUNKS_AT_THE_END)?;
    Ok(Conversation { typed, was_cut_short: false })
}

/// Passes on to the tester what the program has printed so far.
fn show(mut terminal: &File, most_chunks: usize) -> io::Result<()> {
    let mut buffer = [0; CHUNK];
    for _ in 0..most_chunks {
        let Ok(count @ 1..) = terminal.read(&mut buffer) else { break };
        io::stdout().write_all(&buffer[..count])?;
    }
    io::stdout().flush()
}
