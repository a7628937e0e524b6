//! A want of stack, time or memory that is not the mutant's own gives no verdict. The rebuild engine is the oracle.

use crate::support::{Project, find};

/// `n + k` made `n * k` goes 100,000 deep. That fits the stack, but not in a schema, where `walk` has a larger frame.
/// `n / k` fits anywhere, and `n - k` fails its test near the top. Without its first `if`, `walk` never ends.
const WALK: &str = "#include <pthread.h>\n#include <stdio.h>\n\
    static int walk(int d, int max, int w) {\n  if (d >= max) return w;\n  if ((d & 1) == 0 && w > 3) w = w - 1;\n\
    else if (d % 3 == 1 || w < 2) w = w + 2;\n  return walk(d + 1, max, w) > 0;\n}\n\
    static void *start(void *unused) { int n = 10000, k = 10; walk(0, n + k, 1); return 0; }\n\
    int main(int argc, char **argv) {\n  pthread_t thread;\n  pthread_attr_t attributes;\n  if (argc == 1) return !!start(0);\n\
    pthread_attr_init(&attributes);\n  pthread_attr_setstacksize(&attributes, 6 << 20);\n\
    pthread_create(&thread, &attributes, start, 0);\n  return pthread_join(thread, 0);\n}\n";

#[test]
fn a_mutant_that_overflows_the_stack_only_in_the_schema_is_built_alone() {
    let project = Project::with(&[("prog.c", WALK)]);
    let tests = "--test ./prog --test './prog in-a-thread' --test 'ulimit -s 6000; ./prog'";
    let build = "--build 'cc -pthread prog.c -o prog'";
    project
        .sievert(&format!("mutate {build} {tests} --function start,walk --operators OAAN,ORRN"))
        .exits(0)
        .says("one by one");
    let mutants = project.mutants("");
    let deep = find(&mutants, "n + k", "n * k");
    let endless = find(&mutants, "d + 1", "d * 1");
    assert_eq!((deep.status.as_str(), endless.status.as_str()), ("survived", "killed"));

    let by_hand = |old: &str, new: &str| {
        project.write("../mutant.c", WALK.replace(old, new));
        project
            .shell("cd .. && cc -pthread mutant.c && ./a.out && ./a.out in-a-thread && ulimit -s 6000 && ./a.out")
            .status
    };
    assert_eq!(by_hand("n + k", "n * k"), 0);
    assert_ne!(by_hand("d + 1", "d * 1"), 0);
}

const IDLE: &str = "int idle(int a) { if (a) return 1; return 2; }\nint main(void) { idle(1); return 0; }\n";

#[test]
fn a_build_that_runs_out_of_memory_is_tried_again_or_stays_pending() {
    // The compiler gets too little memory for the mutant as long as there are lines in `shortages`.
    let build = "if grep -q '!' prog.c && test -s ../shortages; then sed -n 2,9p ../shortages > left; cat left > ../shortages; \
                 ulimit -d 3000; fi; cc prog.c -o prog";
    for command in ["--build 'sh build.sh' --test ./prog", "--test 'sh build.sh && ./prog'"] {
        let project = Project::with(&[("prog.c", IDLE), ("../shortages", "1\n2\n3\n")]);
        project.write("build.sh", build.replace("../", &format!("{}/", project.outside.path().display())));
        let arguments =
            format!("mutate {command} --operators OCNG --engine rebuild --writable ../shortages --min-score 1");
        project.sievert(&arguments).exits(1).says("stay pending, since their builds ran out of time or memory twice");
        assert_eq!(project.mutants("")[0].status, "pending");
        project.sievert(&arguments).exits(1).says("ran out of time or memory again");
        assert_eq!(project.mutants("")[0].status, "survived");
    }
}

#[test]
fn the_time_that_a_test_spends_compiling_its_mutant_kills_nothing() {
    // The unmutated `make check` has nothing to compile, so its limit is 2 s.
    let slow = "#!/bin/sh\ncase \"$*\" in *'-o prog') grep -q '!' prog.c && sleep 4;; esac\nexec cc \"$@\"\n";
    let makefile = "all:\nprog: prog.c\n\tslow-cc prog.c -o prog\ncheck: prog\n\t./prog\n";
    let project = Project::with(&[("prog.c", IDLE), ("Makefile", makefile), ("../bin/slow-cc", slow)]);
    let mutate = format!("{} mutate --operators OCNG --engine rebuild", crate::support::SIEVERT);
    project
        .shell(&format!("chmod +x ../bin/slow-cc && PATH={}/bin:$PATH {mutate}", project.outside.path().display()))
        .exits(0);
    assert_eq!(project.mutants("")[0].status, "survived");
}
