//! What a traced command depends on.

use crate::support::{Project, Run};
use crate::{EACH, NONE};

#[test]
fn each_change_selects_exactly_the_test_that_saw_it() {
    // A test, and a change to what it alone uses.
    let cases = [
        ("read", "cat data/read", "echo two > data/read"),
        ("grandchild", "sh -c '(cd data && sed 1q grandchild) | cat'", "echo two > data/grandchild"),
        ("absent", "test ! -e data/absent", "touch data/absent"),
        ("deep", "test ! -e data/no/such/file", "mkdir -p data/no/such && touch data/no/such/file"),
        ("listing", "echo data/folder/*", "touch data/folder/new"),
        ("link", "cat data/link", "ln -sf twin data/link"),
        ("target", "cat data/pointer", "echo two > data/target"),
        ("through", "cat data/door/inner", "rm data/door && ln -s room2 data/door"),
        ("run", "data/run", "echo '# more' >> data/run"),
        ("mode", "data/mode", "chmod -x data/mode"),
        ("interpreter", "data/interpreted", "ln -sf /bin/true data/shell"),
        ("times", "test data/times -nt /", "echo two > data/times"),
        ("deleted", "cat data/deleted", "rm data/deleted"),
        ("descriptor", "cd data && cat /proc/self/cwd/descriptor", "echo two > data/descriptor"),
        ("outside", "cat ../outside", "echo two > ../outside"),
        ("parent", "echo x > data/out/file; rm data/out/file", "rmdir data/out"),
        ("unlinked", "! unlink data/unlinked", "touch data/unlinked"),
        ("occupied", "! mkfifo data/occupied", "rm data/occupied"),
        ("touched", "touch -c data/touched", "touch data/touched"),
        (
            "relinked",
            "for to in left right; do ln -sfn $to data/own; test -s data/own; done; rm data/own",
            ": > data/right",
        ),
        ("appended", "echo | dd of=data/appended conv=nocreat,notrunc oflag=append", "rm data/appended"),
        ("typed", "find data/typed -type l", "rm data/typed/entry && ln -s nowhere data/typed/entry"),
        ("private", "stat -c %a data/private", "chmod o= data/private"),
        ("own", "mkdir -p data/own.d; echo data/own.d/*; rmdir data/own.d", "mkdir data/own.d"),
        ("emptied", "rmdir data/emptied && mkdir data/emptied", "touch data/emptied/file"),
        ("overwritten", "echo > data/overwritten", "rm data/overwritten && mkdir data/overwritten"),
        ("restored", "mv data/restored data/aside; mv data/aside data/restored", "echo two > data/restored"),
        ("itself", "true", "echo false > tests/itself.sh"),
    ];
    let project = Project::of_scripts(&cases.map(|(name, script, _)| (name, script)));
    let set_up = "mkdir -p data/typed data/emptied data/folder data/room1 data/room2 data/out && cd data
        for name in read grandchild first twin target times deleted descriptor occupied left right \\
            appended typed/entry private restored room1/inner room2/inner ../../outside
        do echo one > $name; done
        chmod 644 private && ln -s first link && ln -s target pointer && ln -s room1 door && ln -s /bin/sh shell
        echo '#!/bin/sh' | tee run > mode && echo \"#!$PWD/shell\" > interpreted && chmod +x run mode interpreted";
    project.shell(set_up).exits(0);
    assert_eq!(project.sievert(&format!("test {EACH}")).exits(0).ran().len(), cases.len());
    project.shell("touch data/read data/unrelated tests/read.sh").exits(0);
    assert_eq!(project.affected(EACH), NONE);

    let mut expected = Vec::new();
    for (name, _, change) in cases {
        project.shell(change).exits(0);
        expected.push(name);
        expected.sort();
        assert_eq!(project.affected(EACH), expected, "after `{change}`");
    }
    project.sievert("why tests/absent.sh").prints("would run").prints("file data/absent appeared");
    project.sievert("deps tests/listing.sh").prints("listing       data/folder");
}

#[test]
fn what_a_test_makes_is_no_dependency() {
    let project = Project::of_scripts(&[
        ("file", "echo $$ > made; cat made"),
        ("cleared", "mkdir -p work/deep; echo $$ > work/deep/a; mv work/deep work/moved; cat work/*/a; rm -r work"),
        ("temporary", "f=$(mktemp); echo $$ > $f; cat $f; ls $TMPDIR"),
        ("replaced", "echo $$ > part; perl -e 'rename q(part), q(whole)'; cat whole > copy; cat copy"),
        ("log", "echo $$ >> log"),
        ("telemetry", "cd ../go/telemetry; n=$(cat runs); echo x$n > runs"),
        ("lister", "echo $$ > own/new; ls own"),
    ]);
    project.shell("mkdir -p own ../go/telemetry && touch ../go/telemetry/runs").exits(0);
    // The second run finds what the first has left.
    for flag in ["", "--all"] {
        assert_eq!(project.sievert(&format!("test {flag} {EACH}")).exits(0).ran().len(), 7);
        project.shell("echo other | tee made whole copy log").exits(0);
        assert_eq!(project.affected(EACH), NONE);
    }
}

