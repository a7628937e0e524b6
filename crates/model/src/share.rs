//! The settings of the share, which both jobs have.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::layers::{Lists, Merge};
use crate::merge_by_fields;

const HEADING: &str = "Sharing";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const LONGEST_TIMEOUT_SECONDS: f64 = 86_400.0;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default, rename_all = "kebab-case")]
pub struct ShareOptions {
    /// Also use the records and verdicts in this folder or HTTP cache
    #[arg(long, value_name = "FOLDER|URL", help_heading = HEADING)]
    pub share: Option<String>,
    /// Add those of this run to the share
    #[arg(long, help_heading = HEADING)]
    pub share_write: bool,
    /// Go on without the share once reading it, or writing to it, has taken this long [default: 30]
    #[arg(long, value_name = "SECONDS", help_heading = HEADING)]
    pub share_timeout: Option<f64>,
}

merge_by_fields!(ShareOptions: share, share_write, share_timeout);

impl ShareOptions {
    /// The flags win over the settings.
    pub fn with_flags(mut self, flags: &Self) -> Self {
        self.merge(flags, Lists::Replace);
        self
    }

    pub fn timeout(&self) -> Result<Duration, Failure> {
        match self.share_timeout {
            None => Ok(DEFAULT_TIMEOUT),
            Some(seconds) if (0.001..=LONGEST_TIMEOUT_SECONDS).contains(&seconds) => {
                Ok(Duration::from_secs_f64(seconds))
            }
            Some(seconds) => Err(Failure::usage(format!("--share-timeout cannot be {seconds}"))
                .help(format!("give a number of seconds above 0, and up to {LONGEST_TIMEOUT_SECONDS}"))),
        }
    }
}
