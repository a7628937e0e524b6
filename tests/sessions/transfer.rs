//! A test session as one file.

use std::fs;

use serde_json::json;

use crate::support::Project;
use crate::{GAP, judged, lab};

fn elsewhere(from: &Project, file: &str) -> Project {
    let project = Project::named("elsewhere");
    project.write("../lab.sievert", fs::read(from.root.join(file)).unwrap());
    project
}

#[test]
fn an_export_holds_all_that_an_empty_folder_needs() {
    let student = judged("--research", "5 3\n3 5\n4 4");
    student.ok("case disable 3");
    student.ok(&format!("mutant equivalent {} --reason same", student.comparing(">=").id));
    student.ok("session export lab.sievert").prints("Files: prog.c\n");

    let teacher = elsewhere(&student, "lab.sievert");
    teacher.ok("session import ../lab.sievert --name ada").prints("Wrote prog.c");
    assert_eq!((teacher.mutants(""), teacher.cases()), (student.mutants(""), student.cases()));
    // The student's marks do not become the project's.
    assert!(!teacher.root.join("sievert-equivalents.toml").exists());
    teacher.ok("mutant run");
    assert_eq!(teacher.mutants(""), student.mutants(""));
    teacher.refused("session import ../lab.sievert --name ada").says("exists already");

    // Another program is never overwritten, and is the one that is judged.
    let other = GAP.replace("a > b", "a >= b");
    teacher.write("prog.c", &other);
    teacher.ok("session import ../lab.sievert").says("prog.c differs");
    assert_eq!(teacher.read("prog.c"), other);
    teacher.ok("report").says("prog.c has changed");
    teacher.ok("mutant run");
    assert!(teacher.mutants("").iter().all(|mutant| mutant.original == "a >= b"));
}

#[test]
fn headers_makefiles_and_data_travel_but_no_leave_to_open_the_sandbox() {
    let source = "#include \"sub/a.h\"\nint main(int n, char **v) { return getc(fopen(v[1], \"r\")) + A; }\n";
    let project = Project::with(&[
        ("prog.c", source),
        ("sub/a.h", "#include <stdio.h>\n#include \"b.h\"\n"),
        ("sub/b.h", "#define A 1\n"),
        ("Makefile", "include rules/main.mk\n"),
        ("rules/main.mk", "prog: prog.c\n"),
        ("data", "0"),
        ("solution.txt", ""),
        (".hidden", ""),
    ]);
    project.ok("session new lab prog.c --build make --program ./prog --share-network");
    project.ok("case add -- data");
    project.refused("session export lab.sievert --with .hidden").says("cannot export");
    project.ok("session export lab.sievert --with rules");

    let other = elsewhere(&project, "lab.sievert");
    let import = other.ok("session import ../lab.sievert").says("--share-network are not imported");
    import.prints("Wrote Makefile, data, prog.c, rules/main.mk, sub/a.h, sub/b.h\n");
    assert_eq!(other.ok("session list --json").json_lines()[0]["settings"]["share-network"], false);
    other.ok("case add -- data");
    assert_eq!(other.each_case("status"), json!([49, 49]));
}

#[test]
fn a_foreign_short_or_newer_file_is_refused_and_no_source_is_overwritten() {
    let project = lab(GAP, "");
    project.refused("session export prog.c").says("is not an exported test session");
    assert_eq!(project.read("prog.c"), GAP);
    project.ok("session export lab.sievert");
    project.ok("session export lab.sievert");

    let mut bytes = fs::read(project.root.join("lab.sievert")).unwrap();
    project.write("short", &bytes[..bytes.len() / 2]);
    // SQLite keeps `user_version` at byte 60.
    bytes[62] = 1;
    project.write("newer", bytes);
    for (file, reason) in [
        ("prog.c", "is not an exported test session"),
        (".sievert/sievert.db", "is not an exported test session"),
        ("short", "damaged or cut short"),
        ("newer", "upgrade Sievert"),
        ("absent", "cannot read absent"),
    ] {
        project.refused(&format!("session import {file} --name new")).says(reason);
    }
    assert_eq!(project.ok("session list --json").json_lines().len(), 1);
}

/// The fixture is a dump of an export in the first format. It must never be made anew after a release.
#[test]
fn the_first_format_still_opens() {
    let project = Project::named("project");
    let db = rusqlite::Connection::open(project.root.join("../old.sievert")).unwrap();
    db.execute_batch(include_str!("fixtures/first-format.sql")).unwrap();
    drop(db);
    project.ok("session import ../old.sievert");
    assert_eq!(project.read("prog.c"), GAP);
    assert_eq!(project.each_case("args"), json!([["5", "3"], ["3", "5"]]));
    assert_eq!(project.each_case("enabled"), json!([true, false]));
    assert_eq!(project.replacements("--status killed"), ["a < b", "a <= b", "a == b"]);
    assert_eq!(project.replacements("--status equivalent"), ["a >= b"]);
    // The mutants' ids, which marks and scripts hold, are still the same.
    let before = project.mutants("");
    project.ok("mutant run");
    assert_eq!(project.mutants(""), before);
}
