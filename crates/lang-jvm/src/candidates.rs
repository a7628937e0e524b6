//! The classes that a build tool offers, seen as tests.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::classfile::ABSTRACT;
use super::classpath::ClassPath;
use super::launch::Offer;

/// TestNG runs methods with these annotations for the sake of other classes.
const SHARED_CONFIGURATION: &[&str] =
    &["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups", "Listeners"];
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
    let has = |class| class_path.place_of(class).is_some();
    // Only the JUnit Platform lets other annotations than a framework's own mark a test.
    let is_closed =
        (has("org.junit.Test") || has("org.testng.TestNG")) && !has("org.junit.platform.commons.JUnitException");
    let may_mark = |annotation: &String| match is_closed {
        true => annotation.starts_with("org.junit.") || annotation.starts_with(TESTNG),
        false => !annotation.starts_with("java.") && annotation != "kotlin.Metadata",
    };
    let holds = |class: &str| -> Result<bool> {
        let hierarchy = class_path.hierarchy(class)?;
        let Some(own) = hierarchy.first() else { return Ok(true) };
        let marked = hierarchy.iter().any(|outline| {
            outline.annotations.iter().any(may_mark)
                || outline.methods.iter().any(|it| it.key.starts_with("test") || it.key.starts_with("suite("))
                || class_path.place_of(&outline.name).is_some_and(|place| place.is_jar())
        });
        let nested = own.members.iter().any(|member| member.len() > class.len() && may_hold_tests(class_path, member));
        Ok(marked && own.access & ABSTRACT == 0
            || nested
            || own.annotations.iter().any(|it| it.ends_with(".RunWith") || it.ends_with(".Suite")))
    };
    holds(class).unwrap_or(true)
}

/// Whether tests may be nested in the class, or in one that it extends.
pub fn may_nest_tests(class_path: &ClassPath, class: &str) -> bool {
    class_path.hierarchy(class).map_or(true, |hierarchy| {
        hierarchy.iter().flat_map(|outline| &outline.members).any(|member| may_hold_tests(class_path, member))
    })
}

/// Whether the class makes tests that run under other names, so that its own record would not cover them.
pub fn makes_other_tests(class_path: &ClassPath, class: &str) -> Result<bool> {
    let hierarchy = class_path.hierarchy(class)?;
    let has_suite = |index: usize| hierarchy[index].methods.iter().any(|it| it.key.starts_with("suite()Ljunit/"));
    let inherits_suite = (0..hierarchy.len()).find(|&index| has_suite(index)).is_some_and(|index| index > 0);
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

/// The skipped TestNG classes without which the selected ones would not run as they do in a full run, each with
/// one that needs it.
pub fn testng_prerequisites<'a>(
    class_path: &ClassPath,
    selected: &[&'a str],
    skipped: &[&'a str],
) -> Result<Vec<(&'a str, &'a str)>> {
    let Some(&first) = selected.first().filter(|_| class_path.place_of("org.testng.TestNG").is_some()) else {
        return Ok(Vec::new());
    };
    let mut configured = BTreeSet::new();
    let mut needed = Vec::new();
    for (&test, is_selected) in selected.iter().map(|it| (it, true)).chain(skipped.iter().map(|it| (it, false))) {
        let hierarchy = class_path.hierarchy(test)?;
        let configuring = hierarchy.iter().filter(|class| {
            let mut names = class.annotations.iter().filter_map(|annotation| annotation.strip_prefix(TESTNG));
            names.any(|name| SHARED_CONFIGURATION.contains(&name))
        });
        let adds_configuration = configuring.filter(|class| configured.insert(class.name.clone())).count() > 0;
        if adds_configuration && !is_selected {
            needed.push((test, first));
        }
        if (is_selected || adds_configuration) && depends_on_other_tests(class_path, test)? {
            return Ok(skipped.iter().map(|&other| (other, test)).collect());
        }
    }
    Ok(needed)
}
