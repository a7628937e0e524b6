//! The keys that say whether a stored verdict still holds for the project as it is now.
//!
//! A key is the hash of a text that describes all that it covers. Stores hold these keys, so a change of one byte in
//! that text makes every user's verdicts stale. The text looks like Rust's debug output, which the first release used,
//! but it is spelt out here: neither a new compiler nor a renamed field may change it. Write a new fact only where it
//! differs from its default, and raise `RULES` to make verdicts stale on purpose.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use sievert_model::session::RULES;
use sievert_model::test::{Invocation, Test};

use crate::systems::{BuildPlan, Choices};

/// All that builds and tests depend on, other than the project's files.
pub struct SetupFacts<'a> {
    pub version: &'a str,
    pub plan: &'a BuildPlan,
    /// The root of the private copy.
    pub tree: &'a Path,
    /// The tests that are plain commands, as `command_test` makes them.
    pub named_tests: &'a [Test],
    pub has_program: bool,
    /// When each compiler was last modified, in seconds and nanoseconds.
    pub compiler_times: Vec<Option<(i64, i64)>>,
    pub variables: BTreeSet<(OsString, OsString)>,
    pub writable: &'a [PathBuf],
    pub shares_network: bool,
}

impl SetupFacts<'_> {
    pub fn key(&self) -> String {
        hash(&self.text(RULES))
    }

    fn text(&self, rules: u32) -> String {
        let time = |(seconds, nanos)| format!("SystemTime {{ tv_sec: {seconds}, tv_nsec: {nanos} }}");
        tuple([
            tuple([string(self.version), rules.to_string()]),
            plan(self.plan),
            string(self.tree),
            list(self.named_tests, named_test),
            self.has_program.to_string(),
            list(&self.compiler_times, |modified| option(*modified, time)),
            set(&self.variables, |(name, value)| tuple([string(name), string(value)])),
            list(self.writable, string),
            self.shares_network.to_string(),
        ])
    }
}

/// The key of a setup together with the checksums of the project's files.
pub fn with_files(setup_key: &str, checksums: &BTreeMap<String, u64>) -> String {
    let files = set(checksums, |(path, checksum)| format!("{}: {checksum}", string(path)));
    hash(&format!("{setup_key}{files}"))
}

/// The key of a build that has asked git about the project.
pub fn with_git_state(key: &str, git_state: &str) -> String {
    hash(&format!("{key}{git_state}"))
}

fn hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_string()
}

fn plan(plan: &BuildPlan) -> String {
    let BuildPlan { system, options_from, configure, reconfigure, build, choices: chosen, test, tools } = plan;
    let fields = [
        ("system", string(system)),
        ("options_from", option(options_from.as_ref(), string)),
        ("configure", list(configure, invocation)),
        ("reconfigure", option(reconfigure.as_ref(), invocation)),
        ("build", list(build, invocation)),
        ("choices", choices(chosen)),
        ("test", option(test.as_ref(), string)),
        ("tools", list(tools, |tool| tuple([string(tool.name), string(tool.packages)]))),
    ];
    record("Plan", fields)
}

fn choices(choices: &Choices) -> String {
    let Choices { folders, preset, configuration, note } = choices;
    let fields = [
        ("folders", list(folders, string)),
        ("preset", option(preset.as_ref(), string)),
        ("configuration", option(configuration.as_ref(), string)),
        ("note", option(note.as_ref(), string)),
    ];
    record("Choices", fields)
}

fn invocation(invocation: &Invocation) -> String {
    let Invocation { argv, folder, env, stdin, terminal } = invocation;
    let fields = [
        ("argv", list(argv, string)),
        ("folder", string(folder)),
        ("env", list(env, |(name, value)| tuple([string(name), option(value.as_ref(), string)]))),
        ("stdin", list(stdin, u8::to_string)),
        ("terminal", terminal.to_string()),
    ];
    record("Invocation", fields)
}

