//! Finds the folders into which Maven or Gradle downloads.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use regex::Regex;
use sievert_sys::environment::account_home;

use crate::tools::Tool;

/// An option that moves a cache. Its first group that matches is the path.
static OPTION: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:maven\.repo\.local=|gradle\.user\.home=|--gradle-user-home[= ])";
    Regex::new(&format!(r#"{name}(?:"([^"]+)"|'([^']+)'|([^\s"']+))"#)).expect("a fixed pattern")
});
static LOCAL_REPOSITORY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?s)<!--.*?-->|<localRepository>\s*(.*?)\s*</localRepository>").expect("a fixed pattern")
});

/// No folder of the result lies in another, or in the project at `root`.
pub fn of(tool: Tool, root: &Path, command: &str) -> Vec<PathBuf> {
    let homes: Vec<PathBuf> = [env::home_dir(), account_home()].into_iter().flatten().collect();
    let mut options = vec![command.to_owned()];
    options.extend(["MAVEN_OPTS", "MAVEN_ARGS", "GRADLE_OPTS"].iter().flat_map(env::var));
    options
        .extend([".mvn/maven.config", ".mvn/jvm.config"].iter().flat_map(|file| fs::read_to_string(root.join(file))));

    let mut caches: Vec<PathBuf> = options.iter().flat_map(|text| captured(&OPTION, text)).map(PathBuf::from).collect();
    if tool == Tool::Maven {
        caches.extend(env::var_os("MAVEN_USER_HOME").map(PathBuf::from));
        for home in &homes {
            caches.push(home.join(".m2"));
            let settings = fs::read_to_string(home.join(".m2/settings.xml")).unwrap_or_default();
            let expand = |path: &str| PathBuf::from(path.replace("${user.home}", &home.to_string_lossy()));
            caches.extend(captured(&LOCAL_REPOSITORY, &settings).map(expand));
        }
    } else if let Some(named) = env::var_os("GRADLE_USER_HOME") {
        caches.push(named.into());
    } else {
        caches.extend(homes.iter().map(|home| home.join(".gradle")));
    }
    // A relative path leads into the copy. So does one under the root, once it is redirected.
    caches.retain(|cache| cache.is_absolute() && !cache.starts_with(root));
    caches.sort();
    caches.dedup_by(|later, earlier| later.starts_with(earlier));
    caches
}

fn captured<'a>(pattern: &'a Regex, text: &'a str) -> impl Iterator<Item = &'a str> {
    pattern.captures_iter(text).filter_map(|found| Some(found.iter().skip(1).flatten().next()?.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cache_that_the_command_moves_is_found_unless_it_is_in_the_project() {
        let caches = |command| of(Tool::Maven, "/own".as_ref(), command);
        assert!(caches("mvn '-Dmaven.repo.local=/else/repo' test").contains(&"/else/repo".into()));
        assert!(caches("mvn -Dmaven.repo.local='/a b' test").contains(&"/a b".into()));
        assert_eq!(caches("mvn -Dmaven.repo.local=/own/repo -Dmaven.repo.local=repo"), caches("mvn"));
    }

    #[test]
    fn a_repository_in_a_comment_does_not_count() {
        let settings = "<!-- <localRepository>/old</localRepository> --><localRepository> /new </localRepository>";
        assert_eq!(Vec::from_iter(captured(&LOCAL_REPOSITORY, settings)), ["/new"]);
    }
}
