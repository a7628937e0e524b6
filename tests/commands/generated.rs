//! Tests that are drawn from random file operations are skipped only if a full run would give what they gave before.
//!
//! Each test works in a folder of its own, and prints all that its calls return. Any difference in that could fail a
//! real test. In a round, one test's folder is changed at random, and selection is compared with a run on a copy.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use fastrand::Rng;
use libc::{
    O_APPEND, O_CREAT, O_DIRECTORY, O_EXCL, O_NOFOLLOW, O_NONBLOCK, O_PATH, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY,
};

use crate::support::{Project, Run, SIEVERT};

const EACH: [&str; 5] = ["--each", "tests/*", "--", "./operations", "{}"];
/// So many tests share a launch, and each meets so many changes.
const TESTS: usize = 100;
const CHANGES: usize = 5;

const NAMES: [&str; 3] = ["a", "b", "c"];
/// The owner can read all of these, so the folders can be copied.
const FILE_MODES: [i32; 6] = [0o666, 0o644, 0o600, 0o444, 0o755, 0o640];
const FOLDER_MODES: [i32; 4] = [0o777, 0o755, 0o700, 0o555];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

/// It leads only downwards, so no link leads out of a test's folder.
fn plain_path(random: &mut Rng) -> String {
    let depth = pick(random, &[1, 1, 1, 1, 2, 2, 2, 3]);
    (0..depth).map(|_| pick(random, &NAMES)).collect::<Vec<_>>().join("/")
}

fn path(random: &mut Rng) -> String {
    let plain = plain_path(random);
    match random.usize(..20) {
        0 => format!("{}/../{plain}", pick(random, &NAMES)),
        1 => format!("{plain}/"),
        2 => format!("./{plain}/."),
        _ => plain,
    }
}

fn line(operation: &str, a: &str, b: &str, n: i32, m: i32) -> String {
    format!("{operation} {a} {b} {n} {m}\n")
}

fn open_flags(random: &mut Rng) -> i32 {
    let usual = [
        O_RDONLY,
        O_RDONLY,
        O_WRONLY,
        O_RDWR,
        O_PATH,
        O_RDONLY | O_DIRECTORY,
        O_RDONLY | O_CREAT,
        O_RDWR | O_CREAT,
        O_WRONLY | O_TRUNC,
        O_WRONLY | O_CREAT | O_TRUNC,
        O_WRONLY | O_CREAT | O_TRUNC,
        O_RDWR | O_CREAT | O_TRUNC,
        O_WRONLY | O_CREAT | O_APPEND,
        O_WRONLY | O_CREAT | O_EXCL,
    ];
    pick(random, &usual) | pick(random, &[0, 0, 0, O_NOFOLLOW]) | O_NONBLOCK
}

