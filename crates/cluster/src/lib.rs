//! Runs that are spread over machines. Each part ends as a file, so no database is ever shared.
#![forbid(unsafe_code)]

pub mod merge;
pub mod shards;
pub mod slurm;
