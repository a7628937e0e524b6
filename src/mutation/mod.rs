//! Mutation testing: generate, schedule, judge, score.

mod analysis;
mod baseline;
pub mod campaign;
mod crew;
mod edit;
mod execute;
mod generate;
mod judge;
mod ledger;
mod rebuild;
mod schedule;
mod schema_build;
mod schemata;
pub mod worker;