/// One step of a test. `a` is the path that it is about.
fn operation(random: &mut Rng, a: &str) -> String {
    let other = path(random);
    let uses = pick(random, &["-", "r", "r", "w", "w", "w", "s", "S", "e", "l", "l", "m", "t", "a", "o", "wr", "ws"]);
    let follow = pick(random, &[0, libc::AT_SYMLINK_NOFOLLOW]);
    let mode = pick(random, &[0o666, 0o666, 0o666, 0o644, 0o600, 0o777]);
    match random.usize(..32) {
        0..=7 => line("open", a, uses, open_flags(random), mode),
        8 => line("open-through", a, uses, open_flags(random), mode),
        9 => {
            let limits = [libc::RESOLVE_NO_SYMLINKS, libc::RESOLVE_BENEATH, 0];
            line("openat2", a, uses, open_flags(random), pick(random, &limits) as i32)
        }
        // Without the flag this path would be the machine's, so it is only read.
        10 => line("openat2", &format!("/../{a}"), "r", O_RDONLY | O_NONBLOCK, libc::RESOLVE_IN_ROOT as i32),
        11 => line("open", ".", "l", O_RDONLY, 0),
        12 => line("fstatat", a, "-", follow | pick(random, &[0, libc::AT_EMPTY_PATH]), 0),
        13 => line(pick(random, &["stat", "lstat", "statx"]), a, "-", follow, 0),
        14 => line("access", a, "-", follow, pick(random, &[libc::F_OK, libc::W_OK, libc::X_OK])),
        15 => line("readlink", a, "-", 0, 0),
        16 | 17 => line("mkdir", a, "-", 0, pick(random, &FOLDER_MODES)),
        18 => line("symlink", a, &plain_path(random), 0, 0),
        19 => line("link", a, &other, pick(random, &[0, libc::AT_SYMLINK_FOLLOW]), 0),
        20..=22 => {
            let flags = pick(random, &[0, 0, 0, libc::RENAME_NOREPLACE, libc::RENAME_EXCHANGE]);
            line("rename", a, &other, flags as i32, 0)
        }
        23 => line("unlinkat", a, "-", pick(random, &[0, libc::AT_REMOVEDIR]), 0),
        24 => line("unlink", a, "-", 0, 0),
        25 => line("rmdir", a, "-", 0, 0),
        26 => line("chmod", a, "-", 0, pick(random, &FOLDER_MODES)),
        27 => line(pick(random, &["truncate", "touch"]), a, "-", 0, 0),
        28 => line(pick(random, &["getxattr", "setxattr"]), a, "own", pick(random, &[0, libc::XATTR_CREATE]), 0),
        29 => line(pick(random, &["at", "at", "chdir"]), a, "-", 0, 0),
        30 => line(pick(random, &["fchdir", "umask"]), "-", "-", 0, 0o077),
        _ => line("wipe", a, "-", 0, 0),
    }
}

/// Puts something else at a path, or changes what is there.
fn change(random: &mut Rng, path: &str) -> String {
    let wipe = line("wipe", path, "-", 0, 0);
    let write = |random: &mut Rng| {
        let bytes = pick(random, &["-", "x", "y", "w", "xy"]);
        line("open", path, bytes, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK, 0o666)
    };
    match random.usize(..16) {
        0..=1 => wipe,
        2..=4 => wipe + &write(random),
        5..=6 => write(random),
        7 => {
            wipe + &write(random) + &line("chmod", path, "-", 0, pick(random, &FILE_MODES) | (0o100 * random.i32(0..2)))
        }
        8..=10 => wipe + &line("mkdir", path, "-", 0, 0o777),
        11..=12 => wipe + &line("symlink", path, &plain_path(random), 0, 0),
        13 => line("chmod", path, "-", 0, pick(random, &FOLDER_MODES)),
        14 => line("setxattr", path, pick(random, &["one", "two"]), 0, 0),
        _ => wipe + &line("link", &plain_path(random), path, 0, 0),
    }
}

struct Case {
    name: String,
    script: String,
    /// The plain paths that its script is about.
    paths: Vec<String>,
    /// What makes its folder as a fresh checkout has it.
    checkout: String,
    /// What it printed in each of its runs. A record of any of them may let it be skipped.
    recorded: Vec<String>,
    /// What its folder held before that run.
    found: String,
}

impl Case {
    fn new(random: &mut Rng, name: String) -> Self {
        let mut paths = vec![plain_path(random)];
        let mut script = line("chdir", &format!("trees/{name}"), "-", 0, 0);
        for _ in 0..random.usize(1..=6) {
            // Operations on one path, or on one folder and its entries, make the hard cases.
            let last = paths[random.usize(..paths.len())].clone();
            let next = match random.usize(..8) {
                0..=3 => last,
                4 => format!("{last}/{}", pick(random, &NAMES)),
                5 => last.rsplit_once('/').map_or(&*last, |(folder, _)| folder).to_owned(),
                _ => path(random),
            };
            script += &operation(random, &next);
            if !next.contains('.') && !next.ends_with('/') {
                paths.push(next);
            }
        }
        let mut checkout = String::new();
        for name in NAMES {
            checkout += &if random.bool() { line("mkdir", name, "-", 0, 0o777) } else { change(random, name) };
        }
        let mut case = Self { name, script, paths, checkout, recorded: Vec::new(), found: String::new() };
        for _ in 0..5 {
            let more = case.change(random);
            case.checkout += &more;
        }
        case
    }

