//! Plain data, with no I/O.

pub mod failure;
pub mod record;
