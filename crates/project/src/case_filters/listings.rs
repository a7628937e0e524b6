//! Reads the names of a test's cases from what its runner prints. A name may come more than once.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::naming::{is_about_tests, words_of};

/// A suite's line ends in a dot, and its cases are indented below it.
pub fn of_google_test(listing: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut suite = None;
    for line in listing.lines() {
        let word = line.split("  #").next().unwrap_or_default().trim();
        if !line.starts_with("  ") {
            suite = Some(word).filter(|word| word.ends_with('.') && !word.contains(' '));
        } else if let Some(suite) = suite {
            names.push(format!("{suite}{word}"));
        }
    }
    names.retain(|name| !name.contains("DISABLED_"));
    names
}

/// A name that starts with `#` is in quotes.
pub fn of_catch(listing: &str) -> Vec<String> {
    let unquoted =
        |line: &str| if line.starts_with("\"#") { line.trim_matches('"').to_owned() } else { line.to_owned() };
    listing.lines().filter(|line| !line.is_empty()).map(unquoted).collect()
}

pub fn of_doctest(listing: &str) -> Vec<String> {
    let is_no_rule = |line: &&str| !line.starts_with("==========");
    listing.lines().skip_while(is_no_rule).skip(1).take_while(is_no_rule).map(String::from).collect()
}

/// A tree, with four blanks for each level. A star follows the name of what is enabled.
pub fn of_boost(listing: &str) -> Vec<String> {
    let depth_of = |line: &str| (line.len() - line.trim_start().len()) / 4;
    let mut names = Vec::new();
    let mut path: Vec<&str> = Vec::new();
    let mut lines = listing.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((name, _)) = line.trim_start().split_once('*') else { continue };
        path.truncate(depth_of(line));
        path.push(name);
        if lines.peek().is_none_or(|next| depth_of(next) <= depth_of(line)) {
            names.push(path.join("/"));
        }
    }
    names
}

pub fn of_cmocka(output: &str) -> Vec<String> {
    output.lines().filter_map(|line| line.strip_prefix("[ RUN      ] ")).map(String::from).collect()
}

/// Check can choose only a whole "test case", which is the second field of a line such as `ok 1 - t.c:Core:sums: Passed`.
pub fn of_check(output: &str) -> Vec<String> {
    let results = output.lines().filter(|line| line.starts_with("ok "));
    results.filter_map(|line| line.split(':').nth(1)).map(String::from).collect()
}

pub fn of_criterion(listing: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut suite = "";
    for line in listing.lines() {
        match line.split_once("-- ") {
            Some((_, name)) if !name.contains(' ') => names.push(format!("{suite}::{name}")),
            // What has a remark after its name is disabled.
            Some(_) => {}
            None => suite = line.split(':').next().unwrap_or_default(),
        }
    }
    names
}

pub fn of_glib(listing: &str) -> Vec<String> {
    let paths = listing.lines().map(|line| line.trim_start_matches("# "));
    paths.filter(|path| path.starts_with('/')).map(String::from).collect()
}

/// It is empty unless it is sure to have every test, since one that it missed would be in no part.
pub fn of_automake(trace: &str) -> Vec<String> {
    let result_in = |line| ["PASS: ", "XFAIL: ", "SKIP: "].iter().find_map(|word| str::strip_prefix(line, word));
    let names: Vec<&str> = trace.lines().filter_map(result_in).filter_map(|rest| rest.split(' ').next()).collect();
    let targets: Vec<&str> = trace.lines().filter_map(target_in).collect();
    let logs = targets.iter().filter(|target| target.ends_with(".log") && **target != "test-suite.log");
    let has_all = logs.count() <= HashSet::<&&str>::from_iter(&names).len();
    if !targets.contains(&"check-TESTS") || !has_all || !names.iter().all(|name| is_one_word(name)) {
        return Vec::new();
    }
    names.into_iter().map(String::from).collect()
}

/// The target whose recipe a line of make's trace announces.
fn target_in(line: &str) -> Option<&str> {
    quoted_after(line, ": target '").or(quoted_after(line, ": update target '"))
}