    /// A change, most often to what the test uses.
    fn change(&self, random: &mut Rng) -> String {
        let used = &self.paths[random.usize(..self.paths.len())];
        let path = match random.usize(..6) {
            0..=2 => used.clone(),
            3 => format!("{used}/{}", pick(random, &NAMES)),
            _ => plain_path(random),
        };
        change(random, &path)
    }

    fn test(&self) -> String {
        format!("tests/{}", self.name)
    }

    /// A script that runs `steps` in its folder, which it empties first if `is_fresh`.
    fn in_folder(&self, is_fresh: bool, steps: &str) -> String {
        let folder = format!("trees/{}", self.name);
        let fresh = line("wipe", &folder, "-", 0, 0) + &line("mkdir", &folder, "-", 0, 0o777);
        let start = if is_fresh { fresh } else { String::new() };
        start + &line("chdir", &folder, "-", 0, 0) + steps
    }
}

struct Trial {
    project: Project,
    sievert: String,
    cases: Vec<Case>,
}

#[derive(Debug, Default)]
struct Tally {
    rounds: usize,
    skipped: usize,
    /// The rounds in which the full run gave something new.
    different: usize,
    missed: Vec<String>,
    /// The rounds in which a test's folder was just as the test had last found it.
    unchanged: usize,
    needless: Vec<String>,
}

/// By test: what it printed.
fn transcripts(run: Run) -> BTreeMap<String, String> {
    let lines = run.stdout.lines().filter_map(|line| line.split_once(" ="));
    lines.map(|(test, transcript)| (test.to_owned(), transcript.to_owned())).collect()
}

impl Trial {
    /// The superuser gives up the right to ignore permissions, so that they matter.
    fn run(&self, folder: &str, program: &str, arguments: impl IntoIterator<Item = impl AsRef<str>>) -> Run {
        let mut command = Command::new("setpriv");
        if fs::metadata(&self.project.root).unwrap().uid() == 0 {
            command.arg("--bounding-set=-dac_override,-dac_read_search,-fowner");
        }
        command.arg(program).args(arguments.into_iter().map(|argument| argument.as_ref().to_owned()));
        Run::of(command.current_dir(self.project.root.join(folder))).exits(0)
    }

    fn apply(&self, scripts: Vec<String>) {
        let names: Vec<_> = (0..scripts.len()).map(|number| format!("../changes/{number}")).collect();
        for (name, script) in names.iter().zip(scripts) {
            self.project.write(name, script);
        }
        self.run(".", "./operations", names);
    }

    fn run_all_on_a_copy(&self) -> BTreeMap<String, String> {
        self.project.shell("mkdir ../copy && cp -a trees ../copy && ln -s \"$PWD/tests\" ../copy").exits(0);
        let run = self.run("../copy", "../project/operations", self.cases.iter().map(Case::test));
        self.project.shell("chmod -R u+w ../copy && rm -r ../copy").exits(0);
        transcripts(run)
    }

    /// All that a test can learn of its folder.
    fn describe(&self, case: &Case) -> String {
        let mut description = String::new();
        for entry in walkdir::WalkDir::new(self.project.root.join("trees").join(&case.name)).sort_by_file_name() {
            let entry = entry.unwrap();
            let status = fs::symlink_metadata(entry.path()).unwrap();
            // A folder's time changes with its attributes, and a file's with anything.
            let changed = (status.ino(), status.ctime(), status.ctime_nsec());
            description += &format!("{} {:o} {changed:?}\n", entry.path().display(), status.mode());
        }
        description
    }

