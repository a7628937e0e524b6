//! The files from which a JVM takes options or its configuration, before any agent can watch it.

use std::fs;
use std::io::ErrorKind;
use std::iter::Peekable;
use std::path::Path;
use std::str::Chars;

use anyhow::{Context, Result};
use percent_encoding::percent_decode_str;
use sievert_model::record::Checksum;
use sievert_sys::content::hash_file;

use super::checksums::is_launch_property;

/// HotSpot looks for these in the working folder, if other options allow it to.
const IMPLICIT_FILES: [&str; 2] = [".hotspotrc", ".hotspot_compiler"];

/// Options whose value is a file that HotSpot reads.
const FILE_OPTIONS: [&str; 3] = ["-XX:Flags", "-XX:CompileCommandFile", "-XX:CompilerDirectivesFile"];

/// Replaces each `@file` by the arguments in it, as the `java` launcher does.
pub fn expand_argument_files(arguments: Vec<String>, dir: &Path) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for argument in arguments {
        // `@@` is an escape, and `@{` a property that Surefire has yet to fill in.
        match argument.strip_prefix('@').filter(|name| !name.starts_with(['@', '{'])) {
            Some(name) => expanded.extend(split_argument_file(&read_text(name, dir)?)),
            None => expanded.push(argument),
        }
    }
    Ok(expanded)
}

/// Puts the options of each `-XX:VMOptionsFile` after it.
pub fn expand_vm_options_files(options: Vec<String>, dir: &Path) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for option in options {
        let in_file = match option.strip_prefix("-XX:VMOptionsFile=") {
            Some(name) => split_vm_options(&read_text(name, dir)?),
            None => Vec::new(),
        };
        expanded.push(option);
        expanded.extend(in_file);
    }
    Ok(expanded)
}

/// Each byte that is not UTF-8 would be lost, so such a file is an error.
fn read_text(name: &str, dir: &Path) -> Result<String> {
    fs::read_to_string(dir.join(name)).with_context(|| format!("cannot read {name}"))
}

/// The checksum of the file that the option `name=value` has the JVM read, if it is such an option.
pub fn named_by_option(name: &str, value: &str, dir: &Path) -> Result<Option<Checksum>> {
    match name.strip_prefix("-agentpath:") {
        Some(library) => content(&dir.join(library)).map(Some),
        None if FILE_OPTIONS.contains(&name) => content(&dir.join(value)).map(Some),
        None => Ok(None),
    }
}

/// The JDK reads files such as `java.security.properties` once, and may do so before the agent starts. So whichever
/// of its properties names a file, that file counts.
pub fn named_by_property(name: &str, value: &str, dir: &Path) -> Result<Option<Checksum>> {
    if !is_launch_property(name) {
        return Ok(None);
    }
    // A second `=` asks the JDK to use this file alone.
    let location = value.trim_start_matches('=');
    let path = match location.strip_prefix("file:") {
        Some(url) => dir.join(percent_decode_str(url).decode_utf8_lossy().as_ref()),
        None => dir.join(location),
    };
    if path.is_file() { content(&path).map(Some) } else { Ok(None) }
}

/// The checksums of the files that HotSpot may read though no option names them.
pub fn implicit(dir: &Path) -> Result<Vec<Checksum>> {
    IMPLICIT_FILES.iter().map(|name| content(&dir.join(name))).collect()
}

