//! What the user gave Meson when they set up a build folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sievert_model::failure::Failure;

/// Meson takes these from variables such as `CFLAGS`, which it does not note among the options.
const FROM_VARIABLES: [&str; 5] = ["c_args", "c_link_args", "cpp_args", "cpp_link_args", "pkg_config_path"];

/// How Meson chooses the compiler of a language.
struct CompilerChoice {
    language: &'static str,
    variable: &'static str,
    /// What it takes if the variable is not set.
    usual: &'static str,
}

const COMPILERS: [CompilerChoice; 2] = [
    CompilerChoice { language: "c", variable: "CC", usual: "cc" },
    CompilerChoice { language: "cpp", variable: "CXX", usual: "c++" },
];

#[derive(Default)]
pub struct Given {
    /// As `-Dname=value`.
    pub options: Vec<String>,
    /// As `CC=command`.
    pub compilers: Vec<String>,
    pub machine_files: Vec<MachineFile>,
}

/// A native file or a cross file.
pub struct MachineFile {
    pub flag: &'static str,
    pub text: String,
}

#[derive(Deserialize)]
struct BuildOption {
    name: String,
    value: Value,
}

#[derive(Deserialize)]
struct Compiler {
    exelist: Vec<String>,
}

/// Reads them from the build `folder`.
pub fn read(folder: &Path) -> Result<Given, Failure> {
    let recorded = text_of(&folder.join("meson-private/cmd_line.txt"))?;
    let options = section(&recorded, "options");
    let mut given = Given {
        options: options.iter().map(|(name, value)| format!("-D{name}={value}")).collect(),
        machine_files: machine_files(folder, &recorded)?,
        compilers: Vec::new(),
    };
    // What such a file sets cannot be told from what a variable did, and must follow the file when that is edited.
    if !given.machine_files.is_empty() {
        return Ok(given);
    }

    for BuildOption { name, value } in introspected::<Vec<_>>(folder, "buildoptions")? {
        let is_set = value.as_array().is_some_and(|words| !words.is_empty());
        let is_recorded = options.iter().any(|(known, _)| *known == name);
        if is_set && !is_recorded && FROM_VARIABLES.contains(&name.as_str()) {
            given.options.push(format!("-D{name}={value}"));
        }
    }
    given.compilers = unusual_compilers(folder)?;
    Ok(given)
}

fn machine_files(folder: &Path, recorded: &str) -> Result<Vec<MachineFile>, Failure> {
    let mut files = Vec::new();
    for (name, list) in section(recorded, "properties") {
        let flag = match name {
            "native_file" => "--native-file",
            "cross_file" => "--cross-file",
            _ => continue,
        };
        for path in python_strings(&list).iter().map(|path| folder.join(path)) {
            // The text will be used from another folder.
            let home = path.parent().unwrap_or(folder).to_string_lossy();
            files.push(MachineFile { flag, text: text_of(&path)?.replace("@DIRNAME@", &home) });
        }
    }
    Ok(files)
}

/// The compilers that `folder` was set up with and that Meson would not choose by itself, as `CC=command`.
fn unusual_compilers(folder: &Path) -> Result<Vec<String>, Failure> {
    let machines: BTreeMap<String, BTreeMap<String, Compiler>> = introspected(folder, "compilers")?;
    let Some(of_host) = machines.get("host") else { return Ok(Vec::new()) };
    let mut settings = Vec::new();
    for CompilerChoice { language, variable, usual } in COMPILERS {
        let Some(Compiler { exelist }) = of_host.get(language) else { continue };
        let is_unusual = exelist.last().is_some_and(|program| program != usual);
        if is_unusual && std::env::var_os(variable).is_none() {
            let command =
                shlex::try_join(exelist.iter().map(String::as_str)).map_err(|error| unusable(folder, error))?;
            settings.push(format!("{variable}={command}"));
        }
    }
    Ok(settings)
}

fn unusable(path: &Path, error: impl std::fmt::Display) -> Failure {
    Failure::usage(format!("cannot take the options of your Meson build folder from {}: {error}", path.display()))
        .help("set that folder up again or remove it, or name another with --build-dir")
}

fn text_of(path: &Path) -> Result<String, Failure> {
    fs::read_to_string(path).map_err(|error| unusable(path, error))
}

/// Older versions of Meson write fewer of these files.
fn introspected<T: DeserializeOwned + Default>(folder: &Path, topic: &str) -> Result<T, Failure> {
    let path = folder.join(format!("meson-info/intro-{topic}.json"));
    if !path.try_exists().map_err(|error| unusable(&path, error))? {
        return Ok(T::default());
    }
    serde_json::from_str(&text_of(&path)?).map_err(|error| unusable(&path, error))
}

/// The names and values in a section of an INI file. An indented line continues a value.
fn section<'a>(text: &'a str, name: &str) -> Vec<(&'a str, String)> {
    let heading = format!("[{name}]");
    let mut settings: Vec<(&str, String)> = Vec::new();
    for line in text.lines().skip_while(|line| *line != heading).skip(1).take_while(|line| !line.starts_with('[')) {
        if let (Some(more), Some((_, value))) = (line.strip_prefix('\t'), settings.last_mut()) {
            *value += &format!("\n{more}");
        } else if let Some((name, value)) = line.split_once(" = ") {
            settings.push((name, value.to_owned()));
        }
    }
    settings
}

/// The strings in a list as Python prints it.
fn python_strings(list: &str) -> Vec<String> {
    let mut strings = Vec::new();
    let mut characters = list.chars();
    while let Some(quote) = characters.find(|it| matches!(it, '\'' | '"')) {
        let mut string = String::new();
        while let Some(character) = characters.next().filter(|it| *it != quote) {
            string.push(if character == '\\' { characters.next().unwrap_or(character) } else { character });
        }
        strings.push(string);
    }
    strings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_recorded_command_line_is_read_whole() {
        let text = "[options]\na = x = y\nb = \nc = one\n\ttwo\n\n[properties]\nnative_file = ['/a b', \"/it's\"]\n";
        assert_eq!(section(text, "options"), [("a", "x = y".into()), ("b", String::new()), ("c", "one\ntwo".into())]);
        assert_eq!(python_strings(&section(text, "properties")[0].1), ["/a b", "/it's"]);
    }
}
