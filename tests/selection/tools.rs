//! Where the tests find their JDKs, Gradle and libraries.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::{env, fs};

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

/// The class path of a profile of `fixtures/libraries/pom.xml`.
pub fn library(profile: &str) -> String {
    static KNOWN: LazyLock<Mutex<HashMap<String, String>>> = LazyLock::new(Mutex::default);
    let resolve = || {
        let file = tempfile::NamedTempFile::new().unwrap();
        let output = Command::new("mvn")
            .args(["--batch-mode", "--quiet", "-P", profile, "--file"])
            .arg(fixtures().join("libraries/pom.xml"))
            .arg("org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath")
            .arg(format!("-Dmdep.outputFile={}", file.path().display()))
            .env("MAVEN_OPTS", QUICK_JVM)
            .output()
            .expect("Maven is missing; run scripts/setup-jvm.sh");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
        fs::read_to_string(file.path()).unwrap()
    };
    KNOWN.lock().unwrap().entry(profile.into()).or_insert_with(resolve).clone()
}
