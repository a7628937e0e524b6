//! One call of javac by the build, in the form in which Sievert repeats it for some of its sources.

use std::collections::BTreeSet;
use std::env;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::HookLines;
use crate::jdk;

#[derive(Default, Serialize, Deserialize)]
pub struct JavaCompile {
    pub module: PathBuf,
    pub jdk: PathBuf,
    pub is_of_tests: bool,
    pub sources: Vec<PathBuf>,
    pub output: PathBuf,
    /// It has the module path too. A class compiles to the same bytes outside its module.
    pub class_path: Vec<PathBuf>,
    pub encoding: Option<String>,
    /// All that decides what the sources mean and what is made of them, apart from the above.
    pub options: Vec<String>,
    /// The class files that a later step of the build has written, as a weaver does. Javac alone cannot make them.
    pub rewritten: BTreeSet<PathBuf>,
}

/// Options that are followed by a value, and are repeated as they are.
const KEPT_WITH_VALUE: [&str; 14] = [
    "--release",
    "-source",
    "--source",
    "-target",
    "--target",
    "-processor",
    "-processorpath",
    "--processor-path",
    "-bootclasspath",
    "--boot-class-path",
    "-extdirs",
    "-endorseddirs",
    "--system",
    "--upgrade-module-path",
];
/// Options that are followed by a value, and mean nothing for single sources outside their module.
const DROPPED_WITH_VALUE: [&str; 12] = [
    "-s",
    "-h",
    "-sourcepath",
    "--source-path",
    "--module-source-path",
    "--module-version",
    "--add-reads",
    "--add-opens",
    "--limit-modules",
    "--default-module-for-created-files",
    "-Xmaxwarns",
    "-Xmaxerrs",
];
/// How the options start that only warn, refuse or tune javac's own JVM.
const DROPPED: [&str; 9] =
    ["-J", "-Xlint", "-Xdoclint", "-Werror", "-deprecation", "-verbose", "-implicit", "--should-stop", "-Xpkginfo"];

impl JavaCompile {
    /// The hook has written `file` as soon as the compile had ended.
    pub(super) fn read(said: &HookLines, file: &Path) -> Result<Self> {
        let mut compile = Self::from_arguments(said.all("argument"));
        compile.module = said.one("module")?.into();
        compile.is_of_tests = said.has("of-tests");
        compile.jdk = jdk::home(said.one("java")?.as_ref(), &env::var_os("PATH").unwrap_or_default())?;

        let ended = fs::metadata(file)?.modified()?;
        for entry in WalkDir::new(&compile.output).into_iter().flatten() {
            let is_class = entry.path().extension().is_some_and(|ending| ending == "class");
            if is_class && entry.metadata()?.modified()? > ended {
                compile.rewritten.insert(entry.into_path());
            }
        }
        Ok(compile)
    }

    fn from_arguments(arguments: Vec<String>) -> Self {
        let mut compile = Self::default();
        let mut words = arguments.into_iter().flat_map(|word| match word.split_once('=') {
            Some((name, value)) if name.starts_with("--") && !name.starts_with("--should-stop") => {
                vec![name.to_owned(), value.to_owned()]
            }
            _ => vec![word],
        });
        while let Some(word) = words.next() {
            let mut value = || words.next().unwrap_or_default();
            match word.as_str() {
                "-d" => compile.output = value().into(),
                "-encoding" => compile.encoding = Some(value()),
                "-cp" | "-classpath" | "--class-path" | "-p" | "--module-path" => compile.add_paths(&value()),
                "--patch-module" => compile.add_paths(value().split_once('=').map_or("", |(_, paths)| paths)),
                "--processor-module-path" => compile.options.extend(["-processorpath".into(), value()]),
                "--add-exports" | "--add-modules" => compile.add_if_about_jdk(&word, &value()),
                name if KEPT_WITH_VALUE.contains(&name) => compile.options.extend([word.clone(), value()]),
                name if DROPPED_WITH_VALUE.contains(&name) => drop(value()),
                name if DROPPED.iter().any(|start| name.starts_with(start)) => {}
                name if name.starts_with('-') => compile.options.push(word),
                name if name.ends_with(".java") => compile.sources.push(word.into()),
                _ => {}
            }
        }
        compile.sources.sort();
        compile.sources.dedup();
        compile
    }

    fn add_paths(&mut self, list: &str) {
        self.class_path.extend(list.split(':').filter(|path| !path.is_empty()).map(PathBuf::from));
    }

    /// Outside a module, only the JDK's packages and modules can be hidden.
    fn add_if_about_jdk(&mut self, option: &str, value: &str) {
        let named = value.split('=').next().unwrap_or_default();
        for name in named.split(',').filter(|name| name.starts_with("java.") || name.starts_with("jdk.")) {
            let target = if option == "--add-exports" { "=ALL-UNNAMED" } else { "" };
            self.options.extend([option.to_owned(), format!("{name}{target}")]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_compile_of_a_module_becomes_one_on_the_class_path() {
        let line = "-d /out --module-path /a.jar:/b.jar: -sourcepath /src /src/A.java -s /gen -g -Xlint:all --release=17 \
                    --add-exports jdk.compiler/x=shop --add-modules lib,jdk.incubator.vector -parameters -J-Xmx1g";
        let compile = JavaCompile::from_arguments(line.split(' ').map(String::from).collect());
        assert_eq!(compile.output, Path::new("/out"));
        assert_eq!(compile.class_path, ["/a.jar", "/b.jar"].map(PathBuf::from));
        assert_eq!(compile.sources, [Path::new("/src/A.java")]);
        let kept =
            "-g --release 17 --add-exports jdk.compiler/x=ALL-UNNAMED --add-modules jdk.incubator.vector -parameters";
        assert_eq!(compile.options.join(" "), kept);
    }
}
