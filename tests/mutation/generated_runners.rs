//! Random runners whose cases share state in many ways have the same verdicts split as whole.

use fastrand::Rng;

use crate::support::{Project, setting};

const FUNCTIONS: usize = 7;
const CASES: usize = 7;
const VARIABLES: usize = 3;

/// A function that computes, stores, reads, caches, or changes a variable and puts it back.
fn function(random: &mut Rng, number: usize) -> String {
    let variable = format!("state[{}]", random.usize(..VARIABLES));
    let constant = random.u32(2..9);
    let body = match random.u8(..6) {
        0 | 1 => format!("return a * {constant};"),
        2 => format!("{variable} = a + {constant}; return a;"),
        3 => format!("return a + {variable};"),
        4 => format!("static unsigned kept; if (!kept) kept = a + {constant}; return kept;"),
        _ => format!("{variable} ^= {constant}; {variable} ^= a - a + {constant}; return a;"),
    };
    format!("unsigned f{number}(unsigned a) {{ {body} }}\n")
}

/// Each case checks one value or none. With `-DRECORD`, the runner prints what `expected` is to be.
fn runner(random: &mut Rng) -> String {
    let mut text = "#include <stdio.h>\n#include <unistd.h>\nextern unsigned state[];\n".to_owned();
    for number in 0..FUNCTIONS {
        text += &format!("unsigned f{number}(unsigned);\n");
    }
    text += "#ifdef RECORD\n#define DIFFERS(n, value) (printf(\"[%d] = %uu,\", n, value), 0)\n#else\n\
             static const unsigned expected[99] = {\n#include \"expected.h\"\n};\n\
             #define DIFFERS(n, value) ((value) != expected[n])\n#endif\n";
    for case in 0..CASES {
        let mut call = || format!("f{}({})", random.usize(..FUNCTIONS), random.u32(1..6));
        let (unchecked, checked) = (call(), call());
        let checked = match random.u8(..4) {
            0 => format!("state[{}]", random.usize(..VARIABLES)),
            1 => "0u".to_owned(),
            _ => checked,
        };
        text += &format!(
            "static int test_{case}(void) {{ usleep(32000); {unchecked}; return DIFFERS({case}, {checked}); }}\n"
        );
    }
    let calls: String = (0..CASES).map(|case| format!("failed |= test_{case}(); ")).collect();
    text + &format!("int main(void) {{ int failed = 0; {calls}return failed; }}\n")
}

/// Returns whether the runner was split.
fn agrees(seed: u64) -> bool {
    let mut random = Rng::with_seed(seed);
    let functions: String = (0..FUNCTIONS).map(|number| function(&mut random, number)).collect();
    let library = format!("unsigned state[{VARIABLES}];\n{functions}");
    let project = Project::with(&[("lib.c", &library), ("test.c", &runner(&mut random))]);
    project.shell("cc -DRECORD -o ../record test.c lib.c && ../record > expected.h").exits(0);

    let flags = "lib.c -j 4 --operators OAAN,SSDL --build 'cc -o t test.c lib.c' --test ./t";
    let run = project.sievert(&format!("mutate {flags}")).exits(0);
    project.sievert(&format!("mutate {flags} --session whole --without parts")).exits(0);
    let statuses = |session: &str| -> Vec<_> {
        project.mutants(session).into_iter().map(|it| (it.line, it.original, it.replacement, it.status)).collect()
    };
    let differing: Vec<_> = statuses("").into_iter().zip(statuses("--session whole")).filter(|(a, b)| a != b).collect();
    assert_eq!(differing, [], "seed {seed}:\n{library}\n{}", project.read("test.c"));
    run.stderr.contains("is split into")
}

#[test]
fn splitting_changes_no_verdict() {
    let rounds = setting("SIEVERT_SPLIT_ROUNDS", 2);
    let split = (0..rounds).filter(|seed| agrees(*seed as u64)).count();
    println!("{split} of {rounds} runners were split");
    assert!(split > 0);
}
