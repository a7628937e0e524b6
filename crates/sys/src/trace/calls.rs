//! What a reported system call means for the files and the servers that the processes depend on.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::history::{AttemptedChange, Sight, Use};
use super::identity::Identity;
use super::ledger::TraceLedger;
use super::network::Servers;
use super::resolve::{self, LastLink, Lookup, PathReach, Resolved, Resolver, former_name, is_virtual};
use super::table::{CHANGES_VIEW, Links, OTHER_VIEW, PathAction, PathArguments, SystemCall};
use super::tracee::Tracee;
use super::{PathStamp, interpreter, open};

/// The kernel follows four scripts, then a program and its loader.
const MOST_INTERPRETERS: usize = 6;

/// AT_REMOVEDIR is among them too, since it has the value of AT_EACCESS.
const KNOWN_AT_FLAGS: i32 = libc::AT_SYMLINK_NOFOLLOW
    | libc::AT_EACCESS
    | libc::AT_SYMLINK_FOLLOW
    | libc::AT_NO_AUTOMOUNT
    | libc::AT_EMPTY_PATH
    | libc::AT_STATX_FORCE_SYNC
    | libc::AT_STATX_DONT_SYNC;

/// A reported call, and the thread that makes it.
#[derive(Clone, Copy)]
pub struct CallingThread {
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

impl CallingThread {
    /// Reads the path that the arguments at this place name.
    pub fn named(self, PathArguments(folder, path): PathArguments) -> io::Result<Named> {
        let folder = folder.map_or(libc::AT_FDCWD, |position| self.arguments[position] as i32);
        let path = match self.arguments[path] {
            0 => PathBuf::new(),
            address => self.tracee.path(address)?,
        };
        Ok(Named { folder, path })
    }

    /// The flags in the argument at `position`; none if the call has no such argument.
    fn flags(self, position: Option<usize>) -> u32 {
        position.map_or(0, |position| self.arguments[position] as u32)
    }

    /// As [`Self::flags`], for `AT_` flags. An unknown one is an error.
    fn at_flags(self, position: Option<usize>) -> io::Result<i32> {
        let flags = self.flags(position) as i32;
        if flags & !KNOWN_AT_FLAGS == 0 { Ok(flags) } else { Err(unknown_flags(flags as u64)) }
    }

    fn last_link(self, links: Links) -> io::Result<LastLink> {
        let follows = match links {
            Links::Follow => true,
            Links::Keep => false,
            Links::ByFlags(position) => self.at_flags(Some(position))? & libc::AT_SYMLINK_NOFOLLOW == 0,
        };
        Ok(if follows { LastLink::Follow } else { LastLink::Keep })
    }
}

impl Named {
    pub fn from_working_folder(path: PathBuf) -> Self {
        Self { folder: libc::AT_FDCWD, path }
    }

    fn descriptor(descriptor: i32) -> Self {
        Self { folder: descriptor, path: PathBuf::new() }
    }

    fn is_descriptor(&self) -> bool {
        self.path.as_os_str().is_empty()
    }
}

pub fn unknown_flags(flags: u64) -> io::Error {
    io::Error::other(format!("the flags {flags:#x} are unknown"))
}

/// A use of a path that changes nothing.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    /// Absolute, and spelt as the call spelt it.
    path: OsString,
    last_link: LastLink,
    how: Use,
}

/// Turns reported calls into entries of the ledger. `open`, `names` and `sockets` hold more of its methods.
#[derive(Default)]
pub struct Observer {
    pub ledger: TraceLedger,
    resolver: Resolver,
    pub servers: Servers,
    /// The questions about a path that have been noted since the processes last changed a name. Interpreters ask the
    /// same ones thousands of times.
    asked: HashSet<Question>,
    /// The programs whose interpreters have been noted since then.
    started: HashSet<(PathStamp, Use)>,
}

impl Observer {
    /// Returns whether the call may wait for long, so that a signal is entitled to interrupt it.
    pub fn observe(&mut self, call: SystemCall, caller: CallingThread) -> bool {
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
            && let Err(error) = self.ask(tracee, &Named::from_working_folder(path.into()), LastLink::Follow, Use::Load)
        {
            self.failed("starting a program", &error);
        }
    }

    /// Notes the file that a process has as its standard input from the start, if it is one.
    pub fn inherited_input(&mut self, tracee: Tracee) {
        match self.find(tracee, &Named::descriptor(libc::STDIN_FILENO), LastLink::Keep) {
            Ok(found) if found.stamp.is_some_and(PathStamp::is_file) => self.ledger.used(&found, Use::Read),
            Ok(found) => self.ledger.used(&found, Use::Look),
            Err(error) => self.failed("its standard input", &error),
        }
    }