/// The targets whose recipes ran, started no other make, and made no file of their name. If several of those are named
/// as tests, the others are taken to prepare for them. The files of the run must still be there.
pub fn of_make(trace: &str) -> Vec<String> {
    let mut names: Vec<&str> = Vec::new();
    let mut no_tests = HashSet::new();
    let mut folders: Vec<PathBuf> = Vec::new();
    // The target whose recipe is running in the innermost make.
    let mut running = None;
    for line in trace.lines() {
        if let Some(folder) = quoted_after(line, ": Entering directory '") {
            no_tests.extend(running.take());
            folders.push(folder.into());
        } else if line.contains(": Leaving directory '") {
            running = None;
            folders.pop();
        } else if let Some(target) = target_in(line) {
            let is_file = |folder: &PathBuf| folder.join(target).symlink_metadata().is_ok_and(|found| !found.is_dir());
            if folders.last().is_none_or(is_file) || !is_one_word(target) {
                no_tests.insert(target);
            }
            names.push(target);
            running = Some(target);
        }
    }
    names.retain(|name| !no_tests.contains(name));
    let is_named_as_test = |name: &&str| words_of(name).iter().any(|word| is_about_tests(word) || word == "check");
    if names.iter().copied().filter(is_named_as_test).count() > 1 {
        names.retain(is_named_as_test);
    }
    names.into_iter().map(String::from).collect()
}

fn quoted_after<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    let (_, rest) = line.split_once(start)?;
    rest.split('\'').next()
}

/// Whether make would take it for one plain name.
fn is_one_word(name: &str) -> bool {
    name.chars().all(|character| character.is_alphanumeric() || "-_./+".contains(character))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_listing_gives_the_cases_that_run_and_nothing_else() {
        let google =
            "Running main() from x.cc\nSum.\n  Small\n  DISABLED_Big\nFew/P.  # T = int\n  Odd/0  # GetParam() = 2\n";
        assert_eq!(of_google_test(google), ["Sum.Small", "Few/P.Odd/0"]);
        assert_eq!(of_catch("small sums\n\"#12 is mended\"\n\n"), ["small sums", "#12 is mended"]);
        assert_eq!(of_doctest("[doctest] listing\n===========\na, b\nc\n===========\n[doctest] 2\n"), ["a, b", "c"]);
        assert_eq!(
            of_boost("sum*\n    large*: why\n    off \n    in*\n        most*\nalone*\n"),
            ["sum/large", "sum/in/most", "alone"]
        );
        assert_eq!(of_cmocka("[==========] Running\n[ RUN      ] small\n[       OK ] small\n"), ["small"]);
        assert_eq!(of_check("Running suite(s): Sum\nok 1 - k.c:Core:small: Passed\n1..1\n"), ["Core"]);
        assert_eq!(of_criterion("sum: 3 tests\n|-- a\n|-- b (disabled)\n`-- c\n"), ["sum::a", "sum::c"]);
        assert_eq!(of_glib("# random seed: R0\n1..2\n# Start of sum tests\n/sum/a\n# /sum/b\n"), ["/sum/a", "/sum/b"]);
        let automake = "Makefile:9: target 'check-TESTS' does not exist\nPASS: a\nXFAIL: b.sh 1 - c\n# PASS:  1\n";
        assert_eq!(of_automake(automake), ["a", "b.sh"]);
        assert_eq!(of_automake("PASS: a\n"), [""; 0]);
        let logs = ["a", "b", "silent"].map(|name| format!("Makefile:9: update target '{name}.log' due to: {name}\n"));
        assert_eq!(of_automake(&(logs.concat() + automake)), [""; 0]);
    }

    #[test]
    fn a_target_that_makes_a_file_or_starts_make_is_no_test() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("program"), "").unwrap();
        let enter = format!("make: Entering directory '{}'", folder.path().display());
        let trace = format!(
            "{enter}\nMakefile:2: target 'check' does not exist\n{enter}\nMakefile:3: update target 'program' due to: a.c\n\
             Makefile:4: update target 'sums' due to: program\nno line endMakefile:5: target 'a b' does not exist\n\
             make[1]: Leaving directory 'x'\nMakefile:6: target 'scales' does not exist\n"
        );
        assert_eq!(of_make(&trace), ["sums", "scales"]);
        let with_tests =
            format!("{trace}Makefile:7: target 'test-a' does not exist\nMakefile:8: target 'b_check' does not exist");
        assert_eq!(of_make(&with_tests), ["test-a", "b_check"]);
    }
}
