//! Reads the text that `/proc` gives about a process. proc(5) describes the formats.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::family::Pid;

/// One of the files that describe the process `pid`.
pub fn path(pid: Pid, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

/// The names of programs and files in these texts need not be UTF-8.
pub fn read(path: &Path) -> io::Result<String> {
    Ok(String::from_utf8_lossy(&fs::read(path)?).into_owned())
}

/// The value on the line `NAME: VALUE` of a file such as `status` or `fdinfo/N`.
pub fn field<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':')).map(str::trim)
}

/// A set of signals, as `status` lists those that are pending, caught or ignored.
#[derive(Clone, Copy)]
pub struct Signals(u64);

impl Signals {
    pub fn in_status(status: &str, name: &str) -> Option<Self> {
        hexadecimal(field(status, name)?).map(Self)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, signal: i32) -> bool {
        self.0 & (1 << (signal - 1)) != 0
    }
}

/// A line of `maps`.
pub struct MappedRange<'a> {
    pub addresses: Range<u64>,
    /// Such as `r-xp`.
    rights: &'a str,
    /// Where the range starts in its file.
    pub offset: u64,
    /// The path of its file, a word such as `[stack]`, or nothing.
    pub name: &'a str,
}

impl<'a> MappedRange<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(6, ' ');
        let (start, end) = fields.next()?.split_once('-')?;
        let rights = fields.next()?;
        let offset = hexadecimal(fields.next()?)?;
        // The device and the inode come between.
        let name = fields.nth(2).unwrap_or_default().trim_start();
        Some(Self { addresses: hexadecimal(start)?..hexadecimal(end)?, rights, offset, name })
    }

    pub fn is_writable(&self) -> bool {
        self.rights.contains('w')
    }

    pub fn is_executable(&self) -> bool {
        self.rights.contains('x')
    }

    /// Whether other processes see what is written to it.
    pub fn is_shared(&self) -> bool {
        self.rights.ends_with('s')
    }

    pub fn is_control_file(&self) -> bool {
        self.name.ends_with("/control")
    }
}

fn hexadecimal(digits: &str) -> Option<u64> {
    u64::from_str_radix(digits, 16).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_maps_may_name_a_path_with_spaces_or_nothing() {
        let code = MappedRange::parse("1000-3000 r-xp 00002000 fe:01 1234      /my project/a.out").unwrap();
        assert!(code.is_executable() && !code.is_writable() && !code.is_shared());
        assert_eq!((code.addresses, code.offset, code.name), (0x1000..0x3000, 0x2000, "/my project/a.out"));

        let anonymous = MappedRange::parse("4000-5000 rw-s 00000000 00:00 0").unwrap();
        assert!(anonymous.is_writable() && anonymous.is_shared() && anonymous.name.is_empty());
    }

    #[test]
    fn signals_are_numbered_from_one() {
        let status = "SigPnd:\t0000000000000000\nSigCgt:\t0000000000010000\n";
        assert!(Signals::in_status(status, "SigPnd").unwrap().is_empty());
        let caught = Signals::in_status(status, "SigCgt").unwrap();
        assert!(caught.contains(17) && !caught.contains(16));
        assert!(Signals::in_status(status, "Sig").is_none());
    }
}
