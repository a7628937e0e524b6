//! A case: arguments and input for the program under test, judged against what the original does with them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CaseInput {
    pub args: Vec<String>,
    pub stdin: Vec<u8>,
}
