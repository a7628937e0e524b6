//! What a reported system call means for the files and the servers that the processes depend on.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::history::{Change, Use};
use super::identity::Identity;
use super::ledger::Ledger;
use super::network::Servers;
use super::resolve::{self, Lookup, Reach, Resolved, Resolver, former_name, is_virtual};
use super::table::{Action, CHANGES_VIEW, Call, Links, OTHER_VIEW, Place};
use super::tracee::Tracee;
use super::{Stamp, interpreter, open};

/// The kernel follows four scripts, then a program and its loader.
const MOST_INTERPRETERS: usize = 6;

/// With AT_EACCESS, which is also AT_REMOVEDIR.
const KNOWN_AT_FLAGS: i32 = libc::AT_SYMLINK_NOFOLLOW
    | libc::AT_EACCESS
    | libc::AT_SYMLINK_FOLLOW
    | libc::AT_NO_AUTOMOUNT
    | libc::AT_EMPTY_PATH
    | libc::AT_STATX_FORCE_SYNC
    | libc::AT_STATX_DONT_SYNC;

#[derive(Clone, Copy)]
pub struct Caller {
    pub tracee: Tracee,
    pub number: i64,
    pub arguments: [u64; 6],
    /// Whether the call comes from the dynamic loader.
    pub is_loader: bool,
    /// Whether ptrace follows it, and so will see what it loads.
    pub is_held: bool,
}

/// A path as a call names it.
pub struct Named {
    /// A descriptor, or `AT_FDCWD`.
    pub folder: i32,
    /// If it is empty, the call is about `folder` itself, which may be any open file.
    pub path: PathBuf,
}

impl Caller {
    pub fn named(self, Place(folder, path): Place) -> io::Result<Named> {
        let folder = folder.map_or(libc::AT_FDCWD, |position| self.arguments[position] as i32);
        let path = match self.arguments[path] {
            0 => PathBuf::new(),
            address => self.tracee.path(address)?,
        };
        Ok(Named { folder, path })
    }

    fn flags(self, position: Option<usize>) -> u32 {
        position.map_or(0, |position| self.arguments[position] as u32)
    }

    fn at_flags(self, position: Option<usize>) -> io::Result<i32> {
        let flags = self.flags(position) as i32;
        if flags & !KNOWN_AT_FLAGS == 0 { Ok(flags) } else { Err(unknown_flags(flags as u64)) }
    }
}

impl Named {
    pub fn from_working_folder(path: PathBuf) -> Self {
        Self { folder: libc::AT_FDCWD, path }
    }

    fn is_descriptor(&self) -> bool {
        self.path.as_os_str().is_empty()
    }
}

pub fn unknown_flags(flags: u64) -> io::Error {
    io::Error::other(format!("the flags {flags:#x} are unknown"))
}

#[derive(Default)]
pub struct Observer {
    pub ledger: Ledger,
    resolver: Resolver,
    pub servers: Servers,
    /// The questions about a path that have been noted since the processes last changed a name. Interpreters ask the
    /// same ones thousands of times.
    asked: HashSet<(OsString, bool, Use)>,
    /// The programs whose interpreters have been noted since then.
    started: HashSet<(Stamp, Use)>,
}

impl Observer {
    /// Returns whether the call may wait for long, so that a signal is entitled to interrupt it.
    pub fn observe(&mut self, call: Call, caller: Caller) -> bool {
        self.interpret(call, caller).unwrap_or_else(|error| {
            self.failed(&format!("system call {}", caller.number), &error);
            false
        })
    }

    /// Notes that the tracer could not follow `what`.
    pub fn failed(&mut self, what: &str, error: &io::Error) {
        let gap = match error.raw_os_error() {
            // The process has been killed, or it gave a bad pointer or descriptor. Either way, the call has no effect.
            Some(libc::ESRCH | libc::EFAULT | libc::ENOENT) => return,
            Some(libc::EPERM | libc::EACCES) => "starts a process that may not be inspected".into(),
            _ => format!("could not be followed in {what} ({error})"),
        };
        self.ledger.gaps.insert(gap);
    }

    /// Notes a file that has been mapped as code.
    pub fn mapped(&mut self, tracee: Tracee, path: &Path) {
        // What it was run by has been noted, so a file that has lost its name since needs nothing more.
        if former_name(path).is_none()
            && let Err(error) = self.ask(tracee, &Named::from_working_folder(path.into()), true, Use::Load)
        {
            self.failed("starting a program", &error);
        }
    }

    /// Notes the file that a process has as its standard input from the start, if it is one.
    pub fn inherited_input(&mut self, tracee: Tracee) {
        let noted = self.find(tracee, &Named { folder: 0, path: PathBuf::new() }, false).map(|found| {
            let is_file = found.stamp.is_some_and(|stamp| stamp.is(libc::S_IFREG));
            self.ledger.used(&found, if is_file { Use::Read } else { Use::Look });
        });
        if let Err(error) = noted {
            self.failed("its standard input", &error);
        }
    }

