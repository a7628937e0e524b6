//! Feeds damaged input to the parsers. Each may refuse it, but none may panic.

use std::fs;
use std::path::Path;

use sievert_fuzz::{damage, damage_file};

use sievert_cluster::{merge, shards};
use sievert_lang_jvm::trace::{JvmTrace, TraceReading};
use sievert_model::merging;
use sievert_model::options::{Options, Recipe};
use sievert_model::shard::Shard;
use sievert_project::cases_file;
use sievert_project::changed_lines::ChangedLines;
use sievert_proteum as proteum;
use sievert_report::{Format, Report};
use sievert_store::archive::Archive;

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
            merging::adopt(&mut session, &sound.0);
        }
        let formats = <Format as clap::ValueEnum>::value_variants();
        formats.iter().all(|format| Report::new(&session).write(*format, &mut Vec::new()).is_ok())
    });
}

#[test]
fn the_agents_traces() {
    let trace = "sievert-trace 2|class a/A /c 0 java/lang/Object;f()V;g()V|plan a/A|begin a/A 1 5|init a/A 1 6|ready a/A 1 7|\
        lookup a/B test|field a/A#x test|property p test|file read /f absent test|changed made /f absent test|resource r test|fail a/A|end a/A 1 9|exit|";
    let reading = TraceReading { api: false, owner: &|class| class.to_owned() };
    let trace = trace.replace(' ', "\t").replace('|', "\n");
    damage(trace.as_bytes(), |bytes| JvmTrace::parse(&String::from_utf8_lossy(bytes), reading).is_ok());
}
