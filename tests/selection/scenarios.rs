//! Ways in which a change can reach a test, and ways in which it only seems to.
//!
//! Each package of `fixtures/scenarios` has a `BTest` that passes, often after an `ATest`. Its comments give the
//! change and the reason that Sievert must give; `after/` has the changes to other files. All the scenarios
//! share each JVM, and the reason shows that none is selected on account of another. Each is tried at both
//! granularities.

use std::collections::BTreeMap;
use std::fs;
use std::sync::LazyLock;

use regex::Regex;

use crate::project::{Project, words};
use crate::tools::{QUICK_JVM, fixtures, library};

/// For each test class that ran, whether it passed.
type Outcomes = BTreeMap<String, bool>;

struct Runs {
    plain: Outcomes,
    plain_after: Outcomes,
    by_class: Selections,
    by_method: Selections,
}

#[derive(Default)]
struct Selections {
    first: Outcomes,
    unchanged: Outcomes,
    after: Outcomes,
    reasons: BTreeMap<String, String>,
}

impl Runs {
    fn both(&self) -> [&Selections; 2] {
        [&self.by_class, &self.by_method]
    }
}

static RUNS: LazyLock<Runs> = LazyLock::new(|| {
    let mut project = Project::new("scenarios/before");
    project.jars = library("junit5");
    let command = words(&format!(
        "java {QUICK_JVM} -jar '{}' execute -cp first-classes:classes:resources --scan-classpath classes \
         --reports-dir reports --config junit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$ClassName",
        project.jars
    ));
    project.javac("src", "classes", &[]);
    let plain = outcomes(&project, || project.run(&command).passed());
    let wrap =
        |action: &str, unit: &str| project.wrap(&format!("--store {unit} {action} --granularity {unit}"), &command);
    let mut selections = ["class", "method"].map(|unit| {
        let first = outcomes(&project, || wrap("test", unit).passed().lacks("warning: "));
        let unchanged = outcomes(&project, || wrap("test", unit).passed());
        (unit, Selections { first, unchanged, ..Selections::default() })
    });

    for entry in fs::read_dir(project.path("src")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(change) = directive(&name, "change") {
            let (old, new) = change.split_once(" => ").unwrap();
            let file = format!("src/{name}/Scenario.java");
            project.edit(&file, &change, "");
            project.edit(&file, old, &new.replace("\\n", "\n"));
        }
    }
    project.copy(&fixtures().join("scenarios/after"), "");
    project.javac("src", "classes", &[]);
    project.javac("first", "first-classes", &[]);
    let text = |line: &serde_json::Value, key: &str| line[key].as_str().unwrap().to_owned();
    for (unit, selections) in &mut selections {
        let reasons = wrap("affected --json", unit).passed().json_lines();
        selections.reasons = reasons.iter().map(|line| (text(line, "test"), text(line, "reason"))).collect();
        selections.after = outcomes(&project, || wrap("test", unit).failed());
    }
    let plain_after = outcomes(&project, || project.run(&command).failed());
    let [(_, by_class), (_, by_method)] = selections;
    Runs { plain, plain_after, by_class, by_method }
});

/// From JUnit's own report.
fn outcomes<T>(project: &Project, run: impl FnOnce() -> T) -> Outcomes {
    fs::remove_dir_all(project.path("reports")).ok();
    run();
    let report = fs::read_to_string(project.path("reports/TEST-junit-jupiter.xml")).unwrap_or_default();
    let case = Regex::new(r#"<testcase [^>]*classname="([\w.]+)[^>]*>\s*<(\w+)"#).unwrap();
    case.captures_iter(&report).map(|case| (case[1].to_owned(), !["failure", "error"].contains(&&case[2]))).collect()
}

fn directive(scenario: &str, key: &str) -> Option<String> {
    let source = fs::read_to_string(fixtures().join(format!("scenarios/before/src/{scenario}/Scenario.java"))).unwrap();
    source.lines().find_map(|line| line.strip_prefix(&format!("// {key}: "))).map(Into::into)
}

fn test_of(scenario: &str) -> &'static String {
    RUNS.plain.keys().find(|test| test.trim_start_matches("javax.") == format!("{scenario}.BTest")).unwrap()
}

