//! Mutation testing: generate, schedule, judge, score.

mod analysis;
mod baseline;
pub mod campaign;
mod cases;
mod crew;
mod edit;
pub mod equivalents;
mod execute;
pub mod filter;
mod generate;
pub mod judge;
mod ledger;
pub mod original;
mod rebuild;
mod reuse;
mod schedule;
mod schema_build;
mod schemata;
pub mod worker;
