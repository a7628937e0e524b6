//! The flags that give a case's input.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use sievert_model::case::{CaseInput, MOST_INPUT};
use sievert_model::failure::Failure;
use sievert_project::cases_file;

#[derive(Debug, clap::Args)]
pub struct FileFlags {
    /// A file of the project that the program reads; the case keeps a copy. May repeat
    #[arg(long, value_name = "PATH")]
    input_file: Vec<PathBuf>,
    /// A file that the program writes, to be compared like its output; may repeat
    #[arg(long, value_name = "PATH")]
    output_file: Vec<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct InputFlags {
    /// Take standard input from this file, or with `-` from Sievert's own
    #[arg(long, value_name = "FILE")]
    stdin: Option<PathBuf>,
    /// Type the input on a terminal
    #[arg(long)]
    terminal: bool,
    #[command(flatten)]
    files: FileFlags,
    /// The program's arguments
    #[arg(last = true, value_name = "ARG")]
    args: Vec<String>,
}

impl InputFlags {
    /// For a case whose input is yet to be typed.
    pub fn on_a_terminal(files: FileFlags, args: Vec<String>) -> Self {
        Self { stdin: None, terminal: true, files, args }
    }

    pub fn read(self, root: &Path) -> Result<CaseInput, Failure> {
        let stdin = match &self.stdin {
            None => Vec::new(),
            Some(path) if path == Path::new("-") => read_own_input()?,
            Some(path) => cases_file::read_limited(path, MOST_INPUT)?,
        };
        let relative = |path: &PathBuf| path.strip_prefix(root).unwrap_or(path).to_owned();
        let mut files = Vec::new();
        for path in &self.files.input_file {
            files.push((relative(path), cases_file::read_limited(path, MOST_INPUT)?));
        }
        let outputs = self.files.output_file.iter().map(relative).collect();

        let input = CaseInput { args: self.args, stdin, terminal: self.terminal, files, outputs };
        input.check()?;
        Ok(input)
    }
}

/// It may be a socket, which cannot be opened again as `/dev/stdin`.
fn read_own_input() -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    if let Err(error) = io::stdin().take(MOST_INPUT + 1).read_to_end(&mut bytes) {
        return Err(Failure::usage(format!("cannot read standard input: {error}")).help("give --stdin a file instead"));
    }
    if bytes.len() as u64 > MOST_INPUT {
        let failure = Failure::usage(format!("standard input is larger than the limit of {} MiB", MOST_INPUT >> 20));
        return Err(failure.help("use a smaller input"));
    }
    Ok(bytes)
}
