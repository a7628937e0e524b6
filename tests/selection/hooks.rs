//! The agent's hooks are in place on every JDK, and the agent notices when one is not.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Cursor, Write};
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::LazyLock;

use zip::write::SimpleFileOptions;

use crate::project::{Output, Project, words};
use crate::tools::{installed, library};

const FOR_JAVA_8: &[&str] = &["--release", "8", "-Xlint:-options"];

/// The native methods of the file API outside the guarded classes, by the start of their names, and why each is
/// accounted for.
const OTHER_NATIVE_CODE: &[(&str, &str)] = &[
    ("java.io.UnixFileSystem.", "File, which is guarded, is the only way to it"),
    ("java.io.Console.", "no path"),
    ("java.io.ObjectInputStream.", "no path"),
    ("java.io.ObjectOutputStream.", "no path"),
    ("java.io.ObjectStreamClass.", "no path"),
    ("java.io.FileDescriptor.", "on a descriptor"),
    ("java.io.FileCleanable.", "on a descriptor"),
    ("sun.nio.fs.UnixCopyFile.transfer", "on descriptors"),
    ("sun.nio.fs.UnixFileSystem.bufferedCopy0", "on descriptors"),
    ("sun.nio.fs.LinuxWatchService.", "its poller has a hook"),
    ("sun.nio.fs.GnomeFileTypeDetector.", "it has a hook"),
    ("sun.nio.fs.MagicFileTypeDetector.", "it has a hook"),
];

/// One launch of the fixture `hooks`.
struct Launch {
    name: String,
    output: String,
    /// The kind and the name of each dependency of `InputsTest`.
    recorded: BTreeSet<String>,
    of_tidy_test: String,
}

impl Launch {
    /// The rest of each line that starts with `word`.
    fn lines(&self, word: &str) -> BTreeSet<&str> {
        self.output.lines().filter_map(|line| line.strip_prefix(word)?.strip_prefix(' ')).collect()
    }
}

fn jdks() -> [String; 3] {
    [installed("jdk8/bin/java"), "java".into(), installed("jdk25/bin/java")]
}

