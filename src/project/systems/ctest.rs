//! Lists CTest's tests with their properties, so that each runs on its own and is judged as CTest would.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Ask, Listed, find_folder};
use crate::model::test::{Invocation, Oracle, Rules, Step, Test};
use crate::project::builder::Builder;

#[derive(Deserialize)]
struct Listing {
    tests: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    name: String,
    /// Absent if its program was not built.
    #[serde(default)]
    command: Vec<String>,
    #[serde(default)]
    properties: Vec<Property>,
}

#[derive(Deserialize)]
struct Property {
    name: String,
    value: Value,
}

pub fn list(tree: &Path, builder: &mut Builder) -> Result<Option<Vec<Test>>> {
    let Some(folder) = find_folder(tree, "CTestTestfile.cmake") else { return Ok(None) };
    Ok(Some(tests(&folder, &mut |question| builder.ask(question))?.into_iter().map(|listed| listed.test).collect()))
}

pub fn tests(folder: &Path, ask: Ask) -> Result<Vec<Listed>> {
    let json = ask(&Invocation::new(["ctest", "--show-only=json-v1"], folder))?;
    let listing: Listing =
        serde_json::from_slice(&json).context("cannot read CTest's list of tests; it needs CMake 3.14 or later")?;
    let entries: Vec<&Entry> = listing.tests.iter().filter(|entry| !entry.flag("DISABLED")).collect();
    let listed = |entry: &&Entry| {
        let shares = ["RESOURCE_LOCK", "DEPENDS", "FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"];
        let is_serial = entry.flag("RUN_SERIAL") || shares.iter().any(|name| !entry.strings(name).is_empty());
        Listed { test: test(entry, &entries, folder), is_serial }
    };
    Ok(entries.iter().map(listed).collect())
}

fn test(entry: &Entry, all: &[&Entry], folder: &Path) -> Test {
    let mut chain = Vec::new();
    prerequisites(entry, all, &mut HashSet::new(), &mut chain);
    let fixtures: Vec<String> = chain.iter().flat_map(|link| link.strings("FIXTURES_SETUP")).collect();
    let is_cleanup = |other: &&&Entry| {
        other.name != entry.name && other.strings("FIXTURES_CLEANUP").iter().any(|name| fixtures.contains(name))
    };
    let cleanup = all.iter().filter(is_cleanup).map(|other| other.step(folder).invocation).collect();
    chain.pop();
    Test {
        name: entry.name.clone(),
        setup: chain.iter().map(|link| link.step(folder)).collect(),
        step: entry.step(folder),
        cleanup,
    }
}

/// Appends what must run before `entry`, in order, and then `entry`.
fn prerequisites<'a>(entry: &'a Entry, all: &[&'a Entry], seen: &mut HashSet<&'a str>, chain: &mut Vec<&'a Entry>) {
    if !seen.insert(&entry.name) {
        return;
    }
    let (depends, fixtures) =
        (entry.strings("DEPENDS"), [entry.strings("FIXTURES_REQUIRED"), entry.strings("FIXTURES_CLEANUP")].concat());
    for other in all.iter().filter(|_| !depends.is_empty() || !fixtures.is_empty()) {
        if depends.contains(&other.name) || other.strings("FIXTURES_SETUP").iter().any(|name| fixtures.contains(name)) {
            prerequisites(other, all, seen, chain);
        }
    }
    chain.push(entry);
}

impl Entry {
    fn value(&self, name: &str) -> &Value {
        self.properties.iter().find(|property| property.name == name).map_or(&Value::Null, |property| &property.value)
    }

    fn flag(&self, name: &str) -> bool {
        self.value(name).as_bool() == Some(true)
    }

    fn strings(&self, name: &str) -> Vec<String> {
        self.value(name).as_array().into_iter().flatten().filter_map(|value| value.as_str().map(String::from)).collect()
    }

