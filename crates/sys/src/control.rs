//! Sievert's side of the file that it shares with the runtime. `runtime/control.h` describes the layout.

use std::fs::{self, OpenOptions, Permissions};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::sys::sys;
use sievert_model::switch::Switch;

pub const VERSION: u32 = 2;
pub const MOST_SITES: u32 = 1 << 20;
pub const MOST_FOLLOWERS: usize = 1 << 22;
/// The most followers of one site.
pub const MOST_IN_WATCH: usize = 16_000;
/// The most followers in a mutant's run, whose plan and notes then fit in a page or two.
pub const MOST_IN_RUN: usize = 512;
/// Set in the moment of a follower that was dropped because following it had become too costly.
pub const GAVE_UP: u32 = 1 << 31;
/// A run that has used less stack than this, in KiB, has not overflowed it.
pub const DEEP: u32 = 32;
pub(super) const MOST_OFFSETS: usize = 16;
pub const MOST_REPLAYS: usize = 4096;
pub(super) const MOST_REGIONS: usize = 48;
pub(super) const MOST_SAVED: u64 = 1 << 20;
const STRANGE_AT: u32 = 4096;
const STRAYS_AT: usize = NOTES_AT + (49 << 19);
const MOST_STRAYS: usize = 1 << 16;
/// The notes that outlast a run: how many strays are listed, and whether a body was missed.
const LASTING_AT: u32 = 64;
const REPLAYS_AT: usize = 28 << 20;
const RESULTS_AT: usize = NOTES_AT + (25 << 20);
const OUTPUT_AT: usize = NOTES_AT + (26 << 20);
const OUTPUT_SIZE: usize = 3 << 20;
const PLAN_SIZE: usize = 32 << 20;
const GUARD_SIZE: usize = 64 << 10;
const NOTES_AT: usize = PLAN_SIZE + GUARD_SIZE;
const SIZE: usize = NOTES_AT + (32 << 20) + GUARD_SIZE;

/// Where a list of watches and its notes lie. The survey's list is long, so it is written once and kept apart.
#[derive(Clone, Copy)]
struct Area {
    watches_at: u32,
    followers_at: u32,
    spent_at: u32,
    dropped_at: u32,
}

const RUN: Area = Area { watches_at: 1536, followers_at: 2048, spent_at: 128, dropped_at: 256 };
const SURVEY_AT: u32 = STRANGE_AT + MOST_SITES / 8;
const SURVEY: Area = Area {
    watches_at: SURVEY_AT,
    followers_at: SURVEY_AT + 16 * MOST_SITES,
    spent_at: 4096,
    dropped_at: 4096 + 8 * MOST_SITES,
};
const REACHED_AT: u32 = 4096 + 4 * MOST_SITES;

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Plan {
    step_limit: u64,
    pause: u64,
    version: u32,
    server_parent: i32,
    server_socket: i32,
    watches: u32,
    watches_at: u32,
    followers_at: u32,
    dropped_at: u32,
    spent_at: u32,
    reached_at: u32,
    offsets: u32,
    replays: u32,
    separate_stderr: u32,
    regions: u32,
    unused: u32,
    offset: [[i64; 2]; MOST_OFFSETS],
    // The regions follow.
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    pub steps: u64,
    pub overrun: u32,
    pub comparing: u32,
    pub counters: u32,
    replayed: u32,
    /// The most stack that any thread had in use as it entered a mutated function, in KiB.
    pub depth: u32,
    unused: u32,
}

/// At `site`, run the alternative `leader`, and compare the value of each follower with its value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Watch {
    pub site: u32,
    pub leader: u16,
    pub followers: Vec<u16>,
}

#[derive(Clone, Copy)]
pub enum Watching<'a> {
    /// In order of site.
    These(&'a [Watch]),
    /// Those given to `set_survey`.
    Survey,
}

pub struct Control {
    base: *mut u8,
    plan: Plan,
    sites: usize,
    /// How many watches and followers the survey has.
    survey: (usize, usize),
    followers: usize,
}

