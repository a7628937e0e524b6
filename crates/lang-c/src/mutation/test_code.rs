//! Knows test code that neither its file's name nor its folder gives away: the driver of a test program, and the test
//! functions inside a library's file.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use sievert_model::source::Span;
use sievert_project::compile::{Compile, Product};
use sievert_project::naming::{is_about_tests, words_of};
use sievert_project::workspace::Plain;

use super::reader::CFile;
use crate::lexer::{self, TokenKind};
use crate::text::Text;
use crate::tree::Tree;

pub const REASON: &str = "test code";

/// How the names of the macros and functions that check a result begin or end, in lower case.
const CHECKS: [&str; 4] = ["assert", "check", "expect", "verify"];

/// The programs that are tests by themselves.
pub struct TestPrograms<'a> {
    compiles: &'a [Compile],
    paths: HashSet<PathBuf>,
}

impl<'a> TestPrograms<'a> {
    /// A program that a test starts is one if its name says so, or if no test gives it an argument. Any other may be
    /// the product itself.
    pub fn of(plain: &'a Plain) -> Self {
        let mut paths = HashSet::new();
        let mut given_arguments = HashSet::new();
        for invocation in plain.tests.iter().map(|test| &test.step.invocation) {
            let Ok(program) = invocation.folder.join(&invocation.argv[0]).canonicalize() else { continue };
            if invocation.argv.len() > 1 && !has_name_of_test(&program) {
                given_arguments.insert(program);
            } else {
                paths.insert(program);
            }
        }
        Self { compiles: &plain.compiles, paths: &paths - &given_arguments }
    }

    /// The programs that the file's `main` ends up in, if it has one and they are all tests.
    fn led_by(&self, file: &CFile) -> Vec<PathBuf> {
        if !functions(file).any(|(_, tree)| &*tree.name == "main") {
            return Vec::new();
        }
        self.tests_that_hold(file)
    }

    /// The programs that the file is linked into directly, if they are all tests.
    fn tests_that_hold(&self, file: &CFile) -> Vec<PathBuf> {
        let mut programs = Vec::new();
        for reader in file.readers.iter().map(|index| &self.compiles[*index]) {
            let holds_it =
                |link: &&Compile| *link == reader || reader.outputs().any(|object| link.objects.contains(&object));
            let links = self.compiles.iter().filter(|link| link.product == Product::Program).filter(holds_it);
            programs.extend(links.flat_map(Compile::outputs));
        }
        if programs.iter().all(|program| self.paths.contains(program)) { programs } else { Vec::new() }
    }

    /// Whether the whole file is test code.
    pub fn own(&self, file: &CFile) -> bool {
        self.is_driver(file) || self.is_in_folder_of_its_test(file)
    }

    /// As `api_test/harness.c` is, if it goes only into the test program `api_test`.
    fn is_in_folder_of_its_test(&self, file: &CFile) -> bool {
        let programs = self.tests_that_hold(file);
        let folder = Path::new(&file.source.path).parent().filter(|folder| has_name_of_test(folder));
        let Some(folder) = folder else { return false };
        let is_harness = file.has_cpp() && self.is_folder_of_harness(folder);
        !programs.is_empty() && (is_harness || programs.iter().all(|program| program.file_name() == folder.file_name()))
    }

    /// As `test_support` is, if it has sources. A folder such as `ab_testing`, or one of headers, may be the product's.
    fn is_folder_of_harness(&self, folder: &Path) -> bool {
        let words = words_of(&folder.file_name().unwrap_or_default().to_string_lossy());
        let mut folders_of_sources = self.compiles.iter().flat_map(Compile::source_paths).filter_map(|it| it.parent());
        words.first().is_some_and(|first| is_about_tests(first)) && folders_of_sources.any(|it| it.ends_with(folder))
    }

    /// Whether the file is nothing but the driver of test programs.
    fn is_driver(&self, file: &CFile) -> bool {
        let programs = self.led_by(file);
        let test_functions = self.test_functions(file);
        // Another file may call an external function, which makes this one a library too.
        let is_library = |(text, tree): (&Text, &Tree)| {
            &*tree.name != "main" && !test_functions.contains(&*tree.name) && !is_static(text, tree)
        };
        // A test of C++ is rarely careful to make its functions static.
        let stem = Path::new(&file.source.path).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
        if file.has_cpp() && !programs.is_empty() && (stem.ends_with("test") || stem.ends_with("tests")) {
            return true;
        }
        if programs.is_empty() || functions(file).any(is_library) {
            return false;
        }
        let checks_something = functions(file).any(|(text, tree)| text.words(tree.span).any(is_check));
        checks_something || !test_functions.is_empty() || programs.iter().all(|program| has_name_of_test(program))
    }

