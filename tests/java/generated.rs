//! A property test: on drawn programs, the default engine agrees with the judge by hand on every mutant, and with the
//! rebuild engine on a sample.
//!
//! `SIEVERT_SEED` is the first seed, `SIEVERT_PROGRAMS` their number, and `SIEVERT_REBUILT` the size of the sample.

use crate::by_hand;
use crate::program::{Program, check_class};
use crate::project::JavaProject;
use crate::support::{Mutant, setting};

const CHECK: &str = "src/test/java/app/Check.java";

pub fn project_of(seed: u64) -> JavaProject {
    let project = JavaProject::of(&["junit4"]);
    for (path, text) in Program::draw(seed) {
        project.write(&path, text);
    }
    project.write(CHECK, check_class(&[]));
    let mut recorded = by_hand::run(&project, &[], &[]);
    assert_eq!(recorded.pop().unwrap(), "survived");
    project.write(CHECK, check_class(&recorded));
    project
}

#[test]
fn the_engines_and_the_judge_by_hand_agree_on_drawn_programs() {
    let first = setting("SIEVERT_SEED", 1) as u64;
    for seed in first..first + setting("SIEVERT_PROGRAMS", 1) as u64 {
        let project = project_of(seed);
        let mutants = project.mutate("--operators default,OLLN,OAEA");
        assert_eq!(by_hand::disagreements(&project), [""; 0], "seed {seed}");

        let wanted = setting("SIEVERT_REBUILT", 6);
        if wanted > 0 {
            let percent = (100 * wanted).div_ceil(mutants.len());
            project
                .sievert(&format!("mutate --engine rebuild --session rebuilt --percent {percent} --seed {seed}"))
                .exits(0);
            compare(&mutants, &project.mutants("--session rebuilt"));
        }
    }
}

fn compare(default: &[Mutant], rebuilt: &[Mutant]) {
    let sampled: Vec<Mutant> =
        default.iter().filter(|ours| rebuilt.iter().any(|it| it.id == ours.id)).cloned().collect();
    assert_eq!(crate::support::disagreements(&sampled, rebuilt), [""; 0]);
}
