//! Records what a tester types to a program on a terminal.
//!
//! The program gets the same kind of terminal as in a replay. The tester's own terminal echoes and edits each line, so
//! only finished lines are passed on and recorded.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};

use super::streams::Streams;
use super::sys::{blank, sys};
use sievert_model::test::Invocation;

/// What `case record` prints before and after the conversation. The UI tells the stages of a recording by them.
pub const RECORDING: &str = "Recording. Ctrl-D ends the input, and Ctrl-C the program.";
pub const KEEP_QUESTION: &str = "Keep this case? [Y/n] ";

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

#[derive(Default)]
pub struct Conversation {
    pub typed: Vec<u8>,
    /// The tester ended the program with Ctrl-C.
    pub was_cut_short: bool,
}

/// While this lives, Ctrl-C signals nobody: it ends the line, like Enter.
struct Keyboard {
    file: File,
    saved: libc::termios,
}

impl Keyboard {
    fn take() -> io::Result<Self> {
        let (file, mut saved) = (File::from(io::stdin().as_fd().try_clone_to_owned()?), blank::<libc::termios>());
        sys!(libc::tcgetattr(file.as_raw_fd(), &mut saved))?;
        let mut modes = saved;
        modes.c_lflag &= !libc::ISIG;
        modes.c_cc[libc::VEOL] = CTRL_C;
        sys!(libc::tcsetattr(file.as_raw_fd(), libc::TCSANOW, &modes))?;
        Ok(Self { file, saved })
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        let _ = sys!(libc::tcsetattr(self.file.as_raw_fd(), libc::TCSANOW, &self.saved));
    }
}

/// Asks for one line. `None` if the answer is Ctrl-C or Ctrl-D.
pub fn ask(question: &str) -> io::Result<Option<String>> {
    let (mut keyboard, mut buffer) = (Keyboard::take()?, [0; 4096]);
    io::stderr().write_all(question.as_bytes())?;
    let count = keyboard.file.read(&mut buffer)?;
    let answer = buffer[..count].strip_suffix(b"\n").map(|line| String::from_utf8_lossy(line).into_owned());
    if answer.is_none() {
        io::stderr().write_all(b"\n")?;
    }
    Ok(answer)
}

/// The program and all that it starts end with this.
struct Program(Child);

impl Drop for Program {
    fn drop(&mut self) {
        let _ = sys!(libc::kill(-(self.0.id() as libc::pid_t), libc::SIGKILL));
        let _ = self.0.wait();
    }
}

fn start(invocation: &Invocation, streams: &Streams) -> io::Result<Program> {
    let mut command = Command::new(invocation.folder.join(&invocation.argv[0]));
    command.arg0(&invocation.argv[0]).args(&invocation.argv[1..]).current_dir(&invocation.folder);
    spawn_on(streams, &mut command).map(Program)
}

fn spawn_on(streams: &Streams, command: &mut Command) -> io::Result<Child> {
    let [input, output, errors] = &streams.theirs;
    command.stdin(input.try_clone()?).stdout(output.try_clone()?).stderr(errors.try_clone()?);
    let take_terminal = || sys!(libc::setsid()).and_then(|_| sys!(libc::ioctl(0, libc::TIOCSCTTY, 0))).map(drop);
    // SAFETY: between fork and exec the closure makes two system calls and allocates nothing.
    unsafe { command.pre_exec(take_terminal) }.spawn()
}

/// The far side of a command's terminal, for a tester who is somewhere else. Dropping it hangs up.
pub struct Console(File);

impl Console {
    pub fn spawn(command: &mut Command) -> io::Result<(Child, Self)> {
        let streams = Streams::terminal(&[])?;
        Ok((spawn_on(&streams, command.env("TERM", "dumb"))?, Self(streams.readers[0].try_clone()?)))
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
    let (streams, mut keyboard) = (Streams::terminal(&[])?, Keyboard::take()?);
    let mut program = start(invocation, &streams)?;
    let (mut screen, mut conversation) = (&streams.readers[0], Conversation::default());
    let (mut buffer, mut unsent, mut is_typing) = ([0; 4096], Vec::new(), true);
    loop {
        let has_ended = program.0.try_wait()?.is_some();
        // A program that prints without end must not keep the keyboard waiting.
        for _ in 0..if has_ended { 1024 } else { 16 } {
            let Ok(count @ 1..) = screen.read(&mut buffer) else { break };
            io::stdout().write_all(&buffer[..count])?;
        }
        io::stdout().flush()?;
        if has_ended {
            return Ok(conversation);
        }
        let sent = screen.write(&unsent).unwrap_or(0);
        unsent.drain(..sent);

        let watch = |file: &File| libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        let mut ready = [watch(&keyboard.file), watch(screen)];
        if sys!(libc::poll(ready.as_mut_ptr(), 2, 20)).is_err() || ready[0].revents == 0 {
            continue;
        } else if program.0.try_wait()?.is_some() {
            // That line is the answer to the next question.
            continue;
        }
        let count = keyboard.file.read(&mut buffer)?;
        match &buffer[..count] {
            line if line.contains(&CTRL_C) || ready[0].revents & libc::POLLHUP != 0 => {
                return Ok(Conversation { was_cut_short: true, ..conversation });
            }
            _ if !is_typing => {}
            // As in a replay, a program that reads on finds the end again.
            [] => {
                is_typing = false;
                unsent.extend([CTRL_D; 4]);
            }
            line => {
                conversation.typed.extend(line);
                unsent.extend(line);
            }
        }
    }
}