/// Such tests differ only in their names and commands.
fn named_test(test: &Test) -> String {
    let step = [
        ("invocation", invocation(&test.step.invocation)),
        ("oracle", "Suite(Rules { convention: ExitStatus, timeout: None })".into()),
        ("requires", "[]".into()),
    ];
    let fields = [
        ("name", string(&test.name)),
        ("setup", "[]".into()),
        ("step", record("Step", step)),
        ("cleanup", "[]".into()),
        ("registration", "None".into()),
    ];
    record("Test", fields)
}

fn record<const N: usize>(name: &str, fields: [(&str, String); N]) -> String {
    format!("{name} {{ {} }}", joined(fields, |(field, value)| format!("{field}: {value}")))
}

fn tuple<const N: usize>(parts: [String; N]) -> String {
    format!("({})", parts.join(", "))
}

fn list<T>(items: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    format!("[{}]", joined(items, spell))
}

fn set<T>(items: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    format!("{{{}}}", joined(items, spell))
}

fn joined<T>(items: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    items.into_iter().map(spell).collect::<Vec<_>>().join(", ")
}

fn option<T>(value: Option<T>, spell: impl Fn(T) -> String) -> String {
    value.map_or("None".into(), |value| format!("Some({})", spell(value)))
}

/// Any text or path in quotes, escaped so that no two look alike.
fn string(text: impl AsRef<OsStr>) -> String {
    let mut quoted = String::from('"');
    for chunk in text.as_ref().as_encoded_bytes().utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' => quoted.extend(['\\', character]),
                '\0' => quoted += r"\0",
                '\t' => quoted += r"\t",
                '\n' => quoted += r"\n",
                '\r' => quoted += r"\r",
                '\x01'..='\x1f' | '\x7f'..='\u{a0}' => quoted += &format!(r"\u{{{:x}}}", u32::from(character)),
                _ => quoted.push(character),
            }
        }
        for byte in chunk.invalid() {
            quoted += &format!(r"\x{byte:02X}");
        }
    }
    quoted + "\""
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;
    use crate::systems::{NeededProgram, command_test};

    #[test]
    fn the_text_of_a_setup_stays_that_of_the_first_release() {
        let make = Invocation { env: vec![("A".into(), None)], stdin: vec![1, 2], ..Invocation::new(["make"], "/c") };
        let plan = BuildPlan {
            system: "Make".into(),
            options_from: Some("out".into()),
            build: vec![make],
            tools: vec![NeededProgram { name: "make", packages: "make" }],
            ..BuildPlan::default()
        };
        let facts = SetupFacts {
            version: "0.1.0",
            plan: &plan,
            tree: "/c".as_ref(),
            named_tests: &[command_test("./t", Invocation::new(["./t"], "/c"))],
            has_program: false,
            compiler_times: vec![Some((3, 4)), None],
            variables: [("V".into(), OsString::from_vec(b"'\"\\\n\x1b\xc3\xa9\xff".into()))].into(),
            writable: &["/w".into()],
            shares_network: true,
        };
        let expected = concat!(
            r#"(("0.1.0", 1), Plan { system: "Make", options_from: Some("out"), configure: [], reconfigure: None, "#,
            r#"build: [Invocation { argv: ["make"], folder: "/c", env: [("A", None)], stdin: [1, 2], "#,
            r#"terminal: false }], choices: Choices { folders: [], preset: None, configuration: None, note: None }, "#,
            r#"test: None, tools: [("make", "make")] }, "/c", [Test { name: "./t", setup: [], step: Step { "#,
            r#"invocation: Invocation { argv: ["./t"], folder: "/c", env: [], stdin: [], terminal: false }, "#,
            r#"oracle: Suite(Rules { convention: ExitStatus, timeout: None }), requires: [] }, cleanup: [], "#,
            r#"registration: None }], false, [Some(SystemTime { tv_sec: 3, tv_nsec: 4 }), None], "#,
            r#"{("V", "'\"\\\n\u{1b}é\xFF")}, ["/w"], true)"#,
        );
        assert_eq!(facts.text(1), expected);
    }

    #[test]
    fn the_text_of_the_files_stays_that_of_the_first_release() {
        let checksums = [("a.c".into(), 1), ("it's".into(), 2)].into();
        assert_eq!(with_files("key", &checksums), hash(r#"key{"a.c": 1, "it's": 2}"#));
    }
}
