//! `sievert doctor`: what this machine lacks, and the command that gets it.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use sievert_lang_c::parse::Library;
use sievert_model::options::Isolation;
use sievert_project::shims::{self, Compilers};
use sievert_project::workspace;
use sievert_sys::sandbox::{self, Config};

use super::{Context, stdout};

/// A program that only some projects need.
struct Tool {
    program: &'static str,
    purpose: &'static str,
    /// The Debian packages that bring it.
    packages: &'static str,
    /// A project with one of these files needs it.
    markers: &'static [&'static str],
}

const JVM_BUILD_FILES: &[&str] = &["pom.xml", "build.gradle", "build.gradle.kts", "build.xml"];

const TOOLS: &[Tool] = &[
    Tool {
        program: "make",
        purpose: "Make, Autotools and CMake projects",
        packages: "make",
        markers: &["Makefile", "configure", "CMakeLists.txt"],
    },
    Tool { program: "cmake", purpose: "CMake projects", packages: "cmake", markers: &["CMakeLists.txt"] },
    Tool { program: "meson", purpose: "Meson projects", packages: "meson", markers: &["meson.build"] },
    Tool { program: "ninja", purpose: "Meson projects", packages: "ninja-build", markers: &["meson.build"] },
    Tool {
        program: "autoreconf",
        purpose: "Autotools projects without a configure script",
        packages: "autoconf automake libtool",
        markers: &["configure.ac"],
    },
    Tool {
        program: "java",
        purpose: "selecting JVM tests and mutating Java",
        packages: "default-jdk-headless",
        markers: JVM_BUILD_FILES,
    },
    Tool { program: "mvn", purpose: "building Sievert's JVM agent, once", packages: "maven", markers: JVM_BUILD_FILES },
];

struct Check {
    name: &'static str,
    /// What was found, or how to get it.
    found: Result<String, String>,
    is_required: bool,
}

pub fn run(context: &Context) -> Result<ExitCode> {
    let mut checks = check_libclang();
    checks.push(check_compiler());
    checks.extend(TOOLS.iter().map(|tool| check_tool(tool, &context.root)));
    checks.push(check_namespaces()?);

    let mut out = stdout();
    let mut status = ExitCode::SUCCESS;
    for Check { name, found, is_required } in checks {
        match found {
            Ok(found) => writeln!(out, "ok       {name}: {found}")?,
            Err(remedy) if is_required => {
                writeln!(out, "MISSING  {name}: {remedy}")?;
                status = ExitCode::from(2);
            }
            Err(remedy) => writeln!(out, "optional {name}: {remedy}")?,
        }
    }
    out.flush()?;
    Ok(status)
}

fn check_libclang() -> Vec<Check> {
    let library = match Library::get() {
        Ok(library) => library,
        Err(failure) => {
            let remedy = format!("{}; {}", failure.message, failure.help.unwrap_or_default());
            return vec![Check { name: "libclang", found: Err(remedy), is_required: true }];
        }
    };
    let version = format!("version {}, {}", library.version, library.path().display());
    let headers = match &library.resource_dir {
        Some(folder) => Ok(folder.display().to_string()),
        None => Err(install(&format!("libclang-common-{}-dev", library.version))),
    };
    vec![
        Check { name: "libclang", found: Ok(version), is_required: true },
        Check { name: "libclang's headers", found: headers, is_required: true },
    ]
}

fn check_compiler() -> Check {
    let found = match Compilers::on_path().c_compiler() {
        Some(path) => Ok(path.display().to_string()),
        None => Err(install("build-essential")),
    };
    Check { name: "C compiler", found, is_required: true }
}

fn check_tool(tool: &Tool, root: &Path) -> Check {
    let found = match shims::find_program(tool.program) {
        Some(path) => Ok(path.display().to_string()),
        None => Err(format!("for {}; {}", tool.purpose, install(tool.packages))),
    };
    let is_required = tool.markers.iter().any(|name| root.join(name).exists());
    Check { name: tool.program, found, is_required }
}

fn check_namespaces() -> Result<Check> {
    let folder = tempfile::tempdir()?;
    let home = folder.path().canonicalize()?.join("base");
    let found = match workspace::probe_namespaces(&Config::new(home, Isolation::Namespaces)) {
        Ok(()) => Ok("mutants cannot write, signal or connect outside their sandbox".to_owned()),
        Err(error) => {
            let gaps = sandbox::gaps(Isolation::Copies).join(", or ");
            Err(format!(
                "{error:#}; each worker gets a copy instead, and a mutant could {gaps}. \
                 On Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` allows them"
            ))
        }
    };
    Ok(Check { name: "namespaces", found, is_required: false })
}

fn install(packages: &str) -> String {
    format!("install it with `sudo apt-get install {packages}`")
}
