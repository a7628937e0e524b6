//! All that knows C: parsing, mutation operators, their filters, and mutant schemata.

mod constants;
pub mod copies;
pub mod filters;
pub mod generate;
pub mod image;
pub mod lexer;
pub mod operators;
pub mod parse;
mod place;
pub mod preprocessed;
pub mod runtime;
pub mod schema;
pub mod sides;
mod symbol;
mod text;
mod tree;
mod types;
pub mod unmutated;
