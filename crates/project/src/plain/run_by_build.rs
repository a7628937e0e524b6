//! Finds the programs that a build runs as tests, and makes tests of them.
//!
//! Such a program is a test if the build fails when it does, and nothing can use its output: it writes no file, and
//! prints only to the build's own log. Later builds then leave it out, so that a mutant which it notices is killed, and
//! is not taken for one that does not compile. Any other program is a generator.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, FileTimes, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sievert_model::digest::key_of;
use sievert_model::test::{Invocation, Test};
use sievert_sys::files;
use sievert_sys::run::Limits;

use super::FIRST_RUN;
use super::test_list::make_names_unique;
use crate::builder::Builder;
use crate::compile::{Compile, Product};
use crate::naming::is_about_tests;
use crate::workspace::Workspace;
use crate::wrapper::Instructions;
use crate::{shims, systems};

/// It is set for the steps of a build, and names the program that runs in place of a muted one.
pub(crate) const SUBSTITUTE: &str = "SIEVERT_SUBSTITUTE";
/// Names the one [`Launch`] that is to fail, by the key of its JSON.
const FAILING: &str = "SIEVERT_FAILING_LAUNCH";
/// The extension under which a muted program waits for the end of the build.
const SET_ASIDE: &str = ".sievert-muted";
/// In the folder of the copy: one [`Launch`] a line.
const LAUNCHES: &str = "launches.jsonl";
/// Each costs a link to investigate.
const MOST_LAUNCHES: usize = 200;
/// Make and the shell set these for their own ends.
const PASSING_VARIABLES: [&str; 12] = [
    SUBSTITUTE,
    FAILING,
    "_",
    "SHLVL",
    "PWD",
    "OLDPWD",
    "MAKEFLAGS",
    "MFLAGS",
    "MAKELEVEL",
    "MAKE_TERMOUT",
    "MAKE_TERMERR",
    "CMAKE_BUILD_PARALLEL_LEVEL",
];

/// One start of a muted program.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Launch {
    program: PathBuf,
    /// With its whole environment.
    invocation: Invocation,
    prints_only_to_log: bool,
}

/// By program: the commands with which the build runs it.
#[derive(Default)]
pub(super) struct TestsRunByBuild(BTreeMap<PathBuf, Vec<Invocation>>);

/// The wrapper's part, after it has linked `program`. The next use of the file then shows in its time of access.
pub(crate) fn mark_as_unused(program: &Path) -> io::Result<()> {
    File::open(program)?.set_times(FileTimes::new().set_accessed(SystemTime::UNIX_EPOCH))
}

/// The wrapper's part, after it has linked `program`: puts a script in its place until the build is over.
pub(crate) fn mute(program: &Path) -> Result<()> {
    let real = set_aside(program);
    fs::rename(program, &real)?;
    let substitute =
        format!(r#"[ -z "${SUBSTITUTE}" ] || exec "${SUBSTITUTE}" __muted {} "$0" "$@""#, shims::quoted(program)?);
    shims::write_script(program, &format!("{substitute}\nexec {} \"$@\"", shims::quoted(&real)?))
}

fn set_aside(program: &Path) -> PathBuf {
    let mut name = program.as_os_str().to_owned();
    name.push(SET_ASIDE);
    name.into()
}

/// The command `__muted`, which stands in for a muted `program` and notes how it was started. Returns the exit status.
pub fn note_launch(program: &Path, argv: Vec<String>) -> Result<u8> {
    let mut invocation = Invocation::new(argv, std::env::current_dir()?);
    let variables =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok())));
    invocation.env = variables.filter(|(name, _)| !PASSING_VARIABLES.contains(&name.as_str())).collect();
    invocation.env.sort();
    io::stdin().read_to_end(&mut invocation.stdin)?;
    let launch = Launch { program: program.to_owned(), invocation, prints_only_to_log: prints_only_to_log()? };

    let json = serde_json::to_string(&launch)?;
    let Some(home) = program.ancestors().find(|folder| folder.join(LAUNCHES).exists()) else { return Ok(0) };
    OpenOptions::new().append(true).open(home.join(LAUNCHES))?.write_all(format!("{json}\n").as_bytes())?;
    Ok(u8::from(std::env::var(FAILING).is_ok_and(|failing| failing == key_of(&json))))
}

