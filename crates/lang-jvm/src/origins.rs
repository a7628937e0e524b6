//! Whose jars are on a class path. The agent judges a class by that, since a project may use any package.

use std::fs;
use std::path::{Path, PathBuf};

use super::classpath::ClassPath;

/// How the jars of frameworks, runners, loggers and Sievert itself are named.
const KNOWN_NAMES: &[&str] = &[
    "ant-",
    "ant.jar",
    "byte-buddy",
    "commons-logging",
    "jacoco",
    "jcl-over-slf4j",
    "jcommander",
    "jul-to-slf4j",
    "junit",
    "log4j",
    "logback",
    "mockito",
    "opentest4j",
    "org.jacoco",
    "sievert-",
    "slf4j",
    "spring-jcl",
    "testng",
];

/// A jar of any name that has one of these is a framework's.
const LAUNCHERS: &[&str] =
    &["org.junit.runner.JUnitCore", "org.junit.platform.console.ConsoleLauncher", "org.testng.TestNG"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    /// Its classes are what their packages say.
    Known,
    /// The project asked for it, so none of it is a build tool at its own business.
    Library,
    /// All of it is the project's code, as a folder is.
    Project,
}

/// The agent's orders about the jars among `paths`, which may be relative to `root`. See `Origins.java`.
pub fn orders(root: &Path, paths: &[PathBuf]) -> Vec<String> {
    let mut orders = Vec::new();
    for jar in paths.iter().map(|path| root.join(path)).filter(|path| path.is_file()) {
        let order = match origin(root, &jar) {
            Origin::Known => continue,
            Origin::Library => "library-jar",
            Origin::Project => "project-jar",
        };
        // No JVM can load a class from a path that cannot be resolved.
        let real = fs::canonicalize(&jar).unwrap_or(jar);
        orders.push(format!("{order}\t{}", real.display()));
    }
    orders
}

fn origin(root: &Path, jar: &Path) -> Origin {
    let is_inside = jar.starts_with(root);
    let is_built = jar.parent().is_some_and(|folder| folder.ends_with("target") || folder.ends_with("build/libs"));
    if is_inside && is_built {
        return Origin::Project;
    }
    let name = jar.file_name().unwrap_or_default().to_string_lossy();
    if KNOWN_NAMES.iter().any(|known| name.starts_with(known)) {
        return Origin::Known;
    }
    if !is_inside {
        return Origin::Library;
    }
    // In doubt it is the project's, of which the most is recorded.
    let has_launcher = ClassPath::open(&[jar.to_owned()])
        .is_ok_and(|content| LAUNCHERS.iter().any(|class| content.place_of(class).is_some()));
    if has_launcher { Origin::Known } else { Origin::Project }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_jar(path: &Path, entry: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut jar = zip::ZipWriter::new(fs::File::create(path).unwrap());
        jar.start_file(entry, zip::write::SimpleFileOptions::default()).unwrap();
        jar.finish().unwrap();
    }

    #[test]
    fn a_jar_is_judged_by_its_place_and_not_by_its_packages() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        for (jar, entry, expected) in [
            ("project/core/target/junit-extras.jar", "org/junit/extras/A.class", Origin::Project),
            ("project/dist/plugin.jar", "org/gradle/sample/A.class", Origin::Project),
            ("project/lib/junit-4.13.jar", "org/junit/Test.class", Origin::Known),
            ("project/lib/all-in-one.jar", "org/junit/runner/JUnitCore.class", Origin::Known),
            ("repository/gradle-api.jar", "org/gradle/api/Project.class", Origin::Library),
            ("repository/ant-junit.jar", "org/apache/tools/ant/A.class", Origin::Known),
        ] {
            let path = folder.path().join(jar);
            write_jar(&path, entry);
            assert_eq!(origin(&root, &path), expected, "{jar}");
        }
    }

    #[test]
    fn a_jar_under_the_root_that_cannot_be_read_is_the_projects() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("broken.jar"), "PK").unwrap();
        assert!(orders(root.path(), &["broken.jar".into()])[0].starts_with("project-jar"));
    }
}
