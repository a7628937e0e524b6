//! Sievert's side of the control file, which it shares with the runtime in each process of a test.
//!
//! The file has two parts. Sievert writes the *plan*, which says what the next run is to do, and the runtime writes the
//! *notes*, which say what happened. `include/control.h` describes both.

pub(crate) mod layout;
mod mapping;

use std::fs::{self, OpenOptions, Permissions};
use std::io;
use std::os::fd::RawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sievert_model::switch::{self, Switch};

use self::layout::{
    CLOSED_GATES_AT, FileOffset, GATE_VISITS_AT, GUARD_SIZE, GateEntry, MOST_GATES, MOST_STRAYS, MOST_VARIABLE_WORDS,
    NOTES_SIZE, NotesHeader, OUTPUT_AT, OUTPUT_SIZE, PLAN_SIZE, Plan, REPLAYS_AT, RESULTS_AT, Region, ReplayResult,
    STRANGE_AT, STRAYS_AT, Stray, VARIABLES_AT, VERSION, WatchEntry,
};
pub use self::layout::{DEEP, GAVE_UP, MOST_HITS};
use self::mapping::{Plain, SharedMemory};

pub const MOST_SITES: u32 = 1 << 20;
/// The most followers of all sites together.
pub const MOST_FOLLOWERS: usize = 1 << 22;
/// The most followers of one site.
pub const MOST_IN_WATCH: usize = 16_000;
/// The most followers in a mutant's run, whose plan and notes then fit in a page or two.
pub const MOST_IN_RUN: usize = 512;
/// The most sites at which one run can have a mutant on.
pub const MOST_WATCHES_IN_RUN: usize = 32;
pub const MOST_REPLAYS: usize = 4096;

const NOTES_AT: usize = PLAN_SIZE + GUARD_SIZE;
const FILE_SIZE: usize = NOTES_AT + NOTES_SIZE + GUARD_SIZE;

/// Where a list of watches lies in the plan, and where the notes on it lie. The plan tells the runtime these offsets.
#[derive(Clone, Copy)]
struct Area {
    watches_at: usize,
    followers_at: usize,
    spent_at: usize,
    dropped_at: usize,
}

/// For the few watches of a mutant's run.
const RUN: Area = Area { watches_at: 1536, followers_at: 2048, spent_at: 128, dropped_at: 256 };

/// The size of a list with a `u32` for each site.
const BY_SITE: usize = MOST_SITES as usize * size_of::<u32>();
const SURVEY_AT: usize = STRANGE_AT + MOST_SITES as usize / 8;
/// For the survey, in which the original leads and all mutants follow. Its list is long, so it is written only once.
const SURVEY: Area = Area {
    watches_at: SURVEY_AT,
    followers_at: SURVEY_AT + MOST_SITES as usize * size_of::<WatchEntry>(),
    spent_at: 4096,
    dropped_at: 4096 + 2 * BY_SITE,
};
const REACHED_AT: usize = 4096 + BY_SITE;
/// No run both counts and surveys.
const HITS_AT: usize = SURVEY.dropped_at;

// The areas that are chosen here must keep clear of those that the header fixes.
const _: () = {
    assert!(size_of::<Plan>() <= RUN.watches_at);
    assert!(RUN.followers_at + MOST_IN_RUN * size_of::<u16>() <= STRANGE_AT);
    assert!(SURVEY.followers_at + MOST_FOLLOWERS * size_of::<u16>() <= REPLAYS_AT);
    assert!(RUN.watches_at + MOST_WATCHES_IN_RUN * size_of::<WatchEntry>() <= RUN.followers_at);
    assert!(REPLAYS_AT + MOST_REPLAYS * size_of::<[WatchEntry; 2]>() <= CLOSED_GATES_AT);
    assert!(CLOSED_GATES_AT + MOST_GATES * size_of::<u32>() <= PLAN_SIZE);

    assert!(size_of::<NotesHeader>() <= RUN.spent_at);
    assert!(RUN.spent_at + MOST_WATCHES_IN_RUN * size_of::<u32>() <= RUN.dropped_at);
    assert!(RUN.dropped_at + MOST_IN_RUN * size_of::<u32>() <= SURVEY.spent_at);
    assert!(SURVEY.dropped_at + MOST_FOLLOWERS * size_of::<u32>() <= STRAYS_AT);
    assert!(STRAYS_AT + MOST_STRAYS * size_of::<Stray>() <= RESULTS_AT);
    assert!(RESULTS_AT + MOST_REPLAYS * size_of::<ReplayResult>() <= OUTPUT_AT);
    assert!(OUTPUT_AT + 2 * OUTPUT_SIZE <= NOTES_SIZE);
    assert!(GATE_VISITS_AT + MOST_GATES * size_of::<GateEntry>() <= VARIABLES_AT);
    assert!(VARIABLES_AT + MOST_VARIABLE_WORDS * size_of::<u64>() <= NOTES_SIZE);

    assert!(layout::ORIGINAL == switch::ORIGINAL);
};

