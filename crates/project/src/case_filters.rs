//! How each test framework, and make, lists its cases and is made to run only some of them.
//!
//! To add one, give it a row in [`FILTERS`], a sample of its listing in `listings.rs`, and a program in
//! `tests/mutation/frameworks.rs`. A wrong row costs only time: no part is used unless the parts add up to the whole.

mod listings;

use std::fs;

use memchr::memmem;
use sievert_model::test::Invocation;

/// One way to run only some cases of a test.
pub struct CaseFilter {
    pub name: &'static str,
    sign: Sign,
    pub listing: Listing,
    /// Reads the cases' names, in the order in which they run, from all that the listing printed.
    pub cases_in: fn(&str) -> Vec<String>,
    /// How the names of the framework's own functions and variables start, without C++'s `_ZN`. Selection skips single
    /// cases only if this is not empty. So it must be empty for a framework that hands its cases a shared pointer.
    pub own_names: &'static [&'static str],
    /// `None` if it cannot express that choice.
    choose: fn(&Choice) -> Option<Vec<Addition>>,
}

/// What shows that a test may have a filter.
enum Sign {
    /// The test is a program that holds one of these texts.
    InProgram(&'static [&'static str]),
    /// Its command calls make. Each case is then a process of its own, or several.
    CallsMake,
}

pub enum Listing {
    /// With these arguments, the program prints its cases and runs none.
    Asked(&'static [&'static str]),
    /// The test names its cases as it runs them, if it has these variables.
    WhileRunning(&'static [(&'static str, &'static str)]),
}

/// All the cases of a test, each either chosen to run or not.
pub struct Choice<'a> {
    pub chosen: Vec<&'a str>,
    pub others: Vec<&'a str>,
}

enum Addition {
    Argument(String),
    Variable(&'static str, String),
}

const GOOGLE_TEST: &str = "GoogleTest";
/// A pattern that no case matches.
const NOTHING: &str = "sievert-no-case";
/// GNU make adds these options to its own, and hands them down to the makes that it starts.
const MAKE_OPTIONS: &str = "GNUMAKEFLAGS";
const TRACE_OF_MAKE: Listing = Listing::WhileRunning(&[(MAKE_OPTIONS, "--trace --print-directory")]);

/// The first that splits a test is used.
pub static FILTERS: [CaseFilter; 11] = [
    CaseFilter {
        name: GOOGLE_TEST,
        sign: Sign::InProgram(&["gtest_list_tests", "_ZN7testing4Test"]),
        listing: Listing::Asked(&["--gtest_list_tests"]),
        cases_in: listings::of_google_test,
        own_names: &["7testing"],
        choose: |choice| argument(format!("--gtest_filter={}", choice.joined(":", str::to_owned))),
    },
    CaseFilter {
        name: "Catch2",
        sign: Sign::InProgram(&["--list-test-names-only"]),
        listing: Listing::Asked(&["--list-test-names-only"]),
        cases_in: listings::of_catch,
        own_names: &["5Catch"],
        choose: |choice| argument(choice.joined(",", for_catch)),
    },
    CaseFilter {
        name: "Catch2 3",
        sign: Sign::InProgram(&["--allow-running-no-tests", "libCatch2"]),
        listing: Listing::Asked(&["--list-tests", "--verbosity", "quiet"]),
        cases_in: listings::of_catch,
        own_names: &["5Catch"],
        choose: |choice| argument(choice.joined(",", for_catch)),
    },
    CaseFilter {
        name: "doctest",
        sign: Sign::InProgram(&["dt-list-test-cases"]),
        listing: Listing::Asked(&["--dt-list-test-cases"]),
        cases_in: listings::of_doctest,
        own_names: &["7doctest", "28doctest_detail_test_suite_ns"],
        choose: |choice| argument(format!("--dt-test-case={}", choice.joined(",", |name| escaped(name, "\\,")))),
    },
    CaseFilter {
        name: "Boost.Test",
        sign: Sign::InProgram(&["BOOST_TEST_RUN_FILTERS", "libboost_unit_test_framework"]),
        listing: Listing::Asked(&["--list_content"]),
        cases_in: listings::of_boost,
        own_names: &["5boost9unit_test", "5boost10test_tools"],
        choose: |choice| argument(format!("--run_test={}", choice.joined(":", str::to_owned))),
    },
    CaseFilter {
        name: "CMocka",
        sign: Sign::InProgram(&["_cmocka_run_group_tests"]),
        listing: Listing::WhileRunning(&[]),
        cases_in: listings::of_cmocka,
        own_names: &[],
        // Sievert's runtime hands it to `cmocka_set_test_filter`.
        choose: |choice| variable("SIEVERT_CMOCKA_FILTER", choice.only()?.to_owned()),
    },
    CaseFilter {
        name: "Check",
        sign: Sign::InProgram(&["srunner_run"]),
        listing: Listing::WhileRunning(&[("CK_TAP_LOG_FILE_NAME", "-")]),
        cases_in: listings::of_check,
        own_names: &[],
        choose: |choice| variable("CK_RUN_CASE", choice.only()?.to_owned()),
    },
    CaseFilter {
        name: "Criterion",
        sign: Sign::InProgram(&["libcriterion", "criterion_run_all_tests"]),
        listing: Listing::Asked(&["--list", "--ascii"]),
        cases_in: listings::of_criterion,
        own_names: &[],
        choose: |choice| argument(format!("--filter=@({})", choice.joined("|", |name| name.replace("::", "/")))),
    },
    CaseFilter {
        name: "GLib",
        sign: Sign::InProgram(&["g_test_run"]),
        listing: Listing::Asked(&["-l"]),
        cases_in: listings::of_glib,
        own_names: &["g_test_init", "g_test_add_func", "g_test_run", "g_assertion_message"],
        choose: |choice| {
            let skips = choice.others.iter().flat_map(|path| ["-s", path]);
            Some(skips.map(|word| Addition::Argument(word.to_owned())).collect())
        },
    },
    CaseFilter {
        name: "Automake",
        sign: Sign::CallsMake,
        listing: TRACE_OF_MAKE,
        cases_in: listings::of_automake,
        own_names: &[],
        choose: |choice| variable(MAKE_OPTIONS, format!("TESTS={}", choice.chosen.join("\\ "))),
    },
    CaseFilter {
        name: "make",
        sign: Sign::CallsMake,
        listing: TRACE_OF_MAKE,
        cases_in: listings::of_make,
        own_names: &[],
        // The command stays the user's, so its variables and ignored errors do too. Only the others' recipes do nothing.
        choose: |choice| {
            variable(MAKE_OPTIONS, format!("--eval={}:\\ private\\ SHELL=true", choice.others.join("\\ ")))
        },
    },
];

fn argument(word: String) -> Option<Vec<Addition>> {
    Some(vec![Addition::Argument(word)])
}

fn variable(name: &'static str, value: String) -> Option<Vec<Addition>> {
    Some(vec![Addition::Variable(name, value)])
}

/// `name`, with a backslash before each of the `special` characters.
fn escaped(name: &str, special: &str) -> String {
    let mut text = String::new();
    for character in name.chars() {
        if special.contains(character) {
            text.push('\\');
        }
        text.push(character);
    }
    text
}

/// In quotes, a name may start with a dash or a tilde.
fn for_catch(name: &str) -> String {
    format!("\"{}\"", escaped(name, "\\,[]\""))
}

impl Choice<'_> {
    fn joined(&self, separator: &str, spell: fn(&str) -> String) -> String {
        if self.chosen.is_empty() {
            return spell(NOTHING);
        }
        self.chosen.iter().map(|name| spell(name)).collect::<Vec<_>>().join(separator)
    }

