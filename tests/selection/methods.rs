//! Selecting the methods of a class, in each framework. Every method prints its name, which ends in `Test`.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use crate::project::{Project, words};
use crate::tools::{installed, library};

const CONSOLE: &str = "org.junit.platform.console.ConsoleLauncher execute --disable-banner --reports-dir reports";

/// How a framework spells what the classes need.
struct Dialect {
    package: &'static str,
    before_class: &'static str,
    after_class: &'static str,
    before_method: &'static str,
}

const JUNIT_4: Dialect =
    Dialect { package: "org.junit", before_class: "BeforeClass", after_class: "AfterClass", before_method: "Before" };
const JUPITER: Dialect = Dialect {
    package: "org.junit.jupiter.api",
    before_class: "BeforeAll",
    after_class: "AfterAll",
    before_method: "BeforeEach",
};
const TESTNG: Dialect = Dialect { package: "org.testng.annotations", before_method: "BeforeMethod", ..JUNIT_4 };

/// Classes in a project, with the methods that a change to `Left` must run, and those that it must not.
struct Classes {
    project: Project,
    dialect: Dialect,
    names: Vec<String>,
    selected: Vec<String>,
    skipped: Vec<String>,
}

impl Classes {
    /// The classes that every framework has.
    fn new(dialect: Dialect, profile: &str) -> Self {
        let mut project = Project::new("sample");
        project.jars = library(profile);
        let Dialect { before_class, after_class, before_method, .. } = dialect;
        let mut classes = Self { project, dialect, names: Vec::new(), selected: Vec::new(), skipped: Vec::new() };
        classes.add("Plain", "", "", &[("+left", "Left.value();"), ("-right", "Right.value();")]);
        let pair = [("+one", ""), ("+other", "")];
        classes.add("First", "", &format!("@{before_class} public static void open() {{ Left.value(); }}"), &pair);
        classes.add("Last", "", &format!("@{after_class} public static void close() {{ Left.value(); }}"), &pair);
        classes.add("Each", "", &format!("@{before_method} public void open() {{ Left.value(); }}"), &pair);
        classes.add("Made", "", "int field = Left.value();", &pair);
        let sharers = [("+writer", "seen = Left.value();"), ("+reader", "Math.abs(seen);"), ("-apart", "")];
        classes.add("Static", "", "static int seen;", &sharers);
        let sharers = [("+writer", "SEEN.add(Left.value());"), ("+reader", "SEEN.size();"), ("-apart", "")];
        classes.add("Listed", "", "static final List<Integer> SEEN = new ArrayList<>();", &sharers);
        let writer = ("+writer", r#"System.setProperty("seen", "" + Left.value());"#);
        classes.add("Property", "", "", &[writer, ("+reader", r#"System.getProperty("seen");"#), ("-apart", "")]);
        classes
    }

    /// A method's name starts with `+` if it must run, and with `-` if not. Options of `@Test` may follow it.
    fn add(&mut self, name: &str, annotation: &str, members: &str, methods: &[(&str, &str)]) {
        let mut text = format!("package app;\nimport java.util.*;\nimport {}.*;\n", self.dialect.package);
        text += &format!("{annotation} public class {name}Test {{\n{members}\n");
        for (head, body) in methods {
            let (method, options) = head[1..].split_once(' ').unwrap_or((&head[1..], ""));
            let method = format!("{method}{name}Test");
            text +=
                &format!("@Test{options} public void {method}() {{ System.out.println(\"ran {method}\"); {body} }}\n");
            if head.starts_with('+') { &mut self.selected } else { &mut self.skipped }.push(method);
        }
        self.project.write(&format!("src/test/java/app/{name}Test.java"), text + "}\n");
        self.names.push(format!("app.{name}Test"));
    }

    /// A class whose methods meet in a field, if they have the same instance.
    fn add_with_field(&mut self, name: &str, annotation: &str, is_shared: bool) {
        let reader = if is_shared { "+reader" } else { "-reader" };
        self.add(name, annotation, "int seen;", &[("+writer", "seen = Left.value();"), (reader, "Math.abs(seen);")]);
    }

    fn assert_selected(&self, command: &[String]) {
        let project = &self.project;
        let selected: Vec<&str> = self.selected.iter().map(String::as_str).collect();
        let all: Vec<&str> = self.selected.iter().chain(&self.skipped).map(String::as_str).collect();
        project.compile();
        project.test(command).passed().ran(&all).lacks("warning: ");
        project.break_left();
        project.compile();
        let plain = project.wrap("affected --json", command).passed().json_lines();
        let plain = plain.iter().find(|line| line["test"] == "app.PlainTest").unwrap();
        assert_eq!(plain["methods"], serde_json::json!(["leftPlainTest"]));
        let left_out = format!("left {} methods out of the classes that ran", self.skipped.len());
        project.test(command).passed().ran(&selected).says(&left_out).lacks("warning: ");
    }

    /// The methods that were left out keep their dependencies, and a class that has failed runs whole.
    fn assert_remembered(&self, command: &[String]) {
        let project = &self.project;
        project.test(command).passed().ran(&[]);
        project.edit("src/main/java/app/Right.java", "return 1", "throw new AssertionError()");
        project.compile();
        project.test(command).failed().ran(&["rightPlainTest"]);
        project.test(command).failed().ran(&["leftPlainTest", "rightPlainTest"]);
        project.edit("src/main/java/app/Right.java", "throw new AssertionError()", "return 3");
        project.compile();
        project.test(command).passed();
        project.edit("src/main/java/app/Right.java", "return 3", "return 4");
        project.compile();
        project.wrap("test --select classes", command).passed().ran(&["leftPlainTest", "rightPlainTest"]);
    }
}

/// Each as its class and its name, if the text of its `skipped` element starts with a match of `reason`.
fn reported_as_skipped(project: &Project, folder: &str, reason: &str) -> BTreeSet<(String, String)> {
    let case = Regex::new(&format!(r"<testcase ([^>]*[^/])>\s*<skipped{reason}")).unwrap();
    let [class, name] = ["classname", "name"].map(|it| Regex::new(&format!(r#"\b{it}="([^"(]*)"#)).unwrap());
    let mut skipped = BTreeSet::new();
    for entry in fs::read_dir(project.path(folder)).unwrap().map(Result::unwrap) {
        if entry.file_name().to_string_lossy().starts_with("TEST-") {
            for found in case.captures_iter(&fs::read_to_string(entry.path()).unwrap()) {
                let value_of = |attribute: &Regex| attribute.captures(&found[1]).unwrap()[1].to_owned();
                skipped.insert((value_of(&class), value_of(&name)));
            }
        }
    }
    skipped
}

pub fn classes_reported_as_skipped(project: &Project, folder: &str) -> Vec<String> {
    let mut classes: Vec<String> =
        reported_as_skipped(project, folder, "[^<]*Sievert").into_iter().map(|(class, _)| class).collect();
    classes.dedup();
    classes
}

fn assert_reported(classes: &Classes, folder: &str) {
    let reported: BTreeSet<_> = reported_as_skipped(&classes.project, folder, "").into_iter().map(|it| it.1).collect();
    assert_eq!(reported, classes.skipped.iter().cloned().collect());
}

fn junit_4(profile: &str) -> Classes {
    let mut classes = Classes::new(JUNIT_4, profile);
    classes.add_with_field("Field", "", false);
    let order = "@FixMethodOrder(org.junit.runners.MethodSorters.NAME_ASCENDING)";
    classes.add("Ordered", order, "", &[("+a", ""), ("+b", "Left.value();")]);
    classes
}

fn jupiter(profile: &str) -> Classes {
    let mut classes = Classes::new(JUPITER, profile);
    classes.add_with_field("Field", "", false);
    classes.add_with_field("Instance", "@TestInstance(TestInstance.Lifecycle.PER_CLASS)", true);
    let order = "@TestMethodOrder(MethodOrderer.OrderAnnotation.class)";
    classes.add("Ordered", order, "", &[("+a @Order(1)", ""), ("+b @Order(2)", "Left.value();")]);
    let members = r#"
        static int[] values() { return new int[] {Left.value()}; }
        @org.junit.jupiter.params.ParameterizedTest @org.junit.jupiter.params.provider.MethodSource("values")
        void suppliedTest(int value) { System.out.println("ran suppliedTest"); }
        @Nested class Inner {
            @Test void innerLeftTest() { System.out.println("ran innerLeftTest"); Left.value(); }
            @Test void innerApartTest() { System.out.println("ran innerApartTest"); }
        }"#;
    classes.add("Outer", "", members, &[("-apart", "")]);
    classes.selected.extend(words("suppliedTest innerLeftTest"));
    classes.skipped.push("innerApartTest".into());
    classes
}

fn testng(profile: &str) -> Classes {
    let mut classes = Classes::new(TESTNG, profile);
    classes.add_with_field("Field", "", true);
    // TestNG 6.14 loses tests by itself if one of several classes has priorities.
    if profile != "testng6" {
        classes.add("Ordered", "", "", &[("+a (priority = 1)", ""), ("+b (priority = 2)", "Left.value();")]);
    }
    let waiting = r#"+b (dependsOnMethods = "aWaitingTest")"#;
    classes.add("Waiting", "", "", &[("+a", ""), (waiting, "Left.value();")]);
    classes
}

#[test]
fn junit_4_methods_are_selected() {
    let classes = junit_4("junit4");
    let command = classes.project.java(&format!("org.junit.runner.JUnitCore {}", classes.names.join(" ")));
    classes.assert_selected(&command);
    classes.assert_remembered(&command);
}

#[test]
fn junit_4_methods_are_reported_as_skipped_by_the_vintage_engine() {
    let classes = junit_4("junit5");
    classes.assert_selected(&classes.project.java(&format!("{CONSOLE} --select-package app")));
    assert_reported(&classes, "reports");
}

#[test]
fn junit_5_methods_are_selected_and_reported() {
    let classes = jupiter("junit5");
    let command = classes.project.java(&format!("{CONSOLE} --select-package app"));
    classes.assert_selected(&command);
    assert_reported(&classes, "reports");
    // The launcher has found this folder there, and would have made it otherwise.
    fs::remove_dir_all(classes.project.path("reports")).unwrap();
    classes.assert_remembered(&command);
}

#[test]
fn a_method_runs_when_what_another_leaves_for_it_changes() {
    const SOURCE: &str = "src/app/Handing.java";
    let mut project = Project::new("handing");
    project.jars = library("junit5");
    let by_name = "junit.jupiter.testmethod.order.default=org.junit.jupiter.api.MethodOrderer$MethodName";
    let command = project.java(&format!("{CONSOLE} --select-package app --config {by_name}"));
    project.compile();
    project.test(&command).passed().lacks("warning: ");

    let source = fs::read_to_string(project.path(SOURCE)).unwrap();
    project.write(SOURCE, source.replace("Values.GOOD", "Values.BAD").replace("GOOD_SIZE", "BAD_SIZE"));
    project.compile();
    let classes_in = |pattern: &str, text: &str| -> BTreeSet<String> {
        Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
    };
    let run = project.test(&command).failed();
    assert_eq!(classes_in(r"className = 'app\.(\w+)", &run.text), classes_in(r"(?m)^class (\w+)", &source));
}

#[test]
fn junit_6_methods_are_selected() {
    let classes = jupiter("junit6");
    let mut command = classes.project.java(&format!("{CONSOLE} --select-package app"));
    command[0] = installed("jdk25/bin/java");
    classes.assert_selected(&command);
}

#[test]
fn testng_methods_are_selected() {
    for profile in ["testng", "testng6"] {
        let classes = testng(profile);
        let command = classes.project.java(&format!("org.testng.TestNG -testclass {}", classes.names.join(",")));
        classes.assert_selected(&command);
        if profile == "testng" {
            classes.assert_remembered(&command);
        }
    }
}

#[test]
fn surefire_reports_skipped_classes_and_methods() {
    let mut classes = testng("testng");
    classes.add("Apart", "", "", &[("-apart", "")]);
    let project = &classes.project;
    let command = words("mvn --batch-mode -P testng org.apache.maven.plugins:maven-surefire-plugin:test");
    for _ in 0..2 {
        project.javac("src", "target/test-classes", &["--release", "8", "-Xlint:-options"]);
        project.test(&command).passed().lacks("warning: ");
        project.write("src/main/java/app/Left.java", "package app; class Left { static int value() { return 2; } }");
    }
    assert_reported(&classes, "target/surefire-reports");
}
