//! One call of a compiler, as gcc and clang read their arguments.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// Flags whose value is the next word.
const WITH_VALUE: [&str; 27] = [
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
];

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
}

impl Compile {
    pub fn parse(compiler: &Path, folder: &Path, arguments: impl IntoIterator<Item = String>) -> Self {
        let absolute = |path: &str| folder.join(path).canonicalize().unwrap_or_else(|_| folder.join(path));
        let from_file =
            |argument: &str| shlex::split(&fs::read_to_string(folder.join(argument.strip_prefix('@')?)).ok()?);
        let mut arguments = arguments.into_iter().flat_map(|argument| from_file(&argument).unwrap_or(vec![argument]));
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
        Self { compiler: compiler.to_owned(), folder: folder.to_owned(), flags, sources, objects, output, product }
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
            } else if !flag.starts_with("-M") && !flag.starts_with("-Wp,-M") && flag != "-c" {
                kept.push(flag.clone());
            }
        }
        kept
    }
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
    fn the_language_follows_the_driver_and_dash_x() {
        let languages = |compile: Compile| compile.sources.iter().map(|source| source.1).collect::<Vec<_>>();
        assert_eq!(languages(parse("g++", "a.c -x c b.inc -x none c.o")), [Language::Cpp, Language::C]);
        assert_eq!(parse("cc", "--version").product, Product::Nothing);
        assert_eq!(parse("cc", "-shared a.o").product, Product::Library);
    }
}
