//! Plain data, with no I/O.
#![forbid(unsafe_code)]

pub mod budget;
pub mod case;
pub mod digest;
pub mod event;
pub mod failure;
pub mod footprint;
pub mod glob;
mod interner;
pub mod junit;
pub mod kill_sets;
pub mod layers;
pub mod matrix;
pub mod merging;
pub mod methods;
pub mod mutant;
pub mod options;
pub mod record;
pub mod score;
pub mod session;
pub mod shard;
pub mod share;
pub mod source;
pub mod stats;
pub mod switch;
pub mod test;
pub mod unjudged;
pub mod verdict;
pub mod wording;
