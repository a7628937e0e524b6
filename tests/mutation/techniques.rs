//! No speed-up may change a verdict.

use crate::support::{Mutant, Project, find};

const TECHNIQUES: [&str; 7] =
    ["fork-server", "replay", "infection", "shared-runs", "split-stream", "early-stop", "test-order"];

fn matrix(mutants: Vec<Mutant>) -> Vec<(String, String, Vec<String>)> {
    mutants.into_iter().map(|mutant| (mutant.id, mutant.status, mutant.killed_by)).collect()
}

#[test]
fn the_kill_matrix_is_the_same_without_each_technique() {
    let project = Project::copy_of("examples/calendar");
    project.shell("sed -i '20,$d' cases.txt").exits(0);
    let run = |name: &str, without: &str| {
        project.sievert(&format!("mutate --research --function is_leap,is_valid,week --operators default,STRP,STRI,VDTR --session {name} {without}")).exits(0);
        matrix(project.mutants(&format!("--session {name}")))
    };
    let plain = run("none", &format!("--without {}", TECHNIQUES.join(",")));
    assert!(plain.iter().any(|mutant| mutant.1 == "survived") && plain.iter().any(|mutant| mutant.2.len() > 1));
    assert_eq!(run("all", ""), plain);
    for technique in TECHNIQUES {
        assert_eq!(run(technique, &format!("--without {technique}")), plain, "{technique}");
    }
}

#[test]
fn a_mutant_whose_value_never_differs_is_not_run() {
    let text = "int sign(int a, int b) { return a + b > 0 && b; }\nint main(void) { return !sign(6, 2); }\n";
    let project = Project::with(&[("prog.c", text)]);
    // Of 6 - 2, 6 * 2, 6 / 2 and 6 % 2, only the last changes the comparison. Dividing could trap, so both divisions run.
    let mutants = project.mutate(&format!("{} --function sign --operators OAAN", crate::PROG));
    assert_eq!(
        (find(&mutants, "a + b", "a * b").status.as_str(), find(&mutants, "a + b", "a % b").status.as_str()),
        ("survived", "killed")
    );
    assert_eq!(project.report()["runs"]["executed"], 2);
}

#[test]
fn probing_never_evaluates_what_a_guard_protects() {
    let text = "int first(const int *p, int n) { return p != 0 && *p > 1 && 12 / n > 2; }\n\
                int main(void) { int two = 2, one = 1; return first(0, 0) || first(&one, 0) || !first(&two, 3); }\n";
    let mutants = Project::with(&[("prog.c", text)])
        .mutate_checked(&format!("{} --function first --operators ORRN,OLLN,CTWD", crate::PROG));
    assert_eq!(find(&mutants, "*p > 1", "*p >= 1").cause.as_deref(), Some("crash"));
}

/// The statuses of `idle`'s mutants, in a program that calls it after `before`, and so many steps.
fn statuses_between(before: &str, after: &str, idling: usize) -> Vec<String> {
    let headers = "dirent fcntl pthread signal stdio stdlib string sys/mman sys/stat sys/wait unistd utime".split(' ');
    let headers: String = headers.map(|name| format!("#include <{name}.h>\n")).collect();
    let text = format!(
        "{headers}int seen;\nvoid note(int signal) {{ seen++; }}\nvoid *wait_for(void *pipe) {{ char c; read(*(int *)pipe, &c, 1); return 0; }}\n\
         void put(const char *path, const char *mode) {{ FILE *f = fopen(path, mode); fputs(\"x\", f); fclose(f); }}\n\
         long size(const char *path) {{ struct stat s; return stat(path, &s) ? -1 : s.st_size; }}\n\
         char listed_first(void) {{ DIR *d = opendir(\"d\"); char c; while ((c = *readdir(d)->d_name) == '.') {{}} return c; }}\n\
         int idle(int a) {{ a += 3; a += 4; a += 5; return a; }}\n\
         int main(void) {{ {before} for (int i = 0; i < {idling}; i++) {{}} int sum = idle(1); {after} }}\n"
    );
    let project = Project::with(&[("prog.c", &text), ("data", "abc")]);
    let mutants =
        project.mutate("--build 'cc -pthread prog.c -o prog' --test ./prog --function idle --operators OAAA -j1");
    mutants.into_iter().map(|mutant| mutant.status).collect()
}

/// `idle`'s mutants change nothing that is checked, so each must survive: a kill means that a run was not faithful.
fn survives(before: &str, after: &str, idling: usize) {
    assert_eq!(statuses_between(before, after, idling), ["survived"; 12], "{before} {after}");
}

