use sievert_model::record::DependencyKind;

use super::*;

fn fact(name: &str, content: usize) -> Fact {
    Fact { dependency: Dependency::new(DependencyKind::File, name), checksum: Checksum::of(content.to_le_bytes()) }
}

/// Adds a record that depends on a file which never changes, and on one with this content.
fn add(history: &mut History, content: usize, outcome: TestOutcome) -> bool {
    let facts = [fact("fixed", 0), fact("edited", content)];
    let tables = TableView { facts: &facts, routes: &[Route::Direct], states: &[], method_sets: &[MethodSet::Whole] };
    let entries = (0..2).map(|fact| RecordEntry { fact, route: 0, users: 0 }).collect();
    let record = Record { outcome, entries, ..Record::new("test") };
    history.add(KeptRecord { record, providers: Vec::new(), company: Marks::default() }, tables)
}

fn versions_that_hold(history: &History, content: usize) -> Vec<usize> {
    let staleness = history.staleness(|it| Ok(*it == fact("fixed", 0) || *it == fact("edited", content)));
    (0..staleness.len()).filter(|&version| staleness[version].methods.is_empty()).collect()
}

#[test]
fn the_oldest_version_goes_with_all_that_only_it_had() {
    let mut history = History::default();
    for content in 0..=MOST_VERSIONS {
        assert!(add(&mut history, content, TestOutcome::Passed));
    }
    assert_eq!(versions_that_hold(&history, 0), [0; 0]);
    assert_eq!(versions_that_hold(&history, 1), [0]);
    assert_eq!(versions_that_hold(&history, MOST_VERSIONS), [MOST_VERSIONS - 1]);
    assert_eq!(history.facts.len(), 1 + MOST_VERSIONS);
}

#[test]
fn the_same_record_again_is_no_news_and_becomes_the_newest() {
    let mut history = History::default();
    add(&mut history, 1, TestOutcome::Passed);
    add(&mut history, 2, TestOutcome::Passed);
    assert!(!add(&mut history, 1, TestOutcome::Passed));
    assert_eq!(versions_that_hold(&history, 1), [1]);
}

#[test]
fn a_pass_settles_only_a_failure_on_the_same_facts() {
    let mut history = History::default();
    add(&mut history, 1, TestOutcome::Failed);
    add(&mut history, 2, TestOutcome::Failed);
    assert!(add(&mut history, 1, TestOutcome::Passed));
    history.forget_failures_like_newest();
    assert_eq!([versions_that_hold(&history, 2), versions_that_hold(&history, 1)], [[0], [1]]);
    assert!(history.failure_of(0).is_some());
}

#[test]
fn a_fact_that_cannot_be_checked_spoils_only_passes() {
    let mut history = History::default();
    add(&mut history, 1, TestOutcome::Failed);
    add(&mut history, 1, TestOutcome::Passed);
    let staleness = history.staleness(|_| anyhow::bail!("it cannot be read"));
    assert!(staleness[0].methods.is_empty() && staleness[1].methods.is_whole());
}

#[test]
fn no_bytes_crash_their_reader_even_with_a_right_checksum() {
    let mut history = History::default();
    add(&mut history, 1, TestOutcome::Passed);
    add(&mut history, 2, TestOutcome::Failed);
    let bytes = history.encode().unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..3000 {
        let mut content = bytes[..bytes.len() - size_of::<Checksum>()].to_vec();
        let position = random.usize(..content.len());
        content[position] = random.u8(..);
        content.extend(Checksum::of(&content).0);
        match History::decode(&content) {
            Ok(damaged) => {
                versions_that_hold(&damaged, 1);
                History::default().add_all(&damaged);
            }
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 1000, "{refused}");
}

/// Stores and shares hold this form.
#[test]
fn the_encoded_form_stays_as_it_is() {
    let mut history = History::default();
    add(&mut history, 1, TestOutcome::Passed);
    assert_eq!(Checksum::of(history.encode().unwrap()).to_string(), "4336d791455a3386815109f1ea51ddfd");
}
