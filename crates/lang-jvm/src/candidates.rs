//! The classes that a build tool offers, seen as tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::classfile::ABSTRACT;
use super::classfile::outline::ClassOutline;
use super::classpath::ClassPath;
use super::launch::Offer;

/// TestNG runs methods with these annotations for the sake of other classes.
const SHARED_CONFIGURATION: &[&str] =
    &["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups", "Listeners"];
/// These say in which order the methods of a class run.
const ORDERS: &[&str] =
    &["org.junit.FixMethodOrder", "org.junit.jupiter.api.Order", "org.junit.jupiter.api.TestMethodOrder"];
const TESTNG: &str = "org.testng.annotations.";

/// Each test, with the offered classes that belong to it: itself and those nested in it.
pub struct Candidates(BTreeMap<String, Vec<String>>);

impl Candidates {
    pub fn new(classes: &[String]) -> Self {
        let mut candidates = Self(BTreeMap::new());
        // In this order an outer class comes before those nested in it.
        for class in classes.iter().collect::<BTreeSet<_>>() {
            let owner = candidates.owner(class);
            candidates.0.entry(owner).or_default().push(class.clone());
        }
        candidates
    }

    /// Tests that are known by name only, and have no parts.
    pub fn flat(tests: impl Iterator<Item = String>) -> Self {
        Self(tests.map(|test| (test.clone(), vec![test])).collect())
    }

    /// The outermost test that `class` is nested in, or else itself.
    pub fn owner(&self, class: &str) -> String {
        let mut outer = class.match_indices('$').map(|(at, _)| &class[..at]);
        outer.find(|outer| self.0.contains_key(*outer)).unwrap_or(class).to_owned()
    }

