//! Cases from text files, numbered files and other test sessions.

use serde_json::json;

use crate::{ECHO, PROG, lab};

#[test]
fn an_untidy_file_reads_like_a_clean_one_and_a_wrong_one_adds_nothing() {
    let project = lab(ECHO, "");
    project.write("../in put", "x\r\n");
    project.import("\u{feff}# a note\r\n\r\n1 'a b' # why\r\n  \r\n$HOME | * > x\r\n< 'in put'");
    assert_eq!(project.each_case("stdout"), json!(["[1][a b]", "[$HOME][|][*][>][x]", "x\r\n"]));
    for (text, error) in [
        ("1\n\n'2\n", "bad:3: a quote is not closed"),
        ("1\n2 < absent\n", "bad:2: cannot read absent"),
        ("# nothing\n", "found no case"),
    ] {
        project.write("../bad", text);
        project.refused("case import ../bad").says(error);
    }
    assert_eq!(project.cases().len(), 3);
}

#[test]
fn ascii_and_poke_folders_give_their_cases() {
    let project = lab(ECHO, "");
    project.add("tests/sessions/fixtures/proteum");
    project.ok("case import --format ascii ascii --stdin-prefix in --args-prefix param --label t --only 1,3-7");
    project.ok("case import --format poke poke --label p");
    // Proteum made its own test sessions from these folders.
    crate::proteum_files::check_inputs(&project, &project.read("im20/expected.txt"));

    // Proteum drops the last byte of an argument file, and stops after 15 of them.
    (1..=20).for_each(|number| project.write(&format!("../more/a{number}"), format!("{number}5")));
    project.ok("case import --format ascii ../more --args-prefix a").prints("(8-27)");
    assert_eq!([project.raw(9, "stdout"), project.raw(27, "stdout")], [&b"[25]"[..], b"[205]"]);

    project.refused("case import --format ascii ascii").says("--stdin-prefix");
    project.refused("case import --format ascii ascii --stdin-prefix nothing").says("no files named like nothing1");
    project.refused("case import --format poke ascii").says("tec1.tes");
}

#[test]
fn another_test_sessions_cases_come_by_its_name_or_its_file_and_stay_disabled() {
    let project = lab(ECHO, "");
    project.import("a\nb");
    project.ok("case disable 1");
    project.ok("session export ../lab.sievert");
    project.ok(&format!("session new next {PROG}"));
    project.ok("case import --format session lab");
    project.write("prog.c", ECHO.replace("[%s]", "(%s)"));
    let run = project.ok("case import --format session ../lab.sievert");
    run.says("case 4 now prints something else").says("the original now behaves otherwise on case 2");
    assert_eq!(project.each_case("enabled"), json!([false, true, false, true]));
    assert_eq!(project.each_case("stdout"), json!(["(a)", "(b)", "(a)", "(b)"]));
    project.refused("case import --format session lob").says("did you mean `lab`");
}
