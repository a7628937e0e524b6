//! Review mode mutates the changed lines, and no others.

use std::collections::BTreeSet;

use crate::support::Project;

const FLAGS: &str = "--build 'cc *.c -o prog' --test ./prog --operators OAAN";
const COMMIT: &str = "git add -A && git -c user.name=t -c user.email=t@example.org commit -qm change";

fn functions(count: usize) -> String {
    (1..=count).map(|n| format!("int f{n}(int a) {{ return a + {n}; }}\n")).collect()
}

fn lines(project: &Project, flags: &str) -> Vec<String> {
    let mutants = project.mutate(&format!("{FLAGS} {flags}"));
    let places: BTreeSet<String> = mutants.iter().map(|mutant| format!("{}:{}", mutant.file, mutant.line)).collect();
    places.into_iter().collect()
}

/// Since its one commit a file was renamed and edited, and a binary file changed.
fn edited() -> Project {
    let project = Project::with(&[("old name.c", &functions(9)), ("main.c", "int main(void) { return 1 - 1; }\n")]);
    project.write("logo", b"\0\x01");
    project.shell(&format!("git init -q && {COMMIT} && git mv 'old name.c' 'né name.c'")).exits(0);
    project.write("né name.c", functions(9).replace("a + 4", "a * 4"));
    project.write("logo", b"\0\x02");
    project
}

#[test]
fn since_takes_edits_renames_and_new_files_but_not_the_other_branchs_work() {
    let project = edited();
    project.write("new.c", "int g(int a) { return a - 1; }\n");
    project.shell("echo 'v ident' > .gitattributes && echo '$Id: 1 $' > v && git add v").exits(0);
    assert_eq!(lines(&project, "--since HEAD"), ["new.c:1", "né name.c:4"]);
    project.shell(&format!("{COMMIT} && git branch ours && sed -i s/1/2/g main.c && {COMMIT}")).exits(0);
    project.shell("git branch theirs && git checkout -q ours").exits(0);
    assert_eq!(lines(&project, "--since theirs --min-score 100"), [""; 0]);
    // A bare command repeats the last one's build and tests, but not its narrowing.
    project.sievert("mutate --min-score 100").exits(1);
    project.sievert(&format!("mutate {FLAGS} --since nowhere")).exits(2).says("since `nowhere`");
}

#[test]
fn a_diff_is_read_as_people_save_it() {
    let project = edited();
    project.shell("git diff HEAD --binary > ../a.diff && sed 's/$/\\r/' ../a.diff > ../b.diff").exits(0);
    project.shell("git show 'HEAD:old name.c' > ../old.c; diff -u ../old.c 'né name.c' > ../c.diff").exits(1);
    project.shell(r"sed 's/\t.*//; s/$/  /' ../c.diff > ../d.diff").exits(0);
    for diff in ["../a.diff", "../b.diff", "../c.diff", "../d.diff"] {
        assert_eq!(lines(&project, &format!("--in-diff {diff}")), ["né name.c:4"], "{diff}");
    }
}

#[test]
fn a_diff_of_another_tree_is_refused_by_name() {
    let project = edited();
    project.shell("git diff HEAD > ../a.diff").exits(0);
    let refused = |diff: &str| project.sievert(&format!("mutate {FLAGS} --in-diff {diff}")).exits(2);
    project.write("né name.c", functions(9));
    refused("../a.diff").says("a.diff does not match the project: line 4 of né name.c");
    project.shell("rm né*").exits(0);
    refused("../a.diff").says("there is no né name.c");
    refused("main.c").says("main.c is not a unified diff");
    refused("none.diff").says("cannot read none.diff");
}

