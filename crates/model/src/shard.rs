//! A run that is split into parts.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

pub const MOST_SHARDS: u32 = 100_000;

/// Part `number` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub number: u32,
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("write K/N, as in 1/4, with K from 1 to N and N at most {MOST_SHARDS}");
        let (number, count) = text.split_once('/').ok_or_else(wrong)?;
        let number: u32 = number.trim().parse().map_err(|_| wrong())?;
        let count: u32 = count.trim().parse().map_err(|_| wrong())?;
        if !(1..=count).contains(&number) || count > MOST_SHARDS {
            return Err(wrong());
        }
        Ok(Self { number, count })
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The parts that a test session holds, and what all parts of its run have in common.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Parts {
    pub held: BTreeSet<u32>,
    pub count: u32,
    /// By path: the checksums of the project's files.
    pub files: BTreeMap<String, u64>,
    /// By name: the settings that can change a verdict.
    pub settings: BTreeMap<String, serde_json::Value>,
}

impl Parts {
    pub fn missing(&self) -> Vec<Shard> {
        let numbers = (1..=self.count).filter(|number| !self.held.contains(number));
        numbers.map(|number| Shard { number, count: self.count }).collect()
    }
}
