//! What a reported system call means for the files and the servers that the processes depend on.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::filter::{Call, Place};
use super::ledger::{Change, Ledger, Use};
use super::network::{Address, Servers};
use super::resolve::{Resolved, Resolver, is_virtual};
use super::tracee::Tracee;

/// The size of `sockaddr_storage`.
const LONGEST_ADDRESS: u64 = 128;

#[derive(Clone, Copy)]
pub struct Caller {
    pub tracee: Tracee,
    pub arguments: [u64; 6],
    /// Whether the call comes from the dynamic loader.
    pub is_loader: bool,
    /// Whether ptrace follows it, and so will see what it loads.
    pub is_held: bool,
}

impl Caller {
    fn path(self, Place(folder, path): Place) -> io::Result<PathBuf> {
        let folder = folder.map_or(libc::AT_FDCWD, |position| self.arguments[position] as i32);
        absolute(self.tracee, folder, self.tracee.path(self.arguments[path])?)
    }
}

fn absolute(tracee: Tracee, folder: i32, path: PathBuf) -> io::Result<PathBuf> {
    Ok(if path.is_absolute() { path } else { tracee.target(folder)?.join(path) })
}

#[derive(Default)]
pub struct Observer {
    pub ledger: Ledger,
    resolver: Resolver,
    servers: Servers,
    /// The questions about a path that have been noted since the processes last changed a name. Interpreters ask the
    /// same ones thousands of times.
    asked: HashSet<(OsString, bool, Use)>,
}

impl Observer {
    /// Returns whether the call may wait for long, so that a signal is entitled to interrupt it.
    pub fn observe(&mut self, call: Call, caller: Caller) -> bool {
        self.interpret(call, caller).unwrap_or_else(|error| {
            // Any other error is the caller's too.
            if error.kind() == io::ErrorKind::PermissionDenied {
                self.ledger.gaps.insert("starts a process that may not be inspected".into());
            }
            false
        })
    }

    /// Notes a file that has been mapped as code.
    pub fn mapped(&mut self, tracee: Tracee, path: &Path) {
        self.ledger.used(&self.resolver.resolve(tracee, path, true), Use::Load);
    }

    fn find(&mut self, caller: Caller, place: Place, follow: bool) -> io::Result<Resolved> {
        Ok(self.resolver.resolve(caller.tracee, &caller.path(place)?, follow))
    }

    /// `path` may be relative to the working folder.
    fn find_named(&mut self, tracee: Tracee, path: PathBuf, follow: bool) -> io::Result<Resolved> {
        Ok(self.resolver.resolve(tracee, &absolute(tracee, libc::AT_FDCWD, path)?, follow))
    }

    fn ask(&mut self, caller: Caller, place: Place, follow: bool, how: Use) -> io::Result<()> {
        let question = (caller.path(place)?.into_os_string(), follow, how);
        if !self.asked.contains(&question) {
            let found = self.resolver.resolve(caller.tracee, question.0.as_ref(), follow);
            self.ledger.used(&found, how);
            // What is absent may be about to appear, and a path through `/proc` leads elsewhere for each process.
            if found.stamp.is_some() && !found.passed.iter().any(|(link, _)| is_virtual(link)) {
                self.asked.insert(question);
            }
        }
        Ok(())
    }

    fn note(&mut self, caller: Caller, place: Place, follow: bool, how: Use) -> io::Result<Resolved> {
        let found = self.find(caller, place, follow)?;
        self.ledger.used(&found, how);
        Ok(found)
    }

