//! Sievert: test selection and mutation testing. `docs/architecture.md` maps the layers.
#![forbid(unsafe_code)]

mod cli;
#[cfg(test)]
mod fuzz;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}
