//! The Rust twin of `include/control.h`, which explains each item. The build script compiles this file too, and fails
//! the build if the two differ. So it imports nothing, and each item in it must be listed there.

pub const VERSION: u32 = 3;
pub const ORIGINAL: u16 = 1;

pub const PLAN_SIZE: usize = 32 << 20;
pub const GUARD_SIZE: usize = 64 << 10;
pub const NOTES_SIZE: usize = 32 << 20;

pub const MOST_OFFSETS: usize = 16;
/// A run that has used less stack than this, in KiB, has not overflowed it.
pub const DEEP: u32 = 32;
/// Set in the moment of a follower that was dropped because following it had become too costly.
pub const GAVE_UP: u32 = 1 << 31;

// Offsets into the plan.
pub const STRANGE_AT: usize = 4096;
pub const REPLAYS_AT: usize = 28 << 20;
pub const CLOSED_GATES_AT: usize = 30 << 20;

// Offsets into the notes.
pub const STRAYS_AT: usize = 49 << 19;
pub const RESULTS_AT: usize = 25 << 20;
pub const OUTPUT_AT: usize = 26 << 20;
pub const GATE_VISITS_AT: usize = 26 << 20;
pub const VARIABLES_AT: usize = 28 << 20;

/// A run that counts how often it reaches each site stops counting at this number.
pub const MOST_HITS: u8 = 64;
pub const MOST_GATES: usize = 1 << 16;
pub const MOST_VARIABLE_WORDS: usize = 1 << 19;
pub const MOST_STRAYS: usize = 1 << 16;
pub const OUTPUT_SIZE: usize = 3 << 20;
pub const MOST_REGIONS: usize = 48;
pub const MOST_SAVED: u64 = 1 << 20;

// The statuses of replays that did not end by themselves.
pub const NEEDS_FORK: i32 = -1;
pub const OVERRAN: i32 = -2;

/// The kind of message that says that a fork server's child has ended.
pub const FINISHED: i32 = 2;

// The requests to a fork server.
pub const FORK: u8 = b'f';
pub const RESUME: u8 = b'r';

#[repr(C)]
#[derive(Clone, Copy)]
pub struct WatchEntry {
    pub site: u32,
    pub leader: u32,
    pub first_follower: u32,
    pub followers: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: u64,
    pub end: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct ReplayResult {
    pub status: i32,
    pub written: [u32; 2],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Stray {
    pub replay: u32,
    pub site: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct GateEntry {
    pub gate: u32,
    pub outer: u32,
    pub frame: u64,
    pub start_nanoseconds: u64,
    pub end_nanoseconds: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct FileOffset {
    pub descriptor: i64,
    pub position: i64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Plan {
    pub step_limit: u64,
    pub pause: u64,
    pub version: u32,
    pub server_parent: i32,
    pub server_socket: i32,
    pub watches: u32,
    pub watches_at: u32,
    pub followers_at: u32,
    pub dropped_at: u32,
    pub spent_at: u32,
    pub reached_at: u32,
    pub offsets: u32,
    pub replays: u32,
    pub separate_stderr: u32,
    pub regions: u32,
    pub hits_at: u32,
    pub closed_gates: u32,
    pub copies_variables: u32,
    pub offset: [FileOffset; MOST_OFFSETS],
    pub region: [Region; MOST_REGIONS],
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct NotesHeader {
    pub steps: u64,
    pub overrun: u32,
    pub comparing: u32,
    pub counters: u32,
    pub replayed: u32,
    pub depth: u32,
    pub gate_visits: u32,
    pub variable_words: u64,
    pub replaying: [WatchEntry; 2],
    pub strays: u32,
    pub missed_body: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Message {
    pub kind: i32,
    pub status: i32,
    pub has_leftovers: i32,
    pub has_timer: i32,
    pub cpu_microseconds: i64,
    pub peak_kilobytes: i64,
}
