//! The linker's command line. Only the options that are listed here are known to leave an outline true.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use sievert_model::record::Checksum;

/// How deep response files may name each other.
const MOST_NESTED: usize = 16;

/// What follows an option, in the same word or the next.
#[derive(Clone, Copy, PartialEq)]
enum Value {
    /// What the option does shows in the objects and in the image, or is no part of either.
    Incidental,
    /// It counts as it is written.
    Text,
    /// The name of a file, whose content counts.
    File,
    /// One of `KEYWORDS`.
    Keyword,
    /// A name that is redirected.
    Wrapped,
    /// The file that is written.
    Output,
}

/// Without their dashes, since a linker takes one or two.
#[rustfmt::skip]
const WITH_VALUE: &[(Value, &[&str])] = &[
    (Value::Incidental, &[
        "L", "library-path", "l", "library", "rpath-link", "sysroot", "plugin", "plugin-opt", "Map", "dependency-file",
        "compress-debug-sections", "thread-count", "error-limit",
    ]),
    (Value::Text, &[
        "m", "O", "h", "soname", "rpath", "dynamic-linker", "hash-style", "u", "undefined", "require-defined", "e",
        "entry", "init", "fini", "exclude-libs", "export-dynamic-symbol", "unresolved-symbols", "fuse-ld",
        "package-metadata",
    ]),
    (Value::File, &["version-script", "dynamic-list", "export-dynamic-symbol-list"]),
    (Value::Keyword, &["z"]),
    (Value::Wrapped, &["wrap"]),
    (Value::Output, &["o", "output"]),
];

/// These can have their value joined to them, as in `-lm`.
const JOINED: [&str; 5] = ["L", "l", "O", "z", "m"];

/// These may have a value after `=`.
#[rustfmt::skip]
const SWITCHES: &[&str] = &[
    "shared", "Bshareable", "pie", "pic-executable", "no-pie", "static", "Bstatic", "Bdynamic", "dn", "dy",
    "no-dynamic-linker", "nostdlib", "as-needed", "no-as-needed", "push-state", "pop-state", "start-group",
    "end-group", "(", ")", "whole-archive", "no-whole-archive", "copy-dt-needed-entries", "no-copy-dt-needed-entries",
    "E", "export-dynamic", "no-export-dynamic", "Bsymbolic", "Bsymbolic-functions", "gc-sections", "no-gc-sections",
    "print-gc-sections", "eh-frame-hdr", "no-eh-frame-hdr", "build-id", "enable-new-dtags", "disable-new-dtags",
    "no-undefined", "allow-shlib-undefined", "no-allow-shlib-undefined", "undefined-version", "no-undefined-version",
    "sort-common", "relax", "no-relax", "S", "strip-debug", "X", "discard-locals", "gdb-index", "g", "fatal-warnings",
    "no-fatal-warnings", "warn-common", "warn-once", "warn-execstack", "no-warn-execstack", "warn-rwx-segments",
    "no-warn-rwx-segments", "color-diagnostics", "no-color-diagnostics", "demangle", "no-demangle", "threads",
    "no-threads", "no-keep-memory", "reduce-memory-overheads",
];

/// What may follow `-z`, up to any `=`.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "relro", "norelro", "now", "lazy", "execstack", "noexecstack", "defs", "undefs", "text", "notext", "origin",
    "nodelete", "nodlopen", "combreloc", "separate-code", "noseparate-code", "pack-relative-relocs",
    "nopack-relative-relocs", "max-page-size", "common-page-size", "stack-size", "ibt", "shstk", "cet-report",
];

pub struct LinkOptions {
    pub output: PathBuf,
    /// The files that are named outside any option.
    pub inputs: Vec<PathBuf>,
    /// The names that `--wrap` redirects.
    pub wrapped: Vec<String>,
    /// Of what the options say, but for what shows in the objects.
    pub checksum: Checksum,
}

impl LinkOptions {
    /// Fails if anything on the command line is not known to be harmless.
    pub fn parse(arguments: &[OsString]) -> Result<Self> {
        let mut words = Vec::new();
        for argument in arguments {
            expand(argument.to_str().context("an argument is not UTF-8")?, MOST_NESTED, &mut words)?;
        }
        let mut output = PathBuf::from("a.out");
        let mut inputs = Vec::new();
        let mut wrapped = Vec::new();
        let mut parts: Vec<Vec<u8>> = Vec::new();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let Some(option) = word.strip_prefix("--").or(word.strip_prefix('-')) else {
                inputs.push(word.into());
                continue;
            };
            if SWITCHES.contains(&before_value(option)) {
                parts.push(option.into());
                continue;
            }
            let ValueOption { name, kind, joined } =
                with_value(word, option).with_context(|| format!("{word} is unknown"))?;
            let value = joined.or_else(|| words.next()).with_context(|| format!("{word} has no value"))?;
            match kind {
                Value::Incidental => continue,
                Value::Output => {
                    output = value.into();
                    continue;
                }
                Value::File => {
                    parts.extend([name.into(), fs::read(value)?]);
                    continue;
                }
                Value::Keyword => ensure!(KEYWORDS.contains(&before_value(value)), "-z {value} is unknown"),
                Value::Wrapped => wrapped.push(value.to_owned()),
                Value::Text => {}
            }
            parts.extend([name.into(), value.into()]);
        }
        ensure!(!inputs.is_empty(), "nothing is linked");
        Ok(Self { output, inputs, wrapped, checksum: Checksum::of_parts(parts) })
    }
}

