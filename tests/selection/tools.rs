//! Where the tests find their JDKs, Gradle and libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};
use std::{env, fs};

use crate::project::{Output, Project};

/// Short-lived JVMs spend most of their time in the optimising compiler.
pub const QUICK_JVM: &str = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC";

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/selection/fixtures")
}

/// A program that `scripts/setup-jvm.sh` installed, as in `jdk8/bin/java`.
pub fn installed(program: &str) -> String {
    let path = env::home_dir().unwrap().join(".cache/sievert-tools").join(program);
    assert!(path.exists(), "{} is missing; run scripts/setup-jvm.sh", path.display());
    path.to_str().unwrap().into()
}

/// The options for the JVM of a build tool or compiler. Its own classes need no verifying.
pub fn quick_tool() -> String {
    format!("{QUICK_JVM} -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote -XX:-UsePerfData -Xmn96m")
}

/// The options for Maven's JVM.
pub fn maven_options() -> &'static str {
    static OPTIONS: LazyLock<String> = LazyLock::new(|| {
        with_class_archive("maven", |options, folder| {
            let mut maven = Command::new("mvn");
            maven.args(["--batch-mode", "-P", "junit4", "test"]).env("MAVEN_OPTS", options).current_dir(folder);
            maven
        })
    });
    &OPTIONS
}

/// Options with which a tool maps its classes from an archive, rather than parse them in each of its many runs.
/// `typical_run` fills the archive, in a copy of the sample. A JVM passes over an archive that does not suit it.
fn with_class_archive(tool: &str, typical_run: impl Fn(&str, &Path) -> Command) -> String {
    let options = format!("{} -XX:+IgnoreUnrecognizedVMOptions -Xlog:disable", quick_tool());
    let archive = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{tool}.jsa"));
    let path = archive.to_str().unwrap();
    // The tools' scripts split their options at spaces.
    if path.contains(' ') {
        return options;
    }
    if !archive.exists() {
        let sample = Project::sample("junit4");
        let dumping = format!("{options} -XX:ArchiveClassesAtExit={path}.part");
        Output::of(&mut typical_run(&dumping, &sample.path(""))).passed();
        // Before Java 13 there is none.
        fs::rename(format!("{path}.part"), &archive).ok();
    }
    format!("{options} -XX:SharedArchiveFile={path}")
}

/// The class path of a profile of `fixtures/libraries/pom.xml`. Maven is asked once, while its jars stay.
pub fn library(profile: &str) -> String {
    static RESOLVING: Mutex<()> = Mutex::new(());
    let _turn = RESOLVING.lock().unwrap_or_else(PoisonError::into_inner);
    let pom = fixtures().join("libraries/pom.xml");
    let version = blake3::hash(&fs::read(&pom).unwrap());
    let answer = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("libraries/{version}/{profile}"));
    let is_whole = |jars: String| jars.split(':').all(|jar| Path::new(jar).is_file());
    if !fs::read_to_string(&answer).is_ok_and(is_whole) {
        let mut maven = Command::new("mvn");
        maven.args(["--batch-mode", "--quiet", "-P", profile, "--file"]).arg(pom);
        maven.arg("org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath");
        maven.arg(format!("-Dmdep.outputFile={}", answer.display())).env("MAVEN_OPTS", maven_options());
        Output::of(&mut maven).passed();
    }
    fs::read_to_string(answer).unwrap()
}
