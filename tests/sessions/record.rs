//! `case record`, driven through a terminal as a tester would.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::json;

use crate::lab;
use crate::support::{Project, find};

const TALKER: &str = r#"#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int n;
    if (!isatty(0)) return 9;
    while (printf("%s? ", argv[1]), fflush(stdout), scanf("%d", &n) == 1)
        printf("square %d\n", n * n);
    puts("bye");
}
"#;

pub struct Terminal {
    child: Child,
    keyboard: File,
    screen: Receiver<Vec<u8>>,
    unread: String,
}

impl Terminal {
    pub fn start(project: &Project, arguments: &str) -> Self {
        let (mut master, mut slave) = (0, 0);
        // SAFETY: on success both descriptors are new, and nothing else owns them.
        let (keyboard, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut master, &mut slave, null_mut(), null(), null()), 0);
            (File::from_raw_fd(master), OwnedFd::from_raw_fd(slave))
        };
        let mut command = project.command(arguments);
        command.stdin(terminal.try_clone().unwrap()).stdout(terminal.try_clone().unwrap()).stderr(terminal);
        // SAFETY: the closure makes two system calls. They give Sievert the terminal, so that Ctrl-C can signal it.
        unsafe {
            command.pre_exec(|| {
                let is_taken = libc::setsid() >= 0 && libc::ioctl(0, libc::TIOCSCTTY, 0) == 0;
                if is_taken { Ok(()) } else { Err(std::io::Error::last_os_error()) }
            });
        }
        let ((sender, screen), mut reader) = (channel(), keyboard.try_clone().unwrap());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while reader.read(&mut buffer).is_ok_and(|count| count > 0 && sender.send(buffer[..count].to_vec()).is_ok())
            {
            }
        });
        Self { child: command.spawn().unwrap(), keyboard, screen, unread: String::new() }
    }

    /// Waits for `prompt`, and then types `keys`.
    #[track_caller]
    pub fn answer(mut self, prompt: &str, keys: &str) -> Self {
        while !self.unread.contains(prompt) {
            let Ok(bytes) = self.screen.recv_timeout(Duration::from_secs(120)) else {
                panic!("no `{prompt}` in:\n{}", self.unread)
            };
            self.unread += &String::from_utf8_lossy(&bytes);
        }
        self.unread = self.unread.split_once(prompt).unwrap().1.to_owned();
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn ends_with(self, text: &str) {
        assert!(self.answer(text, "").child.wait().unwrap().success());
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn a_conversation_becomes_a_case_that_replays_on_a_terminal() {
    let project = lab(TALKER, "");
    Terminal::start(&project, "case record")
        .answer("Arguments: ", "'a number'\n")
        .answer("a number? ", "2\n")
        .answer("square 4", "7\x7f3\n")
        .answer("square 9", "\x04")
        .answer("bye", "")
        .answer("Keep this case?", "y\n")
        .ends_with("Added case 1");
    let case = &project.cases()[0];
    assert_eq!(json!([case["args"], case["stdin"], case["terminal"]]), json!([["a number"], "2\n3\n", true]));
    assert_eq!(case["stdout"], "a number? square 4\na number? square 9\na number? bye\n");

    let mutants = project.mutate("--operators OAAN,ORRN");
    assert_eq!(find(&mutants, "n * n", "n + n").status, "killed");
    assert_eq!(find(&mutants, "scanf(\"%d\", &n) == 1", "scanf(\"%d\", &n) >= 1").status, "survived");
}

#[test]
fn ctrl_c_ends_only_the_program_and_a_case_can_be_discarded() {
    let project = lab(TALKER, "");
    let interrupted = || {
        let terminal = Terminal::start(&project, "case record -- n").answer("n? ", "5\n");
        terminal.answer("square 25", "\x03").answer("cut short", "")
    };
    interrupted().answer("Keep this case?", "n\n").ends_with("Discarded");
    interrupted().answer("Keep this case?", "\n").ends_with("Added case 1");
    assert_eq!(project.each_case("stdin"), json!(["5\n"]));
    project.refused("case record").says("needs a terminal");
}