    pub fn find(&mut self, tracee: Tracee, named: &Named, follow: bool) -> io::Result<Resolved> {
        let root = Path::new("/");
        if named.is_descriptor() {
            let path = tracee.file(&match named.folder {
                libc::AT_FDCWD => "cwd".to_owned(),
                descriptor => format!("fd/{descriptor}"),
            });
            // Following the descriptor's link would go too far if it is open on a link.
            let target = tracee.target(named.folder)?;
            let is_named = target.is_absolute() && former_name(&target).is_none();
            let path = if is_named { &target } else { &path };
            return self.resolver.resolve(tracee, Lookup { path, start: path, root, follow: !is_named });
        }
        if named.path.is_absolute() {
            return self.resolver.resolve(tracee, Lookup { path: &named.path, start: root, root, follow });
        }
        let start = start_of(tracee, named)?;
        self.resolver.resolve(tracee, Lookup { path: &start.join(&named.path), start: &start, root, follow })
    }

    /// As [`Self::find`], where the call's folder stands for `/`.
    pub fn find_in_root(&mut self, tracee: Tracee, named: &Named, follow: bool) -> io::Result<Resolved> {
        let root = start_of(tracee, named)?;
        let mut path = root.clone().into_os_string();
        path.push("/");
        path.push(&named.path);
        self.resolver.resolve(tracee, Lookup { path: path.as_ref(), start: &root, root: &root, follow })
    }

    /// Notes a use that changes nothing.
    fn ask(&mut self, tracee: Tracee, named: &Named, follow: bool, how: Use) -> io::Result<()> {
        if named.is_descriptor() {
            let found = self.find(tracee, named, follow)?;
            self.ledger.used(&found, how);
            return Ok(());
        }
        let root = Path::new("/");
        let start = if named.path.is_absolute() { root.into() } else { start_of(tracee, named)? };
        let question = (start.join(&named.path).into_os_string(), follow, how);
        if self.asked.contains(&question) {
            return Ok(());
        }
        let found = self.resolver.resolve(tracee, Lookup { path: question.0.as_ref(), start: &start, root, follow })?;
        self.ledger.used(&found, how);
        // What is absent may be about to appear, and a path through `/proc` leads elsewhere for each process.
        let is_virtual = is_virtual(question.0.as_ref()) || found.passed.iter().any(|(link, _)| is_virtual(link));
        if found.stamp.is_some() && found.reach == Reach::Whole && !is_virtual {
            self.asked.insert(question);
        }
        Ok(())
    }

    /// Notes an attempt to make, remove or replace what is at a path.
    pub fn replace(&mut self, found: &Resolved, is_blind: bool) {
        self.ledger.attempted(found, Change::Replace, is_blind);
        // Paths through it may come to lead elsewhere.
        if found.stamp.is_some_and(|stamp| stamp.is(libc::S_IFDIR)) {
            self.resolver.forget();
        }
        self.asked.clear();
        self.started.clear();
    }

    fn interpret(&mut self, call: Call, caller: Caller) -> io::Result<bool> {
        let Caller { tracee, arguments, .. } = caller;
        match call {
            Call::Open { place, flags } => {
                let how = open::How::new(arguments[flags] as i32, arguments[flags + 1]);
                return self.open(caller, place, how);
            }
            Call::OpenHow => return self.open(caller, Place(Some(0), 1), open::How::read(tracee, arguments[2])?),
            Call::Create => {
                let how = open::How::new(libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, arguments[1]);
                return self.open(caller, Place(None, 0), how);
            }
            Call::Path(action, place, links) => {
                let follow = match links {
                    Links::Follow => true,
                    Links::Keep => false,
                    Links::ByFlags(position) => caller.at_flags(Some(position))? & libc::AT_SYMLINK_NOFOLLOW == 0,
                };
                self.act(caller, action, &caller.named(place)?, follow)?;
            }
            Call::Descriptor(action) => {
                self.act(caller, action, &Named { folder: arguments[0] as i32, path: PathBuf::new() }, false)?;
            }
            Call::Measure => self.measure(tracee, arguments[0] as i32)?,
            Call::UnlinkAt => {
                let is_folder = caller.at_flags(Some(2))? & libc::AT_REMOVEDIR != 0;
                let action = if is_folder { Action::RemoveFolder } else { Action::Remove };
                self.act(caller, action, &caller.named(Place(Some(0), 1))?, false)?;
            }
            Call::Rename { from, to, flags } => self.rename(caller, from, to, caller.flags(flags))?,
            Call::Link { from, to, flags } => self.link(caller, from, to, caller.at_flags(flags)?)?,
            Call::Bind => self.bind(caller)?,
            Call::Send { address } => {
                self.send(tracee, arguments[address], arguments[address + 1])?;
                return Ok(true);
            }
            Call::SendMessage => return self.send_messages(tracee, arguments[1], 1),
            Call::SendMessages => return self.send_messages(tracee, arguments[1], caller.flags(Some(2)).into()),
            Call::CloneByStructure => {
                if tracee.word(arguments[0])? as u32 & OTHER_VIEW != 0 {
                    return Ok(self.escape(CHANGES_VIEW.into()));
                }
            }
            Call::Umask => self.ledger.uses_umask = true,
            Call::SetUser(count) => {
                // The largest id leaves a user as it is.
                let is_other = |id: &u64| ![Identity::own().user, u32::MAX].contains(&(*id as u32));
                self.ledger.has_other_user |= arguments[..count].iter().any(is_other);
            }
            Call::Escape(how) => return Ok(self.escape(how.into())),
            Call::UnknownRequest(name, position) => {
                let request = caller.flags(Some(position));
                return Ok(self.escape(format!("makes the {name} request {request:#x}, which Sievert does not know")));
            }
            Call::Unknown => {
                return Ok(self.escape(format!("makes system call {}, which Sievert does not know", caller.number)));
            }
            Call::Map | Call::Ptrace => {}
        }
        Ok(false)
    }