#[test]
fn nothing_that_git_is_told_about_a_file_hides_its_changes() {
    let project = Project::with(&[("sub/main.c", "int main(void) { return 0; }\n")]);
    let names = ["binary", "crlf", "filtered", "ident", "nodiff", "sparse", "unwatched"];
    let text = |name: &str, body: &str| {
        let text =
            format!("int {name}1(int a) {{ return a + 1; }} /* $Id$ */\nint {name}2(int a) {{ return {body}; }}\n");
        if name == "crlf" { text.replace('\n', "\r\n") } else { text }
    };
    for name in names {
        project.write(&format!("sub/{name}.c"), text(name, "a + 2"));
    }
    let attributes = "sub/binary.c binary\nsub/crlf.c eol=crlf\nsub/filtered.c filter=rot13\nsub/ident.c ident\nsub/nodiff.c -diff\n";
    project.write(".gitattributes", attributes);
    let rot13 = "'tr a-z n-za-m'";
    let filter = format!("git config filter.rot13.clean {rot13} && git config filter.rot13.smudge {rot13}");
    project.shell(&format!("git init -q && {filter} && {COMMIT} && rm sub/ident.c && git checkout -q .")).exits(0);
    project.shell("git update-index --assume-unchanged sub/unwatched.c").exits(0);
    project.shell("git update-index --skip-worktree sub/sparse.c && sed -i 's/a + 2/a * 2/' sub/*.c").exits(0);

    project.sievert(&format!("-C sub mutate {FLAGS} --since HEAD --min-score 1")).exits(1);
    let places: BTreeSet<String> =
        project.mutants("-C sub").iter().map(|it| format!("{}:{}", it.file, it.line)).collect();
    assert_eq!(places, names.map(|name| format!("{name}.c:2")).into());
}

/// A line that ends in `// -` is only in the old text, and one with `// +` only in the new, where the rest of that
/// comment is a part of the reason for which it is not judged.
const MARKED: &str = "\
#include <stddef.h> // + directive
#define VALID(x) ((x) > 0) // -
#define VALID(x) ((x) > 0 && (x) < 9) // + macro's definition
static int table[] = {1, 2}; // + declaration
int valid(int x)
{
    /* Only a comment. */ // +
    x = x + 0; // +
    { // +
    } // +
    x = x * 1; /* sievert: skip */ // + `sievert: skip`
#ifdef ELSEWHERE
    x = x - 1; // + `#if` leaves it out
#endif
    (void)table; // + operators
    x++;
    if (x == 7) return 0; // -
    return VALID(x);
}
";

#[test]
fn every_report_lists_the_changed_lines_that_have_no_mutant() {
    let without = |mark: &str| MARKED.split_inclusive('\n').filter(|line| !line.contains(mark)).collect::<String>();
    let project = Project::with(&[
        ("lib.c", &without("// +")),
        ("test_lib.c", "int valid(int);\nint main(void) { return !valid(1); }\n"),
        ("port/other.c", "int other;\n"),
        ("notes.txt", "one\n"),
    ]);
    project.shell(&format!("git init -q && {COMMIT}")).exits(0);
    project.write("lib.c", without("// -"));
    project.shell("sed -i s/1/2/ test_lib.c && echo 'int more;' >> port/other.c && echo two >> notes.txt").exits(0);
    project.shell("git diff > ../a.diff && echo output > untracked.log").exits(0);

    let mut expected = Vec::new();
    for (line, text) in (1..).zip(without("// -").lines()) {
        if let Some((_, reason)) = text.split_once("// + ") {
            expected.push((format!("lib.c:{line}"), reason.to_owned()));
        }
    }
    let others = [
        ("lib.c:16", "code was removed"),
        ("notes.txt", "no source"),
        ("port/other.c:2", "does not compile"),
        ("test_lib.c:2", "test code"),
    ];
    expected.extend(others.map(|(place, reason)| (place.to_owned(), reason.to_owned())));

    for narrowing in ["--in-diff ../a.diff", "--since HEAD"] {
        let run = project.sievert(&format!("mutate {FLAGS} {narrowing}")).exits(0);
        run.prints("Changed, but not judged: lib.c:2: a macro's definition is not mutated");
        let report = project.report();
        let listed = report["unjudged"].as_array().unwrap();
        assert_eq!(listed.len(), expected.len(), "{listed:#?}");
        for (found, (place, reason)) in listed.iter().zip(&expected) {
            let line = found["first_line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            assert_eq!(&format!("{}{line}", found["file"].as_str().unwrap()), place);
            assert_eq!(found["first_line"], found["last_line"]);
            assert!(found["reason"].as_str().unwrap().contains(reason), "{found}");
        }
    }
    for format in ["text", "html", "page-data", "markdown", "sarif", "stryker", "junit", "github"] {
        project
            .sievert(&format!("report --format {format}"))
            .exits(0)
            .prints("port/other.c")
            .prints("does not compile");
    }
    for flags in ["--format csv", "--format matrix", "--by file"] {
        project.sievert(&format!("report {flags}")).exits(0).says("port/other.c:2: the build does not compile");
    }

    project.sievert("mutant select --line 1").exits(0);
    project.sievert("report").exits(0).prints("lib.c:7: its mutants are inactive");
    project.sievert(&format!("mutate {FLAGS}")).exits(0);
    assert_eq!(project.report()["unjudged"], serde_json::json!([]));
}
