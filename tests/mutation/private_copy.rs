//! The private copy behaves as the user's tree does, or Sievert says that it does not. The oracle is the patch,
//! applied by hand in the user's tree.

use std::process::Command;

use crate::support::{Mutant, Project, Run, SIEVERT};

const ISOLATIONS: [&str; 2] = ["--isolation namespaces", "--isolation copies"];
const GIT: &str = "git -c user.name=t -c user.email=t@example.invalid -c protocol.file.allow=always";

/// The tests check `fee`, and only call `idle`. Each function has one mutant.
const FEE: &str = "int fee(int a) { if (a) return 3; return 7; }\nint idle(int a) { if (a) return 1; return 2; }\n";
const TEST: &str = "int fee(int), idle(int);\nint main(void) { idle(1); return fee(1) != 3; }\n";
const MUTATE: &str = "mutate -j1 --operators OCNG";

fn statuses(mutants: &[Mutant]) -> Vec<&str> {
    mutants.iter().map(|mutant| mutant.status.as_str()).collect()
}

/// Asserts that each verdict is what `command` gives in `folder` once the mutant's patch is applied there.
#[track_caller]
fn check_by_hand(project: &Project, folder: &str, command: &str) {
    let mutants = project.mutants(&format!("-C {folder}"));
    assert_eq!(statuses(&mutants), ["killed", "survived"]);
    for mutant in mutants {
        let patch = format!("{SIEVERT} mutant show {} --patch | patch -sp1", mutant.id);
        let run = project.shell(&format!("cd {folder} && {patch} || exit 99; ({command}); s=$?; {patch} -R; exit $s"));
        assert_eq!((run.status != 0, run.status == 99), (mutant.status == "killed", false), "{}", run.stderr);
    }
}

/// Writes a project into `folder` whose build and test insist on what git says about it, and then abuse git.
fn add_versioned(project: &Project, folder: &str) {
    let makefile = "t: t.c fee.c $(shell git rev-parse --git-path HEAD)\n\tgit describe --tags > version\n\t$(CC) t.c fee.c -o t\n\
                    check: t\n\t./t\n\tsh ask.sh | cmp - answers\n";
    let ask = "cat version; git describe --tags; git rev-parse --show-prefix; git ls-files; git status -s -- :/ :!fee.c; git for-each-ref";
    let ignored = "t\nversion\nanswers\n";
    for (name, text) in
        [("fee.c", FEE), ("t.c", TEST), ("Makefile", makefile), ("ask.sh", ask), (".gitignore", ignored)]
    {
        project.write(&format!("{folder}/{name}"), text);
    }
}

#[test]
fn git_sees_the_copy_as_the_repository_and_cannot_change_the_users() {
    let project = Project::with(&[("main/beside.txt", "not copied with the subfolder")]);
    add_versioned(&project, "main");
    add_versioned(&project, "main/deep/sub");
    let set_up = format!(
        "cd main && git init -q && git add . && {GIT} commit -qm one && git tag v1 && git worktree add -q ../linked \
         && cd .. && git init -q outer && cd outer && {GIT} submodule -q add ../main module"
    );
    project.shell(&set_up.replace("../main module", "\"$PWD/../main\" module")).exits(0);
    let abuse = format!("{GIT} commit -qam two --allow-empty && git tag -d v1 && git config a.b c && git clean -qfdx");
    let folders = ["main", "main/deep/sub", "linked", "outer/module"];
    for (folder, isolation) in folders.into_iter().zip(ISOLATIONS.into_iter().cycle()) {
        project.shell(&format!("cd {folder} && make t && sh ask.sh > answers && rm t version")).exits(0);
        let before = project.files();
        let mut command =
            project.command(&format!("-C {folder} {MUTATE} {isolation} fee.c --test 'make check' --test '{abuse}'"));
        // A hook gets these.
        let users = project.root.join("main/.git");
        let run = Run::of(command.env("GIT_DIR", &users).env("GIT_INDEX_FILE", users.join("index"))).exits(0);
        assert!(!run.stderr.contains("warning"), "{}", run.stderr);
        assert!(project.files() == before, "{folder}");
        check_by_hand(&project, folder, "make -B check");
    }
}

