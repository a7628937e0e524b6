//! Mutation testing: generate, schedule, judge, score.

mod analysis;
mod baseline;
mod basis;
pub mod campaign;
mod cases;
mod crew;
mod edit;
pub mod equivalents;
mod execute;
pub mod filter;
mod generate;
mod incremental;
pub mod judge;
mod layout;
mod ledger;
pub mod original;
mod pack_files;
mod probes;
pub mod proofs;
pub mod proposal;
mod rebuild;
mod review;
mod schedule;
mod schema_build;
mod schemata;
pub mod suggest;
pub mod worker;
