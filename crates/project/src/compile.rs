//! One call of a compiler, as gcc and clang read their arguments.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::{Deserialize, Serialize};

/// Flags whose value is the next word.
const WITH_VALUE: &[&str] = &[
    "-I",
    "-D",
    "-U",
    "-L",
    "-l",
    "-B",
    "-T",
    "-u",
    "-z",
    "-e",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "-Xlinker",
    "-Xassembler",
    "-Xpreprocessor",
    "-Xclang",
    "--param",
    "-A",
    "-iprefix",
    "-iwithprefix",
    "-iwithprefixbefore",
    "-imultilib",
    "-isystem-after",
    "-include-pch",
    "-specs",
    "--specs",
    "-aux-info",
    "-dumpbase",
    "-dumpdir",
    "-mllvm",
    "--include",
    "--imacros",
    "--include-directory",
    "--define-macro",
    "--undefine-macro",
];
/// The variables that tell a compiler where to look for headers, or what `__DATE__` is.
const VARIABLES: [&str; 5] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX", "SOURCE_DATE_EPOCH"];
/// A response file may name itself.
const DEEPEST_RESPONSE_FILE: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Language {
    C,
    Cpp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Product {
    /// Preprocessed text, a dependency list, or an answer such as a version.
    Nothing,
    Object,
    Library,
    Program,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compile {
    pub compiler: PathBuf,
    pub folder: PathBuf,
    /// Everything but the inputs and the output.
    pub flags: Vec<String>,
    /// These paths are absolute.
    pub sources: Vec<(PathBuf, Language)>,
    pub objects: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub product: Product,
    /// Those of `VARIABLES` that the build had set.
    pub variables: Vec<(String, String)>,
}

impl Compile {
    pub fn parse(compiler: &Path, folder: &Path, arguments: impl IntoIterator<Item = String>) -> Self {
        let absolute = |path: &str| folder.join(path).canonicalize().unwrap_or_else(|_| folder.join(path));
        let mut arguments = arguments.into_iter().flat_map(|argument| expanded(argument, folder, 0));
        let is_cpp_driver = compiler.file_name().is_some_and(|name| name.to_string_lossy().contains("++"));
        let (mut flags, mut sources, mut objects, mut output, mut forced) =
            (Vec::new(), Vec::new(), Vec::new(), None, None);
        while let Some(argument) = arguments.next() {
            let mut value = |flag: &str| {
                argument
                    .strip_prefix(flag)
                    .and_then(|rest| if rest.is_empty() { arguments.next() } else { Some(rest.to_owned()) })
            };
            if let Some(path) = value("-o") {
                output = Some(folder.join(path));
            } else if let Some(language) = value("-x") {
                forced = Some(language).filter(|language| language != "none");
            } else if WITH_VALUE.contains(&argument.as_str()) {
                flags.extend([argument].into_iter().chain(arguments.next()));
            } else if argument.starts_with('-') {
                flags.push(argument);
            } else {
                match forced.as_deref().or(argument.rsplit('.').next()) {
                    Some("c") if !is_cpp_driver || forced.is_some() => sources.push((absolute(&argument), Language::C)),
                    Some("c" | "c++" | "cc" | "cpp" | "cxx" | "C") => {
                        sources.push((absolute(&argument), Language::Cpp))
                    }
                    _ => objects.push(absolute(&argument)),
                }
            }
        }
        let has = |wanted: &[&str]| flags.iter().any(|flag| wanted.contains(&flag.as_str()));
        let product = match () {
            _ if has(&["-E", "-M", "-MM", "-fsyntax-only", "-###"]) || sources.is_empty() && objects.is_empty() => {
                Product::Nothing
            }
            _ if has(&["-c", "-S", "-r"]) => Product::Object,
            _ if has(&["-shared"]) => Product::Library,
            _ => Product::Program,
        };
        let value_of = |name: &&str| Some((name.to_string(), std::env::var(name).ok()?));
        let variables = VARIABLES.iter().filter_map(value_of).collect();
        let compiler = compiler.to_owned();
        Self { compiler, folder: folder.to_owned(), flags, sources, objects, output, product, variables }
    }

    /// The compiler, in the folder and the environment that the build gave it, with no arguments yet.
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.compiler);
        for name in VARIABLES {
            command.env_remove(name);
        }
        command.envs(self.variables.iter().cloned()).current_dir(&self.folder);
        command
    }

    /// The values of a flag such as `-L`, whether they are joined to it or follow it.
    pub fn values_of(&self, flag: &str) -> Vec<&str> {
        let mut values = Vec::new();
        let mut words = self.flags.iter();
        while let Some(word) = words.next() {
            match word.strip_prefix(flag) {
                Some("") => values.extend(words.next().map(String::as_str)),
                Some(value) => values.push(value),
                None => {}
            }
        }
        values
    }

    pub fn links(&self) -> bool {
        matches!(self.product, Product::Library | Product::Program)
    }

    /// The flags without those that write dependency files.
    pub fn plain_flags(&self) -> Vec<String> {
        let mut kept = Vec::new();
        let mut flags = self.flags.iter();
        while let Some(flag) = flags.next() {
            if matches!(flag.as_str(), "-MF" | "-MT" | "-MQ" | "-MJ") {
                flags.next();
            } else if let Some(list) = flag.strip_prefix("-Wp,") {
                kept.extend(plain_preprocessor_flags(list));
            } else if !flag.starts_with("-M") && flag != "-c" {
                kept.push(flag.clone());
            }
        }
        kept
    }
}

