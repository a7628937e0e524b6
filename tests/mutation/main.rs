//! `sievert mutate`, driven as a user drives it, with real compilers and build tools.

#[path = "../support/mod.rs"]
mod support;

mod awkward;
mod bad_input;
mod build_once;
mod containment;
mod dense;
mod filters;
mod frameworks;
mod front_end;
mod generated;
mod generated_runners;
mod incremental;
mod odd_builds;
mod output;
mod parser_fidelity;
mod parts;
mod private_copy;
mod projects;
mod pull_requests;
mod resume;
mod review;
mod shortages;
mod splitting;
mod techniques;
mod test_code;

/// Builds and tests a program of one file, `prog.c`.
const PROG: &str = "prog.c --build 'cc prog.c -o prog' --test ./prog";

/// Its test kills every arithmetic replacement in `add`.
const ADD: &str = "int add(int a, int b) { return a + b; }\nint main(void) { return add(2, 3) != 5; }\n";