    pub fn tests(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub fn contains(&self, test: &str) -> bool {
        self.0.contains_key(test)
    }

    pub fn classes_of(&self, test: &str) -> &[String] {
        self.0.get(test).map_or(&[], Vec::as_slice)
    }

    /// Whether each class that runs, runs whole.
    pub fn run_whole(&self, offer: &Offer) -> bool {
        let names_class = |filter: &String| self.0.keys().any(|it| it == filter || it.ends_with(&format!(".{filter}")));
        !offer.partial && (!offer.ambiguous_filters || offer.filters.iter().all(names_class))
    }
}

/// Whether any framework could find a test in the class. In doubt, it could.
pub fn may_hold_tests(class_path: &ClassPath, class: &str) -> bool {
    let Ok(hierarchy) = class_path.hierarchy(class) else { return true };
    let Some(own) = hierarchy.first() else { return true };
    let is_concrete = own.access & ABSTRACT == 0;
    if is_concrete && hierarchy.iter().any(|outline| may_declare_tests(class_path, outline)) {
        return true;
    }
    // A nested class has a longer name, so even a damaged class file cannot send this round in a circle.
    let mut nested = own.members.iter().filter(|member| member.len() > class.len());
    let has_runner = own.annotations.iter().any(|it| it.ends_with(".RunWith") || it.ends_with(".Suite"));
    has_runner || nested.any(|member| may_hold_tests(class_path, member))
}

/// Whether the class itself has an annotation or a method that could make a test. One from a jar always could.
fn may_declare_tests(class_path: &ClassPath, class: &ClassOutline) -> bool {
    class.annotations.iter().any(|annotation| may_mark_test(class_path, annotation))
        || class.methods.iter().any(|method| method.key.starts_with("test") || method.key.starts_with("suite("))
        || class_path.place_of(&class.name).is_some_and(|place| place.is_jar())
}

fn may_mark_test(class_path: &ClassPath, annotation: &str) -> bool {
    let has = |class| class_path.place_of(class).is_some();
    // Only the JUnit Platform lets other annotations than a framework's own mark a test.
    let has_older_framework = has("org.junit.Test") || has("org.testng.TestNG");
    if has_older_framework && !has("org.junit.platform.commons.JUnitException") {
        return annotation.starts_with("org.junit.") || annotation.starts_with(TESTNG);
    }
    !annotation.starts_with("java.") && annotation != "kotlin.Metadata"
}

/// Whether tests may be nested in the class, or in one that it extends.
pub fn may_nest_tests(class_path: &ClassPath, class: &str) -> bool {
    let Ok(hierarchy) = class_path.hierarchy(class) else { return true };
    hierarchy.iter().flat_map(|outline| &outline.members).any(|member| may_hold_tests(class_path, member))
}

/// Whether the class makes tests that run under other names, so that its own record would not cover them.
pub fn makes_other_tests(class_path: &ClassPath, class: &str) -> Result<bool> {
    let hierarchy = class_path.hierarchy(class)?;
    let has_suite = |class: &ClassOutline| class.methods.iter().any(|method| method.key.starts_with("suite()Ljunit/"));
    let inherits_suite = hierarchy.iter().position(|class| has_suite(class)).is_some_and(|index| index > 0);
    Ok(inherits_suite || hierarchy.iter().any(|it| it.annotations.contains(&format!("{TESTNG}Factory"))))
}

/// Whether the class's annotations have TestNG look for groups, or for methods of another class.
pub fn depends_on_other_tests(class_path: &ClassPath, class: &str) -> Result<bool> {
    if class_path.place_of("org.testng.TestNG").is_none() {
        return Ok(false);
    }
    let hierarchy = class_path.hierarchy(class)?;
    let mut prerequisites = hierarchy.iter().flat_map(|class| &class.prerequisites);
    Ok(prerequisites.any(|(element, value)| element == "dependsOnGroups" || value.contains('.')))
}

/// Whether the class orders its methods, or makes one depend on another. They may then rely on each other in ways that
/// Sievert cannot see. In doubt, it does.
pub fn declares_order(class_path: &ClassPath, class: &str) -> bool {
    let mut pending = vec![class.to_owned()];
    let mut seen = BTreeSet::new();
    while let Some(name) = pending.pop() {
        let Ok(hierarchy) = class_path.hierarchy(&name) else { return true };
        for outline in hierarchy {
            if ORDERS.contains(&outline.name.as_str()) || outline.has_priorities || !outline.prerequisites.is_empty() {
                return true;
            }
            // An annotation of the project's may stand for others.
            pending.extend(outline.annotations.iter().filter(|it| seen.insert((*it).clone())).cloned());
        }
    }
    false
}

/// Whether TestNG may wait for the methods of other classes on behalf of this one, so that none can be left out.
pub fn waits_for_other_methods(class_path: &ClassPath, class: &str) -> Result<bool> {
    if class_path.place_of("org.testng.TestNG").is_none() {
        return Ok(false);
    }
    let hierarchy = class_path.hierarchy(class)?;
    let mut annotations = hierarchy.iter().flat_map(|class| &class.annotations);
    let configures_groups = annotations.any(|it| it.starts_with(TESTNG) && it.ends_with("Groups"));
    Ok(configures_groups || depends_on_other_tests(class_path, class)?)
}

/// The skipped TestNG classes without which the selected ones would not run as they do in a full run, each with
/// one that needs it.
pub fn testng_prerequisites<'a>(
    class_path: &ClassPath,
    selected: &[&'a str],
    skipped: &[&'a str],
) -> Result<Vec<(&'a str, &'a str)>> {
    let Some(&first) = selected.first() else { return Ok(Vec::new()) };
    if class_path.place_of("org.testng.TestNG").is_none() {
        return Ok(Vec::new());
    }
    // Which tests a test depends on is not worked out, so it needs them all.
    let all_skipped_for = |test: &'a str| skipped.iter().map(|&other| (other, test)).collect();

    let mut configured = BTreeSet::new();
    for &test in selected {
        configured.extend(shared_configurers(class_path, test)?);
        if depends_on_other_tests(class_path, test)? {
            return Ok(all_skipped_for(test));
        }
    }
    let mut needed = Vec::new();
    for &test in skipped {
        let configurers = shared_configurers(class_path, test)?;
        if configurers.is_subset(&configured) {
            continue;
        }
        if depends_on_other_tests(class_path, test)? {
            return Ok(all_skipped_for(test));
        }
        configured.extend(configurers);
        needed.push((test, first));
    }
    Ok(needed)
}

/// Those of the test's class and its supertypes that have methods which TestNG runs for the sake of other classes.
fn shared_configurers(class_path: &ClassPath, test: &str) -> Result<BTreeSet<String>> {
    let mut configurers = BTreeSet::new();
    for class in class_path.hierarchy(test)? {
        let mut names = class.annotations.iter().filter_map(|annotation| annotation.strip_prefix(TESTNG));
        if names.any(|name| SHARED_CONFIGURATION.contains(&name)) {
            configurers.insert(class.name.clone());
        }
    }
    Ok(configurers)
}
