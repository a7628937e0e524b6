//! Sievert: test selection and mutation testing. `docs/architecture.md` maps the layers.

mod cli;
mod jvm;
mod model;
mod process;
mod project;
mod selection;
mod store;

fn main() -> std::process::ExitCode {
    cli::main()
}
