//! A bare `java` command that starts JUnitCore, JUnit's console launcher or TestNG.

mod arguments;
mod options;
mod scan;

use std::env;
use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;

use self::arguments::RunnerArguments;
use self::options::UpToMain;
use crate::launch::LaunchRequest;
use crate::option_files::expand_argument_files;

const CONSOLE_LAUNCHER: &str = "org.junit.platform.console.ConsoleLauncher";

/// One argument may not exceed 128 KiB.
const CLASSES_PER_ARGUMENT: usize = 200;

/// A main class that runs tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TestLauncher {
    JUnitCore,
    Console,
    TestNg,
}

impl TestLauncher {
    fn named(class: &str) -> Option<Self> {
        match class {
            "org.junit.runner.JUnitCore" => Some(Self::JUnitCore),
            CONSOLE_LAUNCHER => Some(Self::Console),
            "org.testng.TestNG" => Some(Self::TestNg),
            _ => None,
        }
    }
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
    launcher: Option<TestLauncher>,
    request: LaunchRequest,
}

impl JavaCommand {
    /// `command` begins with the program, and runs in `dir`.
    pub fn parse(command: &[String], dir: &Path) -> Result<Self> {
        let program = command[0].clone();
        let mut rest = expand_argument_files(command[1..].to_vec(), dir).map_err(unreadable)?.into_iter();
        let start = UpToMain::read(&mut rest, dir)?;
        let variables =
            env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
        let mut request = LaunchRequest {
            module: dir.into(),
            suite: start.main_class.rsplit('.').next().unwrap_or_default().into(),
            java: program.clone().into(),
            paths: vec![start.class_path],
            options: start.other_options,
            variables: variables.collect(),
            ..LaunchRequest::default()
        };
        let launcher = TestLauncher::named(&start.main_class);
        let RunnerArguments { kept, named } = match launcher {
            Some(launcher) => arguments::read(launcher, rest.collect(), dir, &mut request)?,
            None => RunnerArguments { kept: rest.collect(), named: Vec::new() },
        };
        Ok(Self { program, options: start.options, main: start.main, arguments: kept, named, launcher, request })
    }

    /// None if the main class is no test launcher that Sievert knows.
    pub fn take_request(&mut self) -> Option<LaunchRequest> {
        if self.launcher.is_some() { Some(std::mem::take(&mut self.request)) } else { None }
    }

    /// Whether a second launch would write its reports over those of the first.
    pub fn replaces_reports(&self) -> bool {
        self.launcher == Some(TestLauncher::TestNg) || self.arguments.iter().any(|it| it.starts_with("--reports-dir"))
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
        command.extend_from_slice(&self.options);
        command.extend(agent.map(String::from));
        command.extend_from_slice(&self.main);
        command.extend_from_slice(&self.arguments);

        let mut named: Vec<_> = self.named.iter().filter(|class| runs(class)).cloned().collect();
        named.sort_by_cached_key(|class| order.iter().position(|group| group.contains(class)).unwrap_or(order.len()));
        match self.launcher {
            Some(TestLauncher::Console) => {
                command.extend(named.iter().map(|class| format!("--select-class={class}")));
                let left_out: Vec<_> = offered.iter().filter(|class| !runs(class)).collect();
                for classes in left_out.chunks(CLASSES_PER_ARGUMENT) {
                    let names: Vec<_> = classes.iter().map(|class| format!(r"\Q{class}\E")).collect();
                    command.push(format!("--exclude-classname={}", names.join("|")));
                }
                if !left_out.is_empty() {
                    command.retain(|argument| argument != "--fail-if-no-tests");
                }
            }
            Some(TestLauncher::TestNg) if !named.is_empty() => command.extend(["-testclass".into(), named.join(",")]),
            _ => command.extend(named),
        }
        command
    }
}

/// An option with its value, if it has one. That may be joined to it by `=`, or be the next argument.
struct Given {
    /// The one or two arguments, as they were written.
    arguments: Vec<String>,
    joined: String,
}

impl Given {
    fn new(option: String, next_argument: Option<String>) -> Self {
        let mut arguments = vec![option];
        arguments.extend(next_argument);
        Self { joined: arguments.join("="), arguments }
    }

    fn name_and_value(&self) -> (&str, &str) {
        self.joined.split_once('=').unwrap_or((&self.joined, ""))
    }
}

/// For a file that the command names, and that is missing or damaged.
fn unreadable(error: anyhow::Error) -> Failure {
    Failure::usage(format!("{error:#}")).help("check that the command works without Sievert")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<JavaCommand> {
        JavaCommand::parse(&Vec::from_iter(line.split(' ').map(String::from)), Path::new("/nowhere"))
    }

    #[test]
    fn only_the_chosen_classes_are_passed_on() {
        let mut java = parse("java -ea -cp lib org.junit.runner.JUnitCore A B C").unwrap();
        let request = java.take_request().unwrap();
        assert_eq!(request.paths, ["lib"]);
        assert_eq!(request.options, ["-ea"]);
        let offered = request.offer.classes.unwrap();
        assert_eq!(offered, ["A", "B", "C"]);
        let command = java.command(Some("-agent"), &offered, &[vec!["C".into()]], |class| class != "B");
        assert_eq!(command.join(" "), "java -ea -cp lib -agent org.junit.runner.JUnitCore C A");
    }

    #[test]
    fn what_changes_only_the_output_is_no_setting() {
        let line = format!("java {CONSOLE_LAUNCHER} --details tree -t fast -c A -m B#b");
        let request = parse(&line).unwrap().take_request().unwrap();
        assert_eq!(request.settings, ["-t=fast", "-m=B#b"]);
        assert!(request.offer.partial);
    }

    #[test]
    fn a_wrong_command_is_the_user_s_to_mend() {
        let console = |arguments: &str| format!("java {CONSOLE_LAUNCHER} {arguments}");
        for line in ["java -ea", "java @absent", &console("--scan-modules"), &console("-p app -n (")] {
            assert!(parse(line).unwrap_err().is::<Failure>(), "{line}");
        }
    }
}
