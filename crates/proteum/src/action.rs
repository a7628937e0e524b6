//! What a command of Proteum's is translated into.

use std::fmt::Display;
use std::io;
use std::path::PathBuf;

pub enum ProteumAction {
    /// The arguments of a Sievert command.
    Run(Vec<String>),
    Print(String),
    Write(PathBuf, Vec<u8>),
}

/// Runs `command`, whose words are separated by spaces, with `arguments` after it.
pub fn run(command: &str, arguments: Vec<String>) -> ProteumAction {
    ProteumAction::Run(command.split(' ').map(String::from).chain(arguments).collect())
}

/// Runs `command` on `items`. To Sievert's commands an empty list means "all", so that makes no command.
pub fn run_on(command: &str, items: Vec<String>) -> Vec<ProteumAction> {
    if items.is_empty() { Vec::new() } else { vec![run(command, items)] }
}

/// Prints what `write` writes.
pub fn print(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> io::Result<ProteumAction> {
    let mut text = Vec::new();
    write(&mut text)?;
    Ok(ProteumAction::Print(String::from_utf8_lossy(&text).into_owned()))
}

/// `--name=value`, if there is a value. This form holds even if the value starts with a dash.
pub fn flag(name: &str, value: Option<impl Display>) -> Option<String> {
    value.map(|value| format!("--{name}={value}"))
}