pub fn path_in(scratch: &Path) -> PathBuf {
    scratch.join("control")
}

impl Control {
    pub fn create(scratch: &Path, sites: u32) -> io::Result<Self> {
        let path = path_in(scratch);
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(true).open(&path)?;
        // A test may run parts of itself as another user.
        fs::set_permissions(&path, Permissions::from_mode(0o666))?;
        file.set_len(SIZE as u64)?;
        let rights = libc::PROT_READ | libc::PROT_WRITE;
        let base = sys!(libc::mmap(std::ptr::null_mut(), SIZE, rights, libc::MAP_SHARED, file.as_raw_fd(), 0) as isize)?
            as *mut u8;
        let plan = Plan { version: VERSION, step_limit: u64::MAX, ..Plan::default() };
        let mut control = Self { base, plan, sites: sites as usize, survey: (0, 0), followers: 0 };
        control.publish();
        Ok(control)
    }

    fn slice<T: Copy>(&mut self, at: usize, count: usize) -> &mut [T] {
        assert!(at + count * size_of::<T>() <= SIZE && at.is_multiple_of(align_of::<T>()));
        // SAFETY: the range lies in the mapping, which lives as long as the process; every `T` here is made of
        // integers; and no test process is running while Sievert reads or writes it.
        unsafe { std::slice::from_raw_parts_mut(self.base.add(at).cast(), count) }
    }

    fn noted(&mut self, at: u32, count: usize) -> &mut [u32] {
        self.slice(NOTES_AT + at as usize, count)
    }

    fn publish(&mut self) {
        self.slice(0, 1)[0] = self.plan;
    }

    /// Returns how many followers it wrote.
    fn write_watches(&mut self, area: Area, watches: &[Watch]) -> usize {
        let mut first = 0;
        for (index, watch) in watches.iter().enumerate() {
            let count = watch.followers.len();
            self.slice(area.watches_at as usize + 16 * index, 1)[0] =
                [watch.site, watch.leader.into(), first as u32, count as u32];
            self.slice(area.followers_at as usize + 2 * first, count).copy_from_slice(&watch.followers);
            first += count;
        }
        first
    }

    pub fn set_survey(&mut self, watches: &[Watch]) {
        self.survey = (watches.len(), self.write_watches(SURVEY, watches));
    }

    /// From now on, runs note it when they reach one of `sites`.
    pub fn set_strange(&mut self, sites: &[u32]) {
        let bits: &mut [u8] = self.slice(STRANGE_AT as usize, self.sites.div_ceil(8));
        bits.fill(0);
        sites.iter().for_each(|site| bits[*site as usize / 8] |= 1 << (site % 8));
        self.take_strays();
    }

    /// The strange sites that were reached since the last call, each after the number of its replay. `None` if there
    /// were too many to note.
    pub fn take_strays(&mut self) -> Option<Vec<[u32; 2]>> {
        let count = std::mem::take(&mut self.noted(LASTING_AT, 2)[0]) as usize;
        (count < MOST_STRAYS).then(|| self.slice(STRAYS_AT, count).to_vec())
    }

    /// Whether any run has entered a function whose body the schema left out.
    pub fn has_missed_body(&mut self) -> bool {
        self.noted(LASTING_AT, 2)[1] != 0
    }

    /// Writes the next run's plan and clears its notes. `steps` is how many the run has already taken.
    pub fn prepare(&mut self, watching: Watching, step_limit: u64, record_reach: bool, steps: u64) {
        let (area, (watches, followers)) = match watching {
            Watching::These(watches) => (RUN, (watches.len(), self.write_watches(RUN, watches))),
            Watching::Survey => (SURVEY, self.survey),
        };
        let Area { watches_at, followers_at, spent_at, dropped_at } = area;
        let reached_at = if record_reach { REACHED_AT } else { 0 };
        self.plan = Plan {
            step_limit,
            watches: watches as u32,
            watches_at,
            followers_at,
            dropped_at,
            spent_at,
            reached_at,
            replays: 0,
            ..self.plan
        };
        self.followers = followers;
        self.publish();
        self.slice(NOTES_AT, 1)[0] = Notes { steps, ..Notes::default() };
        self.noted(spent_at, watches).fill(0);
        self.noted(dropped_at, followers).fill(0);
        self.noted(REACHED_AT, if record_reach { self.sites } else { 0 }).fill(0);
    }

