//! `kill -9` at seeded moments: the store always opens, and the work that is resumed ends as if undisturbed.
//!
//! `SIEVERT_MOMENTS=200 cargo test --test operations crashes` is the long form.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::support::{Project, setting};
use crate::{gap, verdicts};

/// Runs Sievert to its end. Returns how long that took, which only sets the scale of the moments.
fn duration(project: &Project, arguments: &str) -> Duration {
    let started = Instant::now();
    project.sievert(arguments);
    started.elapsed()
}

/// Returns whether it was still running.
fn kill_after(project: &Project, arguments: &str, delay: Duration) -> bool {
    let mut child = project.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    std::thread::sleep(delay);
    child.kill().unwrap();
    child.wait().unwrap().code().is_none()
}

/// Calls `trial` with seeded shares of a run's length, until it has hit a running Sievert often enough.
fn at_moments(seed: u64, mut trial: impl FnMut(f64) -> bool) {
    let wanted = setting("SIEVERT_MOMENTS", 25);
    let mut random = fastrand::Rng::with_seed(seed);
    let mut hits = 0;
    for _ in 0..20 * wanted {
        if trial(random.f64()) {
            hits += 1;
        }
        if hits == wanted {
            return;
        }
    }
    panic!("only {hits} of {wanted} kills hit a running Sievert");
}

#[test]
fn mutation_resumes_to_the_same_verdicts() {
    let run = "mutate --operators default,VDTR";
    let undisturbed = gap();
    let length = duration(&undisturbed, run);
    let expected = verdicts(undisturbed.mutants(""));
    at_moments(1, |share| {
        let project = gap();
        let was_running = kill_after(&project, run, length.mul_f64(share));
        project.sievert("session list").exits(0);
        project.sievert(run).exits(0);
        assert_eq!(verdicts(project.mutants("")), expected, "killed at {share}");
        was_running
    });
}

#[test]
fn selection_never_forgets_a_test_that_must_run() {
    let run = "test --each 'tests/*' -- sh {}";
    let project = Project::with(&[]);
    for test in 0..8 {
        project.write(&format!("tests/{test}"), format!("sleep 0.01; ! grep -q bad data/{}", test / 2));
    }
    for data in 0..4 {
        project.write(&format!("data/{data}"), "good");
    }
    let length = duration(&project, run);
    let mut round = 0;
    at_moments(2, |share| {
        round += 1;
        let bad = round % 4;
        for data in 0..4 {
            let state = if data == bad { "bad" } else { "good" };
            project.write(&format!("data/{data}"), format!("{state} {round}"));
        }
        let was_running = kill_after(&project, run, length.mul_f64(share));
        project.sievert(run).exits(1);
        let decisions = project.sievert(&run.replacen("test", "affected --json", 1)).exits(0).json_lines();
        let selected: Vec<&str> =
            decisions.iter().filter(|it| it["selected"] == true).map(|it| it["test"].as_str().unwrap()).collect();
        assert_eq!(selected, [2 * bad, 2 * bad + 1].map(|test| format!("tests/{test}")), "killed at {share}");
        was_running
    });
}
