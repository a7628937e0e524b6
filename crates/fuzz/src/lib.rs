//! Damages input for the tests of parsers. A parser may refuse what it gets, but it may not panic.
//!
//! The damage is seeded. SIEVERT_FUZZ_SECONDS makes each test go on for that long.
#![forbid(unsafe_code)]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

const ROUNDS: u64 = 300;
const SPLINTERS: [&[u8]; 12] = [
    b"\n",
    b"\r\n",
    b"\t",
    b"'",
    b"\\",
    b" < ",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\xff\xff\xff\x7f",
    b"-1",
    b"4294967295",
    b"18446744073709551615",
];

/// Calls `read` with damaged copies of `sound`. It returns whether it accepted one, and must accept `sound` itself.
pub fn damage(sound: &[u8], mut read: impl FnMut(&[u8]) -> bool) {
    assert!(read(sound), "the sound input is refused");
    let seconds = std::env::var("SIEVERT_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let mut counts = [0, 0];
    for seed in (0..).take_while(|seed| *seed < ROUNDS || Instant::now() < deadline) {
        let mut random = Rng::with_seed(seed);
        let mut bytes = sound.to_vec();
        for _ in 0..1 << random.u32(0..4) {
            // Binary files are mostly padding, so the place is usually one that holds something.
            let places: Vec<usize> = (0..20).map(|_| random.usize(..=bytes.len())).collect();
            let at = *places.iter().find(|at| bytes.get(**at).is_some_and(|byte| *byte != 0)).unwrap_or(&places[0]);
            let from = random.usize(..sound.len());
            let new = match random.u32(0..4) {
                0 => vec![random.u8(..)],
                1 => vec![bytes.get(at).unwrap_or(&0) ^ 1 << random.u32(0..8)],
                2 => SPLINTERS[random.usize(..SPLINTERS.len())].to_vec(),
                _ => sound[from..sound.len().min(from + random.usize(..40))].to_vec(),
            };
            let length = [new.len(), new.len(), new.len(), new.len(), 0, random.usize(..60)][random.usize(..6)];
            bytes.splice(at..bytes.len().min(at + length), new);
        }
        bytes.truncate(if random.u32(0..30) == 0 { random.usize(..=bytes.len()) } else { bytes.len() });
        counts[usize::from(read(&bytes))] += 1;
    }
    println!("{} refused, {} accepted", counts[0], counts[1]);
}

/// Does what [`damage`] does to the content of a file, and then puts the sound content back.
pub fn damage_file(path: &Path, mut read: impl FnMut() -> bool) {
    let sound = fs::read(path).unwrap();
    damage(&sound, |bytes| fs::write(path, bytes).is_ok() && read());
    fs::write(path, sound).unwrap();
}
