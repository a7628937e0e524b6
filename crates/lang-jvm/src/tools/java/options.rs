//! The part of a `java` command that is meant for the JVM.

use std::env;
use std::path::Path;

use anyhow::Result;
use sievert_model::failure::Failure;

use super::{CONSOLE_LAUNCHER, Given, unreadable};
use crate::classpath::ClassPath;
use crate::launch::OPTIONS_WITH_VALUE;

/// The options that name the program to run, by the next argument.
const MAIN_OPTIONS: [&str; 3] = ["-jar", "-m", "--module"];

#[derive(Default)]
pub struct UpToMain {
    /// All the arguments before `main`.
    pub options: Vec<String>,
    /// Those of them that do not give the class path.
    pub other_options: Vec<String>,
    pub class_path: String,
    /// The main class, or `-jar` or `--module` and its value.
    pub main: Vec<String>,
    /// It is empty if a jar names none.
    pub main_class: String,
}

impl UpToMain {
    /// Leaves the program's own arguments in `arguments`.
    pub fn read(arguments: &mut impl Iterator<Item = String>, dir: &Path) -> Result<Self, Failure> {
        let mut read = Self { class_path: env::var("CLASSPATH").unwrap_or(".".into()), ..Self::default() };
        while let Some(argument) = arguments.next() {
            let takes_value =
                OPTIONS_WITH_VALUE.contains(&argument.as_str()) || MAIN_OPTIONS.contains(&argument.as_str());
            let given = Given::new(argument, if takes_value { arguments.next() } else { None });
            if let Some(main_class) = main_class_named_by(&given, dir).map_err(unreadable)? {
                if let ("-jar", jar) = given.name_and_value() {
                    read.class_path = jar.into();
                }
                return Ok(Self { main: given.arguments, main_class, ..read });
            }
            match given.name_and_value() {
                ("-cp" | "-classpath" | "--class-path", paths) => read.class_path = paths.into(),
                _ => read.other_options.extend_from_slice(&given.arguments),
            }
            read.options.extend(given.arguments);
        }
        Err(Failure::usage("the command names no main class").help("give the whole command that runs the tests"))
    }
}

/// `None` for an ordinary option.
fn main_class_named_by(given: &Given, dir: &Path) -> Result<Option<String>> {
    Ok(match given.name_and_value() {
        ("-jar", jar) => Some(main_class_of_jar(&dir.join(jar))?.unwrap_or_default()),
        ("-m" | "--module", "org.junit.platform.console") => Some(CONSOLE_LAUNCHER.to_owned()),
        ("-m" | "--module", module) => module.rsplit('/').next().map(String::from),
        (class, _) if !class.starts_with('-') => Some(class.to_owned()),
        _ => None,
    })
}

fn main_class_of_jar(jar: &Path) -> Result<Option<String>> {
    match ClassPath::open(&[jar.to_owned()])?.places().first() {
        Some(jar) => jar.manifest_attribute("Main-Class"),
        None => Ok(None),
    }
}