    /// Asks the worker's next child to be a fork server on `socket`, or with `None` not to be one.
    pub(super) fn offer_server(&mut self, socket: Option<RawFd>) {
        self.plan.server_parent = socket.map_or(0, |_| std::process::id() as i32);
        self.plan.server_socket = socket.unwrap_or(self.plan.server_socket);
        self.publish();
    }

    /// Sets the step at which the server pauses next, and the file offsets that it restores for each request.
    pub(super) fn direct_server(&mut self, pause: u64, offsets: &[[i64; 2]]) {
        (self.plan.pause, self.plan.offsets) = (pause, offsets.len() as u32);
        self.plan.offset[..offsets.len()].copy_from_slice(offsets);
        self.publish();
    }

    /// Asks the server's next child to make all of `runs`, each with up to two switches on.
    pub(super) fn prepare_replays(
        &mut self,
        runs: &[[Option<Switch>; 2]],
        regions: &[[u64; 2]],
        step_limit: u64,
        separate_stderr: bool,
    ) {
        self.prepare(Watching::These(&[]), step_limit, false, 0);
        let watch = |switch: Option<Switch>| {
            switch.map_or([u32::MAX, 0, 0, 0], |switch| [switch.site, switch.alternative.into(), 0, 0])
        };
        for (slot, run) in self.slice::<[[u32; 4]; 2]>(REPLAYS_AT, runs.len()).iter_mut().zip(runs) {
            *slot = run.map(watch);
            slot.sort_unstable();
        }
        self.slice(size_of::<Plan>(), regions.len()).copy_from_slice(regions);
        self.plan = Plan {
            replays: runs.len() as u32,
            regions: regions.len() as u32,
            separate_stderr: separate_stderr.into(),
            ..self.plan
        };
        self.publish();
    }

    /// For each replay that ended: its status, and how much it wrote to each stream.
    pub(super) fn replayed(&mut self) -> &[[u32; 3]] {
        let count = self.notes().replayed.min(self.plan.replays);
        self.slice(RESULTS_AT, count as usize)
    }

    pub(super) fn replay_output(&mut self, stream: usize) -> &[u8] {
        self.slice(OUTPUT_AT + stream * OUTPUT_SIZE, OUTPUT_SIZE)
    }

    pub fn notes(&mut self) -> Notes {
        self.slice(NOTES_AT, 1)[0]
    }

    /// By site: the moment at which it was first reached, or 0. A moment is the number of steps taken, plus one.
    pub fn reached(&mut self) -> &[u32] {
        self.noted(REACHED_AT, self.sites)
    }

    /// By follower, through all watches: the moment at which its value first differed from the leader's, or 0.
    pub fn dropped(&mut self) -> &[u32] {
        self.noted(self.plan.dropped_at, self.followers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The notes are in the memory of the program under test, so a mutant can write anything there.
    #[test]
    fn fuzzed_notes_are_read_within_their_bounds() {
        let folder = tempfile::tempdir().unwrap();
        let mut control = Control::create(folder.path(), 10).unwrap();
        sievert_fuzz::damage(&[1, 0, 0, 0].repeat(32), |bytes| {
            control.prepare_replays(&[[None; 2]; 5], &[], 100, true);
            for at in [NOTES_AT, RESULTS_AT, STRAYS_AT] {
                control.slice(at, bytes.len()).copy_from_slice(bytes);
            }
            assert!(super::super::replay::results(&mut control).len() <= 5);
            control.take_strays().is_some()
        });
    }
}
