//! Selection by function: each edit must select the tests that it reaches, and no others.

use crate::NONE;
use crate::support::Project;

const TESTS: [&str; 15] = [
    "counter",
    "flag",
    "fork",
    "high",
    "hook",
    "indirect",
    "layout",
    "line",
    "low",
    "macro",
    "other_word",
    "plain",
    "shared",
    "thread",
    "word",
];

/// A file, an edit to it, and the tests that this reaches.
type Edit = (&'static str, &'static str, &'static str, &'static [&'static str]);

const EDITS: [Edit; 16] = [
    ("lib.c", "return n + 1;", "return /* one more */ n + 1;", &[]),
    ("lib.c", "unused[0] +", "strlen(names[1]) + \"new text\"[calls] + unused[1] +", &[]),
    ("lib.c", "int plain(", "int added(void) { static int n; return ++n; } int plain(", &[]),
    ("lib.c", "/* Last,", "/* A line more.\nLast,", &["line"]),
    ("lib.c", "n + 1", "n + 2", &["plain"]),
    ("lib.h", "LIMIT 10", "LIMIT 9", &["macro"]),
    ("lib.h", "int first;", "int zeroth, first;", &["layout"]),
    ("lib.c", "{1, 2, 3, 4}", "{1, 0, 3, 4}", &["low"]),
    ("lib.c", "7, 8}", "7, 0}", &["high"]),
    ("lib.c", "{\"red\"", "{\"rod\"", &["word"]),
    ("lib.c", "\"blue\"", "\"glue\"", &["other_word"]),
    ("lib.c", "++calls;", "++other_calls;", &["counter"]),
    ("lib.c", "2.5", "3.5", &["thread"]),
    ("lib.c", "return 37", "return 38", &["fork"]),
    ("build.sh", "-g ", "-g -DFLAG=2 ", &["flag"]),
    ("lib.c", "ready = 1", "ready = 0", &TESTS),
];

/// Returns the project, with every test recorded, and the flags that name its build and its tests.
fn recorded(build: &str) -> (Project, String) {
    let project = Project::copy_of("tests/commands/fixtures/shapes");
    project.write("build.sh", build);
    let flags =
        TESTS.iter().fold("--build 'sh build.sh'".to_owned(), |flags, test| format!("{flags} --test './t {test}'"));
    assert_eq!(project.sievert(&format!("test {flags}")).exits(0).ran().len(), TESTS.len());
    (project, flags)
}

#[track_caller]
fn check(project: &Project, flags: &str, edits: &[Edit]) {
    for (file, from, to, reached) in edits {
        let original = project.read(file);
        project.replace(file, from, to);
        let selected = project.affected(flags);
        assert_eq!(selected.iter().map(|test| &test[4..]).collect::<Vec<_>>(), *reached, "`{from}` -> `{to}`");
        project.write(file, original);
    }
}

const INTERPOSE: Edit = ("main.c", "TESTS(TEST)", "TESTS(TEST) int hook(void) { return 2; }", &["hook"]);

#[test]
fn in_a_program_that_gcc_builds_in_one_step() {
    let (project, flags) = recorded("gcc -g main.c lib.c -pthread -o t");
    check(&project, &flags, &EDITS);
    check(&project, &flags, &[INTERPOSE, ("lib.c", "20, 21", "20, 22", &["shared"])]);
    project.replace("lib.c", "n + 1", "n + 2");
    assert_eq!(project.sievert(&format!("test {flags}")).exits(1).ran(), ["./t plain"]);
    project.sievert("why './t plain'").prints("function plain in t changed");
    project.sievert("deps './t plain'").prints("function      main.c:test_plain in t");
}

#[test]
fn in_an_optimised_archive_at_fixed_addresses() {
    let (project, flags) = recorded(
        "clang-19 -g -O2 -fno-pie -c main.c lib.c && ar rc libl.a lib.o && gcc -no-pie -fuse-ld=gold main.o -L. -ll -o t",
    );
    // The compiler may treat a variable otherwise when the uses of it change.
    let edits: Vec<Edit> =
        EDITS.into_iter().filter(|edit| !edit.1.contains("calls") && !edit.2.contains("names")).collect();
    check(&project, &flags, &edits);
    check(&project, &flags, &[INTERPOSE]);
}

#[test]
fn in_a_shared_library() {
    let (project, flags) =
        recorded("gcc -g -O1 -shared -fPIC lib.c -o libl.so && gcc main.c -L. -ll -Wl,-rpath,. -o t");
    check(&project, &flags, &[EDITS[0], EDITS[2], EDITS[4], EDITS[8], EDITS[12], EDITS[13]]);
    // What images share counts for every process that has both.
    check(&project, &flags, &[(INTERPOSE.0, INTERPOSE.1, INTERPOSE.2, &TESTS), ("lib.c", "20, 21", "20, 22", &TESTS)]);
}

#[test]
fn an_image_with_no_outline_counts_as_a_whole() {
    for build in ["gcc -g main.c lib.c -o t && strip t", "gcc -g -flto main.c lib.c -o t"] {
        let (project, flags) = recorded(build);
        check(&project, &flags, &[EDITS[0], ("lib.c", "n + 1", "n + 2", &TESTS)]);
    }
}

#[test]
fn a_plugin_counts_by_function_and_by_the_names_that_it_needs() {
    let host = "#include <dlfcn.h>
        int main(int argc, char **argv) { void *plugin = dlopen(\"./p.so\", RTLD_NOW);
                                          return !plugin || ((int (*)(void))dlsym(plugin, argv[1]))(); }";
    let plugin = "int a(void) { return 0; }\nint b(void) { return 1 - 1; }\nint c(void) { return 3; }\n";
    let project = Project::with(&[("host.c", host), ("p.c", plugin)]);
    let flags = "--build 'cc -shared -fPIC p.c -o p.so && cc host.c -o t' --test './t a' --test './t b'";
    project.sievert(&format!("test {flags}")).exits(0);
    let missing = ("p.c", "return 3", "int missing(void); return missing()", &["a", "b"][..]);
    check(&project, flags, &[("p.c", "1 - 1", "2 - 1", &["b"]), missing]);
}

#[test]
fn in_cpp_with_templates_virtual_functions_and_exceptions() {
    let source = "struct Base { virtual int value() { return 1; } }; struct Derived : Base { /* body */ };
        struct Small {}; struct Large {}; struct Tag { virtual ~Tag() {} };
        template <class T> T twice(T n) { return n + n; }
        static int call(Base *object) { return object->value(); }
        static int overriding() { Derived object; return call(&object) != 1; }
        static void raise() { throw Small(); }
        static int catching() { try { raise(); } catch (Small &) { return 0; } return 1; }
        static int generic() { return twice(2) != 4; }
        int main(int, char **argv) { return *argv[1] == 'v' ? overriding() : *argv[1] == 'e' ? catching() : generic(); }";
    let project = Project::with(&[("a.cc", source)]);
    let flags = "--build 'c++ a.cc -o t' --test './t v' --test './t e' --test './t g'";
    project.sievert(&format!("test {flags}")).exits(0);
    assert_eq!(project.affected(flags), NONE);
    let edits: [Edit; 3] = [
        ("a.cc", "/* body */", "int value() override { return 2; }", &["v"]),
        ("a.cc", "catch (Small &)", "catch (Large &)", &["e"]),
        ("a.cc", "n + n", "n * 3", &["g"]),
    ];
    check(&project, flags, &edits);
}
