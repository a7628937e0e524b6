//! The worker's share in splitting a test: listing its cases, and one run of the whole for several mutants.

use std::collections::HashSet;

use anyhow::Result;
use sievert_model::switch::Switch;
use sievert_project::case_filters::{self, FILTERS, Listing};
use sievert_sys::control::{Recording, Watch, Watching};

use super::protocol::{ListedCases, Profile, SharedRun};
use super::trial::{Bench, Setup};
use crate::judge::Judgement;

/// A listing says more than the test does.
const ROOM_FOR_LISTING: usize = 64 << 20;

pub fn list_cases(bench: &mut Bench, whole: &Profile) -> Result<Vec<ListedCases>> {
    bench.stop_server()?;
    let command = &whole.test.step.invocation;
    let mut listed = Vec::new();
    let mut filters = case_filters::possible_for(command);
    while let Some(&first) = filters.first() {
        let mut profile = Profile { can_serve: false, ..whole.clone() };
        profile.test.step.invocation = FILTERS[first].to_list(command);
        profile.limits.output += ROOM_FOR_LISTING;
        let trial = bench.run_and_keep_files(&profile, Setup::UNMUTATED)?;
        let output = String::from_utf8_lossy(&trial.finished.output.concat()).into_owned();

        let has_this_listing = |filter: &mut usize| FILTERS[*filter].to_list(command) == profile.test.step.invocation;
        for filter in filters.extract_if(.., has_this_listing) {
            // A program that only lists may exit with the number of its cases.
            if trial.judgement == Judgement::Passed || matches!(FILTERS[filter].listing, Listing::Asked(_)) {
                let mut names = (FILTERS[filter].cases_in)(&output);
                let mut seen = HashSet::new();
                names.retain(|name| seen.insert(name.clone()));
                listed.push(ListedCases { filter, names });
            }
        }
        bench.clean_view()?;
    }
    Ok(listed)
}

/// None of the mutants changes anything before `moment`.
pub fn run_together(bench: &mut Bench, profile: &Profile, switches: &[Switch], moment: u32) -> Result<SharedRun> {
    let watch_of = |switch: &Switch| Watch { site: switch.site, leader: switch.alternative, followers: Vec::new() };
    let mut watches: Vec<Watch> = switches.iter().map(watch_of).collect();
    watches.sort_by_key(|watch| watch.site);
    let setup =
        Setup { watching: Watching::These(&watches), recording: Recording::Reach, moment, fatal_failures: None };
    let trial = bench.run(profile, setup)?;

    let control = bench.control.as_mut().expect("only a build with schemata has switches");
    let strays = control.take_strays().map(|strays| strays.iter().map(|[_, site]| *site).collect());
    if trial.judgement != Judgement::Passed {
        return Ok(SharedRun::Failed);
    }
    let reached = switches.iter().map(|switch| control.reached()[switch.site as usize] != 0).collect();
    Ok(SharedRun::Passed { reached, strays })
}
