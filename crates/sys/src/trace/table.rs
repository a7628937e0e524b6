//! What each system call of x86-64 means for a test: it is harmless, it is recorded, or the test always runs.
//!
//! A call that the table lacks is of the last sort. So is a flag or a request that a row does not name.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

/// The positions of a call's folder descriptor, if it has one, and of its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PathArguments(pub Option<usize>, pub usize);

/// What a call that takes a path does to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathAction {
    /// It fails if nothing is there or the rights are lacking, and shows no more than that.
    Look,
    Stat,
    ReadAttributes,
    /// It sets the mode, the owner or the times.
    Adjust,
    WriteAttributes,
    /// It sets the size.
    Resize,
    Exec,
    /// It makes a folder, a link or a pipe where nothing is.
    Make,
    Remove,
    RemoveFolder,
}

/// Whether a call follows a link that is the last name of its path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Links {
    Follow,
    Keep,
    /// The argument at this position holds `AT_` flags, which say.
    ByFlags(usize),
}

/// A call that the tracer hears of. Numbers are positions of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemCall {
    Path(PathAction, PathArguments, Links),
    /// The same, of what the first argument is open on.
    Descriptor(PathAction),
    /// The mode of a new file follows the flags.
    Open {
        place: PathArguments,
        flags: usize,
    },
    /// `openat2`.
    OpenHow,
    Create,
    UnlinkAt,
    Rename {
        from: PathArguments,
        to: PathArguments,
        flags: Option<usize>,
    },
    Link {
        from: PathArguments,
        to: PathArguments,
        flags: Option<usize>,
    },
    /// It shows the size of what the first argument is open on.
    Measure,
    /// It maps a file as code.
    Map,
    Ptrace,
    Bind,
    Send {
        address: usize,
    },
    SendMessage,
    SendMessages,
    /// `clone3`, whose flags lie in memory, where the filter cannot see them.
    CloneByStructure,
    Umask,
    /// Its arguments are this many user ids.
    SetUser(usize),
    /// The test always runs. The text ends a sentence that starts with "it".
    Escape(&'static str),
    /// The test always runs, because of the request in this argument.
    UnknownRequest(&'static str, usize),
    Unknown,
}

/// A test of the low 32 bits of an argument, which are all that the kernel reads of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Condition {
    pub argument: usize,
    pub mask: u32,
    pub values: &'static [RangeInclusive<u32>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Harmless,
    Reported(SystemCall),
    /// It is harmless if any of the conditions holds.
    ReportedUnless(&'static [Condition], SystemCall),
}

impl Condition {
    fn holds(&self, argument: u64) -> bool {
        self.values.iter().any(|values| values.contains(&(argument as u32 & self.mask)))
    }
}

impl Rule {
    pub fn call(self) -> Option<SystemCall> {
        match self {
            Self::Harmless => None,
            Self::Reported(call) | Self::ReportedUnless(_, call) => Some(call),
        }
    }

    /// Whether the filter reports a call whose arguments `argument` gives by position.
    pub fn is_reported(self, argument: impl Fn(usize) -> u64) -> bool {
        match self {
            Self::Harmless => false,
            Self::Reported(_) => true,
            Self::ReportedUnless(conditions, _) => {
                !conditions.iter().any(|condition| condition.holds(argument(condition.argument)))
            }
        }
    }
}

pub const UNKNOWN: Rule = Rule::Reported(SystemCall::Unknown);

/// The flags of the one `sendmsg` that is not reported: it hands the listener over, so nobody could answer yet.
pub const HANDOVER: i32 = libc::MSG_NOSIGNAL | libc::MSG_DONTROUTE | libc::MSG_EOR;

/// With these flags of `clone` and `unshare`, paths or rights are no longer what they are for the tracer.
pub const OTHER_VIEW: u32 = (libc::CLONE_NEWNS | libc::CLONE_NEWUSER | libc::CLONE_NEWPID) as u32;
pub const CHANGES_VIEW: &str = "changes its view of the file system";

#[cfg(target_arch = "x86_64")]
use super::x86_64::rows;

/// Nothing is traced on another processor.
#[cfg(not(target_arch = "x86_64"))]
fn rows() -> Vec<(i64, Rule)> {
    Vec::new()
}

/// By the number of the call.
pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| {
    let mut rules = Vec::new();
    for (number, rule) in rows() {
        let number = number as usize;
        rules.resize(rules.len().max(number + 1), UNKNOWN);
        rules[number] = rule;
    }
    rules
});

pub fn rule(number: i64) -> Rule {
    match usize::try_from(number) {
        Ok(number) if number < RULES.len() => RULES[number],
        _ => UNKNOWN,
    }
}