/// `-Wp,` with those of the flags in `list` that write no dependency file, if there are any.
fn plain_preprocessor_flags(list: &str) -> Option<String> {
    let mut kept = Vec::new();
    let mut flags = list.split(',');
    while let Some(flag) = flags.next() {
        if matches!(flag, "-MD" | "-MMD" | "-MF" | "-MT" | "-MQ") {
            flags.next();
        } else if !flag.starts_with("-M") {
            kept.push(flag);
        }
    }
    (!kept.is_empty()).then(|| format!("-Wp,{}", kept.join(",")))
}

/// The words that an argument stands for. As for the compiler, `@FILE` stands for itself if it cannot be read.
fn expanded(argument: String, folder: &Path, depth: usize) -> Vec<String> {
    if depth == DEEPEST_RESPONSE_FILE {
        return vec![argument];
    }
    match argument.strip_prefix('@').and_then(|name| fs::read(folder.join(name)).ok()) {
        Some(text) => {
            let words = response_words(&String::from_utf8_lossy(&text));
            words.into_iter().flat_map(|word| expanded(word, folder, depth + 1)).collect()
        }
        None => vec![argument],
    }
}

/// Unlike a shell, a compiler knows no comments, and lets a backslash escape any character, even between quotes.
fn response_words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut quote = None;
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().extend(characters.next()),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => quote = Some(character),
            _ if quote.is_none() && character.is_ascii_whitespace() => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(compiler: &str, line: &str) -> Compile {
        Compile::parse(Path::new(compiler), Path::new("/nowhere"), line.split(' ').map(String::from))
    }

    #[test]
    fn values_of_flags_are_not_inputs() {
        let compile = parse("cc", "-MD -MT a.c -MF a.d -include b.c -oa.o -c a.c");
        assert_eq!(compile.sources, [("/nowhere/a.c".into(), Language::C)]);
        assert_eq!(compile.plain_flags(), ["-include", "b.c"]);
        assert_eq!((compile.output, compile.product), (Some("/nowhere/a.o".into()), Product::Object));
    }

    #[test]
    fn response_files_nest_and_are_split_as_the_compiler_does() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("outer"), "-DA=#1 @inner\r\n'-DB=\\'b c\\''").unwrap();
        fs::write(folder.path().join("inner"), "-Wp,-MD,a.d,-DC -c a.c").unwrap();
        fs::write(folder.path().join("itself"), "@itself").unwrap();
        let compile = Compile::parse(Path::new("cc"), folder.path(), ["@outer", "@itself"].map(String::from));
        assert_eq!(compile.plain_flags(), ["-DA=#1", "-Wp,-DC", "-DB='b c'"]);
        assert_eq!(compile.sources, [(folder.path().join("a.c"), Language::C)]);
    }

    #[test]
    fn the_language_follows_the_driver_and_dash_x() {
        let languages = |compile: Compile| compile.sources.iter().map(|source| source.1).collect::<Vec<_>>();
        assert_eq!(languages(parse("g++", "a.c -x c b.inc -x none c.o")), [Language::Cpp, Language::C]);
        assert_eq!(parse("cc", "--version").product, Product::Nothing);
        assert_eq!(parse("cc", "-shared a.o").product, Product::Library);
    }
}
