//! The seam to what a language knows of its compiled programs and libraries, which are called *images*.
//!
//! With it, a test that is a process depends on the functions that it entered, rather than on whole files. That needs
//! an *outline* of the image: where its functions start, and the checksum of each.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use sievert_model::record::{Checksum, Dependency};

/// What a case may leave for the later cases of its process.
#[derive(Debug, PartialEq)]
pub enum Footprint {
    Nothing,
    /// Only a case with this footprint can find it.
    Variables,
    /// Any case may find it. The text names what does that.
    Anything(String),
}

/// An image is named by its path, which is relative to the project's root if it lies under that.
pub trait Images: Sync {
    /// The offsets in the file at which the image's functions start. `None` if it has no outline.
    fn function_starts(&self, image: &Path) -> Option<Vec<u64>>;

    /// What a process depends on that entered the functions at these offsets. `None` if the image has no outline.
    fn code_entered(&self, image: &str, offsets: &BTreeSet<u64>) -> Option<Vec<Dependency>>;

    /// The dependency on how the images of one process bind each other's names. If their paths cannot make one, the
    /// error ends a sentence that starts with "it".
    fn bindings(&self, images: &[&str]) -> Result<Dependency, String>;

    /// The footprint of a run that has these dependencies. A test framework whose names start in one of the ways of
    /// `framework` is trusted to keep its cases apart, and so is all that it does in the run with no case, `bare`.
    fn footprint(&self, run: &[&Dependency], bare: &[&Dependency], framework: &[&str]) -> Footprint;

    /// The present checksum of a dependency on compiled code. `None` for a dependency of another kind.
    fn checksum(&self, dependency: &Dependency) -> Result<Option<Checksum>>;
}
