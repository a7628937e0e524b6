//! Mutants of code that Proteum could not read are valid C, and leave every line where it was.

use crate::support::Project;

/// What newer compilers refuse, and older ones only warn of.
const STRICT: &str = "-Werror=int-conversion -Werror=incompatible-pointer-types -Werror=implicit-function-declaration";

#[test]
fn every_mutant_of_modern_c_compiles_and_keeps_its_lines() {
    let project = Project::with(&[("modern.c", include_str!("fixtures/modern.c"))]);
    // A test that runs none of them is enough: each is compiled, with the others or else alone.
    let build = format!("--build 'cc {STRICT} modern.c' --test true");
    let mutants = project.mutate(&format!("modern.c {build} --operators all"));
    assert!(mutants.len() > 1000, "{}", mutants.len());
    for mutant in &mutants {
        assert_ne!(mutant.status, "anomalous", "{mutant:#?}");
        assert_eq!(mutant.original.matches('\n').count(), mutant.replacement.matches('\n').count(), "{mutant:#?}");
    }
}

#[test]
fn an_interface_mutant_builds_alone_whatever_the_first_line_is() {
    let code = "int g(void) { return 0; } int main(void) { return g(); }\n";
    for top in ["", "\u{feff}", "// a comment\n", "#define A\n", "/* a\n comment */ #define A\n"] {
        let project = Project::with(&[("a.c", &format!("{top}{code}"))]);
        let mutants = project.mutate("a.c --build 'cc a.c' --test ./a.out --operators I-IndVarLogNeg --engine rebuild");
        assert_eq!(mutants.iter().map(|mutant| &mutant.status).collect::<Vec<_>>(), ["killed"], "{top:?}");
    }
}