#[test]
fn a_commit_runs_again_only_the_tests_that_ask_git() {
    let project = Project::with(&[("fee.c", FEE), ("t.c", TEST), ("weak.c", &TEST.replace("!= 3", "< 0"))]);
    project.shell(&format!("git init -q && git add . && {GIT} commit -qm one")).exits(0);
    let arguments = format!(
        "{MUTATE} fee.c --research --build 'cc t.c fee.c -o t && cc weak.c fee.c -o weak' --test ./weak \
         --test 'if git rev-parse -q --verify strict; then ./t; fi'"
    );
    project.sievert(&arguments).exits(0).prints("0 killed");
    project.shell("git tag strict").exits(0);
    let run = project.sievert(&arguments).exits(0).prints("1 killed");
    assert!(!run.stderr.contains("Building\n"), "{}", run.stderr);
    assert_eq!(project.report()["runs"]["reused"], 2);
}

#[test]
fn links_keep_their_text_and_lead_where_they_did() {
    let check = "test \"$(readlink current dangling loop up shared | xargs)\" = 'data/v2 nowhere loop . ../shared' \
                 && test ! -e dangling && test \"$(cat current up/current shared/outside | xargs)\" = 'two two out' && ./absolute";
    let project = Project::with(&[("src/fee.c", FEE), ("t.c", TEST), ("data/v2", "two\n"), ("check.sh", check)]);
    project.write("../shared/outside", "out\n");
    let links = "ln -s data/v2 current && ln -s nowhere dangling && ln -s loop loop && ln -s . up \
                 && ln -s ../shared shared && ln -s src/fee.c port.c && ln -s \"$PWD/t\" absolute";
    project.shell(links).exits(0);
    for isolation in ISOLATIONS {
        project
            .sievert(&format!("{MUTATE} {isolation} src --build 'cc t.c port.c -o t' --test 'sh check.sh'"))
            .exits(0);
        check_by_hand(&project, ".", "cc t.c port.c -o t && sh check.sh");
        project.shell("rm -r .sievert").exits(0);
    }
}

#[test]
fn a_test_that_uses_the_users_own_build_is_turned_to_the_copy_or_refused() {
    for (isolation, engine) in ISOLATIONS.into_iter().zip(["auto", "rebuild"]) {
        let project = Project::with(&[("fee.c", FEE), ("t.c", TEST), ("weak.c", &TEST.replace("!= 3", "< 0"))]);
        let root = project.root.display();
        project.write("runs.sh", format!("{root}/t"));
        project.write("loads.sh", format!("LD_PRELOAD={root}/libfee.so ./t"));
        project.write("reads.sh", format!("cat {root}/weak.c"));
        let build = "cc -shared -fPIC fee.c -o libfee.so && cc t.c libfee.so -Wl,-rpath,\\$ORIGIN -o t && cc weak.c fee.c -o weak";
        project.shell(build).exits(0);
        let tests = "--test ./weak --test 'sh runs.sh' --test 'sh loads.sh' --test 'sh reads.sh' --test '$FEE_HOME/t'";
        let mutate = |more: &str| {
            let arguments = format!("{MUTATE} fee.c {isolation} --engine {engine} --build '{build}' {tests} {more}");
            Run::of(project.command(&arguments).env("FEE_HOME", &project.root))
        };
        // The first refusal must leave nothing behind that lets the second run pass.
        for _ in 0..2 {
            let run = mutate("").exits(3).says("the test `sh runs.sh` uses code of the project itself");
            let run = run.says(&format!("the test `sh loads.sh` opens {root}/libfee.so"));
            assert!(!run.stderr.contains("reads.sh") && !run.stderr.contains("FEE_HOME"), "{}", run.stderr);
        }
        mutate("--skip-test 'sh runs.sh' --skip-test 'sh loads.sh'").exits(0);
        assert_eq!(project.mutants("")[0].killed_by, ["$FEE_HOME/t"]);
        check_by_hand(&project, ".", &format!("{build} && ./t"));
    }
}

#[test]
fn a_build_that_links_or_includes_the_users_own_files_is_refused() {
    let project =
        Project::with(&[("fee.c", FEE), ("t.c", TEST), ("test_all.c", "#include <fee.c>\n#include \"t.c\"\n")]);
    let root = project.root.display();
    let library = "cc -c fee.c && ar rcs libfee.a fee.o";
    project.shell(library).exits(0);
    for (link, complaint) in [
        (format!("cc t.c -L{root} -lfee"), format!("links {root}/libfee.a")),
        (format!("cc test_all.c -I{root}"), format!("includes {root}/fee.c")),
    ] {
        project.write("build.sh", format!("{library} && {link} -o t"));
        project.sievert(&format!("{MUTATE} fee.c --build 'sh build.sh' --test ./t")).exits(3).says(&complaint);
    }
}

