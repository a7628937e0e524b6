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