/// What the runtime has noted of the last run.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    pub steps: u64,
    /// 1 if the run was ended for passing its limit of steps.
    pub overrun: u32,
    /// How many comparisons with followers were under way. If the run died in one, a follower may be to blame.
    pub comparing: u32,
    /// 1 if only one module counted steps, and only in the thread that the run began with.
    pub counters: u32,
    /// The most stack that any thread had in use as it entered a mutated function, in KiB.
    pub depth: u32,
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

/// One call of a test function that has a gate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct GateVisit {
    pub gate: u32,
    /// The position of the earlier visit within which it was made.
    pub outer: Option<usize>,
    /// It is zero if the function did not return.
    pub time: Duration,
}

/// What a run notes of the sites that it reaches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recording {
    Nothing,
    /// When it first does so.
    Reach,
    /// Also how often, and the gates that it comes to. Such a run must watch nothing.
    Hits,
}

/// A list of watches that has been written to the plan.
#[derive(Clone, Copy)]
struct WatchList {
    area: Area,
    watches: usize,
    /// Of all its watches together.
    followers: usize,
}

pub struct Control {
    file: SharedMemory,
    /// Sievert's own copy, since a test could open the file and write to it.
    plan: Plan,
    sites: usize,
    survey: WatchList,
    /// The list that the plan names now.
    current: WatchList,
}

/// The control file of the worker whose scratch folder is `scratch`.
pub fn path_in(scratch: &Path) -> PathBuf {
    scratch.join("control")
}

impl Control {
    pub fn create(scratch: &Path, sites: u32) -> io::Result<Self> {
        let path = path_in(scratch);
        let file = OpenOptions::new().read(true).write(true).create(true).truncate(true).open(&path)?;
        // A test may run parts of itself as another user.
        fs::set_permissions(&path, Permissions::from_mode(0o666))?;
        let mut file = SharedMemory::of(&file, FILE_SIZE)?;

        let zeros: Plan = *file.value(0);
        let plan = Plan { version: VERSION, step_limit: u64::MAX, ..zeros };
        let survey = WatchList { area: SURVEY, watches: 0, followers: 0 };
        let mut control = Self { file, plan, sites: sites as usize, survey, current: survey };
        control.publish_plan();
        Ok(control)
    }

    fn publish_plan(&mut self) {
        *self.file.value(0) = self.plan;
    }

    fn in_notes<T: Plain>(&mut self, at: usize, count: usize) -> &mut [T] {
        self.file.slice(NOTES_AT + at, count)
    }

    fn notes_header(&mut self) -> &mut NotesHeader {
        self.file.value(NOTES_AT)
    }

    fn write_watches(&mut self, area: Area, watches: &[Watch]) -> WatchList {
        let mut followers = 0;
        for (index, watch) in watches.iter().enumerate() {
            *self.file.value(area.watches_at + index * size_of::<WatchEntry>()) = WatchEntry {
                site: watch.site,
                leader: watch.leader.into(),
                first_follower: followers as u32,
                followers: watch.followers.len() as u32,
            };
            let followers_at = area.followers_at + followers * size_of::<u16>();
            self.file.slice(followers_at, watch.followers.len()).copy_from_slice(&watch.followers);
            followers += watch.followers.len();
        }
        WatchList { area, watches: watches.len(), followers }
    }

    /// Stores the watches that [`Watching::Survey`] stands for.
    pub fn set_survey(&mut self, watches: &[Watch]) {
        self.survey = self.write_watches(SURVEY, watches);
    }

    /// From now on, a run notes it when it reaches one of `sites`, which are those that the original does not reach.
    pub fn set_strange(&mut self, sites: &[u32]) {
        let bits: &mut [u8] = self.file.slice(STRANGE_AT, self.sites.div_ceil(8));
        bits.fill(0);
        for site in sites {
            bits[*site as usize / 8] |= 1 << (site % 8);
        }
        self.notes_header().strays = 0;
    }

