//! What a test does not inherit from those before it, and what it must.

use crate::frameworks::CONSOLE;
use crate::project::{Project, words};
use crate::tools::library;

const IN_ORDER: &str = "--config junit.jupiter.testclass.order.default=org.junit.jupiter.api.ClassOrderer$ClassName";

fn project_with(profiles: &[&str]) -> Project {
    let mut project = Project::new("sample");
    project.jars = profiles.iter().map(|profile| library(profile)).collect::<Vec<_>>().join(":");
    project
}

fn write_class(project: &Project, name: &str, text: &str) {
    project.write(&format!("src/test/java/app/{name}.java"), format!("package app;\n{text}\n"));
}

/// A JUnit 4 class with one method.
fn write_test(project: &Project, name: &str, body: &str) {
    let method =
        format!("@org.junit.Test public void run() throws Exception {{ System.out.println(\"ran {name}\"); {body} }}");
    write_class(project, name, &format!("public class {name} {{ {method} }}"));
}

#[test]
fn a_constant_passes_nothing_on_but_a_changeable_object_does() {
    const TESTS: &[&str] = &["WriterTest", "ConstantTest", "BoxTest"];
    let project = project_with(&["junit4"]);
    let unit = "static final Unit ONE = new Unit(new int[] {1}); private final int[] sizes; \
        Unit(int[] sizes) { this.sizes = sizes.clone(); } int size() { return sizes[0]; }";
    write_class(&project, "Unit", &format!("final class Unit {{ {unit} }}"));
    write_class(&project, "Box", "final class Box { static final Box ONE = new Box(); int size; }");
    write_test(&project, "WriterTest", "Box.ONE.size = Unit.ONE.size() + Left.value();");
    write_test(&project, "ConstantTest", "org.junit.Assert.assertEquals(1, Unit.ONE.size());");
    write_test(&project, "BoxTest", "org.junit.Assert.assertTrue(Box.ONE.size < 3);");
    project.compile();
    project.test(&project.junit(TESTS)).passed().ran(TESTS);
    project.break_left();
    project.compile();
    project.test(&project.junit(TESTS)).failed().ran(&["WriterTest", "BoxTest"]);
}

#[test]
fn a_service_file_counts_for_the_tests_that_load_it() {
    const TESTS: &[&str] = &["LoaderTest", "OtherLoaderTest", "PlainTest"];
    let project = project_with(&["junit4"]);
    write_class(&project, "Job", "public class Job {}");
    let is_empty = |service| {
        format!("org.junit.Assert.assertFalse(java.util.ServiceLoader.load({service}.class).iterator().hasNext());")
    };
    write_test(&project, "LoaderTest", &is_empty("Job"));
    write_test(&project, "OtherLoaderTest", &is_empty("Left"));
    write_test(&project, "PlainTest", "");
    project.compile();
    project.test(&project.junit(TESTS)).passed().ran(TESTS);
    project.write("classes/META-INF/services/app.Job", "app.Job\n");
    project.test(&project.junit(TESTS)).failed().ran(&["LoaderTest"]);
}

