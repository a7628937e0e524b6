//! Turns what the real compiler has told into flags for libclang, so that both see the same program.

use std::path::Path;

use super::ParseRequest;
use super::clang::Substitute;
use super::dialect::{Dialect, is_compilers_own};
use super::library::Library;

/// The flags that change what C's types and keywords mean, by prefix. What the others do shows in the macros, or not
/// at all, and one that only gcc knows would stop the parse.
const LANGUAGE: [&str; 21] = [
    "--target=",
    "-march=",
    "-m32",
    "-m64",
    "-mx32",
    "-msse",
    "-mssse",
    "-mavx",
    "-mbmi",
    "-maes",
    "-mfma",
    "-mpclmul",
    "-mpopcnt",
    "-msha",
    "-fshort-enums",
    "-fshort-wchar",
    "-ffreestanding",
    "-fgnu89-inline",
    "-fms-extensions",
    "-fblocks",
    "-trigraphs",
];

/// The same for the flags that only C++ has.
const CPP_LANGUAGE: [&str; 6] =
    ["-fno-exceptions", "-fno-rtti", "-fchar8_t", "-fno-char8_t", "-fno-access-control", "-fno-operator-names"];

/// gcc's built-in types and attribute forms, which system headers use once they believe that gcc reads them.
const GCC_EXTENSIONS: [&str; 8] = [
    "-D_Float32=float",
    "-D_Float64=double",
    "-D_Float32x=double",
    "-D_Float64x=long double",
    "-D_Float128=long double",
    "-D__malloc__(...)=__malloc__",
    "-D__seg_fs=",
    "-D__seg_gs=",
];
/// What libclang's own headers need, and gcc names otherwise.
const CLANG_WIDTHS: [&str; 2] = ["-D__BOOL_WIDTH__=8", "-D__LLONG_WIDTH__=__LONG_LONG_WIDTH__"];

const STDATOMIC: &str = include_str!("../../runtime/stdatomic.h");

/// Which compiler libclang claims to be, by the macros that it defines.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guise {
    RealCompiler,
    /// For code that uses what only gcc has, once it believes that gcc reads it.
    Libclang,
}

/// All of libclang's arguments but the file to parse.
pub fn translate(request: &ParseRequest, library: &Library, guise: Guise) -> Vec<String> {
    let is_cpp = request.dialect.cpp_year().is_some();
    let name = if is_cpp { "c++" } else { "c" };
    let mut result: Vec<String> = ["-x", name, "-w", "-Wno-everything", "-ferror-limit=0"].map(String::from).into();
    result.push(format!("-working-directory={}", request.folder.display()));
    if let Some(dir) = &library.resource_dir {
        result.push(format!("-resource-dir={}", dir.display()));
    }
    result.extend(language(request.flags, request.dialect));
    result.extend(if is_cpp { macros_of_cpp(request) } else { macros(request.dialect, guise) });
    result.extend(search_path(request, library));
    result.extend(forced_includes(request));
    result
}

fn forced_includes(request: &ParseRequest) -> Vec<String> {
    let mut result = Vec::new();
    // The compiler reads the files of `-imacros` first. Without code, a file means the same under either flag.
    let mut gives_only_macros = request.flags.iter().any(|flag| flag.contains("imacros"));
    for forced in &request.dialect.forced {
        gives_only_macros &= !forced.has_code;
        let flag = if gives_only_macros { "-imacros" } else { "-include" };
        // libclang's driver would take gcc's precompiled header for its own.
        result.extend(["-Xclang", flag, "-Xclang", &forced.path].map(String::from));
    }
    result
}

/// The flags that choose the language and the sizes of its types.
pub fn language(flags: &[String], dialect: &Dialect) -> Vec<String> {
    let family = if dialect.value("__STRICT_ANSI__").is_some() { "c" } else { "gnu" };
    let year = standard(dialect);
    let sign = if dialect.value("__CHAR_UNSIGNED__").is_some() { "-funsigned-char" } else { "-fsigned-char" };
    let mut result = vec![format!("-std={family}{year}"), sign.to_owned()];
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        if flag == "-target"
            && let Some(target) = flags.next()
        {
            result.push(format!("--target={target}"));
        } else if is_language_flag(flag) || dialect.cpp_year().is_some() && CPP_LANGUAGE.contains(&flag.as_str()) {
            result.push(flag.clone());
        }
    }
    result
}

/// How the value of `-std` ends. libclang 17 knows the newest standards only by their draft names.
fn standard(dialect: &Dialect) -> &'static str {
    match (dialect.cpp_year(), dialect.value("__STDC_VERSION__")) {
        (Some(..2011), _) => "++98",
        (Some(2011), _) => "++11",
        (Some(..=2014), _) => "++14",
        (Some(..=2017), _) => "++17",
        (Some(..=2020), _) => "++20",
        (Some(..=2023), _) => "++2b",
        (Some(_), _) => "++2c",
        (None, None | Some("199409L")) => "89",
        (None, Some("199901L")) => "99",
        (None, Some("201112L")) => "11",
        (None, Some("201710L")) => "17",
        (None, Some(_)) => "2x",
    }
}