    /// Those sites of `set_strange` that were reached since the last call, each as `[replay, site]`. `None` if there
    /// were too many to note.
    pub fn take_strays(&mut self) -> Option<Vec<[u32; 2]>> {
        let count = std::mem::take(&mut self.notes_header().strays) as usize;
        if count >= MOST_STRAYS {
            return None;
        }
        let strays: &[Stray] = self.in_notes(STRAYS_AT, count);
        Some(strays.iter().map(|stray| [stray.replay, stray.site]).collect())
    }

    /// Whether any run has entered a function whose body the schema left out.
    pub fn has_missed_body(&mut self) -> bool {
        self.notes_header().missed_body != 0
    }

    /// Writes the next run's plan and clears its notes. `steps` is how many the run has already taken.
    pub fn prepare(&mut self, watching: Watching, step_limit: u64, recording: Recording, steps: u64) {
        self.current = match watching {
            Watching::These(watches) => self.write_watches(RUN, watches),
            Watching::Survey => self.survey,
        };
        let WatchList { area, watches, followers } = self.current;
        self.plan.step_limit = step_limit;
        self.plan.watches = watches as u32;
        self.plan.watches_at = area.watches_at as u32;
        self.plan.followers_at = area.followers_at as u32;
        self.plan.dropped_at = area.dropped_at as u32;
        self.plan.spent_at = area.spent_at as u32;
        self.plan.reached_at = if recording == Recording::Nothing { 0 } else { REACHED_AT as u32 };
        self.plan.hits_at = if recording == Recording::Hits { HITS_AT as u32 } else { 0 };
        self.plan.replays = 0;
        self.publish_plan();

        let notes = self.notes_header();
        *notes = NotesHeader {
            steps,
            overrun: 0,
            comparing: 0,
            counters: 0,
            replayed: 0,
            depth: 0,
            gate_visits: 0,
            variable_words: 0,
            ..*notes
        };
        self.in_notes::<u32>(area.spent_at, watches).fill(0);
        self.in_notes::<u32>(area.dropped_at, followers).fill(0);
        if recording != Recording::Nothing {
            self.in_notes::<u32>(REACHED_AT, self.sites).fill(0);
        }
        if recording == Recording::Hits {
            self.in_notes::<u32>(HITS_AT, self.sites).fill(0);
        }
    }

    /// From the next `prepare` on, the test functions behind these `gates` return at once. The gates are in order.
    pub fn close_gates(&mut self, gates: &[u32]) {
        let gates = &gates[..gates.len().min(MOST_GATES)];
        self.file.slice(CLOSED_GATES_AT, gates.len()).copy_from_slice(gates);
        self.plan.closed_gates = gates.len() as u32;
    }

    /// Says whether runs are to note their [`Control::variables`], from the next `prepare` on.
    pub fn copy_variables(&mut self, is_wanted: bool) {
        self.plan.copies_variables = is_wanted.into();
    }

    /// The writable data of each program and library of the last run, as it was at the exit. `None` if there was too
    /// much, or if the run did not end through `exit`.
    pub fn variables(&mut self) -> Option<Vec<u64>> {
        let words = usize::try_from(self.notes_header().variable_words).ok()?;
        (1..=MOST_VARIABLE_WORDS).contains(&words).then(|| self.in_notes(VARIABLES_AT, words).to_vec())
    }

    /// The calls of test functions that the last run made, in order, if it recorded [`Recording::Hits`].
    pub fn gate_visits(&mut self) -> Vec<GateVisit> {
        let count = self.notes_header().gate_visits as usize;
        let entries: &[GateEntry] = self.in_notes(GATE_VISITS_AT, count.min(MOST_GATES));
        let visit = |(position, entry): (usize, &GateEntry)| GateVisit {
            gate: entry.gate,
            outer: (entry.outer as usize).checked_sub(1).filter(|outer| *outer < position),
            time: Duration::from_nanos(entry.end_nanoseconds.saturating_sub(entry.start_nanoseconds)),
        };
        entries.iter().enumerate().map(visit).collect()
    }

    /// By site: how often that run reached it, up to [`MOST_HITS`].
    pub fn hits(&mut self) -> Vec<u8> {
        let counts: &[u32] = self.in_notes(HITS_AT, self.sites);
        counts.iter().map(|count| (*count).min(MOST_HITS.into()) as u8).collect()
    }