/// Whether both output streams are the one pipe that the build tool gave to its command.
fn prints_only_to_log() -> io::Result<bool> {
    let parent = PathBuf::from(format!("/proc/{}", std::os::unix::process::parent_id()));
    let stdout = fs::metadata("/proc/self/fd/1")?;
    let is_stdout = |path: PathBuf| fs::metadata(path).is_ok_and(|other| other.ino() == stdout.ino());
    // Ninja gives each command a pipe of its own.
    let is_inherited = is_stdout(parent.join("fd/1")) || fs::read(parent.join("comm"))? == b"ninja\n";
    Ok(stdout.file_type().is_fifo() && is_stdout("/proc/self/fd/2".into()) && is_inherited)
}

impl TestsRunByBuild {
    pub(super) fn programs(&self) -> BTreeSet<PathBuf> {
        self.0.keys().cloned().collect()
    }

    /// Adds those that are not among `tests` already. `tree` is the root of the copy.
    pub(super) fn add_to(&self, tests: &mut Vec<Test>, tree: &Path) {
        for invocation in self.0.values().flatten() {
            if tests.iter().any(|test| test.step.invocation == *invocation) {
                continue;
            }
            let name = invocation.display().replace(&format!("{}/", tree.display()), "./");
            tests.push(systems::command_test(&name, invocation.clone()));
        }
        make_names_unique(tests);
    }

    /// The `steps` of a build, changed so that they run none of these tests. The last runs in `folder`.
    pub(super) fn leave_out_of(&self, mut steps: Vec<Invocation>, folder: &Path) -> Vec<Invocation> {
        if self.0.is_empty() {
            return steps;
        }
        for step in &mut steps {
            step.env.push((SUBSTITUTE.to_owned(), Some("true".to_owned())));
        }
        let script = format!(
            r#"for program; do [ ! -e "$program{SET_ASIDE}" ] || mv -f "$program{SET_ASIDE}" "$program" || exit; done"#
        );
        let mut put_back = Invocation::new(["/bin/sh", "-c", &script, "sh"], folder);
        put_back.argv.extend(self.0.keys().map(|program| program.display().to_string()));
        steps.push(put_back);
        steps
    }
}

impl Workspace {
    /// The copy at `home` has just been built by `builder`, and is left as it is.
    pub(super) fn find_tests_run_by_build(&self, builder: &mut Builder) -> Result<TestsRunByBuild> {
        let links = builder.compiles.iter().filter(|compile| compile.product == Product::Program);
        let has_been_used = |program: &PathBuf| fs::metadata(program).is_ok_and(|found| found.atime() != 0);
        let test_programs = links.filter(|link| self.looks_like_test(link)).flat_map(Compile::outputs);
        let used: BTreeSet<PathBuf> =
            test_programs.filter(|path| path.starts_with(self.tree())).filter(has_been_used).collect();
        if used.is_empty() {
            return Ok(TestsRunByBuild::default());
        }

        let compiles = builder.compiles.clone();
        let saved = self.top().with_extension("saved");
        files::copy_tree(&self.top(), &saved, None)?;
        Instructions { muted: used.clone(), ..self.instructions_to_only_log() }.write(self.home())?;
        let found = Investigation { workspace: self, builder }.tests_among(&used)?;
        self.instructions_to_only_log().write(self.home())?;
        files::remove(&self.home().join(LAUNCHES))?;
        files::remove(&self.top())?;
        fs::rename(saved, self.top())?;
        builder.compiles = compiles;
        tracing::info!("of {} test programs that the build uses, it runs {} as tests", used.len(), found.0.len());
        Ok(found)
    }

