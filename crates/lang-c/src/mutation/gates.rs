//! Puts a gate at the start of each test function, so that a runner with no filter can be split into its cases.
//!
//! Test functions are guessed from their names and from who mentions them, and a run shows how they nest. A wrong guess costs only time, since no part
//! is used unless the parts add up to the whole.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::ops::Range;

use sievert_model::digest::digest;
use sievert_model::source::BYTE_ORDER_MARK;
use sievert_mutate::parts::Gate;
use sievert_project::compile::UnitLanguage;
use sievert_project::naming::{is_about_tests, words_of};
use sievert_project::scope;
use sievert_project::workspace::{Plain, Workspace};

use super::reader::CSources;
use super::test_code;
use crate::lexer::{self, Token};

const PRELUDE: &str = include_str!("../../runtime/gates.h");

/// A function with one of these words in its name serves the cases, and is none itself.
const SERVING_WORDS: [&str; 20] = [
    "setup",
    "up",
    "teardown",
    "down",
    "init",
    "initialize",
    "cleanup",
    "begin",
    "start",
    "finish",
    "reset",
    "register",
    "report",
    "summary",
    "usage",
    "run",
    "all",
    "suite",
    "helper",
    "unity",
];

/// A source of tests, with its gates put in.
pub struct GatedFile {
    pub text: Vec<u8>,
    pub gates: Vec<Gate>,
}

/// By path: the project's own sources of tests in C that get any gate.
pub fn of_project(workspace: &Workspace, plain: &Plain, sources: &CSources) -> BTreeMap<String, GatedFile> {
    let tree = workspace.tree();
    let units = plain.compiles.iter().flat_map(|compile| &compile.sources);
    let in_c = units.filter(|(_, language)| *language == UnitLanguage::C);
    let paths: BTreeSet<&str> = in_c.filter_map(|(path, _)| path.strip_prefix(&tree).ok()?.to_str()).collect();
    let mut gated = BTreeMap::new();
    for path in paths.into_iter().filter(|path| !sources.files.contains_key(*path)) {
        let Ok(text) = fs::read(workspace.kept_tree("plain").join(path)) else { continue };
        let is_test_code = scope::is_source_of_tests(path.as_ref(), &text);
        if is_test_code && workspace.is_users_text(path, &text) {
            gated.extend(with_gates(path, &text).map(|file| (path.to_owned(), file)));
        }
    }
    gated
}

/// What looks like the definition of a function, or of a test by a macro such as `TEST(sums, small) { ... }`.
struct Definition<'a> {
    name: &'a str,
    /// The words before the name, and those in the brackets after it.
    head: Vec<&'a str>,
    parameters: Vec<&'a str>,
    /// The positions of its tokens, from brace to brace.
    body: Range<usize>,
}

impl Definition<'_> {
    fn is_by_macro(&self) -> bool {
        !self.name.contains(|character: char| character.is_lowercase())
    }

    fn takes_nothing(&self) -> bool {
        matches!(self.parameters.as_slice(), [] | ["void"])
    }

    /// The statement with which it says that all is well.
    fn early_return(&self) -> Option<&'static str> {
        let has = |words: &[&str]| self.head.iter().any(|word| words.contains(word));
        if has(&["_Noreturn", "noreturn"]) {
            None
        } else if self.is_by_macro() || (has(&["void"]) && !has(&["*"])) {
            Some("return;")
        } else if has(&["*"]) {
            Some("return 0;")
        } else if has(&["struct", "union"]) {
            None
        } else {
            Some(if has(&["bool", "_Bool"]) { "return 1;" } else { "return 0;" })
        }
    }

    fn title(&self) -> String {
        if !self.is_by_macro() {
            return self.name.to_owned();
        }
        self.parameters.concat().replace(',', ".")
    }
}

fn with_gates(path: &str, text: &[u8]) -> Option<GatedFile> {
    let tokens: Vec<Token> = lexer::tokens(text).into_iter().filter(|token| token.is_code()).collect();
    let words: Vec<&str> =
        tokens.iter().map(|token| str::from_utf8(&text[token.span.range()]).unwrap_or("?")).collect();
    let definitions = definitions(&words);
    let mut cases = cases_among(&definitions, &words);
    let file_name = path.rsplit('/').next().unwrap_or(path).trim_end_matches(".c");
    let checks_something = words.iter().any(|word| test_code::is_check(word.as_bytes()));
    if is_about_tests(file_name) || checks_something {
        cases.extend(definitions.iter().filter(|definition| definition.name == "main"));
        cases.sort_by_key(|case| case.body.start);
    }

    // No gate adds a line, so `__LINE__` stays.
    let mut gated = GatedFile { text: format!("{PRELUDE}#line 1\n").into(), gates: Vec::new() };
    let mut copied = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    for case in cases {
        let Some(early_return) = case.early_return() else { continue };
        let is_of_main = case.name == "main";
        let name = if is_of_main { path.to_owned() } else { case.title() };
        // The number depends on nothing else, so an edit to one file changes the text of no other.
        let number = digest((path, &name)) as u32;
        let after_brace = tokens[case.body.start].span.end as usize;
        gated.text.extend(&text[copied..after_brace]);
        gated.text.extend(format!(" __SV_GATE({number}u) {early_return} ").bytes());
        gated.gates.push(Gate { number, name, is_of_main });
        copied = after_brace;
    }
    gated.text.extend(&text[copied..]);
    (!gated.gates.is_empty()).then_some(gated)
}