fn before_value(option: &str) -> &str {
    option.split_once('=').map_or(option, |(name, _)| name)
}

/// An option that takes a value.
struct ValueOption<'a> {
    name: &'a str,
    kind: Value,
    /// The value, if it is in the same word.
    joined: Option<&'a str>,
}

/// `option` is `word` without its dashes. Returns `None` unless it is known to take a value.
fn with_value<'a>(word: &str, option: &'a str) -> Option<ValueOption<'a>> {
    let kind_of = |name: &str| WITH_VALUE.iter().find(|(_, names)| names.contains(&name)).map(|(kind, _)| *kind);
    let name = before_value(option);
    if let Some(kind) = kind_of(name) {
        return Some(ValueOption { name, kind, joined: option.get(name.len() + 1..) });
    }
    let (letter, value) = option.split_at_checked(1)?;
    // Any other word after `-m` could be a long option, such as `-mri-script`.
    let is_joined = !word.starts_with("--") && JOINED.contains(&letter) && (letter != "m" || value.starts_with("elf"));
    if is_joined { Some(ValueOption { name: letter, kind: kind_of(letter)?, joined: Some(value) }) } else { None }
}

/// Adds a word to `words`, or those of the response file that it names.
fn expand(word: &str, depth: usize, words: &mut Vec<String>) -> Result<()> {
    let Some(file) = word.strip_prefix('@') else {
        words.push(word.to_owned());
        return Ok(());
    };
    ensure!(depth > 0, "response files are nested too deeply");
    for inner in split(&fs::read_to_string(file)?)? {
        expand(&inner, depth - 1, words)?;
    }
    Ok(())
}

/// Splits a response file as GNU's tools do. Unlike in a shell, `#` starts no comment, and a backslash always escapes.
fn split(text: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match (character, quote) {
            ('\\', _) => word.get_or_insert_default().extend(characters.next()),
            (_, Some(open)) if character == open => quote = None,
            ('\'' | '"', None) => {
                quote = Some(character);
                word.get_or_insert_default();
            }
            (_, None) if character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if quote.is_some() {
        bail!("a response file has an open quote");
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str) -> Result<LinkOptions> {
        LinkOptions::parse(&line.split(' ').map(OsString::from).collect::<Vec<_>>())
    }

    #[test]
    fn what_is_not_known_to_be_harmless_is_refused() {
        let usual =
            "-plugin p.so -plugin-opt=-x=y --build-id -m elf_x86_64 -pie -z now -zrelro -O1 -L/lib a.o -lm -o t";
        assert_eq!(parse(usual).unwrap().output, PathBuf::from("t"));
        let unknown = [
            "--defsym=a=b",
            "-defsym a=b",
            "-T x.ld",
            "-Tx.ld",
            "--script=x",
            "-r",
            "-i",
            "--icf=all",
            "-z muldefs",
            "--just-symbols=x",
            "-R x",
            "--sort-section=name",
            "--format=binary",
            "-mri-script=x",
            "--lto-O2",
            "-s",
            "--version-script=/no/such/file",
            "@/no/such/file",
            "--new-option",
            "-o",
        ];
        for option in unknown {
            assert!(parse(&format!("a.o {option}")).is_err(), "{option}");
        }
    }

    #[test]
    fn the_files_that_options_name_count_by_content() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().display();
        fs::write(folder.path().join("outer"), format!("a.o #b.o '@{top}/in ner'")).unwrap();
        fs::write(folder.path().join("in ner"), format!("--wrap f\n--version-script={top}/lib\\.so.map")).unwrap();
        let with_script = |text: &str| {
            fs::write(folder.path().join("lib.so.map"), text).unwrap();
            parse(&format!("@{top}/outer")).unwrap()
        };
        let options = with_script("{ global: f; };");
        assert_eq!(options.inputs, ["a.o", "#b.o"].map(PathBuf::from));
        assert_eq!(options.wrapped, ["f"]);
        assert_ne!(options.checksum, with_script("{ local: f; };").checksum);
    }
}
