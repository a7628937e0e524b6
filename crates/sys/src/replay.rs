//! Sievert's side of `runtime/replay.c`: many runs in one process, with no fork between them.

use std::time::Duration;

use super::control::{Control, MOST_REGIONS, MOST_SAVED};
use super::run::{End, Finished, Output};
use sievert_model::verdict::Cause;

const NEEDS_FORK: i32 = -1;
const OVERRAN: i32 = -2;

/// The memory that a run can write, from a process's `maps`. `None` if putting it back would cost as much as a fork.
pub(super) fn writable_regions(maps: &str) -> Option<Vec<[u64; 2]>> {
    let mut regions = Vec::new();
    for line in maps.lines().filter(|line| !line.ends_with("/control")) {
        let mut fields = line.split(' ');
        let ((start, end), rights) = (fields.next()?.split_once('-')?, fields.next()?.as_bytes());
        match rights {
            [_, b'w', _, b'p'] => {
                regions.push([u64::from_str_radix(start, 16).ok()?, u64::from_str_radix(end, 16).ok()?])
            }
            [_, b'w', ..] => return None,
            _ => {}
        }
    }
    let size: u64 = regions.iter().map(|[start, end]| end - start).sum();
    (cfg!(target_arch = "x86_64") && regions.len() <= MOST_REGIONS && size <= MOST_SAVED).then_some(regions)
}

/// The runs that were made, in order. `None` for one that did something that could not have been undone.
pub(super) fn results(control: &mut Control) -> Vec<Option<Finished>> {
    let mut read = [0, 0];
    let mut finished = Vec::new();
    for [status, out, err] in control.replayed().to_vec() {
        let mut output = Output::default();
        for (stream, length) in [out, err].into_iter().enumerate() {
            let Some(bytes) = control.replay_output(stream).get(read[stream]..read[stream] + length as usize) else {
                return finished;
            };
            (output[stream], read[stream]) = (bytes.to_vec(), read[stream] + bytes.len());
        }
        let end = match status as i32 {
            NEEDS_FORK => None,
            OVERRAN => Some(End::Stopped(Cause::Timeout)),
            status => Some(End::from_status(status)),
        };
        finished.push(end.map(|end| Finished { end, output, cpu: Duration::ZERO, wall: Duration::ZERO, memory: 0 }));
    }
    finished
}
