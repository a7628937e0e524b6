//! All that knows the JVM: class files, class paths, launches, the agent's traces, and the hooks of build tools.
//!
//! Whatever cannot be read or understood here counts as changed or as unknown, so that it never lets a test be skipped.
#![forbid(unsafe_code)]

mod cache_limit;
pub mod candidates;
pub mod checksums;
pub mod children;
mod classfile;
pub mod classpath;
mod effects;
pub mod files;
pub mod graph;
pub mod jars;
mod jdk;
pub mod launch;
pub mod leftovers;
mod libraries;
mod lines;
pub mod mutation;
pub mod observe;
mod option_files;
pub mod origins;
pub mod reports;
pub mod selection;
mod shape;
mod spring;
mod statics;
pub mod tools;
pub mod trace;
mod writers;
