//! Sievert: test selection and mutation testing. `docs/architecture.md` maps the layers.

mod c;
mod cli;
mod cluster;
#[cfg(test)]
mod fuzz;
mod jvm;
mod model;
mod mutation;
mod packs;
mod process;
mod project;
mod proteum;
mod report;
mod selection;
mod store;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}