    /// Works out what the kernel will find for `named`.
    pub fn find(&mut self, tracee: Tracee, named: &Named, last_link: LastLink) -> io::Result<Resolved> {
        if named.is_descriptor() {
            return self.find_open_file(tracee, named.folder);
        }
        let root = Path::new("/");
        if named.path.is_absolute() {
            return self.resolver.resolve(tracee, Lookup { path: &named.path, start: root, root, last_link });
        }
        let start = start_of(tracee, named)?;
        self.resolver.resolve(tracee, Lookup { path: &start.join(&named.path), start: &start, root, last_link })
    }

    fn find_open_file(&mut self, tracee: Tracee, descriptor: i32) -> io::Result<Resolved> {
        let target = tracee.target(descriptor)?;
        let has_name = target.is_absolute() && former_name(&target).is_none();
        // Following the descriptor's link would go too far if it is open on a link.
        let (path, last_link) =
            if has_name { (target, LastLink::Keep) } else { (tracee.link_of(descriptor), LastLink::Follow) };
        self.resolver.resolve(tracee, Lookup { path: &path, start: &path, root: Path::new("/"), last_link })
    }

    /// As [`Self::find`], where the call's folder stands for `/`.
    pub fn find_in_root(&mut self, tracee: Tracee, named: &Named, last_link: LastLink) -> io::Result<Resolved> {
        let root = start_of(tracee, named)?;
        let mut path = root.clone().into_os_string();
        path.push("/");
        path.push(&named.path);
        self.resolver.resolve(tracee, Lookup { path: path.as_ref(), start: &root, root: &root, last_link })
    }

    /// Notes a use that changes nothing.
    fn ask(&mut self, tracee: Tracee, named: &Named, last_link: LastLink, how: Use) -> io::Result<()> {
        if named.is_descriptor() {
            let found = self.find(tracee, named, last_link)?;
            self.ledger.used(&found, how);
            return Ok(());
        }
        let root = Path::new("/");
        let start = if named.path.is_absolute() { root.into() } else { start_of(tracee, named)? };
        let path = start.join(&named.path);
        let question = Question { path: path.into_os_string(), last_link, how };
        if self.asked.contains(&question) {
            return Ok(());
        }
        let path = Path::new(&question.path);
        let found = self.resolver.resolve(tracee, Lookup { path, start: &start, root, last_link })?;
        self.ledger.used(&found, how);
        // What is absent may be about to appear, and a path through `/proc` leads elsewhere for each process.
        let is_virtual = is_virtual(path) || found.passed.iter().any(|(link, _)| is_virtual(link));
        if found.stamp.is_some() && found.reach == PathReach::Whole && !is_virtual {
            self.asked.insert(question);
        }
        Ok(())
    }

    /// Notes an attempt to make, remove or replace what is at a path.
    pub fn replace(&mut self, found: &Resolved, sight: Sight) {
        self.ledger.attempted(found, AttemptedChange::Replace, sight);
        // Paths through it may come to lead elsewhere.
        if found.stamp.is_some_and(PathStamp::is_folder) {
            self.resolver.forget();
        }
        self.asked.clear();
        self.started.clear();
    }