    /// Asks the worker's next child to be a fork server on `socket`.
    pub(crate) fn offer_server(&mut self, socket: RawFd) {
        self.plan.server_parent = std::process::id() as i32;
        self.plan.server_socket = socket;
        self.publish_plan();
    }

    /// No later child is to be a fork server. The socket stays in the plan, where the present server looks it up.
    pub(crate) fn withdraw_offer(&mut self) {
        self.plan.server_parent = 0;
        self.publish_plan();
    }

    /// Sets the step at which the server pauses next, and the file offsets that it restores for each request.
    pub(crate) fn direct_server(&mut self, pause: u64, offsets: &[FileOffset]) {
        self.plan.pause = pause;
        self.plan.offsets = offsets.len() as u32;
        self.plan.offset[..offsets.len()].copy_from_slice(offsets);
        self.publish_plan();
    }

    /// Asks the server's next child to make all of `runs`, each with up to two switches on.
    pub(crate) fn prepare_replays(
        &mut self,
        runs: &[[Option<Switch>; 2]],
        regions: &[Region],
        step_limit: u64,
        separate_stderr: bool,
    ) {
        self.prepare(Watching::These(&[]), step_limit, Recording::Nothing, 0);
        let slots: &mut [[WatchEntry; 2]] = self.file.slice(REPLAYS_AT, runs.len());
        for (slot, switches) in slots.iter_mut().zip(runs) {
            *slot = switches.map(watch_of);
            // The runtime finds a site by binary search.
            slot.sort_unstable_by_key(|watch| (watch.site, watch.leader));
        }
        self.plan.replays = runs.len() as u32;
        self.plan.regions = regions.len() as u32;
        self.plan.region[..regions.len()].copy_from_slice(regions);
        self.plan.separate_stderr = separate_stderr.into();
        self.publish_plan();
    }

    /// The results of the replays that have ended.
    pub(crate) fn replayed(&mut self) -> &[ReplayResult] {
        let count = self.notes_header().replayed.min(self.plan.replays);
        self.in_notes(RESULTS_AT, count as usize)
    }

    /// The area to which the replays wrote one of their two output streams, one replay after another.
    pub(crate) fn replay_output(&mut self, stream: usize) -> &[u8] {
        self.in_notes(OUTPUT_AT + stream * OUTPUT_SIZE, OUTPUT_SIZE)
    }

    pub fn notes(&mut self) -> Notes {
        let NotesHeader { steps, overrun, comparing, counters, depth, .. } = *self.notes_header();
        Notes { steps, overrun, comparing, counters, depth }
    }

    /// By site: the moment at which it was first reached, or 0. A moment is the number of steps taken, plus one.
    pub fn reached(&mut self) -> &[u32] {
        self.in_notes(REACHED_AT, self.sites)
    }

    /// By follower, through all watches: the moment at which its value first differed from the leader's, or 0.
    pub fn dropped(&mut self) -> &[u32] {
        self.in_notes(self.current.area.dropped_at, self.current.followers)
    }
}

/// A watch without followers that turns `switch` on. For `None`, it names a site that no program has.
fn watch_of(switch: Option<Switch>) -> WatchEntry {
    let Switch { site, alternative } = switch.unwrap_or(Switch { site: u32::MAX, alternative: 0 });
    WatchEntry { site, leader: alternative.into(), first_follower: 0, followers: 0 }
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
            for at in [0, RESULTS_AT, STRAYS_AT] {
                control.in_notes(at, bytes.len()).copy_from_slice(bytes);
            }
            assert!(crate::replay::results(&mut control).len() <= 5);
            control.take_strays().is_some()
        });
    }

    #[test]
    fn strays_and_a_missed_body_outlast_a_run_and_its_other_notes_do_not() {
        let folder = tempfile::tempdir().unwrap();
        let mut control = Control::create(folder.path(), 10).unwrap();
        let notes = control.notes_header();
        *notes = NotesHeader { steps: 99, overrun: 1, depth: 40, strays: 1, missed_body: 1, ..*notes };
        control.in_notes(STRAYS_AT, 1)[0] = Stray { replay: 3, site: 7 };

        control.prepare(Watching::These(&[]), 100, Recording::Nothing, 5);

        let Notes { steps, overrun, depth, .. } = control.notes();
        assert_eq!((steps, overrun, depth), (5, 0, 0));
        assert!(control.has_missed_body());
        assert_eq!(control.take_strays(), Some(vec![[3, 7]]));
        assert_eq!(control.take_strays(), Some(vec![]));
    }
}
