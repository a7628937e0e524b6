//! `sievert doctor`: what this machine lacks, and the command that gets it.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::{Context, stdout};
use sievert_lang_c::parse::Library;
use sievert_model::options::Isolation;
use sievert_project::shims::{self, Compilers};
use sievert_project::workspace;
use sievert_sys::sandbox::{self, Config};

/// A program, what it is for, the Debian packages that bring it, and the files that show that a project needs it.
const TOOLS: [(&str, &str, &str, &[&str]); 7] = [
    ("make", "Make, Autotools and CMake projects", "make", &["Makefile", "configure", "CMakeLists.txt"]),
    ("cmake", "CMake projects", "cmake", &["CMakeLists.txt"]),
    ("meson", "Meson projects", "meson", &["meson.build"]),
    ("ninja", "Meson projects", "ninja-build", &["meson.build"]),
    ("autoreconf", "Autotools projects without a configure script", "autoconf automake libtool", &["configure.ac"]),
    (
        "java",
        "selecting JVM tests",
        "default-jdk-headless",
        &["pom.xml", "build.gradle", "build.gradle.kts", "build.xml"],
    ),
    (
        "mvn",
        "building Sievert's JVM agent, once",
        "maven",
        &["pom.xml", "build.gradle", "build.gradle.kts", "build.xml"],
    ),
];

pub fn run(context: &Context) -> Result<ExitCode> {
    let (mut out, mut is_sound) = (stdout(), true);
    let mut line = |found: Result<String, String>, name: &str, is_required: bool| {
        is_sound &= found.is_ok() || !is_required;
        match found {
            Ok(found) => writeln!(out, "ok       {name}: {found}"),
            Err(remedy) => writeln!(out, "{:8} {name}: {remedy}", if is_required { "MISSING" } else { "optional" }),
        }
    };
    let install = |packages: &str| format!("install it with `sudo apt-get install {packages}`");

    let library =
        Library::get().map_err(|failure| format!("{}; {}", failure.message, failure.help.unwrap_or_default()));
    line(
        library.clone().map(|library| format!("version {}, {}", library.version, library.path().display())),
        "libclang",
        true,
    )?;
    if let Ok(library) = library {
        let headers = library.resource_dir.as_ref().map(|folder| folder.display().to_string());
        line(headers.ok_or(install(&format!("libclang-common-{}-dev", library.version))), "libclang's headers", true)?;
    }
    line(
        Compilers::on_path().c_compiler().map(|path| path.display().to_string()).ok_or(install("build-essential")),
        "C compiler",
        true,
    )?;
    for (program, purpose, packages, markers) in TOOLS {
        let found = shims::find_program(program).map(|path| path.display().to_string());
        line(
            found.ok_or(format!("for {purpose}; {}", install(packages))),
            program,
            markers.iter().any(|name| context.root.join(name).exists()),
        )?;
    }

    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?.join("base");
    let probed = workspace::probe_namespaces(&Config::new(home.clone(), Isolation::Namespaces));
    let fallback = |error| {
        let gaps = sandbox::gaps(Isolation::Copies).join(", or ");
        format!(
            "{error:#}; each worker gets a copy instead, and a mutant could {gaps}. On Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` allows them"
        )
    };
    line(
        probed.map(|()| "mutants cannot write, signal or connect outside their sandbox".to_owned()).map_err(fallback),
        "namespaces",
        false,
    )?;
    out.flush()?;
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::from(2) })
}
