//! Mutation testing for any language: generate, schedule, judge, score.
//!
//! This crate names no language. It owns the plan ([`campaign`]), the [`ledger`] of outcomes and the rebuild engine,
//! which defines every verdict. A language plugs in through [`language::Language`], and a faster way to run its mutants
//! through [`engine::Engine`].
#![forbid(unsafe_code)]

pub mod admission;
mod advice;
pub mod analysis;
pub mod baseline;
pub mod basis;
pub mod bypass;
pub mod campaign;
pub mod cases;
pub mod crew;
pub mod edit;
pub mod engine;
pub mod equivalents;
mod execute;
pub mod fidelity;
pub mod filter;
mod generate;
mod history;
mod incremental;
pub mod judge;
pub mod kept_calibrations;
pub mod language;
pub mod ledger;
pub mod operators;
pub mod original;
pub mod parts;
pub mod rebuild;
pub mod referee;
pub mod review;
pub mod schedule;
mod sharing;
pub mod suggest;
mod waves;
pub mod worker;
