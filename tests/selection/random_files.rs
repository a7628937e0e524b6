//! Generated tests do random things to files through the JDK, while their files change at random.
//!
//! Each test has a folder of its own, and prints the outcome of every operation. One that Sievert skips must print
//! in a full run what it printed in an earlier run. `SIEVERT_FILE_ROUNDS` says how many tests to generate, and
//! `SIEVERT_UNDER_TEST` may name another binary.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use fastrand::Rng;
use walkdir::WalkDir;

use crate::project::{Output, Project, SIEVERT, words};
use crate::tools::{installed, library};

const USUAL_ROUNDS: u64 = 200;
const ROUNDS_OF_A_LAUNCH: u64 = 250;
const TIMES_CHANGED: usize = 3;

const LOOKING: &str = "io-exists io-type io-rights io-length io-has-time io-canonical io-uri io-list io-read io-url \
    io-random-read exists is-link is-folder is-executable attributes link-attributes permissions read-link real-path \
    real-path-of-link uri same list walk read read-no-link read-later secure-read secure-permissions secure-list";
const CHANGING: &str = "io-random-open io-write io-append io-create io-temporary io-mkdir io-mkdirs io-delete write \
    write-new write-existing write-over append scratch temporary mkdir mkdirs symlink delete copy copy-over \
    secure-delete secure-rmdir";

/// These can make a test always run although they leave its folder looking as it was.
const UNSETTLING: &str = "io-rename move move-at-once secure-move link io-set-executable io-set-time set-permissions \
    set-time";

/// For each test that ran, the outcomes of its operations.
type Outcomes = BTreeMap<String, String>;

struct Round {
    test: String,
    /// Deep enough that no chain of `..` leads to another round's.
    folder: String,
    script: String,
    is_unsettling: bool,
    random: Rng,
    seed: u64,
}

fn choose<'a>(random: &mut Rng, choices: &'a str) -> &'a str {
    random.choice(choices.split(' ').collect::<Vec<_>>()).unwrap()
}

/// Few names, so that operations and changes often meet.
fn random_path(random: &mut Rng) -> String {
    choose(random, "a a a b b b c a/a a/b a/b b/a b/b a/b/a a/../b b/./a").into()
}

fn link_text(random: &mut Rng) -> &'static str {
    choose(random, "a b c a/b b/a ../a ../b ./a . missing")
}

impl Round {
    fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut steps = Vec::new();
        let mut is_unsettling = false;
        for _ in 0..random.usize(1..=4) {
            let kind = match random.u8(..10) {
                0..5 => LOOKING,
                5..9 => CHANGING,
                _ => UNSETTLING,
            };
            is_unsettling |= kind == UNSETTLING;
            steps.push(format!(
                "{} {} {}",
                choose(&mut random, kind),
                random_path(&mut random),
                random_path(&mut random)
            ));
        }
        let test = format!("R{seed}Test");
        Self { test, folder: format!("rounds/{seed}/1/2/3/4"), script: steps.join(";"), is_unsettling, random, seed }
    }

    fn source(&self) -> String {
        let Self { test, folder, script, .. } = self;
        format!(
            r#"package app;
            public class {test} {{
              @org.junit.Test public void runs() {{ Operations.run("{test}", "{folder}", "{script}"); }}
            }}"#
        )
    }

    fn top(&self, project: &Project) -> PathBuf {
        project.path(&format!("rounds/{}", self.seed))
    }

    /// The same tree every time, as a clean checkout is.
    fn plant_tree(&self, project: &Project) {
        remove(&self.top(project));
        let folder = project.path(&self.folder);
        fs::create_dir_all(&folder).unwrap();
        let mut random = Rng::with_seed(!self.seed);
        for name in ["a", "b", "c", "a/a", "a/b", "b/a", "b/b", "a/b/a"] {
            if is_real_folder(&folder, Path::new(name).parent().unwrap()) && random.u8(..4) > 0 {
                make_entry(&folder.join(name), &mut random);
            }
        }
    }

    fn change_tree(&mut self, project: &Project) {
        if self.random.u8(..8) == 0 {
            return self.plant_tree(project);
        }
        let folder = project.path(&self.folder);
        let random = &mut self.random;
        let name = Path::new(choose(random, "a a b b c a/a a/b b/a b/b a/b/a a/c"));
        let name = name.ancestors().find(|it| is_real_folder(&folder, it.parent().unwrap())).unwrap();
        change_entry(&folder, &folder.join(name), random);
    }

    /// All of its tree, with the time at which each file was last changed.
    fn snapshot(&self, project: &Project) -> Vec<(PathBuf, u32, i64, i64)> {
        let describe = |entry: walkdir::DirEntry| {
            let it = fs::symlink_metadata(entry.path()).unwrap();
            let (seconds, nanos) = if it.is_dir() { (0, 0) } else { (it.ctime(), it.ctime_nsec()) };
            (entry.into_path(), it.mode(), seconds, nanos)
        };
        WalkDir::new(self.top(project)).sort_by_file_name().into_iter().map(Result::unwrap).map(describe).collect()
    }

    fn has_hard_links(&self, project: &Project) -> bool {
        let paths = self.snapshot(project).into_iter().map(|(path, ..)| path);
        paths.map(|path| fs::symlink_metadata(path).unwrap()).any(|entry| entry.is_file() && entry.nlink() > 1)
    }
}