    /// Notes a call that the trace cannot account for. Returns that it may wait for long.
    fn escape(&mut self, gap: String) -> bool {
        self.ledger.gaps.insert(gap);
        true
    }

    fn act(&mut self, caller: Caller, action: Action, named: &Named, follow: bool) -> io::Result<()> {
        let tracee = caller.tracee;
        match action {
            // That is how libc does `fstat`.
            Action::Stat if named.is_descriptor() && named.folder != libc::AT_FDCWD => {
                return self.measure(tracee, named.folder);
            }
            Action::Stat => return self.ask(tracee, named, follow, Use::Stat),
            Action::Look => return self.ask(tracee, named, follow, Use::Look),
            Action::ReadAttributes => return self.ask(tracee, named, follow, Use::Attributes),
            Action::Exec => return self.exec(caller, named, follow),
            _ => {}
        }
        let found = self.find(tracee, named, follow)?;
        match action {
            Action::Resize => self.ledger.attempted(&found, Change::Amend, false),
            Action::Adjust | Action::WriteAttributes => {
                if action == Action::WriteAttributes {
                    self.ledger.used(&found, Use::Attributes);
                }
                self.ledger.attempted(&found, Change::Adjust, false);
                self.ledger.writes_in_place(&found);
            }
            Action::RemoveFolder => {
                self.ledger.needs_empty(&found);
                self.replace(&found, false);
            }
            _ => self.replace(&found, false),
        }
        Ok(())
    }

    /// Opening a file for reading has recorded its size, but opening it for writing has not.
    fn measure(&mut self, tracee: Tracee, descriptor: i32) -> io::Result<()> {
        if self.ledger.has_amended {
            let target = tracee.target(descriptor)?;
            self.ledger.measured(&former_name(&target).unwrap_or(target));
        }
        Ok(())
    }

    fn exec(&mut self, caller: Caller, named: &Named, follow: bool) -> io::Result<()> {
        let how = if caller.is_held { Use::Load } else { Use::Read };
        let mut program = self.find(caller.tracee, named, follow)?;
        for _ in 0..MOST_INTERPRETERS {
            let file = program.stamp.filter(|stamp| stamp.is(libc::S_IFREG) && program.reach == Reach::Whole);
            self.ledger.used(&program, if file.is_some() { how } else { Use::Look });
            let Some(stamp) = file else { break };
            if self.started.contains(&(stamp, how)) {
                break;
            }
            let unreadable = |error| io::Error::other(format!("{}: {error}", program.path.display()));
            let next = interpreter::of(&program.path).map_err(unreadable)?;
            // A relative name leads elsewhere from another folder.
            if next.as_ref().is_none_or(|path| path.is_absolute()) {
                self.started.insert((stamp, how));
            }
            let Some(path) = next else { break };
            program = self.find(caller.tracee, &Named::from_working_folder(path), true)?;
        }
        Ok(())
    }
}

/// The folder from which a relative path starts.
fn start_of(tracee: Tracee, named: &Named) -> io::Result<PathBuf> {
    let start = tracee.target(named.folder)?;
    let is_deleted = former_name(&start).is_some();
    if is_deleted && named.path.iter().any(|name| name == "..") {
        return Err(resolve::deleted_folder());
    }
    // Nothing can be found in a deleted folder, nor in a pipe.
    if is_deleted || !start.is_absolute() {
        return Err(io::Error::from_raw_os_error(libc::ENOENT));
    }
    Ok(start)
}