    /// Runs what is selected. Returns, by test, what it printed.
    fn run_selected(&mut self) -> BTreeMap<String, String> {
        let found: Vec<_> = self.cases.iter().map(|case| self.describe(case)).collect();
        let ran = transcripts(self.run(".", &self.sievert, ["test"].into_iter().chain(EACH)));
        for (case, found) in self.cases.iter_mut().zip(found) {
            if let Some(transcript) = ran.get(&case.test()) {
                case.recorded.push(transcript.clone());
                case.found = found;
            }
        }
        ran
    }

    fn play(&mut self, random: &mut Rng, tally: &mut Tally) {
        let mut scripts = Vec::new();
        for case in &mut self.cases {
            let change = if random.usize(..5) == 0 { String::new() } else { case.change(random) };
            case.checkout += &change;
            // A test finds either a fresh checkout or what it has left.
            let is_fresh = random.usize(..3) == 0;
            scripts.push(case.in_folder(is_fresh, if is_fresh { &case.checkout } else { &change }));
        }
        self.apply(scripts);

        let reasons = self.run(".", &self.sievert, ["affected"].into_iter().chain(EACH)).stdout;
        for case in self.cases.iter().filter(|case| self.describe(case) == case.found) {
            tally.unchanged += 1;
            let reason = reasons.lines().find(|line| line.starts_with(&format!("{}:", case.test())));
            if let Some(reason) = reason.filter(|reason| !reason.contains("always runs")) {
                tally.needless.push(format!("{reason}\n{}", case.script));
            }
        }

        let full = self.run_all_on_a_copy();
        let before: Vec<_> = self.cases.iter().map(|case| case.recorded.clone()).collect();
        let ran = self.run_selected();
        for (case, before) in self.cases.iter().zip(before) {
            let now = &full[&case.test()];
            tally.rounds += 1;
            tally.different += usize::from(!before.contains(now));
            if let Some(traced) = ran.get(&case.test()) {
                assert_eq!(traced, now, "tracing has changed the results of\n{}", case.script);
                continue;
            }
            tally.skipped += 1;
            if !before.contains(now) {
                tally.missed.push(format!("{}gave {before:?}\ngives{now}\nin\n{}", case.script, case.checkout));
            }
        }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        self.project.shell("chmod -R u+w trees");
    }
}

fn number_in(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect(variable))
}

#[test]
fn no_change_that_a_system_call_can_see_is_missed() {
    let rounds = number_in("SIEVERT_CALL_ROUNDS", 500) as usize;
    let mut random = Rng::with_seed(number_in("SIEVERT_FIRST_SEED", 1));
    let sievert = std::env::var("SIEVERT_UNDER_TEST").unwrap_or(SIEVERT.into());
    let built = Project::with(&[]);
    built.compile("operations");

    let mut tally = Tally::default();
    while tally.rounds < rounds {
        let project = Project::with(&[]);
        fs::copy(built.root.join("operations"), project.root.join("operations")).unwrap();
        fs::create_dir(project.root.join("trees")).unwrap();
        let cases: Vec<_> = (0..TESTS).map(|number| Case::new(&mut random, number.to_string())).collect();
        for case in &cases {
            project.write(&case.test(), &case.script);
        }
        let mut trial = Trial { project, sievert: sievert.clone(), cases };
        trial.apply(trial.cases.iter().map(|case| case.in_folder(true, &case.checkout)).collect());
        assert_eq!(trial.run_selected().len(), TESTS);
        for _ in 0..CHANGES {
            trial.play(&mut random, &mut tally);
        }
    }

    let Tally { rounds, skipped, different, missed, unchanged, needless } = tally;
    println!("{rounds} rounds: {different} gave something new, {skipped} were skipped, {} were missed", missed.len());
    println!("{unchanged} found an unchanged folder, and {} of those ran for nothing", needless.len());
    assert!(missed.is_empty(), "{}", missed[..missed.len().min(3)].join("\n"));
    assert!(needless.is_empty(), "{}", needless[..needless.len().min(3)].join("\n"));
    // Neither selecting everything nor changing nothing may pass.
    assert!(skipped > rounds / 5 && different > rounds / 10 && unchanged > rounds / 20);
}
