//! What test selection needs to know of C: the functions of compiled programs, and an audit of selecting by them.

pub mod audit;
mod footprint;
pub mod images;