    fn replace(&mut self, caller: Caller, place: Place) -> io::Result<()> {
        let found = self.find(caller, place, false)?;
        if found.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR)) {
            self.resolver.forget();
        }
        self.asked.clear();
        // Whether the call succeeds depends on what is there.
        self.ledger.used(&found, Use::Look);
        self.ledger.changed(&found, Change::Replace);
        Ok(())
    }

    fn interpret(&mut self, call: Call, caller: Caller) -> io::Result<bool> {
        let Caller { tracee, arguments, .. } = caller;
        match call {
            Call::Open { place, flags } => return self.open(caller, place, arguments[flags] as i32),
            Call::OpenHow => return self.open(caller, Place(Some(0), 1), tracee.word(arguments[2])? as i32),
            Call::Truncate => return self.open(caller, Place(None, 0), libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC),
            Call::Stat { place, flags } => {
                let follow = flags.is_none_or(|flags| arguments[flags] as i32 & libc::AT_SYMLINK_NOFOLLOW == 0);
                self.ask(caller, place, follow, Use::Stat)?;
            }
            Call::StatLink => self.ask(caller, Place(None, 0), false, Use::Stat)?,
            Call::Look(place) => self.ask(caller, place, true, Use::Look)?,
            Call::LookAtLink(place) => self.ask(caller, place, false, Use::Look)?,
            Call::Exec(place) => {
                let how = if caller.is_held { Use::Load } else { Use::Read };
                let program = self.note(caller, place, true, how)?;
                if let Some(path) = interpreter(&program) {
                    let found = self.find_named(tracee, path, true)?;
                    self.ledger.used(&found, how);
                }
            }
            Call::MakeFolder(place) => {
                let found = self.find(caller, place, false)?;
                self.ledger.made_folder(&found);
            }
            Call::Make(place) | Call::Remove(place) => self.replace(caller, place)?,
            Call::Link(from, to) => self.note(caller, from, false, Use::Read).and_then(|_| self.replace(caller, to))?,
            Call::Rename(from, to) => self.rename(caller, from, to)?,
            Call::Bind => match address(tracee, arguments[1], arguments[2])? {
                Some(Address::Path(path)) => {
                    let found = self.find_named(tracee, path, false)?;
                    self.ledger.changed(&found, Change::Replace);
                }
                Some(Address::Abstract(name)) => drop(self.servers.names.insert(name)),
                Some(Address::Internet(_)) => self.servers.bind(tracee, arguments[0] as i32),
                None => {}
            },
            Call::Send { address: at } => return self.send(tracee, arguments[at], arguments[at + 1]),
            Call::SendMessage => {
                return self.send(tracee, tracee.word(arguments[1])?, tracee.word(arguments[1].wrapping_add(8))?);
            }
            Call::Escape(how) => drop(self.ledger.gaps.insert(how.into())),
            Call::Map | Call::Ptrace => {}
        }
        Ok(false)
    }

    fn open(&mut self, caller: Caller, place: Place, flags: i32) -> io::Result<bool> {
        let has = |flag: i32| flags & flag == flag;
        let found = self.find(caller, place, !has(libc::O_NOFOLLOW) && !has(libc::O_CREAT | libc::O_EXCL))?;
        let mode = flags & libc::O_ACCMODE;
        match found.stamp {
            _ if has(libc::O_TMPFILE) => self.ledger.used(&found, Use::Look),
            _ if has(libc::O_PATH) => self.ledger.used(&found, Use::Stat),
            None if has(libc::O_CREAT) => self.ledger.changed(&found, Change::Replace),
            None => self.ledger.used(&found, Use::Look),
            Some(_) if has(libc::O_CREAT | libc::O_EXCL) => self.ledger.used(&found, Use::Look),
            Some(stamp) if has(libc::O_TRUNC) && stamp.is(libc::S_IFREG) => {
                self.ledger.changed(&found, Change::Replace)
            }
            Some(_) => {
                if mode != libc::O_WRONLY {
                    self.ledger.used(&found, if caller.is_loader { Use::Load } else { Use::Read });
                }
                if mode != libc::O_RDONLY {
                    self.ledger.changed(&found, Change::Amend);
                }
            }
        }
        Ok(found.stamp.is_some_and(|stamp| stamp.is(libc::S_IFIFO)))
    }

    fn rename(&mut self, caller: Caller, from: Place, to: Place) -> io::Result<()> {
        let (source, target) = (self.note(caller, from, false, Use::Read)?, self.find(caller, to, false)?);
        let is_folder = source.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR));
        if is_folder && !self.ledger.is_own(&source.path) {
            self.ledger.gaps.insert(format!("moves the folder {}", source.path.display()));
        }
        if is_folder {
            self.ledger.made_folder(&target);
        } else if source.stamp.is_some() {
            self.ledger.changed(&target, Change::Replace);
        }
        self.replace(caller, from)
    }

    fn send(&mut self, tracee: Tracee, pointer: u64, length: u64) -> io::Result<bool> {
        let server = match address(tracee, pointer, length)? {
            Some(Address::Path(path)) => {
                let found = self.find_named(tracee, path, true)?;
                self.ledger.used(&found, Use::Look);
                (found.stamp.is_some() && !self.ledger.is_own(&found.path)).then(|| found.path.display().to_string())
            }
            Some(Address::Abstract(name)) => (!self.servers.names.contains(&name)).then(|| format!("@{name}")),
            Some(Address::Internet(address)) => (!self.servers.is_own(tracee, address)).then(|| address.to_string()),
            None => None,
        };
        self.ledger.gaps.extend(server.map(|server| format!("makes a network connection to {server}")));
        Ok(true)
    }
}

fn address(tracee: Tracee, pointer: u64, length: u64) -> io::Result<Option<Address>> {
    if pointer == 0 {
        return Ok(None);
    }
    // A length has 32 bits.
    let mut bytes = vec![0; (length & 0xffff_ffff).min(LONGEST_ADDRESS) as usize];
    tracee.read(pointer, &mut bytes)?;
    Ok(Address::parse(&bytes))
}

/// The program that a script's first line names. The kernel opens it with no system call to see.
fn interpreter(program: &Resolved) -> Option<PathBuf> {
    program.stamp.filter(|stamp| stamp.is(libc::S_IFREG))?;
    let mut start = [0; 256];
    let length = File::open(&program.path).and_then(|mut file| file.read(&mut start)).ok()?;
    let name = start[..length].strip_prefix(b"#!")?.trim_ascii_start().split(u8::is_ascii_whitespace).next()?;
    Some(OsStr::from_bytes(name).into())
}
