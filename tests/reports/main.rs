//! What is made of the results: reports in every format, the page, the UI, proofs and suggested cases.

mod browser;
mod formats;
mod proofs;
mod suggest;
#[path = "../support/mod.rs"]
mod support;
mod survivors;
mod ui;

use crate::support::Project;

const PROG: &str = "--build 'cc prog.c -o prog' --program ./prog --cases cases.txt";
/// Prints twice the distance between its two arguments.
const GAP: &str = include_str!("../sessions/fixtures/gap.c");

const HOSTILE_FILE: &str = "=a <b>&|%,:.c";
const MARKUP: &str = "</script><img src=x onerror=alert(1)>]]>`` [a](b)";

/// A project whose file name, source and test name hold markup, control characters and bytes that are not UTF-8.
fn hostile() -> Project {
    let project = Project::with(&[("Makefile", "prog:\n\tcc ./*.c -o prog\n")]);
    let text = format!("😀\x7f\u{9b} */ int f(int n) {{ return n + sizeof \"{MARKUP}\x1b[31m\" > 0; }}\r\n");
    project.write(HOSTILE_FILE, [b"/* caf\xe9 ", text.as_bytes(), b"int main(void) { return !f(1); }\r\n"].concat());
    project.mutate(&format!("--build 'make -B' --test './prog # {MARKUP}' --operators OAAN,OLNG,ORRN --research"));
    project
}
