//! Feeds damaged input to the parsers. Each may refuse it, but none may panic.
//!
//! The damage is seeded. SIEVERT_FUZZ_SECONDS makes each test go on for that long.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::cluster::{merge, shards};
use crate::jvm::trace::{Reading, Trace};
use crate::model::options::{Options, Recipe};
use crate::model::shard::Shard;
use crate::project::cases_file;
use crate::project::changed_lines::ChangedLines;
use crate::proteum;
use crate::report::{Format, Report};
use crate::store::archive::Archive;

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
        let (mut random, mut bytes) = (Rng::with_seed(seed), sound.to_vec());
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

fn damage_file(path: &Path, mut read: impl FnMut() -> bool) {
    let sound = fs::read(path).unwrap();
    damage(&sound, |bytes| fs::write(path, bytes).is_ok() && read());
    fs::write(path, sound).unwrap();
}

#[test]
fn cases_files_and_diffs() {
    let folder = tempfile::tempdir().unwrap();
    let [cases, diff] = ["cases", "diff"].map(|name| folder.path().join(name));
    fs::write(folder.path().join("a.c"), "one\ntwo\nthree\n").unwrap();
    fs::write(&cases, "\u{feff}# first\r\n1 'two words' \"a\\\"b\" c\\ d\n\n-x # remark\n''\n").unwrap();
    damage_file(&cases, || cases_file::read(&cases).is_ok());
    fs::write(&diff, "diff --git a/a.c b/a.c\n--- a/a.c\n+++ b/a.c\n@@ -1,3 +1,3 @@\n one\n-2\n+two\n three\n")
        .unwrap();
    let recipe = Recipe { in_diff: Some(diff.clone()), ..Recipe::default() };
    damage_file(&diff, || ChangedLines::of(&recipe, folder.path()).is_ok());
}

#[test]
fn proteums_files() {
    for version in ["141", "im20"] {
        let (folder, fixtures) =
            (tempfile::tempdir().unwrap(), Path::new("tests/sessions/fixtures/proteum").join(version));
        let names = ["flow.TCS", "flow.IOL", "flow.PTM"];
        let [index, bytes, settings] = names.map(|name| {
            fs::copy(fixtures.join(name), folder.path().join(name)).map(|_| folder.path().join(name)).unwrap()
        });
        damage_file(&index, || proteum::files::read_cases(&index).is_ok());
        damage_file(&bytes, || proteum::files::read_cases(&index).is_ok());
        damage_file(&settings, || proteum::files::read_settings(&settings).is_ok());
    }
}

#[test]
fn the_parts_of_a_run() {
    let folder = tempfile::tempdir().unwrap();
    let [whole, part] = ["whole", "part"].map(|name| folder.path().join(name));
    let export = include_str!("../tests/sessions/fixtures/first-format.sql");
    rusqlite::Connection::open(&whole).and_then(|db| db.execute_batch(export)).unwrap();
    let (session, shard) = (Archive::read(&whole).unwrap().session, Shard { number: 1, count: 1 });
    shards::export(session, shard, &Options::default(), [("prog.c".into(), 1)].into(), &part).unwrap();
    let sound = shards::read(&part).unwrap();
    damage_file(&part, || {
        let Ok((mut session, parts)) = shards::read(&part) else { return false };
        if merge::difference((&session, &parts), (&sound.0, &sound.1)).is_none() {
            merge::adopt(&mut session, &sound.0);
        }
        let formats = <Format as clap::ValueEnum>::value_variants();
        formats.iter().all(|format| Report::new(&session).write(*format, &mut Vec::new()).is_ok())
    });
}

#[test]
fn the_agents_traces() {
    let trace = "sievert-trace 1|class a/A /c 0 java/lang/Object;f()V;g()V|plan a/A|begin a/A 1 5|init a/A 1 6|ready a/A 1 7|\
        lookup a/B test|field a/A#x test|property p test|create /f|resource r test|fail a/A|end a/A 1 9|exit|";
    let reading = Reading { api: false, owner: &|class| class.to_owned() };
    let trace = trace.replace(' ', "\t").replace('|', "\n");
    damage(trace.as_bytes(), |bytes| Trace::parse(&String::from_utf8_lossy(bytes), reading).is_ok());
}