#[test]
fn what_a_test_makes_is_a_dependency_if_its_next_run_looks_at_it() {
    let project = Project::of_scripts(&[
        ("cleared", "rm -rf work; mkdir -p work/deep; echo $$ > work/deep/a; mv work/deep work/moved; cat work/*/a"),
        ("golden", "[ -f golden ] || echo hello > golden; grep -q hello golden"),
        ("replaced", "echo same > part; mv part whole; cp whole copy; cat copy"),
    ]);
    for _ in 0..2 {
        assert_eq!(project.sievert(&format!("test {EACH}")).exits(0).ran().len(), 3);
    }
    project.write("work/moved/a", "other");
    assert_eq!(project.affected(EACH), NONE);
    project.shell("echo other | tee golden copy work/more").exits(0);
    assert_eq!(project.affected(EACH), ["cleared", "golden", "replaced"]);
}

#[test]
fn another_umask_selects_only_the_tests_that_can_tell() {
    let project = Project::with(&[("input", "text")]);
    let tests = "--test 'test -r input' --test 'exec cat input' --test ': > $TMPDIR/new'";
    let with_umask = |umask, verb| {
        let script = format!("umask {umask}; chmod =rw input; exec {} {verb} {tests}", crate::support::SIEVERT);
        project.shell(&script).exits(0).stdout
    };
    with_umask("022", "test");
    let expected = "exec cat input: file input changed\n: > $TMPDIR/new: the umask changed\n";
    assert_eq!(with_umask("002", "affected"), expected);
}

#[test]
fn a_file_that_changes_during_the_run_leaves_the_test_selected() {
    let project = Project::of_scripts(&[
        ("reader", "cat input; touch was-read; until [ -e was-changed ]; do sleep 0.02; done"),
        ("counter", "n=$(cat count); echo $((n + 1)) > count"),
    ]);
    project.write("input", "old");
    project.write("count", "1");
    let mut sievert = project.command(&format!("test {EACH}")).stdout(std::process::Stdio::null()).spawn().unwrap();
    project.shell("until [ -e was-read ]; do sleep 0.02; done; echo new > input; touch was-changed").exits(0);
    assert!(sievert.wait().unwrap().success());
    assert_eq!(project.affected(EACH), ["counter", "reader"]);
    assert!(project.sievert("deps tests/reader.sh").stdout.contains("uses input, which changed during the run"));
    project.sievert("why tests/counter.sh").prints("uses count, which changed during the run");
}

#[test]
fn a_test_that_reads_what_another_writes_runs_in_the_same_go() {
    let project = Project::of_scripts(&[("a", "cat source > product"), ("b", "grep -q good product")]);
    project.write("source", "good");
    project.sievert(&format!("-j1 test {EACH}")).exits(0);
    project.write("source", "bad");
    assert_eq!(project.sievert(&format!("-j1 test {EACH}")).exits(1).ran(), ["a", "b"]);
}

#[test]
fn the_command_and_the_named_variables_count() {
    let project = Project::of_scripts(&[("a", "true")]);
    project.write("sievert.toml", "[test]\nenv = ['APP_*']\n");
    project.sievert(&format!("test {EACH}")).exits(0);
    let with = |name, value: &str| Run::of(project.command(&format!("affected {EACH}")).env(name, value)).stdout;
    assert_eq!(with("OTHER", "1"), "");
    assert_eq!(with("APP_MODE", "1"), "tests/a.sh: environment variable APP_* appeared\n");
    for name in ["UBSAN_OPTIONS", "LD_BIND_NOW", "GLIBC_TUNABLES", "MALLOC_PERTURB_", "LC_ALL", "LANG", "TZ"] {
        assert!(with(name, "other").starts_with("tests/a.sh: environment variable "), "{name}");
    }
    assert_eq!(with("PATH", "/bin"), "tests/a.sh: environment variable PATH changed\n");
    project.sievert("affected --each 'tests/*.sh' -- sh -e {}").prints("its command changed");
}

#[test]
fn a_source_counts_when_python_reads_only_its_compiled_copy() {
    let project =
        Project::with(&[("a.py", "import lib\nassert lib.N == 1\n"), ("b.py", "pass\n"), ("lib.py", "N = 1\n")]);
    let each = "--each '[ab].py' -- /usr/bin/python3 -E {}";
    for flag in ["", "--all"] {
        project.sievert(&format!("test {flag} {each}")).exits(0);
        assert_eq!(project.affected(each), NONE);
    }
    assert!(project.root.join("__pycache__").is_dir());
    project.write("lib.py", "N = 2\n");
    assert_eq!(project.affected(each), ["a.py"]);
}

#[test]
fn a_moved_project_keeps_its_records_and_is_judged_by_its_own_files() {
    let project = Project::of_scripts(&[("a", "cat \"$PWD/a\""), ("b", "cat b")]);
    project.shell("touch a b").exits(0);
    project.sievert(&format!("test {EACH}")).exits(0);
    project.shell("cp -a . ../moved && echo changed > ../moved/a").exits(0);
    assert_eq!(project.affected(&format!("-C ../moved {EACH}")), ["a"]);
}

#[test]
fn a_command_that_is_traced_in_place_keeps_its_process() {
    let project = Project::with(&[("input", "text")]);
    let script =
        format!("echo $$; exec {} __trace trace.json -- sh -c 'echo $$; cat input; exit 7'", crate::support::SIEVERT);
    let run = project.shell(&script).exits(7);
    let lines: Vec<_> = run.stdout.lines().collect();
    assert_eq!(lines, [lines[0], lines[0], "text"]);
    let trace: serde_json::Value = serde_json::from_str(&project.read("trace.json")).unwrap();
    let is_input = |input: &serde_json::Value| input["path"].as_str().unwrap().ends_with("project/input");
    assert!(
        trace["inputs"].as_array().unwrap().iter().any(is_input) && trace["gaps"] == serde_json::json!([]),
        "{trace}"
    );
}
