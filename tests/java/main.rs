//! Mutation testing of Java, driven through the real binary, Maven, Gradle and JDKs.
//! `scripts/setup-jvm.sh` installs what these tests need.

#[path = "../support/mod.rs"]
mod support;

mod builds;
mod by_hand;
mod generated;
mod program;
mod project;
mod sessions;
mod verdicts;
