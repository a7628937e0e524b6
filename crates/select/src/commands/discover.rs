//! Builds the project, and finds its tests.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, Write};
use std::path::{Component, Path};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Result;
use globset::GlobBuilder;
use walkdir::WalkDir;

use super::Group;
use crate::options::{Named, Options, Setup};
use sievert_model::failure::Failure;
use sievert_model::record::Suite;
use sievert_model::test::{Invocation, Oracle, Rules, Test};
use sievert_project::incremental::{self, Build};
use sievert_project::systems::Listed;
use sievert_sys::interrupt;

/// The suite of `--each`. A run may take any part of it.
pub const FILES: &str = "files";
const FILE: &str = "{}";

/// Whether the tests are commands. If not, they are a JVM's.
pub fn applies(options: &Options, root: &Path) -> bool {
    let is_c_project = || incremental::is_recognised(root) && sievert_lang_jvm::tools::default_command(root).is_none();
    options.gives_tests()
        || options.command.is_empty() && (options.build.is_some() || options.build_dir.is_some() || is_c_project())
}

pub fn timeout(seconds: Option<f64>) -> Result<Option<Duration>, Failure> {
    let convert = |seconds: f64| Duration::try_from_secs_f64(seconds).ok().filter(|time| !time.is_zero());
    let wrong =
        |seconds| Failure::usage(format!("a timeout cannot be {seconds}")).help("give a number of seconds above 0");
    seconds.map(|seconds| convert(seconds).ok_or_else(|| wrong(seconds))).transpose()
}

/// The build that the tests need, if any.
pub fn build(Setup { root, store_dir, options, .. }: &Setup, jobs: usize) -> Result<Option<Build>> {
    timeout(options.timeout)?;
    if options.each.is_empty() != options.command.is_empty() {
        let failure = Failure::usage("--each and a command after `--` need each other");
        return Err(failure.help("write them as in: sievert test --each 'tests/*.sh' -- sh {}").into());
    }
    let (command, folder) = (options.build.as_deref(), options.build_dir.as_deref());
    (command.is_some() || !options.gives_tests())
        .then(|| Build::new(root, store_dir, command, folder, jobs))
        .transpose()
}

/// Runs a step of the build, with its output on standard error.
pub fn perform(step: &Invocation) -> Result<()> {
    run(step, io::stderr().into()).map(drop)
}

