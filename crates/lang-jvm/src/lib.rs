//! All that knows class files and JVM build tools.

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
mod lines;
pub mod observe;
mod option_files;
pub mod origins;
pub mod reports;
mod shape;
mod statics;
pub mod tools;
pub mod trace;
mod writers;