    /// Only these are worth investigating, which costs a few builds of the program.
    fn looks_like_test(&self, link: &Compile) -> bool {
        let is_named_as_test = |path: &PathBuf| {
            let inside = path.strip_prefix(self.tree()).unwrap_or(Path::new("")).with_extension("");
            inside.iter().any(|name| name == "check" || is_about_tests(&name.to_string_lossy()))
        };
        link.outputs().chain(link.source_paths().chain(&link.objects).cloned()).any(|path| is_named_as_test(&path))
    }
}

/// Experiments on a copy that is thrown away afterwards.
struct Investigation<'a> {
    workspace: &'a Workspace,
    builder: &'a mut Builder,
}

impl Investigation<'_> {
    fn tests_among(&mut self, programs: &BTreeSet<PathBuf>) -> Result<TestsRunByBuild> {
        let mut found = TestsRunByBuild::default();
        let Some(launches) = self.build_again(programs, None)? else { return Ok(found) };
        if launches.len() > MOST_LAUNCHES {
            return Ok(found);
        }
        let usual_variables = self.usual_variables()?;
        let mut generators = BTreeSet::new();
        for launch in launches {
            let mut invocation = launch.invocation.clone();
            invocation.env.retain(|variable| !usual_variables.contains(variable));
            if !launch.prints_only_to_log || !self.passes_without_writing(&invocation)? || !self.is_heeded(&launch)? {
                generators.insert(launch.program.clone());
            }
            found.0.entry(launch.program).or_default().push(invocation);
        }
        found.0.retain(|program, _| !generators.contains(program));
        Ok(found)
    }

    /// Has the build link `programs` again, muted. Returns their launches, or `None` if it fails.
    fn build_again(&mut self, programs: &BTreeSet<PathBuf>, failing: Option<&Launch>) -> Result<Option<Vec<Launch>>> {
        for program in programs {
            files::remove(program)?;
        }
        let mut steps = self.workspace.build_steps();
        if let Some(launch) = failing {
            let key = key_of(serde_json::to_string(launch)?);
            for step in &mut steps {
                step.env.push((FAILING.to_owned(), Some(key.clone())));
            }
        }
        self.launches_of(steps)
    }

    fn launches_of(&mut self, steps: Vec<Invocation>) -> Result<Option<Vec<Launch>>> {
        let log = self.workspace.home().join(LAUNCHES);
        fs::write(&log, "")?;
        for mut step in steps {
            step.env.push((SUBSTITUTE.to_owned(), Some(std::env::current_exe()?.display().to_string())));
            if !self.builder.run(&step, Limits::NONE, false)?.succeeded() {
                return Ok(None);
            }
        }
        let launches = fs::read_to_string(log)?.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        Ok(Some(launches))
    }

    /// The environment that every command gets.
    fn usual_variables(&mut self) -> Result<Vec<(String, Option<String>)>> {
        let tree = self.workspace.tree();
        let argv = [std::env::current_exe()?, "__muted".into(), tree.clone(), "true".into()];
        let probe = Invocation::new(argv.iter().map(|word| word.display().to_string()), tree);
        let launches = self.launches_of(vec![probe])?.unwrap_or_default();
        Ok(launches.into_iter().flat_map(|launch| launch.invocation.env).collect())
    }

    fn passes_without_writing(&mut self, invocation: &Invocation) -> Result<bool> {
        let before = files::list(&self.workspace.top())?;
        let has_passed = self.builder.run(invocation, FIRST_RUN, false)?.succeeded();
        Ok(has_passed && files::list(&self.workspace.top())? == before)
    }

    /// Whether the build fails when this launch does.
    fn is_heeded(&mut self, launch: &Launch) -> Result<bool> {
        let program = BTreeSet::from([launch.program.clone()]);
        let has_failed = self.build_again(&program, Some(launch))?.is_none();
        // Make may have removed the program, and it must not be the second build itself that fails.
        Ok(self.build_again(&program, None)?.is_some() && has_failed)
    }
}
