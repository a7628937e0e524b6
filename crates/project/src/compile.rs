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
pub enum UnitLanguage {
    C,
    Cpp,
}

impl UnitLanguage {
    /// As `-x` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::C => "c",
            Self::Cpp => "c++",
        }
    }
}

/// What a call of the compiler makes.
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
    pub sources: Vec<(PathBuf, UnitLanguage)>,
    /// The inputs that are not sources, such as objects and archives.
    pub objects: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub product: Product,
    /// Those of `VARIABLES` that the build had set.
    pub variables: Vec<(String, String)>,
}

impl Compile {
    /// Reads the `arguments` with which `compiler` is called in `folder`, in this process's environment.
    pub fn parse(compiler: &Path, folder: &Path, arguments: impl IntoIterator<Item = String>) -> Self {
        let mut compile = Self {
            compiler: compiler.to_owned(),
            folder: folder.to_owned(),
            flags: Vec::new(),
            sources: Vec::new(),
            objects: Vec::new(),
            output: None,
            product: Product::Nothing,
            variables: variables_that_are_set(),
        };
        // `-x` names the language of the inputs that follow it.
        let mut forced_language = None;
        let mut arguments = arguments.into_iter().flat_map(|argument| expanded(argument, folder, 0));
        while let Some(argument) = arguments.next() {
            if let Some(path) = take_value("-o", &argument, &mut arguments) {
                compile.output = Some(folder.join(path));
            } else if let Some(language) = take_value("-x", &argument, &mut arguments) {
                forced_language = if language == "none" { None } else { Some(language) };
            } else if WITH_VALUE.contains(&argument.as_str()) {
                compile.flags.push(argument);
                compile.flags.extend(arguments.next());
            } else if argument.starts_with('-') {
                compile.flags.push(argument);
            } else {
                compile.add_input(&argument, forced_language.as_deref());
            }
        }
        compile.product = compile.product_by_arguments();
        compile
    }

    fn add_input(&mut self, name: &str, forced_language: Option<&str>) {
        let path = self.folder.join(name);
        let path = path.canonicalize().unwrap_or(path);
        // `g++` takes a `.c` file for C++, unless `-x c` says otherwise.
        let is_cpp_driver = self.compiler.file_name().is_some_and(|name| name.to_string_lossy().contains("++"));
        let extension = name.rsplit('.').next();
        match forced_language.or(extension) {
            Some("c") if !is_cpp_driver || forced_language.is_some() => self.sources.push((path, UnitLanguage::C)),
            Some("c" | "c++" | "cc" | "cpp" | "cxx" | "C") => self.sources.push((path, UnitLanguage::Cpp)),
            _ => self.objects.push(path),
        }
    }

    fn product_by_arguments(&self) -> Product {
        let has_any_of = |wanted: &[&str]| self.flags.iter().any(|flag| wanted.contains(&flag.as_str()));
        let has_no_input = self.sources.is_empty() && self.objects.is_empty();
        if has_no_input || has_any_of(&["-E", "-M", "-MM", "-fsyntax-only", "-###"]) {
            Product::Nothing
        } else if has_any_of(&["-c", "-S", "-r"]) {
            Product::Object
        } else if has_any_of(&["-shared"]) {
            Product::Library
        } else {
            Product::Program
        }
    }

    pub fn source_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.sources.iter().map(|(path, _)| path)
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

    /// The files that it writes. Their paths are free of links while they exist.
    pub fn outputs(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let object_of = |source: &PathBuf| Some(self.folder.join(source.file_name()?).with_extension("o"));
        let paths: Vec<PathBuf> = match &self.output {
            Some(output) => vec![output.clone()],
            None if self.links() => vec![self.folder.join("a.out")],
            None => self.source_paths().filter_map(object_of).collect(),
        };
        paths.into_iter().map(|path| path.canonicalize().unwrap_or(path))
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

fn variables_that_are_set() -> Vec<(String, String)> {
    VARIABLES.iter().filter_map(|name| Some((name.to_string(), std::env::var(name).ok()?))).collect()
}

/// If `argument` is `flag`, its value: the rest of the argument, or else the next of the `following` ones.
fn take_value(flag: &str, argument: &str, following: &mut impl Iterator<Item = String>) -> Option<String> {
    match argument.strip_prefix(flag)? {
        "" => following.next(),
        joined => Some(joined.to_owned()),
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
        if character == '\\' {
            word.get_or_insert_default().extend(characters.next());
        } else if quote == Some(character) {
            quote = None;
        } else if quote.is_none() && matches!(character, '"' | '\'') {
            quote = Some(character);
        } else if quote.is_none() && character.is_ascii_whitespace() {
            words.extend(word.take());
        } else {
            word.get_or_insert_default().push(character);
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
        assert_eq!(compile.sources, [("/nowhere/a.c".into(), UnitLanguage::C)]);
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
        assert_eq!(compile.sources, [(folder.path().join("a.c"), UnitLanguage::C)]);
    }

    #[test]
    fn the_language_follows_the_driver_and_dash_x() {
        let languages = |compile: Compile| compile.sources.iter().map(|source| source.1).collect::<Vec<_>>();
        assert_eq!(languages(parse("g++", "a.c -x c b.inc -x none c.o")), [UnitLanguage::Cpp, UnitLanguage::C]);
        assert_eq!(parse("cc", "--version").product, Product::Nothing);
        assert_eq!(parse("cc", "-shared a.o").product, Product::Library);
    }
}