    /// Returns whether the call may wait for long.
    fn interpret(&mut self, call: SystemCall, caller: CallingThread) -> io::Result<bool> {
        let CallingThread { tracee, arguments, .. } = caller;
        match call {
            SystemCall::Open { place, flags } => {
                let how = open::How::new(arguments[flags] as i32, arguments[flags + 1]);
                return self.open(caller, place, how);
            }
            SystemCall::OpenHow => {
                return self.open(caller, PathArguments(Some(0), 1), open::How::read(tracee, arguments[2])?);
            }
            SystemCall::Create => {
                let how = open::How::new(libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC, arguments[1]);
                return self.open(caller, PathArguments(None, 0), how);
            }
            SystemCall::Path(action, place, links) => {
                let last_link = caller.last_link(links)?;
                self.act(caller, action, &caller.named(place)?, last_link)?;
            }
            SystemCall::Descriptor(action) => {
                self.act(caller, action, &Named::descriptor(arguments[0] as i32), LastLink::Keep)?;
            }
            SystemCall::Measure => self.measure(tracee, arguments[0] as i32)?,
            SystemCall::UnlinkAt => {
                let is_folder = caller.at_flags(Some(2))? & libc::AT_REMOVEDIR != 0;
                let action = if is_folder { PathAction::RemoveFolder } else { PathAction::Remove };
                self.act(caller, action, &caller.named(PathArguments(Some(0), 1))?, LastLink::Keep)?;
            }
            SystemCall::Rename { from, to, flags } => self.rename(caller, from, to, caller.flags(flags))?,
            SystemCall::Link { from, to, flags } => self.link(caller, from, to, caller.at_flags(flags)?)?,
            SystemCall::Bind => self.bind(caller)?,
            SystemCall::Send { address } => {
                self.send(tracee, arguments[address], arguments[address + 1])?;
                return Ok(true);
            }
            SystemCall::SendMessage => return self.send_messages(tracee, arguments[1], 1),
            SystemCall::SendMessages => return self.send_messages(tracee, arguments[1], caller.flags(Some(2)).into()),
            SystemCall::CloneByStructure => {
                if tracee.word(arguments[0])? as u32 & OTHER_VIEW != 0 {
                    return Ok(self.escape(CHANGES_VIEW.into()));
                }
            }
            SystemCall::Umask => self.ledger.uses_umask = true,
            SystemCall::SetUser(count) => {
                // The largest id leaves a user as it is.
                let is_other = |id: &u64| ![Identity::own().user, u32::MAX].contains(&(*id as u32));
                self.ledger.has_other_user |= arguments[..count].iter().any(is_other);
            }
            SystemCall::Escape(how) => return Ok(self.escape(how.into())),
            SystemCall::UnknownRequest(name, position) => {
                let request = caller.flags(Some(position));
                return Ok(self.escape(format!("makes the {name} request {request:#x}, which Sievert does not know")));
            }
            SystemCall::Unknown => {
                return Ok(self.escape(format!("makes system call {}, which Sievert does not know", caller.number)));
            }
            SystemCall::Map | SystemCall::Ptrace => {}
        }
        Ok(false)
    }

    /// Notes a call that the trace cannot account for. Returns that it may wait for long.
    fn escape(&mut self, gap: String) -> bool {
        self.ledger.gaps.insert(gap);
        true
    }

    /// Notes a call that does `action` to one path.
    fn act(&mut self, caller: CallingThread, action: PathAction, named: &Named, last_link: LastLink) -> io::Result<()> {
        let tracee = caller.tracee;
        match action {
            // That is how libc does `fstat`.
            PathAction::Stat if named.is_descriptor() && named.folder != libc::AT_FDCWD => {
                return self.measure(tracee, named.folder);
            }
            PathAction::Stat => return self.ask(tracee, named, last_link, Use::Stat),
            PathAction::Look => return self.ask(tracee, named, last_link, Use::Look),
            PathAction::ReadAttributes => return self.ask(tracee, named, last_link, Use::Attributes),
            PathAction::Exec => return self.exec(caller, named, last_link),
            _ => {}
        }
        let found = self.find(tracee, named, last_link)?;
        match action {
            PathAction::Resize => self.ledger.attempted(&found, AttemptedChange::Amend, Sight::Seeing),
            PathAction::Adjust | PathAction::WriteAttributes => {
                if action == PathAction::WriteAttributes {
                    self.ledger.used(&found, Use::Attributes);
                }
                self.ledger.attempted(&found, AttemptedChange::Adjust, Sight::Seeing);
                self.ledger.writes_in_place(&found);
            }
            PathAction::RemoveFolder => {
                self.ledger.needs_empty(&found);
                self.replace(&found, Sight::Seeing);
            }
            _ => self.replace(&found, Sight::Seeing),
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

    /// Notes a program that is about to be run, and the interpreters that the kernel opens for it.
    fn exec(&mut self, caller: CallingThread, named: &Named, last_link: LastLink) -> io::Result<()> {
        // Without ptrace there are no probes, so the whole file counts.
        let how = if caller.is_held { Use::Load } else { Use::Read };
        let mut program = self.find(caller.tracee, named, last_link)?;
        for _ in 0..MOST_INTERPRETERS {
            let stamp = match program.stamp {
                Some(stamp) if stamp.is_file() && program.reach == PathReach::Whole => stamp,
                _ => {
                    self.ledger.used(&program, Use::Look);
                    break;
                }
            };
            self.ledger.used(&program, how);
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
            program = self.find(caller.tracee, &Named::from_working_folder(path), LastLink::Follow)?;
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