    /// For a filter that takes one name.
    fn only(&self) -> Option<&str> {
        match self.chosen.as_slice() {
            [] => Some(NOTHING),
            [name] => Some(name),
            _ => None,
        }
    }
}

/// The positions in [`FILTERS`] of those that `command` may have.
pub fn possible_for(command: &Invocation) -> Vec<usize> {
    let is_make = |word: &str| matches!(word.rsplit('/').next(), Some("make" | "gmake"));
    let calls_make = command.argv.iter().flat_map(|word| word.split_whitespace()).any(is_make);
    // A command without a slash is one of the machine's, and one that cannot be read has no filter.
    let path = Some(&command.argv[0]).filter(|name| name.contains('/'));
    let program = path.and_then(|path| fs::read(command.folder.join(path)).ok()).unwrap_or_default();
    let is_compiled = program.starts_with(sievert_sys::files::ELF);
    let fits = |position: &usize| match FILTERS[*position].sign {
        Sign::InProgram(texts) => {
            is_compiled && texts.iter().any(|text| memmem::find(&program, text.as_bytes()).is_some())
        }
        Sign::CallsMake => calls_make,
    };
    (0..FILTERS.len()).filter(fits).collect()
}

impl CaseFilter {
    /// Whether a case can leave something in memory for a later one.
    pub fn shares_memory(&self) -> bool {
        !matches!(self.sign, Sign::CallsMake)
    }

    /// GoogleTest names a case with a parameter as in `Few/Sums.Add/0`. Its value may point to what other cases have too.
    pub fn may_share_parameter(&self, case: &str) -> bool {
        self.name == GOOGLE_TEST && case.contains('/')
    }

    /// `command`, made to list its cases.
    pub fn to_list(&self, command: &Invocation) -> Invocation {
        let additions = match self.listing {
            Listing::Asked(words) => words.iter().map(|word| Addition::Argument(word.to_string())).collect(),
            Listing::WhileRunning(variables) => {
                variables.iter().map(|(name, value)| Addition::Variable(name, value.to_string())).collect()
            }
        };
        with(command, additions)
    }

    /// `command`, made to run only the chosen cases. `None` if this filter cannot express that choice.
    pub fn to_run(&self, command: &Invocation, choice: &Choice) -> Option<Invocation> {
        Some(with(command, (self.choose)(choice)?))
    }
}

fn with(command: &Invocation, additions: Vec<Addition>) -> Invocation {
    let mut command = command.clone();
    for addition in additions {
        match addition {
            Addition::Argument(word) => command.argv.push(word),
            Addition::Variable(name, value) => command.env.push((name.to_owned(), Some(value))),
        }
    }
    command
}
