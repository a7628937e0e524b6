//! A bare `java` command that starts JUnitCore, JUnit's console launcher or TestNG.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use regex::RegexSet;

use crate::classpath::ClassPath;
use crate::launch::{Evidence, OPTIONS_WITH_VALUE, Offer, Request, split_path};
use crate::option_files::expand_argument_files;

/// The console launcher's own default.
const TEST_NAMES: &str = r"^(Test.*|.+[.$]Test.*|.*Tests?)$";

/// Options of the launchers that change only what is printed, each with a value.
const COSMETIC: &[&str] =
    &["--details", "--details-theme", "--reports-dir", "--color-palette", "-d", "-verbose", "-log"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Runner {
    JUnitCore,
    Console,
    TestNg,
}

#[derive(Debug)]
pub struct JavaCommand {
    program: String,
    /// Up to the main class.
    options: Vec<String>,
    /// The main class, or `-jar` or `--module` and its value.
    main: Vec<String>,
    /// Without those that name whole test classes.
    arguments: Vec<String>,
    /// The test classes that the arguments named.
    named: Vec<String>,
    runner: Option<Runner>,
    request: Request,
}

impl JavaCommand {
    pub fn parse(command: &[String], dir: &Path) -> Result<Self> {
        let mut rest = expand_argument_files(command[1..].to_vec(), dir)?.into_iter();
        let variables =
            env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let mut request = Request {
            module: dir.into(),
            java: command[0].clone().into(),
            variables: variables.collect(),
            ..Request::default()
        };
        let mut class_path = env::var("CLASSPATH").unwrap_or(".".into());
        let mut options = Vec::new();
        let (main, class) = loop {
            let argument = rest.next().context("the command names no main class")?;
            let takes_value = OPTIONS_WITH_VALUE.contains(&argument.as_str())
                || ["-jar", "-m", "--module"].contains(&argument.as_str());
            let given: Vec<_> = [argument].into_iter().chain(takes_value.then(|| rest.next()).flatten()).collect();
            let joined = given.join("=");
            match joined.split_once('=').unwrap_or((&joined, "")) {
                ("-jar", jar) => {
                    class_path = jar.into();
                    let jar = ClassPath::open(&[dir.join(jar)])?;
                    let class = jar.places().first().map(|jar| jar.manifest_attribute("Main-Class")).transpose()?;
                    break (given, class.flatten().unwrap_or_default());
                }
                ("-m" | "--module", module) => {
                    let is_console = module == "org.junit.platform.console";
                    let class = if is_console { "org.junit.platform.console.ConsoleLauncher" } else { module };
                    break (given, class.rsplit('/').next().unwrap_or_default().to_owned());
                }
                (class, _) if !class.starts_with('-') => break (given, class.to_owned()),
                ("-cp" | "-classpath" | "--class-path", paths) => class_path = paths.into(),
                _ => request.options.extend(given.clone()),
            }
            options.extend(given);
        };
        request.paths.push(class_path);
        request.suite = class.rsplit('.').next().unwrap_or_default().into();
        let runner = match class.as_str() {
            "org.junit.runner.JUnitCore" => Some(Runner::JUnitCore),
            "org.junit.platform.console.ConsoleLauncher" => Some(Runner::Console),
            "org.testng.TestNG" => Some(Runner::TestNg),
            _ => None,
        };
        let mut parsed = Self {
            program: command[0].clone(),
            options,
            main,
            arguments: Vec::new(),
            named: Vec::new(),
            runner,
            request,
        };
        match runner {
            Some(runner) => parsed.read_arguments(runner, rest.collect(), dir)?,
            None => parsed.arguments = rest.collect(),
        }
        Ok(parsed)
    }

    fn read_arguments(&mut self, runner: Runner, arguments: Vec<String>, dir: &Path) -> Result<()> {
        let mut scan = Scan::default();
        let mut offer = Offer { evidence: Evidence::ExitStatus, ..Offer::default() };
        let mut has_suite_files = false;
        let mut rest = arguments.into_iter().peekable();
        while let Some(argument) = rest.next() {
            let stands_alone = !argument.starts_with('-')
                || argument.contains('=')
                || runner == Runner::JUnitCore && argument != "--filter";
            let value = rest.next_if(|next| !stands_alone && !next.starts_with('-') && !next.ends_with(".xml"));
            let given: Vec<_> = [argument].into_iter().chain(value).collect();
            let joined = given.join("=");
            let (name, value) = joined.split_once('=').unwrap_or((&joined, ""));
            let mut is_setting = !COSMETIC.contains(&name) || runner == Runner::Console && name == "-d";
            match (runner, name) {
                (Runner::JUnitCore, class) if !class.starts_with('-') => {
                    self.named.push(class.into());
                    continue;
                }
                (Runner::Console, "-c" | "--select-class") | (Runner::TestNg, "-testclass") => {
                    self.named.extend(value.split(',').map(Into::into));
                    continue;
                }
                (Runner::Console, "-cp" | "--classpath" | "--class-path") => {
                    self.request.paths.push(value.into());
                    is_setting = false;
                }
                (Runner::Console, "--scan-classpath" | "--scan-class-path") => {
                    scan.roots.get_or_insert_default().extend(split_path(value, dir))
                }
                (Runner::Console, "--scan-modules" | "-o" | "--select-module") => scan.everywhere = true,
                (Runner::Console, "-p" | "--select-package") => scan.packages.push(format!("{value}.")),
                (Runner::Console, "-n" | "--include-classname") => scan.included.push(format!("^(?:{value})$")),
                (Runner::Console, "-N" | "--exclude-classname") => scan.excluded.push(format!("^(?:{value})$")),
                (Runner::Console, "--fail-fast") => offer.stops_early = true,
                (Runner::Console, "discover" | "engines" | "-h" | "--help") => self.request.off = true,
                (Runner::Console, "-m" | "-i" | "-u" | "-f" | "-d" | "-r" | "--uid") | (Runner::TestNg, "-methods") => {
                    offer.partial = true
                }
                (Runner::Console, selector) if selector.starts_with("--select") => offer.partial = true,
                (Runner::TestNg, file) if !file.starts_with('-') || file == "-testjar" => has_suite_files = true,
                _ => {}
            }
            self.request.settings.extend(is_setting.then(|| joined.clone()));
            self.arguments.extend(given);
        }
        if offer.partial {
            offer.filters.push("the launcher's selectors".into());
        }
        let scanned = scan.classes(&self.request, dir)?;
        offer.scanned = runner != Runner::JUnitCore;
        offer.classes = (!has_suite_files).then(|| self.named.iter().cloned().chain(scanned).collect());
        self.request.offer = offer;
        Ok(())
    }

    /// None if the main class is no test launcher that Sievert knows.
    pub fn take_request(&mut self) -> Option<Request> {
        self.runner.map(|_| std::mem::take(&mut self.request))
    }

    /// Whether a second launch would write its reports over those of the first.
    pub fn replaces_reports(&self) -> bool {
        self.runner == Some(Runner::TestNg) || self.arguments.iter().any(|it| it.starts_with("--reports-dir"))
    }

    /// The command that runs the tests for which `runs` holds, out of `offered`. Those in `order` come first.
    pub fn command(
        &self,
        agent: Option<&str>,
        offered: &[String],
        order: &[Vec<String>],
        runs: impl Fn(&str) -> bool,
    ) -> Vec<String> {
        let mut command = vec![self.program.clone()];
        command.extend(self.options.iter().cloned().chain(agent.map(Into::into)));
        command.extend(self.main.iter().chain(&self.arguments).cloned());
        let mut named: Vec<_> = self.named.iter().filter(|class| runs(class)).cloned().collect();
        named.sort_by_cached_key(|class| order.iter().position(|group| group.contains(class)).unwrap_or(order.len()));
        match self.runner {
            Some(Runner::Console) => {
                command.extend(named.iter().map(|class| format!("--select-class={class}")));
                let left_out: Vec<_> = offered.iter().filter(|class| !runs(class)).collect();
                // One argument may not exceed 128 KiB.
                for classes in left_out.chunks(200) {
                    let names: Vec<_> = classes.iter().map(|class| format!(r"\Q{class}\E")).collect();
                    command.push(format!("--exclude-classname={}", names.join("|")));
                }
                command.retain(|argument| left_out.is_empty() || argument != "--fail-if-no-tests");
            }
            Some(Runner::TestNg) if !named.is_empty() => command.extend(["-testclass".into(), named.join(",")]),
            _ => command.extend(named),
        }
        command
    }
}

/// The console launcher's search for test classes.
#[derive(Default)]
struct Scan {
    /// Empty for every folder on the class path.
    roots: Option<Vec<PathBuf>>,
    everywhere: bool,
    packages: Vec<String>,
    included: Vec<String>,
    excluded: Vec<String>,
}

impl Scan {
    fn classes(self, request: &Request, dir: &Path) -> Result<BTreeSet<String>> {
        if self.roots.is_none() && self.packages.is_empty() && !self.everywhere {
            return Ok(BTreeSet::new());
        }
        let is_modular = request.options.iter().any(|option| option == "-p" || option.starts_with("--module-path"));
        anyhow::ensure!(
            !self.everywhere && !is_modular,
            "the tests on a module path must be named, with --select-class"
        );
        let mut paths: Vec<_> = request.paths.iter().flat_map(|paths| split_path(paths, dir)).collect();
        match self.roots {
            Some(roots) if roots.is_empty() => paths.retain(|path| path.is_dir()),
            Some(roots) => paths = roots,
            None => {}
        }
        let included =
            if self.included.is_empty() { RegexSet::new([TEST_NAMES]) } else { RegexSet::new(&self.included) }?;
        let excluded = RegexSet::new(&self.excluded)?;
        let in_packages =
            |class: &str| self.packages.is_empty() || self.packages.iter().any(|it| class.starts_with(it));
        let classes = ClassPath::open(&paths)?.places().iter().flat_map(|place| place.classes()).collect::<Vec<_>>();
        Ok(classes
            .into_iter()
            .filter(|it| in_packages(it) && included.is_match(it) && !excluded.is_match(it))
            .collect())
    }
}
