//! Tells, without a JVM, which of the classes that a build tool offers cannot be tests.

use std::fs;

use super::{Framework, TestLaunch};
use crate::classfile::outline::ClassOutline;
use crate::classfile::{ABSTRACT, INTERFACE, STATIC, SYNTHETIC};

/// How the names start of annotations that mark no test.
const OTHER_ANNOTATIONS: [&str; 7] =
    ["java.", "javax.", "jakarta.", "kotlin.", "groovy.", "com.google.gson.", "com.fasterxml."];

pub fn keep_only_tests(launch: &mut TestLaunch) {
    let offered = std::mem::take(&mut launch.classes);
    for class in &offered {
        let may_be_test = match outline(launch, class) {
            Some(outline) => can_run(launch, &outline, &offered) && has_sign_of_tests(launch, &outline),
            // It lies in a jar.
            None => true,
        };
        if may_be_test {
            launch.classes.push(class.clone());
        }
    }
}

/// Those of the class itself, of its parents and of its members, without constructors and what the compiler adds.
pub fn method_names(launch: &TestLaunch, class: &str) -> Vec<String> {
    let mut names = Vec::new();
    for outline in family(launch, class) {
        let written = outline.methods.iter().filter(|method| method.access & (SYNTHETIC | STATIC) == 0);
        names.extend(written.filter_map(|method| Some(method.key.split_once('(')?.0.to_owned())));
    }
    names.retain(|name| name != "<init>");
    names
}

fn outline(launch: &TestLaunch, class: &str) -> Option<ClassOutline> {
    let file = format!("{}.class", class.replace('.', "/"));
    let bytes = launch.all_paths().iter().find_map(|folder| fs::read(folder.join(&file)).ok())?;
    ClassOutline::read(&bytes).ok()
}

/// The class, its supertypes and its members, as far as they lie in folders.
fn family(launch: &TestLaunch, class: &str) -> Vec<ClassOutline> {
    let mut family: Vec<ClassOutline> = Vec::new();
    let mut pending = vec![class.to_owned()];
    while let Some(name) = pending.pop() {
        if let Some(next) = outline(launch, &name).filter(|_| family.iter().all(|known| known.name != name)) {
            pending.extend(next.supertypes().chain(&next.members).cloned());
            family.push(next);
        }
    }
    family
}

/// An inner class runs as a part of the class around it.
fn can_run(launch: &TestLaunch, class: &ClassOutline, offered: &[String]) -> bool {
    if class.access & (ABSTRACT | INTERFACE) != 0 {
        return class.annotations.contains("org.junit.runner.RunWith");
    }
    let Some((outer, own_name)) = class.name.rsplit_once('$').filter(|(outer, _)| offered.iter().any(|it| it == outer))
    else {
        return true;
    };
    let is_local = own_name.starts_with(|letter: char| letter.is_ascii_digit());
    let is_inner = class.fields.iter().any(|field| field.name.starts_with("this$"))
        || class.annotations.contains("org.junit.jupiter.api.Nested");
    let has_runner_around = launch.framework == Framework::Junit4
        && outline(launch, outer)
            .is_some_and(|outer| outer.described.contains("org.junit.experimental.runners.Enclosed"));
    !is_local && !is_inner && !has_runner_around
}

fn has_sign_of_tests(launch: &TestLaunch, class: &ClassOutline) -> bool {
    let family = family(launch, &class.name);
    let is_known = |name: &String| name.starts_with("java.") || family.iter().any(|member| member.name == *name);
    family.iter().any(|member| {
        let may_mark_test = |name: &String| !OTHER_ANNOTATIONS.iter().any(|start| name.starts_with(start));
        member.annotations.iter().any(may_mark_test)
            || member.parent.as_ref().is_some_and(|parent| !is_known(parent))
            || member.methods.iter().any(|method| method.key == "suite()Ljunit/framework/Test;")
    })
}
