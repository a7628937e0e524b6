//! The parts of `sievert compare` that serve any kind of test: a clone to work in, and what is measured there.

pub mod checkout;
pub mod cost;
pub mod trial;