fn is_language_flag(flag: &str) -> bool {
    // These begin as flags of libclang's do, but only gcc knows them.
    if flag.starts_with("-mavx256-") || flag == "-msse2avx" || flag == "-msseregparm" {
        return false;
    }
    flag == "-fno-builtin" || LANGUAGE.iter().any(|start| flag.starts_with(start))
}

fn macros(dialect: &Dialect, guise: Guise) -> Vec<String> {
    let mut result = Vec::new();
    if guise == Guise::RealCompiler {
        result.push("-undef".to_owned());
    }
    if guise == Guise::RealCompiler && dialect.is_gcc() {
        result.extend(GCC_EXTENSIONS.iter().chain(&CLANG_WIDTHS).map(|flag| flag.to_string()));
        let atomics = dialect.macros.keys().filter_map(|name| name.strip_prefix("__GCC_ATOMIC_"));
        result.extend(atomics.map(|name| format!("-D__CLANG_ATOMIC_{name}=__GCC_ATOMIC_{name}")));
    }
    for (name, definition) in &dialect.macros {
        let names_gcc = matches!(name.as_str(), "__GNUC__" | "__GNUC_MINOR__" | "__GNUC_PATCHLEVEL__" | "__VERSION__");
        // An old gcc defines `__has_include` by a word of its own.
        if name.starts_with("__has_include") || (names_gcc && guise == Guise::Libclang) {
            continue;
        }
        result.push(format!("-D{}", as_literal(definition)));
    }
    result
}

/// The library of C++ uses each compiler's own built-ins, so libclang keeps the macros that describe itself.
fn macros_of_cpp(request: &ParseRequest) -> Vec<String> {
    let is_users = |name: &str| !name.starts_with("__") || request.flags.iter().any(|flag| flag.contains(name));
    let macros = request.dialect.macros.iter().filter(|(name, _)| is_users(name));
    macros.map(|(_, definition)| format!("-D{definition}")).collect()
}

/// gcc defines `DBL_MAX` and its kin as casts. As literals they have the same mutants under both compilers.
fn as_literal(definition: &str) -> String {
    match definition.strip_suffix("L)").and_then(|rest| rest.split_once("=((double)")) {
        Some((name, number)) if name.starts_with("__DBL_") => format!("{name}={number}"),
        _ => definition.to_owned(),
    }
}

/// The real compiler's search path, with libclang's own headers in the place of the compiler's own. gcc's own come
/// last, for the headers that libclang lacks.
fn search_path(request: &ParseRequest, library: &Library) -> Vec<String> {
    let mut result = vec!["-nostdinc".to_owned()];
    let mut add = |flag: &str, folder: &str| result.extend([flag.to_owned(), folder.to_owned()]);
    for folder in &request.dialect.quote_folders {
        add("-iquote", folder);
    }
    // The folders of `-I` come first, and all from the first system folder on are the system's.
    let mut is_system = false;
    for folder in &request.dialect.folders {
        let is_own = is_compilers_own(folder.as_ref());
        let is_library = folder == "/usr/include" || folder.contains("include/c++/");
        is_system |= is_own || is_library || is_named_as_system(request.flags, folder);
        match &library.resource_dir {
            Some(resources) if is_own => {
                add("-isystem", &resources.join("include").to_string_lossy());
                if request.dialect.is_gcc() {
                    add("-idirafter", folder);
                }
            }
            _ => add(if is_system { "-isystem" } else { "-I" }, folder),
        }
    }
    result
}

/// Whether `-isystem` names `folder`, in the same argument or in the next.
fn is_named_as_system(flags: &[String], folder: &str) -> bool {
    let is_it = |named: &str| Path::new(named) == Path::new(folder);
    let is_joined = flags.iter().any(|flag| flag.strip_prefix("-isystem").is_some_and(is_it));
    is_joined || flags.windows(2).any(|pair| pair[0] == "-isystem" && is_it(&pair[1]))
}

/// The headers of the real compiler for which libclang reads another text.
pub fn replaced_headers(dialect: &Dialect, library: &Library) -> Vec<Substitute> {
    if !dialect.is_gcc() || dialect.cpp_year().is_some() || library.resource_dir.is_none() {
        return Vec::new();
    }
    let own = dialect.folders.iter().map(Path::new).filter(|folder| is_compilers_own(folder));
    own.map(|folder| Substitute { path: folder.join("stdatomic.h"), text: STDATOMIC.into() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_that_libclang_knows_and_that_change_the_language_are_kept() {
        let flags = ["-O2", "-target", "arm", "-mavx2", "-mavx256-split-unaligned-load", "-fno-builtin-abs"];
        let kept = language(&flags.map(String::from), &Dialect::default());
        assert_eq!(kept, ["-std=gnu89", "-fsigned-char", "--target=arm", "-mavx2"]);
    }
}