#[test]
fn a_run_starts_late_although_its_test_has_written_files() {
    // Only a run that was forked after the writes has another id, and so only such a run can kill.
    let before = r#"pid_t first = getpid(); put("made", "w"); put("data", "a");"#;
    let after = r#"put("made", "a"); put("prog.c", "a"); return getpid() != first && sum != 13;"#;
    assert_eq!(statuses_between(before, after, 200_000), ["killed"; 12]);
}

#[test]
fn each_run_from_a_pause_finds_the_files_of_that_moment() {
    let programs = [
        (r#"put("a", "w");"#, r#"put("a", "a"); return size("a") != 2;"#),
        (r#"put("a", "w");"#, r#"return rename("a", "b") || size("b") != 1;"#),
        (r#"put("a", "w");"#, r#"struct stat s; stat("a", &s); chmod("a", 0); return !(s.st_mode & 0400);"#),
        (
            r#"put("a", "w");"#,
            r#"int f = open("a", O_RDWR); char c; read(f, &c, 1); pwrite(f, "y", 1, 0); return c != 'x';"#,
        ),
        (r#"put("a", "w");"#, r#"put("data", "a"); return size("data") != 4 || mkdir("new", 0700);"#),
        (r#"put("a", "w");"#, r#"return unlink("data");"#),
        (r#"put("data", "a");"#, r#"return size("data") != 4 || unlink("data");"#),
        (r#"unlink("data");"#, r#"return open("data", O_CREAT | O_EXCL, 0600) < 0;"#),
        (r#"mkdir("/tmp/d", 0700); put("/tmp/d/a", "w");"#, r#"return unlink("/tmp/d/a") || rmdir("/tmp/d");"#),
        (r#"mkdir("d", 0700); chdir("d");"#, r#"put("a", "w"); return unlink("a") || rmdir("../d");"#),
        (r#"put("a", "w"); link("a", "b");"#, r#"put("a", "a"); return size("b") != 2;"#),
        (r#"put("a", "w"); int f = open("a", O_RDONLY);"#, r#"put("a", "a"); char c[9]; return read(f, c, 9) != 2;"#),
        (
            r#"struct stat s, t; stat("data", &s);"#,
            r#"put("data", "a"); stat("data", &t); return s.st_ino != t.st_ino;"#,
        ),
        (
            r#"mkdir("d", 0700);"#,
            r#"struct stat s; stat("d", &s); utime("d", &(struct utimbuf){1, 1}); return s.st_mtime == 1;"#,
        ),
        (
            r#"mkdir("d", 0700); put("d/b", "w"); put("d/a", "w"); char first = listed_first();"#,
            r#"put("d/b", "a"); return sum != 13 && listed_first() != first;"#,
        ),
        // Only the mutants touch the project's file, so only after one of them can the test tell.
        (
            r#"struct stat s, t; stat("data", &s);"#,
            r#"stat("data", &t); if (sum != 13) put("data", "a"); return s.st_ctim.tv_nsec != t.st_ctim.tv_nsec;"#,
        ),
        // Only the mutants touch the file, so only they could make it come back with another inode.
        (
            r#"struct stat s, t; put("a", "w"); stat("a", &s);"#,
            r#"stat("a", &t); if (sum != 13) unlink("a"); return s.st_ino != t.st_ino;"#,
        ),
    ];
    for (before, after) in programs {
        survives(before, after, 200_000);
    }
}

#[test]
fn runs_leave_nothing_to_each_other_however_they_are_started() {
    let programs = [
        ("static int runs; char *p = calloc(9, 1);", "return runs++ || p[3]++;"),
        (
            "char c; int f = open(\"data\", O_RDONLY); read(f, &c, 1);",
            "return f > 9 || read(f, &c, 1) != 1 || c != 'b';",
        ),
        (
            "int f = open(\"log\", O_WRONLY | O_CREAT | O_EXCL, 0600);",
            "write(f, \"x\", 1); return lseek(f, 0, SEEK_CUR) != 1;",
        ),
        ("pid_t self = getpid(); signal(SIGUSR1, note);", "kill(self, SIGUSR1); return seen != 1;"),
        (
            "int p[2]; pthread_t t; pipe(p); pthread_create(&t, 0, wait_for, p);",
            "write(p[1], \"x\", 1); return pthread_join(t, 0);",
        ),
        ("if (!fork()) _exit(3);", "int status; return wait(&status) < 0;"),
        ("int *n = mmap(0, 4, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);", "return (*n)++;"),
    ];
    for (before, after) in programs {
        // Briefly, so that it is replayed; and for many steps or much time, so that its server is paused.
        survives(before, after, 1);
        survives(&format!("free(memset(malloc(40 << 20), 1, 40 << 20)); {before}"), after, 1);
        survives(before, after, 200_000);
    }
}
