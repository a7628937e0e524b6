//! Reads a launch from what the hook says of one of Gradle's `Test` tasks.

use std::path::PathBuf;

use anyhow::Result;
use regex::Regex;
use sievert_project::workspace::Workspace;

use super::launch::FILTERS;
use super::{Framework, HookLines, TestLaunch, test_classes};

pub fn read(said: &HookLines, workspace: &Workspace) -> Result<TestLaunch> {
    let mut launch = TestLaunch::named(said.one("module")?.as_ref(), &said.one("suite")?, workspace);
    launch.java = said.one("java")?.into();
    launch.folder = said.one("dir")?.into();
    launch.options = said.all("option");
    launch.class_path = said.all("path").into_iter().map(PathBuf::from).collect();
    launch.is_isolated = said.has("isolated");
    launch.unsupported = said.one("unsupported").ok();
    launch.filters = FILTERS.iter().map(|name| (name.to_string(), said.all(name))).collect();
    for variable in said.rows("variable") {
        launch.add_variable(&variable[0], &variable[1]);
    }

    let framework = said.one("framework")?;
    let known = [Framework::Platform, Framework::TestNg].into_iter().find(|known| known.name() == framework);
    launch.framework = known.unwrap_or_default();
    let has_launcher = launch.class_path.iter().any(|jar| jar.to_string_lossy().contains("junit-platform-launcher"));
    if launch.framework == Framework::Platform && !has_launcher {
        launch.class_path.extend(said.all("spare-launcher").into_iter().map(PathBuf::from));
    }

    launch.classes = said.all("test");
    test_classes::keep_only_tests(&mut launch);
    apply_name_filters(&mut launch, said)?;
    Ok(launch)
}

/// A filter that takes only some methods of a class makes the launch unsupported.
fn apply_name_filters(launch: &mut TestLaunch, said: &HookLines) -> Result<()> {
    let patterns = |key| said.all(key).iter().map(|pattern| compile(pattern)).collect::<Result<Vec<_>>>();
    let wanted = [patterns("named")?, patterns("named-on-command-line")?];
    let unwanted = patterns("not-named")?;
    if wanted.iter().all(Vec::is_empty) && unwanted.is_empty() {
        return Ok(());
    }
    for class in std::mem::take(&mut launch.classes) {
        let runs = |method: &String| {
            let matches = |pattern: &Regex| pattern.is_match(&class) || pattern.is_match(&format!("{class}.{method}"));
            wanted.iter().all(|list| list.is_empty() || list.iter().any(matches)) && !unwanted.iter().any(matches)
        };
        let methods = test_classes::method_names(launch, &class);
        if methods.iter().any(runs) {
            if !methods.iter().all(runs) {
                launch.unsupported = Some("only some methods of a class are chosen".into());
            }
            launch.classes.push(class);
        }
    }
    Ok(())
}

/// A `*` stands for any text. A pattern that starts with a capital letter may leave the package out.
fn compile(pattern: &str) -> Result<Regex> {
    let package = if pattern.starts_with(char::is_uppercase) { r"(.*\.)?" } else { "" };
    let pieces: Vec<String> = pattern.split('*').map(regex::escape).collect();
    Ok(Regex::new(&format!("^{package}{}$", pieces.join(".*")))?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pattern_may_leave_out_the_package_only_if_it_starts_with_a_capital() {
        let matches = |pattern, name| super::compile(pattern).unwrap().is_match(name);
        assert!(matches("CartTest", "shop.CartTest") && matches("*.Cart*", "shop.CartTest.total"));
        assert!(!matches("CartTest", "shop.BigCartTest") && !matches("hop.*", "shop.CartTest"));
    }
}