    fn step(&self, build_folder: &Path) -> Step {
        let folder = self.value("WORKING_DIRECTORY").as_str().map_or(build_folder, Path::new);
        let argv = if self.command.is_empty() { vec![format!("./{}", self.name)] } else { self.command.clone() };
        let patterns = |name| self.strings(name).iter().map(|pattern| translated(pattern)).collect();
        let rules = Rules {
            should_fail: self.flag("WILL_FAIL"),
            pass: patterns("PASS_REGULAR_EXPRESSION"),
            fail: patterns("FAIL_REGULAR_EXPRESSION"),
            skip: patterns("SKIP_REGULAR_EXPRESSION"),
            skip_status: self.value("SKIP_RETURN_CODE").as_i64().map(|status| status as i32),
            tap: false,
            timeout: self
                .value("TIMEOUT")
                .as_f64()
                .filter(|seconds| *seconds > 0.0)
                .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        };
        Step {
            invocation: Invocation { env: self.environment(), ..Invocation::new(argv, folder) },
            oracle: Oracle::Suite(rules),
        }
    }

    fn environment(&self) -> Vec<(String, Option<String>)> {
        let setting =
            |text: &String| text.split_once('=').map(|(name, value)| (name.to_owned(), Some(value.to_owned())));
        let mut env: Vec<(String, Option<String>)> = self.strings("ENVIRONMENT").iter().filter_map(setting).collect();
        let given = env.len();
        for change in self.strings("ENVIRONMENT_MODIFICATION") {
            let Some((name, (operation, value))) =
                change.split_once('=').and_then(|(name, rest)| Some((name, rest.split_once(':')?)))
            else {
                continue;
            };
            let current = |env: &[(String, Option<String>)]| {
                env.iter().rfind(|(set, _)| set == name).map_or(std::env::var(name).ok(), |(_, value)| value.clone())
            };
            let old = current(&env).unwrap_or_default();
            let separator = match operation.split('_').next() {
                Some("path") if !old.is_empty() => ":",
                Some("cmake") if !old.is_empty() => ";",
                _ => "",
            };
            let new = match operation.rsplit('_').next() {
                Some("reset") => current(&env[..given]),
                Some("unset") => None,
                Some("append") => Some(format!("{old}{separator}{value}")),
                Some("prepend") => Some(format!("{value}{separator}{old}")),
                _ => Some(value.to_owned()),
            };
            env.push((name.to_owned(), new));
        }
        env
    }
}

/// CMake's regular expression in the `regex` crate's syntax. CMake matches bytes, its dot matches a line end, it has
/// neither counted repeats nor classes such as `\d`, and a backslash is no escape between brackets.
fn translated(pattern: &str) -> String {
    let literal =
        |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).to_string() } else { format!("\\x{byte:02x}") };
    let mut result = String::from("(?s-u)");
    let mut bytes = pattern.bytes().peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => result.extend(bytes.next().map(literal)),
            b'[' => {
                result += if bytes.next_if_eq(&b'^').is_some() { "[^" } else { "[" };
                result.extend(bytes.next().map(literal));
                while let Some(member) = bytes.next().filter(|member| *member != b']') {
                    result +=
                        &if member == b'-' && bytes.peek() != Some(&b']') { "-".to_owned() } else { literal(member) };
                }
                result.push(']');
            }
            b'^' | b'$' | b'.' | b'*' | b'+' | b'?' | b'|' | b'(' | b')' => result.push(byte.into()),
            _ => result += &literal(byte),
        }
    }
    result
}

#[cfg(test)]
mod tests {
    fn matches(pattern: &str, text: &str) -> bool {
        regex::bytes::Regex::new(&super::translated(pattern)).unwrap().is_match(text.as_bytes())
    }

    #[test]
    fn patterns_mean_what_they_mean_to_cmake() {
        assert!(matches("^a.*b$", "a\nb") && !matches("^b", "a\nb"));
        assert!(matches("x{2}", "x{2}") && !matches("x{2}", "xx"));
        assert!(matches(r"\d", "d") && !matches(r"\d", "1"));
        assert!(matches(r"^[]\0-9-]+$", r"]\5-") && !matches("[^a-c]", "abc"));
    }
}