#[test]
fn what_fails_only_in_the_copy_is_not_blamed_on_the_user() {
    let project = Project::with(&[("fee.c", FEE), ("t.c", TEST), ("../beside.h", "")]);
    let before = project.files();
    let build = "--build 'cc t.c fee.c -o t'";
    let test = "--test 'touch litter && rm t.c && test -f ../beside.h && ./t'";
    let run =
        project.sievert(&format!("{MUTATE} {build} {test}")).exits(3).says("fails only in Sievert's private copy");
    assert!(!run.stderr.contains("fix the test"), "{}", run.stderr);
    project.sievert(&format!("{MUTATE} {build} {test} --isolation copies")).exits(3).says("if it passes for you");
    project
        .sievert(&format!("{MUTATE} {build} --test false"))
        .exits(3)
        .says("in your own tree too")
        .says("fix the test");
    project
        .sievert(&format!("{MUTATE} --build 'cc -include ../beside.h t.c fee.c -o t' --test ./t"))
        .exits(3)
        .says("builds in your own tree, but not in Sievert's private copy");
    assert!(project.files() == before);
}

#[test]
fn cases_meet_the_mutants_without_namespaces() {
    let project = Project::with(&[("fee.c", FEE), ("t.c", TEST), ("cases.txt", "a\n")]);
    let arguments = "fee.c --isolation copies --build 'cc t.c fee.c -o t' --program ./t --cases cases.txt";
    project.sievert(&format!("{MUTATE} {arguments}")).exits(0);
    check_by_hand(&project, ".", "cc t.c fee.c -o t && ./t a");
}

#[test]
fn a_source_that_is_saved_during_the_build_is_still_judged() {
    let (fee, idle) = FEE.split_once('\n').unwrap();
    let project = Project::with(&[("fee.c", fee), ("idle.c", idle), ("t.c", TEST), ("made.c", "")]);
    let (started, saved) = (project.outside.path().join("started"), project.outside.path().join("saved"));
    let build = format!(
        "echo > {}; until test -e {}; do sleep 0.02; done; echo \"int made;\" > made.c; cc t.c fee.c idle.c made.c -o t",
        started.display(),
        saved.display()
    );
    project.write("build.sh", build);
    let arguments =
        format!("{MUTATE} --build 'sh build.sh' --test ./t --exclude t.c --min-score 100 --writable ../started");
    let run = std::thread::scope(|scope| {
        let running = scope.spawn(|| project.sievert(&arguments));
        crate::support::wait_until("built", || std::fs::read(&started).is_ok_and(|text| !text.is_empty()));
        project.write("idle.c", format!("/* saved */\n{idle}"));
        std::fs::write(&saved, "").unwrap();
        running.join().unwrap()
    });
    run.exits(1).says("idle.c has changed since this run began").prints("1 generated");
    assert_eq!(statuses(&project.mutants("")), ["killed", "survived"]);
}

#[test]
fn what_cannot_be_read_or_is_too_large_gets_a_cause_and_a_remedy() {
    let project = Project::with(&[("fee.c", FEE), ("t.c", TEST), ("locked/a", ""), ("secret", "")]);
    project.shell("chmod 0 locked secret && truncate -s 65M huge.c").exits(0);
    let mutate = |flags: &str| {
        // In a user namespace of its own, even root has no special rights.
        let mut command = Command::new("unshare");
        command.args(["--user", SIEVERT]).args(shlex::split(&format!("{MUTATE} --test true {flags}")).unwrap());
        Run::of(command.current_dir(&project.root)).exits(2)
    };
    mutate("").says("cannot read locked: Permission denied").says("--ignore 'locked'");
    mutate("--ignore locked").says("cannot read secret: Permission denied").says("--ignore 'secret'");
    let run = mutate("--ignore locked --ignore secret").says("huge.c is too large").says("limit is 64 MiB");
    assert!(!run.says("--exclude 'huge.c'").stderr.contains("Building"));
    project.shell("chmod 700 locked").exits(0);
}
