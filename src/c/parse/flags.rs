//! Turns the flags of a real compile into flags for libclang, so that both see the same program.

use std::path::Path;
use std::process::{Command, Stdio};

use super::library::Library;

/// Flags that change what the source means, and take the next word as their value.
const WITH_VALUE: [&str; 12] = [
    "-I",
    "-D",
    "-U",
    "-include",
    "-imacros",
    "-isystem",
    "-iquote",
    "-idirafter",
    "-isysroot",
    "--sysroot",
    "-target",
    "-B",
];
/// The same, by prefix. All other flags are dropped, so that those only gcc knows cannot stop the parse.
const JOINED: [&str; 14] = [
    "-I",
    "-D",
    "-U",
    "-isystem",
    "-iquote",
    "-idirafter",
    "--sysroot=",
    "--target=",
    "-std=",
    "-O",
    "-Wp,-D",
    "-Wp,-U",
    "-fsanitize=address",
    "-march=",
];
const WHOLE: [&str; 26] = [
    "-ansi",
    "-pthread",
    "-nostdinc",
    "-m32",
    "-m64",
    "-mx32",
    "-fPIC",
    "-fpic",
    "-fPIE",
    "-fpie",
    "-funsigned-char",
    "-fsigned-char",
    "-fshort-enums",
    "-fshort-wchar",
    "-ffreestanding",
    "-fno-builtin",
    "-fgnu89-inline",
    "-fms-extensions",
    "-ffast-math",
    "-fblocks",
    "-trigraphs",
    "-maes",
    "-mfma",
    "-mpclmul",
    "-mpopcnt",
    "-msha",
];
const INSTRUCTION_SETS: [&str; 4] = ["-msse", "-mssse", "-mavx", "-mbmi"];

/// gcc's built-in types and attribute forms, which system headers use once they believe that gcc reads them.
const GCC_EXTENSIONS: [&str; 6] = [
    "-D_Float32=float",
    "-D_Float64=double",
    "-D_Float32x=double",
    "-D_Float64x=long double",
    "-D_Float128=long double",
    "-D__malloc__(...)=__malloc__",
];

/// What a compiler assumes when no flag says otherwise.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    standard: Option<&'static str>,
    /// `None` for clang.
    gcc_version: Option<String>,
    own_headers: Option<String>,
}

impl Dialect {
    pub fn of(compiler: &Path) -> Self {
        let ask = |arguments: &[&str]| {
            let output = Command::new(compiler).args(arguments).stdin(Stdio::null()).output();
            output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
        };
        let macros = ask(&["-x", "c", "-E", "-dM", "-"]);
        let value = |name: &str| {
            macros.lines().find_map(|line| line.strip_prefix("#define ")?.strip_prefix(name)?.strip_prefix(' '))
        };
        let standard =
            value("__STDC_VERSION__").map(|version| if version > "201710L" { "-std=gnu2x" } else { "-std=gnu17" });
        let gcc_version = match (value("__clang__"), value("__GNUC__"), value("__GNUC_MINOR__")) {
            (None, Some(major), Some(minor)) => Some(format!("{major}.{minor}")),
            _ => None,
        };
        let own_headers = gcc_version.as_ref().map(|_| ask(&["-print-file-name=include"]).trim().to_owned());
        Self { standard, gcc_version, own_headers }
    }

    pub fn is_gcc(&self) -> bool {
        self.gcc_version.is_some()
    }
}

/// With `as_gcc`, the predefined macros say gcc, so that `#if` takes the branches that the real build takes.
pub fn translate(flags: &[String], folder: &Path, dialect: &Dialect, library: &Library, as_gcc: bool) -> Vec<String> {
    let mut result: Vec<String> = ["-x", "c", "-w", "-Wno-everything", "-ferror-limit=0"].map(String::from).into();
    result.push(format!("-working-directory={}", folder.display()));
    result.extend(library.resource_dir.iter().map(|dir| format!("-resource-dir={}", dir.display())));
    result.extend(dialect.standard.map(String::from));
    if let Some(version) = dialect.gcc_version.as_ref().filter(|_| as_gcc) {
        result.push(format!("-fgnuc-version={version}"));
        result.extend(["__clang__", "__clang_major__", "__clang_minor__", "__llvm__"].map(|name| format!("-U{name}")));
        result.extend(GCC_EXTENSIONS.map(String::from));
    }
    result.extend(meaningful(flags));
    result.extend(dialect.own_headers.iter().flat_map(|dir| ["-idirafter".to_owned(), dir.clone()]));
    result
}

/// Those of a compile's flags that change what its source means.
pub fn meaningful(flags: &[String]) -> Vec<String> {
    let mut result = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let starts_with = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
        if WITH_VALUE.contains(&flag.as_str()) {
            result.extend(flags.next().into_iter().flat_map(|value| [flag.clone(), value.clone()]));
        } else if flag == "-fopenmp" {
            result.push("-D_OPENMP=201511".into());
        } else if flag.starts_with("-std=") && flag.contains("++") {
            // A C header that only C++ tests include is still read as C.
        } else if flag.starts_with("-std=") {
            // libclang 17 knows C23 only by its draft name.
            result.push(flag.replace("23", "2x"));
        } else if starts_with(&JOINED) || starts_with(&INSTRUCTION_SETS) || WHOLE.contains(&flag.as_str()) {
            result.push(flag.clone());
        }
    }
    result
}
