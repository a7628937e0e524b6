//! Test selection, driven through the real binary, compilers, JVMs and build tools.
//! `scripts/setup-jvm.sh` installs what these tests need.

mod ant;
mod api;
mod commands;
mod faults;
mod frameworks;
mod gradle;
mod maven;
mod project;
mod runs;
mod scenarios;
mod settings;
mod surroundings;
mod tools;
