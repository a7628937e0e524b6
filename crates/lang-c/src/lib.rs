//! All that knows C and C++: parsing, mutation operators and their filters, mutant schemata, and checksums of compiled code.
//!
//! A mutant is an edit to the bytes of a source that keeps its number of lines. Only `parse` sees libclang, and only
//! `parse::clang` uses `unsafe`.
#![deny(unsafe_code)]

mod constants;
pub mod copies;
mod cpp;
pub mod filters;
mod flow;
pub mod generate;
pub mod image;
pub mod lexer;
mod macros;
pub mod mutation;
pub mod operators;
pub mod parse;
mod place;
pub mod preprocessed;
pub mod runtime;
pub mod schema;
pub mod selection;
pub mod sides;
mod symbol;
mod text;
mod tree;
mod types;
mod unmutated;
