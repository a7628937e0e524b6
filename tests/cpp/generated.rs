//! A seeded property test: on random programs, the default engine's whole kill matrix is the rebuild engine's.
//!
//! `SIEVERT_PROGRAMS=100 cargo test --test cpp generated` is the long form.

use fastrand::Rng;

use crate::COMPILERS;
use crate::support::{Project, setting};

const STANDARDS: [&str; 5] = ["c++20", "c++11", "c++17", "c++14", "c++2b"];

struct Program(Rng);

impl Program {
    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.0.usize(..choices.len())]
    }

    /// It has no side effects, so the order of evaluation never matters.
    fn number(&mut self, depth: usize) -> String {
        if depth == 0 {
            return self.pick(&["a", "b", "small", "kept.value", "this->base", "limit", "0", "1", "7", "'a'"]).into();
        }
        let (left, right) = (self.number(depth - 1), self.number(depth - 1));
        match self.0.usize(..11) {
            0 => format!("-({left})"),
            1 => format!("({} ? {left} : {right})", self.condition(depth - 1)),
            2 => format!("larger<long>({left}, {right})"),
            3 => format!("folded({left})"),
            4 => format!("({}).value", self.amount(depth - 1)),
            5 => format!("[&](int n) {{ return n + {left}; }}({right})"),
            6 => format!("kind({left})"),
            _ => format!("({left} {} {right})", self.pick(&["+", "-", "*", "&", "|"])),
        }
    }

    fn amount(&mut self, depth: usize) -> String {
        match self.0.usize(..if depth == 0 { 2 } else { 4 }) {
            0 => "kept".into(),
            1 => format!("Amount({})", self.number(0)),
            2 => format!("larger<Amount>({}, {})", self.amount(depth - 1), self.amount(0)),
            _ => format!("({} {} {})", self.amount(depth - 1), self.pick(&["+", "-"]), self.amount(0)),
        }
    }

    fn condition(&mut self, depth: usize) -> String {
        match self.0.usize(..if depth == 0 { 3 } else { 5 }) {
            0 => format!("{} {} {}", self.number(depth), self.pick(&["<", ">=", "==", "!="]), self.number(0)),
            1 => format!("{} {} {}", self.amount(depth), self.pick(&["<", "<=", "=="]), self.amount(0)),
            2 => self.pick(&["kept", "true", "!kept"]).into(),
            _ => format!("({} {} {})", self.condition(depth - 1), self.pick(&["&&", "||"]), self.condition(0)),
        }
    }

    fn statement(&mut self, depth: usize) -> String {
        let target = self.pick(&["a", "b", "small", "base", "either(a < b, a, b)"]);
        match if depth == 0 { self.0.usize(..6) } else { 4 + self.0.usize(..7) } {
            0 => format!("{}{target};\n", self.pick(&["++", "--"])),
            1 => format!("if ({}) throw Amount({});\n", self.condition(1), self.number(0)),
            2 => format!("show({});\n", self.number(2)),
            3 => format!("kept {} {};\n", self.pick(&["=", "+="]), self.amount(1)),
            4 => format!("{} {} {};\n", self.pick(&["a", "b", "small"]), self.pick(&["=", "+=", "^="]), self.number(2)),
            5 => format!("{{ const Noisy &noisy = Noisy({}); show(noisy.value); }}\n", self.number(1)),
            6 => format!(
                "if ({}) {{ {} }} else {{ {} }}\n",
                self.condition(2),
                self.statement(depth - 1),
                self.statement(0)
            ),
            7 => format!("for (int item : items) {{ b += item; {} }}\n", self.statement(depth - 1)),
            8 => format!(
                "try {{ {}{} }} catch (const Amount &caught) {{ b = caught.value; }}\n",
                self.statement(0),
                self.statement(0)
            ),
            9 => format!("if (int found = {}) {{ show(found); {} }}\n", self.number(1), self.statement(0)),
            _ => format!("{{ Noisy made = make({}); show(made.value); }}\n", self.number(1)),
        }
    }
}

fn check(seed: usize) {
    let mut program = Program(Rng::with_seed(seed as u64));
    let body: String = (0..4).map(|_| program.statement(2)).collect();
    let cases: String = (0..4).map(|_| format!("{} {}\n", program.0.i32(-2..7), program.0.i32(0..120))).collect();
    let project = Project::copy_of("tests/cpp/fixtures/generated");
    project.write("prog.cpp", project.read("prog.cpp").replace("/* body */", &body));
    project.write("cases.txt", cases);

    // With wrapping arithmetic, only a division can be undefined, and a compiler may drop one whose value is unused.
    let build =
        format!("{} -std={} -O{} -w -fwrapv prog.cpp -o prog", COMPILERS[seed % 2], STANDARDS[seed % 5], seed / 2 % 2);
    let flags = "--program ./prog --cases cases.txt --exclude-function main --exclude-function show --research";
    let percent = setting("SIEVERT_PERCENT", 20);
    let (default, rebuilt) =
        project.mutate_both_ways(&format!("--build '{build}' {flags} --percent {percent} --seed {seed}"));
    assert!(default.len() > 10 && default.len() == rebuilt.len());
    for (ours, defined) in default.iter().zip(&rebuilt) {
        assert_ne!(defined.status, "anomalous", "seed {seed}: {defined:#?}\n{body}");
        if !ours.replacement.contains(['/', '%']) {
            assert_eq!(
                (&ours.id, &ours.killed_by),
                (&defined.id, &defined.killed_by),
                "seed {seed}: {ours:#?}\n{body}"
            );
        }
    }
}

#[test]
fn the_engines_fill_the_same_kill_matrix_under_both_compilers() {
    let first = setting("SIEVERT_SEED", 1);
    for seed in first..first + setting("SIEVERT_PROGRAMS", 2) {
        check(seed);
        println!("seed {seed} agrees");
    }
}
