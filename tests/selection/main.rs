//! Test selection, driven through the real binary, compilers, JVMs and build tools.
//! `scripts/setup-jvm.sh` installs what these tests need.

mod ant;
mod api;
mod checks;
mod commands;
mod compare;
mod faults;
mod frameworks;
mod gradle;
mod hooks;
mod inheritance;
mod javac;
mod maven;
mod methods;
mod order;
mod pipelines;
mod pollution;
mod probes;
mod project;
mod random_files;
mod runs;
mod scenarios;
mod settings;
mod share;
mod statically;
mod stats;
mod surroundings;
mod templates;
mod tools;