/// Whether `name` leads from `folder` to a folder, through no link.
fn is_real_folder(folder: &Path, name: &Path) -> bool {
    name.ancestors().all(|part| fs::symlink_metadata(folder.join(part)).is_ok_and(|it| it.is_dir()))
}

fn remove(path: &Path) {
    match fs::symlink_metadata(path) {
        Ok(entry) if entry.is_dir() => fs::remove_dir_all(path).unwrap(),
        Ok(_) => fs::remove_file(path).unwrap(),
        Err(_) => {}
    }
}

fn make_entry(path: &Path, random: &mut Rng) {
    match random.u8(..5) {
        0 | 1 => fs::write(path, choose(random, "x y xx ")).unwrap(),
        2 | 3 => fs::create_dir(path).unwrap(),
        _ => symlink(link_text(random), path).unwrap(),
    }
}

fn change_entry(folder: &Path, path: &Path, random: &mut Rng) {
    let Ok(entry) = fs::symlink_metadata(path) else { return make_entry(path, random) };
    let other = folder.join(choose(random, "a b c"));
    let is_other_file = other != path && fs::symlink_metadata(&other).is_ok_and(|it| it.is_file());
    match random.u8(..8) {
        0 => remove(path),
        1 | 2 if entry.is_file() => fs::write(path, choose(random, "x y z xx")).unwrap(),
        3 | 4 if !entry.is_symlink() => {
            let bits = if entry.is_dir() { [0o020, 0o004] } else { [0o100, 0o004] };
            let mode = entry.mode() ^ random.choice(bits).unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
        }
        // It looks the same from outside, but lies elsewhere.
        5 => {
            let name = format!("moved-{}", random.u32(..));
            fs::rename(path, path.with_file_name(&name)).unwrap();
            symlink(name, path).unwrap();
        }
        6 if entry.is_file() && is_other_file => {
            remove(path);
            fs::hard_link(other, path).unwrap();
        }
        _ => {
            remove(path);
            make_entry(path, random);
        }
    }
}

fn outcomes(output: Output) -> Outcomes {
    let lines = output.stdout.lines().filter_map(|line| line.strip_prefix("outcomes ")?.split_once(' '));
    lines.map(|(test, outcomes)| (test.into(), outcomes.into())).collect()
}

#[derive(Default)]
struct Tally {
    /// How often a test's outcomes differed from those of its last run.
    would_fail: usize,
    skipped: usize,
    missed: Vec<String>,
    needless: Vec<String>,
}

/// The rounds that share their launches.
struct Batch {
    project: Project,
    rounds: Vec<Round>,
    command: Vec<String>,
    /// Each test with what it has printed in any run.
    earlier: BTreeSet<(String, String)>,
}

