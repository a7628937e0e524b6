//! `sievert init`, and the release archive.

use crate::GAP;
use crate::support::{Project, SIEVERT};

#[test]
fn init_writes_settings_that_work_with_every_example_line_switched_on() {
    let project = Project::with(&[("my prog.c", GAP), ("cases.txt", "5 3\n"), ("tests/a.sh", "")]);
    project.sievert("init").exits(0);
    project.sievert("case add -- 1 2").exits(0);
    assert!(project.mutate("").iter().any(|mutant| mutant.status == "killed"));
    let written = project.read("sievert.toml");
    project.sievert("init").exits(2).says("cannot create sievert.toml");
    assert_eq!(project.read("sievert.toml"), written);

    let is_example = |line: &&str| line.split_once(" = ").is_some_and(|(name, _)| !name.contains(' '));
    let lines = written.lines().map(|line| line.strip_prefix("# ").filter(is_example).unwrap_or(line));
    project.write("sievert.toml", lines.collect::<Vec<_>>().join("\n"));
    project.sievert("mutate --dry-run --test true").exits(0);
    project.sievert("test").exits(0).prints("ran 1 test");

    for (example, found) in [("ring-buffer", "This is a CMake project"), ("java-shop", "command = [\"mvn\", \"test\"]")]
    {
        let project = Project::copy_of(&format!("examples/{example}"));
        project.sievert("init").exits(0);
        assert!(project.read("sievert.toml").contains(found));
    }
}

#[test]
fn the_archive_brings_its_jars_manual_and_completions() {
    let project = Project::with(&[]);
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/dist.sh");
    // The tests of selection build the jars into this cache too, so that happens once.
    let cache = env!("CARGO_TARGET_TMPDIR");
    let pack = format!("XDG_CACHE_HOME='{cache}' MAVEN_OPTS=-XX:TieredStopAtLevel=1 '{script}' '{SIEVERT}' ..");
    project.shell(&format!("tar -xzf \"$({pack})\" --strip-components=1")).exits(0);
    // With no PATH there is no Maven to build the jars with.
    project.shell("PATH= XDG_CACHE_HOME=$PWD/cache bin/sievert jvm path").exits(0).prints("/project/bin/sievert-jvm/");
    assert!(project.read("share/man/man1/sievert-mutate.1").contains(r"\-\-min\-score"));
    project.shell("bash -c '. share/bash-completion/completions/sievert && complete -p sievert'").exits(0);
}