fn archive(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in entries {
        zip.start_file(*name, SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Each JDK with an empty cache of instrumented classes, and then with the cache that it has filled.
static LAUNCHES: LazyLock<Vec<Launch>> = LazyLock::new(|| {
    let mut project = Project::new("hooks");
    let jars = PathBuf::from(project.sievert("jvm path").passed().stdout.trim());
    project.jars = jars.join("sievert-agent.jar").display().to_string();
    project.javac("audit", "boot", FOR_JAVA_8);
    project.jars = library("junit4");
    project.javac("src", "classes", FOR_JAVA_8);
    project.copy(&jars, &format!("cache/sievert/jvm/{}", jars.file_name().unwrap().display()));
    project.variables = vec![("XDG_CACHE_HOME", project.path("cache").display().to_string())];
    for folder in ["links", "tidy"] {
        fs::create_dir(project.path(folder)).unwrap();
    }
    for number in 0..100 {
        project.write(&format!("files/{number}"), archive(&[("entry", b"")]));
        project.write(&format!("folders/{number}/entry"), "");
        symlink("../files/0", project.path(&format!("links/{number}"))).unwrap();
    }

    let mut launches = Vec::new();
    for java in jdks() {
        for temperature in ["cold", "warm"] {
            if temperature == "cold" && project.path("cache/sievert/probes").exists() {
                fs::remove_dir_all(project.path("cache/sievert/probes")).unwrap();
            }
            launches.push(launch(&project, &java, temperature));
        }
    }
    launches
});

fn launch(project: &Project, java: &str, temperature: &str) -> Launch {
    fs::create_dir(project.path("absent")).unwrap();
    let mut command = project.junit(&["InputsTest", "TidyTest", "AuditTest"]);
    command.splice(..1, [java.into(), "-Xbootclasspath/a:boot".into()]);
    let output = project.wrap("test --all --keep-order", &command).passed().lacks("warning: ").stdout;
    fs::remove_dir_all(project.path("absent")).unwrap();
    let describe =
        |line: &serde_json::Value| format!("{} {}", line["kind"].as_str().unwrap(), line["name"].as_str().unwrap());
    let dependencies = |test: &str| project.sievert(&format!("deps {test} --json")).passed();
    Launch {
        name: format!("{java}, {temperature}"),
        output,
        recorded: dependencies("InputsTest").json_lines().iter().map(describe).collect(),
        of_tidy_test: dependencies("TidyTest").stdout,
    }
}

#[test]
fn each_use_of_the_jdk_gives_its_dependency() {
    for launch in LAUNCHES.iter() {
        let expected = launch.lines("expect");
        assert!(expected.len() > 75, "{}", launch.output);
        let missing: Vec<_> = expected.into_iter().filter(|line| !launch.recorded.contains(*line)).collect();
        assert!(missing.is_empty(), "{} lacks {missing:#?} in {:#?}", launch.name, launch.recorded);
    }
}

#[test]
fn what_a_test_makes_and_clears_away_is_no_obstacle_to_skipping_it() {
    for Launch { name, of_tidy_test, .. } in LAUNCHES.iter() {
        assert!(of_tidy_test.contains("tidy/1"), "{name}: {of_tidy_test}");
        assert!(!of_tidy_test.contains("untraced") && !of_tidy_test.contains("absence"), "{name}: {of_tidy_test}");
    }
}

#[test]
fn every_row_of_the_table_fires_on_some_jdk() {
    for temperature in ["cold", "warm"] {
        let lines = |word: &str| -> BTreeSet<&str> {
            let launches = LAUNCHES.iter().filter(|launch| launch.name.ends_with(temperature));
            launches.flat_map(|launch| launch.lines(word)).collect()
        };
        assert_eq!(&lines("absent") - &lines("present"), BTreeSet::new());
        // That hook cannot be tried without ending the JVM. The scenario `shutdown_hook` shows it.
        assert_eq!(&lines("silent") - &lines("fired"), ["java.lang.ApplicationShutdownHooks.runHooks("].into());
    }
}

#[test]
fn every_native_method_of_the_file_api_is_classified() {
    for launch in LAUNCHES.iter() {
        assert_eq!(launch.lines("unknown"), BTreeSet::new(), "{}", launch.name);
        // Without the table, the guard does find the methods that need it.
        assert!(launch.lines("guarded").len() >= 5, "{}", launch.name);
        for method in launch.lines("native") {
            assert!(OTHER_NATIVE_CODE.iter().any(|(known, _)| method.starts_with(known)), "{method}, {}", launch.name);
        }
    }
}

fn meddling() -> Project {
    let mut project = Project::new("missing_hooks");
    project.jars = library("junit4");
    project.javac("src", "classes", FOR_JAVA_8);
    let manifest = b"Premain-Class: app.Stripper\nCan-Retransform-Classes: true\n";
    project.write("stripper.jar", archive(&[("META-INF/MANIFEST.MF", manifest)]));
    project
}

fn meddle(project: &Project, java: &str, options: &str) -> Output {
    let mut command = project.junit(&["MeddlingTest"]);
    command.splice(..1, [vec![java.to_owned()], words(options)].concat());
    project.test(&command).passed().ran(&["MeddlingTest"])
}

fn assert_not_recorded(project: &Project) {
    project.sievert("why MeddlingTest").passed().says("did not finish");
}

#[test]
fn a_hook_that_another_agent_takes_out_or_the_jvm_never_asked_for_is_noticed() {
    let [java_8, java_17, java_25] = jdks();
    // Maven builds Sievert's agent in its first run, and could not start under the variable below.
    meddle(&meddling(), &java_17, "-Dmeddle=load-in-transformer");
    let mut project = meddling();
    // This variable's options come last, and so its agent comes after Sievert's.
    project.variables = vec![("_JAVA_OPTIONS", "-javaagent:stripper.jar".into())];
    for (java, way, class) in [
        (&java_8, "retransform", "java.io.RandomAccessFile: another agent"),
        (&java_25, "load", "java.net.Socket: another agent"),
        (&java_17, "load-in-transformer", "java.net.ServerSocket: the JVM loaded it"),
    ] {
        let output = meddle(&project, java, &format!("-Dmeddle={way}"));
        output.says("warning: ").says(&format!("a hook is missing from {class}"));
        assert_not_recorded(&project);
    }
}

#[test]
fn on_a_jdk_that_the_tables_do_not_fit_no_test_is_skipped_blindly() {
    let project = meddling();
    project.javac("jdk", "patch", FOR_JAVA_8);
    let java = installed("jdk8/bin/java");
    meddle(&project, &java, "-Xbootclasspath/p:patch -Dmeddle=other-jdk")
        .says("a hook is missing from java.nio.file.TempFileHelper: it has no place for create(");
    assert_not_recorded(&project);

    meddle(&project, &java, "-Xbootclasspath/p:patch -Dmeddle=unknown-method").lacks("warning: ");
    project
        .sievert("why MeddlingTest")
        .says("calls sun.nio.fs.LinuxNativeDispatcher.peek, which Sievert does not know");
}

#[test]
fn the_projects_code_may_be_in_any_package() {
    let mut project = Project::new("packages");
    project.jars = library("junit4");
    project.javac("src", "classes", FOR_JAVA_8);
    project.javac("plugin", "plugin-classes", FOR_JAVA_8);
    let class = "org/apache/tools/ant/sample/JarTest.class";
    let bytes = fs::read(project.path("plugin-classes").join(class)).unwrap();
    project.write("dist/plugin.jar", archive(&[(class, &bytes)]));
    project.jars += ":dist/plugin.jar";
    let tests = "org.gradle.sample.FolderTest org.apache.tools.ant.sample.JarTest com.sun.sample.InitialiserTest";
    let command = project.java(&format!("org.junit.runner.JUnitCore {tests}"));
    project.write("of-folder", [1]);
    project.write("of-jar", [1]);
    project.test(&command).passed().ran(&["FolderTest", "JarTest", "InitialiserTest"]);

    project.write("of-initialiser", "");
    project.test(&command).passed().ran(&["InitialiserTest"]);
    project.write("of-folder", [2]);
    project.write("of-jar", [2]);
    project.test(&command).failed().ran(&["FolderTest", "JarTest"]);
}
