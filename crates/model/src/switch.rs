//! How a mutant is named inside a running schema.

use serde::{Deserialize, Serialize};

/// At every site, this alternative is the original code.
pub const ORIGINAL: u16 = 1;
pub const FIRST_MUTANT: u16 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Switch {
    pub site: u32,
    pub alternative: u16,
}