fn assert_caught(scenario: &str) {
    let test = test_of(scenario);
    assert_eq!((RUNS.plain[test], RUNS.plain_after[test]), (true, false), "the change must break the test");
    for selections in RUNS.both() {
        assert_eq!(selections.after.get(test), Some(&false), "it must be selected, and fail");
    }
    let (expected, reason) = (directive(scenario, "because").unwrap(), &RUNS.by_class.reasons[test]);
    assert!(reason.contains(&expected), "expected `{expected}`, found `{reason}`");
    // By method, the reason is a part of that class, or of another in the scenario.
    let own = format!("{scenario}.");
    let (expected, reason) =
        (if expected.starts_with("class ") { own } else { expected }, &RUNS.by_method.reasons[test]);
    assert!(reason.contains(&expected), "expected `{expected}`, found `{reason}`");
}

fn assert_skipped(scenario: &str) {
    let test = test_of(scenario);
    assert!(RUNS.plain_after[test]);
    for selections in RUNS.both() {
        assert!(!selections.after.contains_key(test), "{}", selections.reasons[test]);
    }
}

fn assert_skipped_by_method(scenario: &str) {
    let test = test_of(scenario);
    assert_eq!(RUNS.by_class.after.get(test), Some(&true), "the change must reach the class");
    assert!(!RUNS.by_method.after.contains_key(test), "{}", RUNS.by_method.reasons[test]);
}

macro_rules! scenarios {
    ($module:ident, $check:ident: $($name:ident),*) => {
        mod $module {
            $(#[test] fn $name() { super::$check(stringify!($name)) })*
        }
    };
}

scenarios!(catches, assert_caught:
    static_initialiser, lazy_cache, object_of_earlier_test, superclass_of_singleton, inherited_static_field,
    lambda_body, cached_resource, array_cache, field_of_enum_constant, view_of_collection, chain_of_tests,
    field_set_by_reflection, object_kept_by_the_jdk, root_store_of_junit, property_of_earlier_test,
    file_of_earlier_test, cached_bundle, default_method, hierarchy, new_override, hidden_static_method,
    inlined_constant, annotation_array, type_annotation, generic_superclass, parameter_names, type_of_reflected_field,
    line_numbers, class_named_in_text, name_under_javax, data_file, absent_file, folder_listing, linked_file,
    new_class, service_loader, class_path_order, loader_of_its_own, child_process, nested_test, inherited_test,
    parameter_source, other_thread, failing_initialiser, cache_in_object_of_the_jdk, hiding_field, override_of_object,
    override_of_jdk_class, superclass_beats_default, new_initialiser, nested_lambda, reflection_cached_by_the_jdk,
    method_handle, table_filled_by_a_helper, table_filled_through_a_field, table_filled_through_a_getter,
    table_filled_through_a_handle, table_filled_through_reflection, table_filled_by_an_override, table_filled_on_one_path,
    table_filled_by_the_jdk, element_of_a_static_list, iterator_in_a_static_field, lazy_thread_local,
    text_kept_by_to_string, map_that_fills_itself, swapped_lambdas, null_message, file_taken_and_removed
);

scenarios!(skips, assert_skipped:
    comment_and_local_name, compile_time_annotation, shared_constants, restored_locale, later_writer,
    own_files_and_sockets, own_child_processes, invisible_instrumentation, shutdown_hook, table_read_by_a_helper,
    table_read_through_a_field, map_that_is_only_read, object_that_is_only_read, null_without_message
);

scenarios!(skips_by_method, assert_skipped_by_method:
    method_that_did_not_run, unrelated_method, renumbered_lambda, lambda_that_did_not_run, helper_made_private
);

#[test]
fn the_first_run_is_a_plain_run() {
    RUNS.both().iter().for_each(|selections| assert_eq!(selections.first, RUNS.plain));
}

#[test]
fn with_nothing_changed_only_what_cannot_be_traced_runs() {
    for selections in RUNS.both() {
        assert_eq!(Vec::from_iter(selections.unchanged.keys()), ["child_that_writes.BTest", "missing_program.BTest"]);
    }
}

#[test]
fn a_selected_run_shows_every_failure_of_a_full_run() {
    let failures = |outcomes: &'static Outcomes| Vec::from_iter(outcomes.iter().filter(|(_, passed)| !**passed));
    RUNS.both().iter().for_each(|selections| assert_eq!(failures(&selections.after), failures(&RUNS.plain_after)));
}