fn run(step: &Invocation, stdout: Stdio) -> Result<Vec<u8>> {
    let mut command = Command::new(&step.argv[0]);
    command
        .args(&step.argv[1..])
        .current_dir(&step.folder)
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(Stdio::inherit());
    for (name, value) in &step.env {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    let ended = command.output();
    interrupt::check()?;
    let problem = match ended {
        Ok(ended) if ended.status.success() => return Ok(ended.stdout),
        Ok(ended) => io::stderr().write_all(&ended.stdout).map(|()| ended.status.to_string())?,
        Err(error) => error.to_string(),
    };
    let failure = Failure::baseline("the project does not build").detail(format!("`{}`: {problem}", step.display()));
    Err(failure.help("its output is above").into())
}

/// The tests of a project that has been built.
pub fn groups(setup: &Setup, build: Option<&Build>) -> Result<Vec<Group>> {
    let Setup { root, options, .. } = setup;
    let mut groups = Vec::new();
    if let Some(build) = build
        && !options.gives_tests()
    {
        let found = build.tests(&mut |question| run(question, Stdio::piped()))?;
        let Some((harness, tests)) = found.filter(|(_, tests)| !tests.is_empty()) else {
            return Err(Failure::usage("found no tests")
                .detail("looked for CTest and Meson tests")
                .help("name a test with --test CMD, or switch the tests on in a build folder of your own")
                .into());
        };
        let tests = tests.into_iter().map(|test| Listed { test, is_serial: false }).collect();
        let mut group = group(harness.name(), tests);
        group.harness = Some(harness);
        groups.push(group);
    }
    if !options.each.is_empty() {
        let mut files = BTreeSet::new();
        options.each.iter().try_for_each(|glob| matching(setup, glob).map(|found| files.extend(found)))?;
        let test = |file: String| {
            let mut argv: Vec<_> = options.command.iter().map(|word| word.replace(FILE, &as_argument(&file))).collect();
            argv.extend((!options.command.iter().any(|word| word.contains(FILE))).then(|| as_argument(&file)));
            listed(file, Invocation::new(argv, root))
        };
        groups.push(group(FILES, files.into_iter().map(test).collect()));
    }
    if !options.test.is_empty() {
        let test = |command: &String| listed(command.clone(), Invocation::shell(command, root));
        groups.push(group("commands", options.test.iter().map(test).collect()));
    }
    if !options.named.is_empty() {
        let tests = options.named.iter().map(|(name, named)| named_tests(setup, name, named));
        groups.push(group("named", tests.collect::<Result<Vec<_>>>()?.concat()));
    }
    Ok(groups)
}

fn listed(name: String, invocation: Invocation) -> Listed {
    Listed { test: Test::new(name, invocation, Oracle::Suite(Rules::default())), is_serial: false }
}

/// Build systems let tests share a name. All but the first get a number.
fn group(name: &str, mut tests: Vec<Listed>) -> Group {
    let mut counts = HashMap::new();
    for Listed { test, .. } in &mut tests {
        let count = counts.entry(test.name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            test.name += &format!(" #{count}");
        }
    }
    Group { suite: Suite { module: ".".into(), name: name.into() }, tests, harness: None, decisions: Vec::new() }
}

/// A file's name must not pass for an option.
fn as_argument(file: &str) -> String {
    if file.starts_with('-') { format!("./{file}") } else { file.to_owned() }
}

fn named_tests(setup: &Setup, name: &str, named: &Named) -> Result<Vec<Listed>> {
    let folder = named.folder.as_ref().map_or(setup.root.clone(), |folder| setup.root.join(folder));
    if !folder.is_dir() {
        let failure = Failure::usage(format!("the folder of the test `{name}` does not exist: {}", folder.display()));
        return Err(failure.help("correct `folder` in sievert.toml").into());
    }
    let rules = Rules { timeout: timeout(named.timeout)?, ..Rules::default() };
    let test = |name: String, command: &str| Listed {
        test: Test::new(name, Invocation::shell(command, &folder), Oracle::Suite(rules.clone())),
        is_serial: named.serial,
    };
    let Some(glob) = &named.each else { return Ok(vec![test(name.into(), &named.command)]) };
    let command =
        if named.command.contains(FILE) { named.command.clone() } else { format!("{} {FILE}", named.command) };
    let for_file = |file: String| {
        let path = setup.root.join(&file);
        let argument = as_argument(&path.strip_prefix(&folder).unwrap_or(&path).to_string_lossy());
        Ok(test(format!("{name}:{file}"), &command.replace(FILE, &shlex::try_quote(&argument)?)))
    };
    matching(setup, glob)?.into_iter().map(for_file).collect()
}

/// The paths that a glob matches, in order. As in a shell, only `**` crosses folders, and hidden names must be spelt.
fn matching(setup: &Setup, glob: &str) -> Result<Vec<String>> {
    let pattern = Path::new(glob).strip_prefix(&setup.root).unwrap_or(glob.as_ref());
    let parts: Vec<_> = pattern.components().filter(|part| *part != Component::CurDir).collect();
    let pattern = parts.iter().collect::<std::path::PathBuf>().to_string_lossy().into_owned();
    let matcher = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(|error| {
        Failure::usage(format!("`{glob}` is not a glob: {}", error.kind())).help("write it as in 'tests/**/*.sh'")
    })?;
    let matcher = matcher.compile_matcher();
    let is_plain = |part: &&Component| !part.as_os_str().to_string_lossy().contains(['*', '?', '[', '{', '\\']);
    let fixed: std::path::PathBuf = parts.iter().take_while(is_plain).collect();
    let depth = if pattern.contains("**") { usize::MAX } else { parts.len() - fixed.iter().count() };
    let spells_hidden = parts.iter().skip(fixed.iter().count()).any(|it| it.as_os_str().as_encoded_bytes()[0] == b'.');
    let is_open = |entry: &walkdir::DirEntry| {
        let is_hidden = entry.depth() > 0 && entry.file_name().as_encoded_bytes().starts_with(b".");
        (spells_hidden || !is_hidden) && entry.path() != setup.store_dir
    };
    let mut found = Vec::new();
    for entry in
        WalkDir::new(setup.root.join(fixed)).max_depth(depth).follow_links(true).into_iter().filter_entry(is_open)
    {
        let (path, is_folder) = match entry {
            Ok(entry) => (entry.path().to_owned(), entry.file_type().is_dir()),
            // A link that leads nowhere or in a circle is still a name that a shell would find.
            Err(error) if leads_nowhere(&error) => match error.path().filter(|path| path.is_symlink()) {
                Some(link) => (link.to_owned(), link.is_dir()),
                None => continue,
            },
            Err(error) => {
                let failure = Failure::usage(format!("cannot look for `{glob}`: {error}"));
                return Err(failure.help("make it readable").into());
            }
        };
        let path = path.strip_prefix(&setup.root).unwrap_or(&path);
        if matcher.is_match(path) && !(pattern.ends_with("**") && is_folder) {
            let wrong = || Failure::usage(format!("the name of {} is not UTF-8", path.display())).help("rename it");
            found.push(path.to_str().ok_or_else(wrong)?.to_owned());
        }
    }
    if found.is_empty() {
        let failure = Failure::usage(format!("no file matches `{glob}` in {}", setup.root.display()));
        return Err(failure.help("`*` stays within a folder, and `**` crosses folders: 'tests/**/*.sh'").into());
    }
    found.sort();
    Ok(found)
}

fn leads_nowhere(error: &walkdir::Error) -> bool {
    let code = error.io_error().and_then(io::Error::raw_os_error);
    error.loop_ancestor().is_some() || matches!(code, Some(libc::ENOENT | libc::ENOTDIR | libc::ELOOP))
}
