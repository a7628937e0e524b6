//! The Java side of Sievert: its sources travel in the binary, and are built once into the user's cache.

use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use sievert_model::failure::Failure;

use crate::cache_limit;

/// Each source's path in `java/` and its content, listed by `build.rs`.
const SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/java_sources.rs"));

/// A checksum of the sources. It names their jars, and whatever was made with these.
pub const VERSION: &str = env!("SIEVERT_JAVA_CHECKSUM");

const MODULES: [&str; 7] = ["agent", "api", "maven-plugin", "ant", "runtime", "harness", "javac"];
const INIT_SCRIPT: &str = "sievert.init.gradle";
const MUTATION_SCRIPT: &str = "mutation.init.gradle";

/// A folder with the built jars.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Jars(PathBuf);

impl Jars {
    /// Those of a release archive, which lie beside the binary; or else those of the cache, built now if need be.
    /// `announce` is called before a build.
    pub fn obtain(announce: impl FnOnce(&Path)) -> Result<Self> {
        if let Some(jars) = Self::shipped() {
            tracing::info!("using the jars beside the binary, in {}", jars.0.display());
            return Ok(jars);
        }
        let cache = cache_dir()?.join("jvm");
        let jars = Self(cache.join(VERSION));
        if !jars.is_complete() {
            fs::create_dir_all(&jars.0).with_context(|| format!("cannot create {}", jars.0.display()))?;
            let lock = File::create(cache.join("build.lock"))?;
            lock.lock()?;
            // Another process may have built them while this one waited for the lock.
            if !jars.is_complete() {
                announce(&jars.0);
                jars.build()?;
                cache_limit::enforce(&cache, cache_limit::JARS);
            }
        }
        tracing::info!("using the jars in {}", jars.0.display());
        Ok(jars)
    }

    fn shipped() -> Option<Self> {
        let binary = env::current_exe().ok()?;
        let jars = Self(binary.parent()?.join("sievert-jvm").join(VERSION));
        jars.is_complete().then_some(jars)
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    pub fn jar(&self, module: &str) -> PathBuf {
        self.0.join(format!("sievert-{module}.jar"))
    }

    pub fn init_script(&self) -> PathBuf {
        self.0.join(INIT_SCRIPT)
    }

    /// Gradle's hook for `sievert mutate`.
    pub fn mutation_script(&self) -> PathBuf {
        self.0.join(MUTATION_SCRIPT)
    }

    fn is_complete(&self) -> bool {
        MODULES.iter().all(|module| self.jar(module).is_file()) && self.init_script().is_file()
    }

    /// Each file is moved into place whole.
    fn build(&self) -> Result<()> {
        let sources = tempfile::tempdir_in(&self.0)?;
        maven(sources.path(), "package", &[])?;
        for module in MODULES {
            fs::rename(sources.path().join(format!("{module}/target/sievert-{module}.jar")), self.jar(module))?;
        }
        fs::rename(sources.path().join("gradle").join(MUTATION_SCRIPT), self.mutation_script())?;
        Ok(fs::rename(sources.path().join("gradle").join(INIT_SCRIPT), self.init_script())?)
    }
}

/// Builds the modules into the local Maven repository.
pub fn install(maven_arguments: &[String]) -> Result<()> {
    maven(tempfile::tempdir()?.path(), "install", maven_arguments)
}

/// Where the agent keeps instrumented classes, for all projects. In the store they would swell CI caches, and fail
/// builds that lint every file. Those of other versions are deleted.
pub fn probes_dir() -> Result<PathBuf> {
    let all = cache_dir()?.join("probes");
    let own = all.join(VERSION);
    fs::create_dir_all(&own)?;
    for other in fs::read_dir(&all)?.flatten().filter(|entry| entry.file_name() != VERSION) {
        fs::remove_dir_all(other.path()).ok();
    }
    cache_limit::enforce(&own, cache_limit::PROBES);
    Ok(own)
}

/// Sievert's folder in the user's cache.
pub fn cache_dir() -> Result<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let Some(base) = named.or_else(|| Some(env::home_dir()?.join(".cache"))) else {
        return Err(Failure::usage("there is no home folder for Sievert's cache").help("set XDG_CACHE_HOME").into());
    };
    Ok(base.join("sievert"))
}

/// Writes the sources into `folder`, and runs Maven on them up to `phase`.
fn maven(folder: &Path, phase: &str, arguments: &[String]) -> Result<()> {
    for (name, content) in SOURCES {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(&path, content)?;
    }
    // Otherwise Maven would look further up for a project's own options.
    fs::create_dir(folder.join(".mvn"))?;
    let run = |program: &Path| {
        tracing::info!("running {} {phase} in {}", program.display(), folder.display());
        let mut command = Command::new(program);
        command.args(["--batch-mode", "--quiet", "-DskipTests", "--file"]).arg(folder.join("pom.xml"));
        command.args(arguments).arg(phase).env_remove("MAVEN_ARGS").stdin(Stdio::null()).output()
    };
    let output = run("mvn".as_ref()).or_else(|_| run("./mvnw".as_ref())).map_err(|_| {
        Failure::usage("Maven is needed once, to build Sievert's Java agent, and there is no `mvn` on the PATH")
            .help("install Maven, or use a release archive, which has the agent built")
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let failure = Failure::usage("Maven could not build Sievert's Java agent")
            .detail(log.lines().take(12).collect::<Vec<_>>().join("\n"))
            .help("it needs a JDK, version 8 or later, and access to a Maven repository");
        return Err(failure.into());
    }
    Ok(())
}
