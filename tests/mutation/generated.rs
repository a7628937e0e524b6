//! A seeded property test: on random programs, the default engine's whole kill matrix is the rebuild engine's.
//!
//! `SIEVERT_PROGRAMS=200 cargo test --test mutation generated` is the long form, and `101-200` its second half.

use std::cell::LazyCell;

use crate::support::Project;

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    /// Has no side effects, so the order of evaluation never matters.
    fn expression(&mut self, depth: usize) -> String {
        match if depth == 0 { self.below(2) } else { 2 + self.below(10) } {
            0 => self.pick(&["a", "b", "u", "small", "wide", "shared", "state.bits", "p->whole"]).to_owned(),
            1 => self.pick(&["0", "1", "2", "7u", "LIMIT", "'a'", "300"]).to_owned(),
            2 => format!("{}({})", self.pick(&["!", "~", "-", "(char)"]), self.expression(depth - 1)),
            3 => format!("({} ? {} : {})", self.expression(depth - 1), self.expression(depth - 1), self.expression(0)),
            4 => format!("LARGER({}, {})", self.expression(depth - 1), self.expression(0)),
            5 => format!("looked_up({})", self.expression(depth - 1)),
            6 => format!("({}\n)", self.expression(depth - 1)),
            _ => {
                let operator = self.pick(&["+", "-", "*", "&", "|", "^", "<", ">=", "==", "!=", "&&", "||"]);
                format!("{} {operator} {}", self.expression(depth - 1), self.expression(depth - 1))
            }
        }
    }

    fn statement(&mut self, depth: usize, in_loop: bool) -> String {
        let target = self.pick(&["a", "b", "u", "small", "wide", "shared", "state.bits"]);
        match if depth == 0 { self.below(4) } else { 3 + self.below(5) } {
            0 => format!("{target}{};\n", self.pick(&["++", "--"])),
            1 if in_loop => format!("if ({}) {};\n", self.expression(1), self.pick(&["break", "continue"])),
            1 => format!("if ({}) goto done;\n", self.expression(1)),
            2 => format!("show({});\n", self.expression(2)),
            3 => format!("{target} {} {};\n", self.pick(&["=", "+=", "^=", "|="]), self.expression(2)),
            4 | 5 => format!(
                "if ({}) {{ {} }} else {{ {} }}\n",
                self.expression(2),
                self.statement(depth - 1, in_loop),
                self.statement(0, in_loop)
            ),
            6 => format!(
                "for (unsigned char i = 0; i < 3; i++) {{ {}{} }}\n",
                self.statement(0, true),
                self.statement(0, true)
            ),
            _ => format!(
                "switch ({} & 3) {{ case 0: {} case 1: {} break; default: {} }}\n",
                self.expression(1),
                self.statement(0, false),
                self.statement(0, false),
                self.statement(0, false)
            ),
        }
    }
}

fn check(seed: u64, share: usize) {
    let mut random = Random(seed);
    let body: String = (0..5).map(|_| random.statement(2, false)).collect();
    let cases: String = (0..4).map(|_| format!("{} {}\n", random.below(9) as i32 - 2, random.below(300))).collect();
    let project = Project::copy_of("tests/mutation/fixtures/generated");
    project.write("prog.c", project.read("prog.c").replace("/* body */", &body));
    project.write("cases.txt", cases);
    // With wrapping arithmetic, only a division can be undefined, and a compiler may drop one whose value is unused.
    let arguments = |compiler: &str| {
        let build = format!("{compiler} -w -fwrapv -DIDLING={} prog.c -o prog", seed % 2 * 50_000);
        format!(
            "--build '{build}' --program ./prog --cases cases.txt --function step --research --operators default,ORRN,OLNG,STRI,STRP,VDTR,VTWD,Vsrr=10,SWDD,SBRC,SCRB --percent {share}"
        )
    };
    let (default, mut rebuilt) =
        project.mutate_both_ways(&arguments(["gcc", "gcc -O2", "clang-19 -O1"][seed as usize % 3]));
    // An optimiser can fold a loop of billions of turns, as for seed 145. Such a timeout must hold without one.
    let unoptimised = LazyCell::new(|| {
        project.sievert(&format!("mutate {} --engine rebuild --session unoptimised", arguments("gcc"))).exits(0);
        project.mutants("--session unoptimised")
    });
    for (index, (ours, defined)) in default.iter().zip(&mut rebuilt).enumerate() {
        if ours.cause.as_deref() == Some("timeout") && ours.killed_by != defined.killed_by {
            println!("seed {seed}: mutant {} is judged without the optimiser", ours.id);
            *defined = unoptimised[index].clone();
        }
    }
    assert!(default.len() > 10 && default.len() == rebuilt.len());
    for (ours, defined) in default.iter().zip(&rebuilt).filter(|(mutant, _)| !mutant.replacement.contains(['/', '%'])) {
        assert_eq!(
            (&ours.id, &ours.killed_by),
            (&defined.id, &defined.killed_by),
            "seed {seed}: {ours:#?}\n{}",
            project.read("prog.c")
        );
        assert_ne!(defined.status, "anomalous", "seed {seed}: {defined:#?}");
    }
}

#[test]
fn the_engines_fill_the_same_kill_matrix() {
    match std::env::var("SIEVERT_PROGRAMS") {
        Ok(seeds) => {
            let (first, last) = seeds.split_once('-').unwrap_or(("1", &seeds));
            for seed in first.parse().unwrap()..=last.parse().unwrap() {
                check(seed, 50);
                println!("seed {seed} agrees");
            }
        }
        Err(_) => (1..=3).for_each(|seed| check(seed, 20)),
    }
}
