//! Sievert deletes only what it made, and names what is wrong with a store.

use std::fs;
use std::process::Command;

use crate::release::with_store_in;
use crate::support::{Project, Run, SIEVERT};
use crate::{gap, verdicts};

/// Every name that Sievert gives to a folder of its own.
const NAMES: [&str; 7] = ["audit", "c", "cache", "logs", "private-copies", "runs", "slurm"];

#[test]
fn the_users_files_outlast_a_store_in_their_folder() {
    for folder in ["../scratch", ".", "../linked/.sievert"] {
        let project = gap();
        project.shell("mkdir ../scratch ../linked && ln -s ../scratch ../linked/.sievert").exits(0);
        let mutate = format!("--store {folder} mutate --operators ORRN");
        project.sievert(&mutate).exits(0);
        // They come after the store, which must not take the folder for its own because it was there first.
        for name in NAMES {
            project.write(&format!("{folder}/{name}/mine.txt"), "precious");
        }
        project.write("calls-for-a-new-build", "");
        project.sievert(&mutate).exits(0).says("Building");
        project.sievert(&format!("--store {folder} test --build true --test true")).exits(0);
        for name in NAMES {
            assert_eq!(project.read(&format!("{folder}/{name}/mine.txt")), "precious");
            assert_eq!(fs::read_dir(project.root.join(folder).join(name)).unwrap().count(), 1, "{folder}/{name}");
        }
        assert!(project.root.join(folder).join("sievert.db").is_file());
        assert!(!project.root.join(".gitignore").exists());
        // The database is no part of the project, so writing it calls for no new build.
        let again = project.sievert(&mutate).exits(0);
        assert!(!again.stderr.contains("Building"), "{}", again.stderr);
    }
}

#[test]
fn a_folder_that_holds_the_store_still_counts_for_tests() {
    let project = Project::with(&[("data/word", "yes\n")]);
    let test = "--store data test --test 'grep -q yes data/word'";
    project.sievert(test).exits(0);
    project.sievert(test).exits(0).prints("ran 0 tests");
    project.write("data/word", "no\n");
    project.sievert(test).exits(1);
}

#[test]
fn git_ignores_a_new_store_but_not_what_the_user_puts_beside_it() {
    let project = Project::named("project");
    project.sievert("--store kept test --test true").exits(0);
    project.write("kept/notes.txt", "");
    assert_eq!(project.shell("git init -q && git ls-files --others --exclude-standard").stdout, "kept/notes.txt\n");
}

#[test]
fn ekstazis_folder_is_read_as_it_was_saved() {
    let saved: [(&[u8], &str); 5] = [
        (b"root.dir=\n", ".sievert"),
        (b"root.dir=file:\n", ".sievert"),
        ("root.dir=café\n".as_bytes(), "café"),
        (b"root.dir=caf\xE9\n", "café"),
        (b"root.dir=caf\\u00e9\n", "café"),
    ];
    for (settings, folder) in saved {
        let project = Project::named("project");
        project.write(".ekstazirc", settings);
        project.sievert("test --test true").exits(0);
        assert!(project.root.join(folder).join("sievert.db").is_file(), "{folder}");
        assert_eq!(fs::read_dir(&project.root).unwrap().count(), 2);
    }
}

#[test]
fn a_damaged_store_is_named_and_left_as_it_is() {
    let project = with_store_in(".sievert");
    let sound = fs::read(project.root.join(".sievert/sievert.db")).unwrap();
    let mut overwritten = sound.clone();
    overwritten[4096..].fill(0xAB);
    for damaged in [b"not a database, and long enough to have a header".to_vec(), sound[..10_000].to_vec(), overwritten]
    {
        project.write(".sievert/sievert.db", &damaged);
        for command in ["report", "mutate", "case list"] {
            project.sievert(command).exits(2).says("is damaged").says("help: restore");
        }
        assert_eq!(fs::read(project.root.join(".sievert/sievert.db")).unwrap(), damaged);
    }
}

/// Runs Sievert where the store's folder is mounted read-only, which holds for root too.
fn on_read_only_store(project: &Project, arguments: &str) -> Run {
    let script = format!("mount --bind -o ro .sievert .sievert && '{SIEVERT}' {arguments}");
    let mut command = Command::new("unshare");
    command.args(["--user", "--map-root-user", "--mount", "sh", "-c", &script]);
    Run::of(command.current_dir(&project.root))
}

#[test]
fn a_read_only_store_is_read_and_never_written() {
    let project = with_store_in(".sievert");
    on_read_only_store(&project, "report").exits(0).prints("23 killed, 5 survived");
    on_read_only_store(&project, "report --min-score 90").exits(1);
    on_read_only_store(&project, "deps greeting").exits(0).prints("greeting.txt");
    for command in ["mutate", "case delete 1", "session use default", "test"] {
        on_read_only_store(&project, command).exits(2).says("the store cannot be written").says("--store DIR");
    }

    // What a killed run has left in SQLite's log is part of the store.
    let db = rusqlite::Connection::open(project.root.join(".sievert/sievert.db")).unwrap();
    db.execute("UPDATE mutants SET active = 0", []).unwrap();
    on_read_only_store(&project, "report").exits(0).prints("28 inactive");
    assert_eq!(verdicts(project.mutants("")).len(), 28);
}