#[test]
fn a_variable_that_names_a_ci_run_counts_only_for_a_test_that_asks_for_it() {
    const TESTS: &[&str] = &["EveryTest", "NamingTest"];
    let mut project = project_with(&["junit4"]);
    write_test(&project, "EveryTest", "new java.util.HashMap<>(System.getenv());");
    write_test(&project, "NamingTest", r#"System.getenv("GITHUB_RUN_ID");"#);
    project.compile();
    let mut run = |number: &str, branch: &str| {
        let variables = [("GITHUB_RUN_ID", number), ("CI_JOB_URL", number), ("GITHUB_REF_NAME", branch)];
        project.variables = variables.map(|(name, value)| (name, value.to_owned())).into();
        project.test(&project.junit(TESTS)).passed()
    };
    run("1", "main").ran(TESTS);
    run("2", "main").ran(&["NamingTest"]);
    run("2", "other").ran(&["EveryTest"]);
}

#[test]
fn spring_tests_inherit_through_their_context_alone() {
    let project = project_with(&["junit5", "spring"]);
    let imports = "import org.springframework.context.annotation.*;\n";
    write_class(&project, "Tally", "@org.springframework.stereotype.Component class Tally { int count; }");
    write_class(&project, "Scanning", &format!("{imports}@Configuration @ComponentScan class Scanning {{}}"));
    write_class(&project, "Bare", &format!("{imports}@Import(Tally.class) class Bare {{}}"));
    let tests = [
        ("AddingTest", "Scanning", "tally.count += Left.value();"),
        ("BesideTest", "Bare", "tally.count++;"),
        ("CheckingTest", "Scanning", "org.junit.jupiter.api.Assertions.assertTrue(tally.count < 2);"),
    ];
    for (name, configuration, body) in tests {
        let head = format!("@org.springframework.test.context.junit.jupiter.SpringJUnitConfig({configuration}.class)");
        let field = "@org.springframework.beans.factory.annotation.Autowired Tally tally;";
        let method = format!("@org.junit.jupiter.api.Test void run() {{ System.out.println(\"ran {name}\"); {body} }}");
        write_class(&project, name, &format!("{head} class {name} {{ {field} {method} }}"));
    }
    let run = || {
        project.javac("src", "classes", &["-g"]);
        project.test(&project.java(&format!("{CONSOLE} {IN_ORDER} --select-package app")))
    };
    run().passed().ran(&["AddingTest", "BesideTest", "CheckingTest"]);

    // The scan reads this class file, and passes over its lines and its code.
    project.edit("src/main/java/app/Right.java", "public class", "// A comment.\npublic class");
    project.edit("src/main/java/app/Right.java", "return 1", "return 5");
    run().passed().ran(&[]);
    project.break_left();
    run().failed().ran(&["AddingTest", "CheckingTest"]);
    project.mend_left();
    run().passed().ran(&[]);
    project.edit(
        "src/main/java/app/Right.java",
        "public class",
        "@org.springframework.stereotype.Component public class",
    );
    run().passed().says("ran AddingTest").says("ran CheckingTest");
}

/// Hibernate is too large to fetch for this, so a class of the same name makes the same call.
#[test]
fn the_scanner_of_hibernate_takes_no_code_from_a_class_file() {
    const TESTS: &[&str] = &["ScannerTest", "ReaderTest"];
    const PACKAGE: &str = "org.hibernate.boot.model.process.internal";
    let project = project_with(&["junit4"]);
    let find = r#"Class.forName("app.Left").getClassLoader().getResource("app/Right.class")"#;
    let method = format!("public static Object find() throws Exception {{ return {find}; }}");
    let scanner = format!("package {PACKAGE}; public class ScanningCoordinator {{ {method} }}");
    project.write("src/test/java/ScanningCoordinator.java", scanner);
    write_test(&project, "ScannerTest", &format!("{PACKAGE}.ScanningCoordinator.find().toString();"));
    write_test(&project, "ReaderTest", &format!("{find}.toString();"));
    let run = || {
        project.compile();
        project.test(&project.junit(TESTS))
    };
    run().passed().ran(TESTS);
    project.edit("src/main/java/app/Right.java", "return 1", "return 5");
    run().passed().ran(&["ReaderTest"]);
    std::fs::remove_file(project.path("classes/app/Right.class")).unwrap();
    project.test(&project.junit(TESTS)).failed().ran(TESTS);
}

#[test]
fn the_steps_of_cucumber_do_not_count_for_the_tests_beside_it() {
    let project = project_with(&["junit5", "cucumber"]);
    let step = r#"@io.cucumber.java.en.Given("one") public void one() {
        System.out.println("ran FeaturesTest");
        org.junit.jupiter.api.Assertions.assertEquals(1, Left.value());
    }"#;
    write_class(&project, "Steps", &format!("public class Steps {{ {step} }}"));
    let suite = r#"@Suite @IncludeEngines("cucumber") @SelectClasspathResource("features/one.feature")
        @ConfigurationParameter(key = "cucumber.glue", value = "app") class FeaturesTest {}"#;
    write_class(&project, "FeaturesTest", &format!("import org.junit.platform.suite.api.*;\n{suite}"));
    write_test(&project, "RightTest", "Right.value();");
    project.write("classes/features/one.feature", "Feature: F\n  Scenario: S\n    Given one\n");
    let run = || {
        project.javac("src", "classes", &[]);
        project.test(&project.java(&format!("{CONSOLE} -c app.FeaturesTest -c app.RightTest")))
    };
    run().passed().ran(&["FeaturesTest", "RightTest"]);
    run().passed().ran(&[]);
    project.edit("src/main/java/app/Right.java", "return 1", "return 5");
    run().passed().ran(&["RightTest"]);
    project.edit("classes/features/one.feature", "Scenario: S", "Scenario: T");
    run().passed().ran(&["FeaturesTest"]);
    project.break_left();
    run().failed().ran(&["FeaturesTest"]);
}

#[test]
fn the_classes_that_archunit_reads_count_only_for_its_test() {
    let project = project_with(&["junit5", "archunit"]);
    let rules = r#"@AnalyzeClasses(packages = "app") class RulesTest {
        @ArchTest static void rule(com.tngtech.archunit.core.domain.JavaClasses classes) {
            System.out.println("ran RulesTest");
            noClasses().that().haveSimpleName("Left").should().accessClassesThat().haveSimpleName("Right").check(classes);
        }
    }"#;
    let imports =
        "import com.tngtech.archunit.junit.*;\nimport static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.*;";
    write_class(&project, "RulesTest", &format!("{imports}\n{rules}"));
    write_test(&project, "RightTest", "Right.value();");
    let run = || {
        project.javac("src", "classes", &[]);
        project.test(&project.java(&format!("{CONSOLE} -c app.RulesTest -c app.RightTest")))
    };
    run().passed().ran(&["RulesTest", "RightTest"]);
    run().passed().ran(&[]);
    project.edit("src/main/java/app/Left.java", "return 1", "return Right.value()");
    run().failed().ran(&["RulesTest"]);
}

#[test]
fn a_jar_that_no_test_uses_may_come_and_change() {
    const TESTS: &[&str] = &["UserTest", "PlainTest"];
    let project = project_with(&["junit4"]);
    write_test(&project, "UserTest", r#"try { Class.forName("lib.Used"); } catch (ClassNotFoundException absent) {}"#);
    write_test(&project, "PlainTest", "");
    project.compile();
    let run_with = |class: &str| {
        project.write(&format!("{class}/{class}.java"), format!("package lib; public class {class} {{}}"));
        project.javac(class, &format!("{class}-classes"), &[]);
        project.run(&words(&format!("jar cf {class}.jar -C {class}-classes ."))).passed();
        let mut command = project.junit(TESTS);
        command[4] += &format!(":{class}.jar");
        project.test(&command).passed()
    };
    run_with("Unused").ran(TESTS);
    run_with("Other").ran(&[]);
    run_with("Used").ran(&["UserTest"]);
}