    /// Those behind a switch such as `#ifdef TEST_MAIN`. Where the file leads a test program, also those that are named
    /// as tests and take nothing, with the `main` that runs them.
    pub fn test_functions(&self, file: &CFile) -> BTreeSet<String> {
        let leads_a_test = !self.led_by(file).is_empty();
        let mut named_as_tests = BTreeSet::new();
        let mut behind_a_switch = BTreeSet::new();
        for view in &file.views {
            let regions = test_regions(&view.text);
            for tree in view.trees.iter().filter(|tree| !tree.name.is_empty()) {
                if leads_a_test && tree.parameters.is_empty() && is_about_tests(&tree.name) {
                    named_as_tests.insert(tree.name.to_string());
                } else if regions.iter().any(|region| region.contains(tree.span)) {
                    behind_a_switch.insert(tree.name.to_string());
                }
            }
        }
        if !named_as_tests.is_empty() {
            named_as_tests.insert("main".to_owned());
        }
        &named_as_tests | &behind_a_switch
    }
}

fn functions(file: &CFile) -> impl Iterator<Item = (&Text, &Tree)> {
    let trees = file.views.iter().flat_map(|view| view.trees.iter().map(|tree| (&view.text, tree)));
    trees.filter(|(_, tree)| !tree.name.is_empty() && !tree.is_default_value())
}

fn is_static(text: &Text, tree: &Tree) -> bool {
    text.words(Span::new(tree.span.start, tree[Tree::ROOT].span.start)).any(|word| word == b"static")
}

fn has_name_of_test(path: &Path) -> bool {
    path.file_name().is_some_and(|name| is_about_tests(&name.to_string_lossy()))
}

/// Only a macro counts, or `assert` itself: a function such as `check_input` may well be the product's.
pub fn is_check(word: &[u8]) -> bool {
    let is_macro = !word.iter().any(u8::is_ascii_lowercase);
    let word = String::from_utf8_lossy(word).to_lowercase();
    word == "assert" || (is_macro && word.split('_').any(|part| CHECKS.contains(&part)))
}

/// The first side of each `#if` that asks only whether a macro such as `UNIT_TEST` is set.
fn test_regions(text: &Text) -> Vec<Span> {
    let mut regions = Vec::new();
    // For each `#if` that is open: where its region starts, while it is on the side for tests.
    let mut open: Vec<Option<u32>> = Vec::new();
    for token in text.tokens.iter().filter(|token| token.kind == TokenKind::Directive) {
        let words = lexer::directive_words(text.slice(token.span));
        match words.first().copied().unwrap_or_default() {
            b"if" | b"ifdef" | b"ifndef" => open.push(is_test_switch(&words).then_some(token.span.end)),
            name @ (b"else" | b"elif" | b"elifdef" | b"elifndef" | b"endif") => {
                if let Some(start) = open.last_mut().and_then(Option::take) {
                    regions.push(Span::new(start, token.span.start));
                }
                if name == b"endif" {
                    open.pop();
                }
            }
            _ => {}
        }
    }
    regions
}

fn is_test_switch(directive: &[&[u8]]) -> bool {
    let name = match directive {
        [b"ifdef" | b"if", name] | [b"if", b"defined", name] | [b"if", b"defined", b"(", name, b")"] => name,
        _ => return false,
    };
    let name = String::from_utf8_lossy(name);
    let mut parts = name.split('_');
    let is_negation = parts.clone().any(|part| matches!(part, "NO" | "NOT" | "WITHOUT" | "DISABLE" | "HAVE"));
    let names_tests = is_about_tests(&name) || parts.any(|part| part == "TEST") && name.ends_with("_MAIN");
    names_tests && !is_negation
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use sievert_model::source::Source;

    use super::*;

    fn regions(code: &str) -> Vec<&str> {
        let text = Text::new(Arc::new(Source::new("a.c".into(), code.into())), Vec::new(), Vec::new());
        test_regions(&text).into_iter().map(|span| code[span.range()].trim()).collect()
    }

    #[test]
    fn only_the_side_that_a_test_switch_turns_on_is_test_code() {
        assert_eq!(regions("#if defined(SDS_TEST_MAIN)\na\n#else\nb\n#endif\nc"), ["a"]);
        assert_eq!(regions("#ifdef UNIT_TESTING\n#if X\na\n#endif\n#endif"), ["#if X\na\n#endif"]);
        for switch in
            ["ifndef TEST", "if !TEST", "ifdef LATEST", "ifdef NO_TESTS", "ifdef HAVE_BIT_TEST", "if TEST || X"]
        {
            assert_eq!(regions(&format!("#{switch}\na\n#endif")), [""; 0], "{switch}");
        }
    }
}
