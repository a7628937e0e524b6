//! Sievert's side of the runtime's `replay.c`: many runs in one process, with no fork between them.

use std::time::Duration;

use sievert_model::verdict::Cause;

use crate::control::Control;
use crate::control::layout::{MOST_REGIONS, MOST_SAVED, NEEDS_FORK, OVERRAN, Region, ReplayResult};
use crate::procfs::MappedRange;
use crate::run::{End, Finished, Output};

/// The memory that a run can write, from a process's `maps`. `None` if it cannot be put back, or if that would cost as
/// much as a fork.
pub fn writable_regions(maps: &str) -> Option<Vec<Region>> {
    if !cfg!(target_arch = "x86_64") {
        return None;
    }
    let mut regions = Vec::new();
    for line in maps.lines() {
        let range = MappedRange::parse(line)?;
        if !range.is_writable() || range.is_control_file() {
            continue;
        }
        if range.is_shared() {
            return None;
        }
        regions.push(Region { start: range.addresses.start, end: range.addresses.end });
    }
    let size: u64 = regions.iter().map(|region| region.end - region.start).sum();
    (regions.len() <= MOST_REGIONS && size <= MOST_SAVED).then_some(regions)
}

/// The runs that were made, in order. `None` for one that did something that could not have been undone.
pub fn results(control: &mut Control) -> Vec<Option<Finished>> {
    // By stream: where the next replay's output starts.
    let mut starts = [0, 0];
    let mut finished = Vec::new();
    for ReplayResult { status, written } in control.replayed().to_vec() {
        let mut output = Output::default();
        for (stream, start) in starts.iter_mut().enumerate() {
            let end = *start + written[stream] as usize;
            // A mutant may have overwritten the lengths.
            let Some(bytes) = control.replay_output(stream).get(*start..end) else { return finished };
            output[stream] = bytes.to_vec();
            *start = end;
        }
        let end = match status {
            NEEDS_FORK => None,
            OVERRAN => Some(End::Stopped(Cause::Timeout)),
            status => Some(End::from_status(status)),
        };
        finished.push(end.map(|end| Finished { end, output, cpu: Duration::ZERO, wall: Duration::ZERO, memory: 0 }));
    }
    finished
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn only_a_little_private_memory_can_be_put_back() {
        let maps = "1000-2000 r-xp 0 08:01 7 /a.out\n2000-3000 rw-p 0 08:01 7 /a.out\n\
                    8000-9000 rw-s 0 08:01 9 /copy.run/control\n";
        assert_eq!(writable_regions(maps), Some(vec![Region { start: 0x2000, end: 0x3000 }]));
        assert_eq!(writable_regions(&format!("{maps}a000-b000 rw-s 0 00:01 3 /dev/zero\n")), None);
        assert_eq!(writable_regions(&format!("{maps}100000-200000 rw-p 0 00:00 0\n")), None);
    }
}