/// Each `NAME ( ... ) { ... }` at the top level. An `#if` that leaves braces unpaired hides those after it.
fn definitions<'a>(words: &[&'a str]) -> Vec<Definition<'a>> {
    let mut found = Vec::new();
    let mut start = 0;
    let mut at = 0;
    while at < words.len() {
        let end = match words[at] {
            "(" | "{" => closing(words, at),
            _ => at,
        };
        if words[at] == "(" && at > start && words.get(end + 1) == Some(&"{") {
            let body = end + 1..closing(words, end + 1);
            let head = words[start..at - 1].to_vec();
            found.push(Definition { name: words[at - 1], head, parameters: words[at + 1..end].to_vec(), body });
        }
        if matches!(words[at], ";" | "{") {
            start = end + 1;
        }
        at = end + 1;
    }
    found
}

/// The position of the bracket that closes the one at `open`, or else the last.
fn closing(words: &[&str], open: usize) -> usize {
    let close = if words[open] == "(" { ")" } else { "}" };
    let mut depth = 0;
    for (position, word) in words.iter().enumerate().skip(open) {
        depth += i32::from(*word == words[open]) - i32::from(*word == close);
        if depth == 0 {
            return position;
        }
    }
    words.len() - 1
}

fn cases_among<'d, 'a>(definitions: &'d [Definition<'a>], words: &[&str]) -> Vec<&'d Definition<'a>> {
    // By name: where it is mentioned inside braces, as in a call or a table.
    let mut mentions: HashMap<&str, Vec<usize>> = definitions.iter().map(|it| (it.name, Vec::new())).collect();
    let mut depth = 0;
    for (position, word) in words.iter().enumerate() {
        depth += i32::from(*word == "{") - i32::from(*word == "}");
        if let Some(positions) = mentions.get_mut(word).filter(|_| depth > 0) {
            positions.push(position);
        }
    }
    let main = definitions.iter().find(|definition| definition.name == "main");
    let looks_like_case = |definition: &&Definition| {
        let name = definition.name;
        if definition.is_by_macro() {
            return (is_about_tests(name) || matches!(name, "UTEST" | "CTEST")) && !serves_cases(name);
        }
        let is_started_as_case = match mentions[name].as_slice() {
            [] => is_about_tests(name) && definition.takes_nothing(),
            [at] => {
                let is_handed_to_runner =
                    *at > 1 && words[at - 1] == "(" && words_of(words[at - 2]).contains(&"test".to_owned());
                let is_step_of_main = definition.takes_nothing() && main.is_some_and(|main| main.body.contains(at));
                is_about_tests(name) || is_handed_to_runner || is_step_of_main
            }
            _ => false,
        };
        is_started_as_case && !serves_cases(name)
    };
    definitions.iter().filter(looks_like_case).collect()
}

/// Only a short name counts, such as `test_setup` or `run_all_tests`: `test_parser_can_reset` is a case.
fn serves_cases(name: &str) -> bool {
    let mut words = words_of(name);
    words.retain(|word| !is_about_tests(word));
    words.len() <= 2 && words.iter().any(|word| SERVING_WORDS.contains(&word.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gated(code: &str) -> Vec<String> {
        let gates = with_gates("t/x.c", code.as_bytes()).map_or(Vec::new(), |file| file.gates);
        gates.into_iter().map(|gate| gate.name).collect()
    }

    #[test]
    fn the_cases_of_the_usual_runners_get_gates_and_what_serves_them_does_not() {
        let unity = "void setUp(void) {} static void parses(void) { a(); } static int twice(int a) { return a; }\n\
                     int main(void) { RUN_TEST(parses); return twice(1); }";
        assert_eq!(gated(unity), ["parses"]);
        let steps = "void init(void) {} void sums() {} int test_in(int a) {} void test_outer(void) { test_in(1); }\n\
                     int main() { init(); sums(); test_outer(); }";
        assert_eq!(gated(steps), ["sums", "test_in", "test_outer"]);
        let table = "int test_a(void); int test_a(void) {} int test_b(void) {} int test_many(int a) {}\n\
                     f table[] = { test_a, test_b }; int main() { test_many(1); test_many(2); }";
        assert_eq!(gated(table), ["test_a", "test_b"]);
        assert_eq!(
            gated("TEST(sums, small) { } TEST_SETUP(sums) { } int main() { assert(1); }"),
            ["sums.small", "t/x.c"]
        );
    }

    #[test]
    fn a_gate_adds_no_line_and_returns_what_its_function_does() {
        let code = "void test_a(void)\n{\n}\nbool test_b(void) {\n}\nstruct s test_c(void) {}\nchar *test_d(void) {";
        let text = String::from_utf8(with_gates("x.c", code.as_bytes()).unwrap().text).unwrap();
        let (_, text) = text.split_once("#line 1\n").unwrap();
        assert_eq!(text.lines().count(), code.lines().count());
        let returns: Vec<&str> = text.split("u) ").skip(1).filter_map(|rest| rest.split(';').next()).collect();
        assert_eq!(returns, ["return", "return 1", "return 0"]);
    }

    #[test]
    fn fuzzed_sources_are_read_without_a_panic() {
        let sample = b"{ test_b(); } TEST(a, b) { } static int test_b(void) { } int main() { RUN_TEST(test_b); }";
        sievert_fuzz::damage(sample, |bytes| with_gates("x.c", bytes).is_some());
    }
}
