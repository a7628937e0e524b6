//! The terminal of `sievert case record`, as the page shows it.

use std::io;

use serde::Serialize;

use sievert_sys::terminal::{Console, KEEP_QUESTION, RECORDING};

/// Of a longer conversation, only the end is kept.
const LONGEST_SCREEN: usize = 256 << 10;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The project is being built.
    Starting,
    Talking,
    /// The program has ended, and Sievert asks whether to keep the case.
    Deciding,
    Decided,
}

pub struct WebConversation {
    /// `None` once it has been hung up.
    console: Option<Console>,
    screen: Vec<u8>,
    phase: Phase,
}

impl WebConversation {
    pub fn on(console: Console) -> Self {
        Self { console: Some(console), screen: Vec::new(), phase: Phase::Starting }
    }

    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// All that has been printed and typed.
    pub fn screen(&self) -> String {
        String::from_utf8_lossy(&self.screen).into_owned()
    }

    /// The same without Sievert's own prompts, for which the page has buttons.
    pub fn dialogue(&self) -> String {
        let screen = self.screen().replace("\r\n", "\n");
        let start = screen.split_once(RECORDING).map_or(screen.as_str(), |(_, rest)| rest.trim_start_matches('\n'));
        match (self.phase, start.rsplit_once(KEEP_QUESTION)) {
            (Phase::Deciding, Some((before, _))) => before.to_owned(),
            // What follows the answer tells what became of the case.
            (Phase::Decided, Some((_, after))) => after.split_once('\n').map_or("", |(_, rest)| rest).to_owned(),
            _ => start.to_owned(),
        }
    }

    /// Takes in what has been printed since the last call.
    pub fn read(&mut self) {
        let Some(console) = &self.console else { return };
        console.read_into(&mut self.screen);
        if self.phase == Phase::Starting && self.screen().contains(RECORDING) {
            self.phase = Phase::Talking;
        }
        if self.phase != Phase::Starting && self.screen.ends_with(KEEP_QUESTION.as_bytes()) {
            self.phase = Phase::Deciding;
        } else if self.phase == Phase::Deciding {
            // It was the program that printed those words.
            self.phase = Phase::Talking;
        }
        self.screen.drain(..self.screen.len().saturating_sub(LONGEST_SCREEN));
    }

    /// What is typed shows on the screen too, as on any terminal.
    pub fn type_in(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.read();
        let Some(console) = &self.console else { return Err(io::Error::other("the conversation has ended")) };
        console.write(bytes)?;
        self.screen.extend(bytes.iter().filter(|byte| **byte >= b'\t'));
        if self.phase == Phase::Deciding && bytes.ends_with(b"\n") {
            self.phase = Phase::Decided;
        }
        Ok(())
    }

    /// Whether it was hung up before anyone had decided on the case.
    pub fn is_broken_off(&self) -> bool {
        self.console.is_none() && self.phase != Phase::Decided
    }

    pub fn hang_up(&mut self) {
        self.console = None;
    }
}