impl Batch {
    fn new(seeds: impl Iterator<Item = u64>, java: &str) -> Self {
        let mut project = Project::new("random_files");
        project.jars = library("junit4");
        let rounds: Vec<_> = seeds.map(Round::new).collect();
        for round in &rounds {
            project.write(&format!("src/app/{}.java", round.test), round.source());
            round.plant_tree(&project);
        }
        project.compile();
        let mut command = project.junit(&rounds.iter().map(|round| round.test.as_str()).collect::<Vec<_>>());
        command[0] = java.into();
        Self { project, rounds, command, earlier: BTreeSet::new() }
    }

    fn run_selected(&mut self) -> Outcomes {
        let binary = env::var("SIEVERT_UNDER_TEST").unwrap_or(SIEVERT.into());
        let command = [vec![binary], words("test --"), self.command.clone()].concat();
        let ran = outcomes(self.project.run(&command).passed().lacks("warning: "));
        self.earlier.extend(ran.clone());
        ran
    }

    /// In a copy, since it changes the trees too.
    fn run_all(&self) -> Outcomes {
        let copy = tempfile::tempdir().unwrap();
        Output::of(self.project.command(&["cp", "-a", "rounds", "classes"]).arg(copy.path())).passed();
        let all = outcomes(Output::of(self.project.command(&self.command).current_dir(copy.path())).passed());
        assert_eq!(all.len(), self.rounds.len());
        all
    }

    /// Returns the tests that were selected.
    fn compare_with_full_run(&mut self, tally: &mut Tally) -> Outcomes {
        let full = self.run_all();
        let before = self.earlier.clone();
        let selected = self.run_selected();
        for Round { test, script, .. } in &self.rounds {
            let would_fail = !before.contains(&(test.clone(), full[test].clone()));
            tally.would_fail += usize::from(would_fail);
            if let Some(outcomes) = selected.get(test) {
                assert_eq!(*outcomes, full[test], "the agent has changed what {test} does: {script}");
                continue;
            }
            tally.skipped += 1;
            if would_fail {
                tally.missed.push(format!("{test}: {script}: it never gave {}", full[test]));
            }
        }
        selected
    }

    fn check(mut self, tally: &mut Tally) {
        let planted: Vec<_> = self.rounds.iter().map(|round| round.snapshot(&self.project)).collect();
        assert_eq!(self.run_selected().len(), self.rounds.len());
        let mut settled = Vec::new();
        for (round, planted) in self.rounds.iter().zip(planted) {
            if !round.is_unsettling && !round.has_hard_links(&self.project) && round.snapshot(&self.project) == planted
            {
                settled.push((round.test.clone(), round.script.clone()));
            }
        }
        let selected = self.compare_with_full_run(tally);
        let needless = settled.iter().filter(|(test, _)| selected.contains_key(test));
        tally.needless.extend(needless.map(|(test, script)| format!("{test}: {script}")));

        for _ in 0..TIMES_CHANGED {
            for round in &mut self.rounds {
                round.change_tree(&self.project);
            }
            self.compare_with_full_run(tally);
        }
    }
}

#[test]
fn a_skipped_test_would_have_done_the_same_again() {
    let number = |name: &str, usual: u64| env::var(name).map_or(usual, |text| text.parse().unwrap());
    let first = number("SIEVERT_FIRST_SEED", 0);
    let end = first + number("SIEVERT_FILE_ROUNDS", USUAL_ROUNDS);
    let jdks = ["java".into(), installed("jdk8/bin/java"), installed("jdk25/bin/java")];
    let mut tally = Tally::default();
    for (start, java) in (first..end).step_by(ROUNDS_OF_A_LAUNCH as usize).zip(jdks.iter().cycle()) {
        Batch::new(start..end.min(start + ROUNDS_OF_A_LAUNCH), java).check(&mut tally);
    }
    let Tally { would_fail, skipped, missed, needless } = tally;
    println!(
        "{} rounds: {would_fail} runs would have failed, {skipped} were skipped, {} missed",
        end - first,
        missed.len()
    );
    assert!(missed.is_empty(), "skipped although they would have failed:\n{}", missed.join("\n"));
    assert!(needless.is_empty(), "selected although nothing had changed:\n{}", needless.join("\n"));
    assert!(would_fail > 0 && skipped > 0);
}