/// The checksum of a file's bytes. An absent file has a checksum, and an unreadable one has none.
pub fn content(path: &Path) -> Result<Checksum> {
    match hash_file(path) {
        Ok(hash) => Ok(hash.into()),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(Checksum::ABSENT),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

/// As HotSpot splits an options file or a variable such as `JAVA_TOOL_OPTIONS`: there are quotes, but no escapes and
/// no comments.
pub fn split_vm_options(text: &str) -> Vec<String> {
    let mut options = Vec::new();
    let mut letters = text.chars().peekable();
    while skip_spaces(&mut letters) {
        let mut option = String::new();
        while let Some(letter) = letters.next_if(|letter| !letter.is_ascii_whitespace()) {
            match letter {
                '"' | '\'' => option.extend(letters.by_ref().take_while(|quoted| *quoted != letter)),
                _ => option.push(letter),
            }
        }
        options.push(option);
    }
    options
}

/// As the launcher splits an `@file`: there are comments, and escapes count only between quotes.
fn split_argument_file(text: &str) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut letters = text.chars().peekable();
    while skip_spaces(&mut letters) {
        let mut argument = String::new();
        let mut is_commented_out = false;
        while let Some(letter) = letters.next_if(|letter| !letter.is_ascii_whitespace()) {
            match letter {
                '"' | '\'' => read_quoted(&mut letters, letter, &mut argument),
                // The launcher also drops what stands right before the sign.
                '#' => {
                    while letters.next_if(|letter| !is_line_end(*letter)).is_some() {}
                    is_commented_out = true;
                }
                _ => argument.push(letter),
            }
        }
        if !is_commented_out {
            arguments.push(argument);
        }
    }
    arguments
}

/// Up to the closing quote or the end of the line.
fn read_quoted(letters: &mut Peekable<Chars>, quote: char, into: &mut String) {
    while let Some(letter) = letters.next_if(|letter| !is_line_end(*letter)) {
        if letter == quote {
            return;
        }
        if letter != '\\' {
            into.push(letter);
            continue;
        }
        match letters.next() {
            Some('n') => into.push('\n'),
            Some('r') => into.push('\r'),
            Some('t') => into.push('\t'),
            Some('f') => into.push('\x0c'),
            // The argument goes on in the next line.
            Some('\n' | '\r') => _ = skip_spaces(letters),
            Some(escaped) => into.push(escaped),
            None => {}
        }
    }
}

fn is_line_end(letter: char) -> bool {
    letter == '\n' || letter == '\r'
}

/// Returns whether anything is left.
fn skip_spaces(letters: &mut Peekable<Chars>) -> bool {
    while letters.next_if(char::is_ascii_whitespace).is_some() {}
    letters.peek().is_some()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::process::Command;

    use super::*;
    use crate::launch::LaunchRequest;

    /// The properties `t.*`, as a real JVM has them when it is started with `option`.
    fn properties_of_jvm(option: &str, dir: &Path) -> Vec<String> {
        let arguments = [option, "-XshowSettings:properties", "-version"];
        let output = Command::new("java").args(arguments).current_dir(dir).output().unwrap();
        let settings = String::from_utf8(output.stderr).unwrap();
        let own = settings.lines().filter_map(|line| line.strip_prefix("    t."));
        own.map(|line| format!("-Dt.{}", line.replacen(" = ", "=", 1))).collect()
    }

    #[test]
    fn files_are_split_as_the_jvm_splits_them() {
        let dir = tempfile::tempdir().unwrap();
        let text = "# -Dt.no=1\r\n-Dt.a=x\\y -Dt.b=\"x\\\\y\\tz #\" -Dt.c='say \"a\"' # -Dt.no=2\n\
                    -Dt.no=3#4\n\"-Dt.d=one \\\n    two\" -Dt.e=\"open\n-Dt.f=last";
        fs::write(dir.path().join("arguments"), text).unwrap();
        assert_eq!(split_argument_file(text), properties_of_jvm("@arguments", dir.path()));

        let text = "-Dt.a=x\\y\r\n-Dt.b=\"x \\\\ y\"z\t-Dt.c='say \"a\"' -Dt.d=#4";
        fs::write(dir.path().join("options"), text).unwrap();
        assert_eq!(split_vm_options(text), properties_of_jvm("-XX:VMOptionsFile=options", dir.path()));
    }

    /// All that a record can hold of how the JVM is started.
    fn launched(dir: &Path, option: &str, variable: (&str, &str)) -> Result<(Checksum, BTreeMap<String, Checksum>)> {
        let request = LaunchRequest {
            module: dir.into(),
            java: dir.into(),
            options: split_vm_options(option),
            variables: [(variable.0.into(), variable.1.into())].into(),
            ..LaunchRequest::default()
        };
        let launch = request.resolve(dir)?;
        Ok((launch.options, launch.properties))
    }

    #[test]
    fn a_change_to_any_file_that_the_jvm_starts_with_is_seen() {
        const NONE: (&str, &str) = ("UNUSED", "");
        for (file, option, variable) in [
            ("file", "@file", NONE),
            ("file", "-XX:VMOptionsFile=file", NONE),
            ("file", "@names-options", NONE),
            ("file", "-XX:VMOptionsFile=names-flags", NONE),
            ("file", "-XX:Flags=file", NONE),
            ("file", "-XX:CompileCommandFile=file", NONE),
            ("file", "-agentpath:file=its,options", NONE),
            ("file", "-Djava.security.properties==file", NONE),
            ("file", "-Djava.security.policy=file:file", NONE),
            ("file", "-Djava.util.logging.config.file=file", NONE),
            ("file", "", ("JAVA_TOOL_OPTIONS", "-XX:VMOptionsFile=file")),
            ("file", "", ("JDK_JAVA_OPTIONS", "@file")),
            ("file", "", ("_JAVA_OPTIONS", "-XX:Flags=file")),
            (".hotspotrc", "", NONE),
        ] {
            let dir = tempfile::tempdir().unwrap();
            fs::write(dir.path().join("names-options"), "-XX:VMOptionsFile=file").unwrap();
            fs::write(dir.path().join("names-flags"), "-XX:Flags=file").unwrap();
            let with = |text: &str| {
                fs::write(dir.path().join(file), text).unwrap();
                launched(dir.path(), option, variable).unwrap()
            };
            let first = with("-Dmode=a\\b");
            assert_eq!(first, with("-Dmode=a\\b"), "{option} {variable:?}");
            assert_ne!(first, with("-Dmode=ab"), "{option} {variable:?}");
        }
    }

    #[test]
    fn a_file_of_options_that_cannot_be_read_is_an_error() {
        let dir = tempfile::tempdir().unwrap();
        fs::create_dir(dir.path().join("folder")).unwrap();
        for option in ["@folder", "-XX:VMOptionsFile=folder", "-XX:VMOptionsFile=absent", "-XX:Flags=folder"] {
            assert!(launched(dir.path(), option, ("UNUSED", "")).is_err(), "{option}");
        }
    }
}
