//! Checks that the manual holds together: its links, its tables of contents, and the source paths that it names.
//!
//! `src/cli/manual/reference.rs` checks the generated reference, and `tests/sessions/tutorial.rs` runs the tutorial.

mod page;

use std::path::{Path, PathBuf};

use self::page::{MarkdownPage, root};

/// Code that starts with one of these names a part of this repository, and not of an example project.
const OWN_PATHS: &[&str] = &["crates/", "src/cli", "src/web", "docs/", "bench/", "examples/", "scripts/", ".ci/"];

/// The pages of the book, in no particular order.
fn book_pages() -> Vec<MarkdownPage> {
    let files = walkdir::WalkDir::new(root().join("docs")).into_iter().map(|entry| entry.unwrap().into_path());
    files.filter(|file| is_markdown(file)).map(|file| MarkdownPage::read(&file)).collect()
}

fn all_pages() -> Vec<MarkdownPage> {
    let mut pages = book_pages();
    for name in ["README.md", "CONTRIBUTING.md", "bench/README.md"] {
        pages.push(MarkdownPage::read(&root().join(name)));
    }
    pages
}

fn is_markdown(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "md")
}

fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}\n", faults.join("\n"));
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut faults = Vec::new();
    for page in all_pages() {
        for link in &page.links {
            if !link.file.exists() {
                faults.push(format!("{page}: `{}` leads to no file", link.written));
            } else if let Some(anchor) = &link.anchor
                && !MarkdownPage::read(&link.file).anchors.contains(anchor)
            {
                faults.push(format!("{page}: `{}` leads to no heading", link.written));
            }
        }
    }
    assert_none(&faults);
}

/// Such a link works on a forge, but the built book holds nothing from outside `docs/`.
#[test]
fn no_link_leaves_the_book() {
    let mut faults = Vec::new();
    for page in book_pages() {
        for link in page.links.iter().filter(|link| !link.file.starts_with(root().join("docs"))) {
            faults.push(format!("{page}: `{}` leads out of docs/", link.written));
        }
    }
    assert_none(&faults);
}

/// mdBook reads `SUMMARY.md`, and a forge shows `README.md`.
#[test]
fn both_tables_of_contents_list_every_page_in_the_same_order() {
    let summary = root().join("docs/SUMMARY.md");
    let front_page = root().join("docs/README.md");
    let is_chapter = |file: &PathBuf| *file != summary && *file != front_page;
    let chapters_in = |contents: &Path| -> Vec<PathBuf> {
        MarkdownPage::read(contents).links.into_iter().map(|link| link.file).filter(is_chapter).collect()
    };

    let mut listed = chapters_in(&summary);
    assert_eq!(listed, chapters_in(&front_page));

    let mut present: Vec<PathBuf> = book_pages().into_iter().map(|page| page.file).filter(is_chapter).collect();
    listed.sort();
    present.sort();
    assert_eq!(listed, present);
}

#[test]
fn every_source_path_that_a_page_names_exists() {
    let mut faults = Vec::new();
    for page in all_pages() {
        for code in page.code_spans.iter().filter(|code| is_own_path(code)) {
            let path = code.split(' ').next().unwrap_or(code);
            if !root().join(path).exists() {
                faults.push(format!("{page}: `{path}` does not exist"));
            }
        }
    }
    assert_none(&faults);
}

fn is_own_path(code: &str) -> bool {
    // The examples of selection have a folder `tests` too, but none of Sievert's suites in it.
    match code.strip_prefix("tests/").and_then(|rest| rest.split_once('/')) {
        Some((suite, _)) => !suite.contains('*'),
        None => OWN_PATHS.iter().any(|start| code.starts_with(start)),
    }
}
