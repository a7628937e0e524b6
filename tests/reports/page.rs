//! The HTML report, in a browser.

use crate::browser::Browser;
use crate::support::Project;
use crate::{HOSTILE_FILE, MARKUP, hostile};

fn open(project: &Project) -> Browser {
    project.sievert("report --format html --output ../report.html").exits(0);
    Browser::open(&format!("file://{}", project.outside.path().join("report.html").display()))
}

#[test]
fn every_view_can_be_reached_by_mouse_and_the_source_by_keyboard() {
    let project = Project::copy_of("examples/ring-buffer");
    let mutants = project.mutate("--research");
    let count = |status: &str| mutants.iter().filter(|mutant| mutant.status == status).count();
    let mut page = open(&project);
    page.sees(&format!("{} killed", count("killed"))).sees("src/").sees("Start here").shot("overview");

    let first = mutants.iter().find(|mutant| mutant.status != "killed").unwrap();
    page.click("ring.c").sees("Choose an underlined token").press("n").sees(&format!("on line {}", first.line));
    page.sees(&first.id).shot("source");
    assert_eq!(page.evaluate("document.querySelector('.diff ins').textContent"), *first.replacement);
    page.press("Tab").press("Enter");
    assert_eq!(page.evaluate("document.activeElement.matches('.mark[aria-current]')"), true);
    page.click_in(".mark.killed", "").sees("Killed by");

    let background = "getComputedStyle(document.body).backgroundColor";
    let light = page.evaluate(background);
    assert_ne!(page.click("Light or dark").shot("source-dark").evaluate(background), light);
    page.click("Light or dark").resize(420, 800).shot("source-narrow");
    assert_eq!(page.evaluate("document.documentElement.scrollWidth <= innerWidth"), true);

    page.resize(1280, 800).visit("Survivors").sees("the most useful first").click_in("summary", "").sees(" · in ring_");
    page.shot("survivors").visit("Operators").sees("Mutants by operator").shot("operators").click("SSDL");
    let deletions = mutants.iter().filter(|mutant| mutant.operator == "SSDL");
    page.sees(&format!("\n{} mutants", deletions.clone().count())).shot("mutants").enter("Search", "ring_push");
    page.sees(&format!("\n{} mutants", deletions.filter(|mutant| mutant.function == "ring_push").count()));
    page.visit("Tests").sees("in the minimal set").shot("tests");

    // With the most killed first, the first cell is a kill and the last column has none.
    page.visit("Matrix")
        .sees("Killed: test")
        .sees("dominator")
        .shot("matrix")
        .evaluate("document.querySelector('.heat').focus()");
    (0..count("killed")).fold(&mut page, |page, _| page.press("ArrowRight")).sees("Not killed: test");
}

#[test]
fn text_stays_text_and_marks_stay_in_place_after_odd_bytes() {
    let mut page = open(&hostile());
    page.visit("Tests").sees(MARKUP).visit("Overview").click(HOSTILE_FILE).sees("caf\u{fffd} 😀").sees("␛[31m");
    assert_eq!(page.evaluate("[...document.querySelectorAll('.mark')].map((it) => it.textContent).join(' ')"), "+ > 0");
    page.click_in(".mark", ">").sees("in 1 test");
    assert_eq!(page.evaluate("document.querySelectorAll('img, main script').length"), 0);
}
