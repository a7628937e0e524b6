//! Standard output. A reader that goes away, as `head` does, changes neither a command's work nor its exit status.

use std::io::{self, BufWriter, ErrorKind, Write};
use std::process::ExitCode;

use anyhow::Result;
use sievert_report::printable;

/// Drops what nobody is left to read.
struct Unheeded<W>(W);

impl<W: Write> Write for Unheeded<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self.0.write(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(bytes.len()),
            written => written,
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        match self.0.flush() {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            flushed => flushed,
        }
    }
}

/// Buffered, and in colour only where colour is wanted.
pub fn stdout() -> impl Write {
    BufWriter::with_capacity(1 << 16, Unheeded(anstream::stdout().lock()))
}

/// Passes every byte on as it is.
pub fn raw_stdout() -> impl Write {
    Unheeded(io::stdout().lock())
}

/// Ends a command whose result is one line.
pub fn say(done: &str) -> Result<ExitCode> {
    writeln!(raw_stdout(), "{}", printable(done))?;
    Ok(ExitCode::SUCCESS)
}
