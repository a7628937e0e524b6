//! The time that a run may take, as users write it.

use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

const UNITS: [(char, f64); 3] = [('s', 1.0), ('m', 60.0), ('h', 3600.0)];
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Budget(pub Duration);

impl FromStr for Budget {
    type Err = &'static str;

    /// A bare number is refused, since it might mean seconds or minutes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = |(unit, factor): (char, f64)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * factor);
        match UNITS.into_iter().find_map(seconds).map(Duration::try_from_secs_f64) {
            Some(Ok(time)) if !time.is_zero() && time <= LONGEST => Ok(Self(time)),
            _ => Err("write a time of up to a year with its unit, such as 90s, 10m or 1.5h"),
        }
    }
}

impl TryFrom<String> for Budget {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Budget> for String {
    fn from(Budget(time): Budget) -> Self {
        format!("{}s", time.as_secs_f64())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_needs_its_unit() {
        let seconds = |text: &str| text.parse::<Budget>().ok().map(String::from);
        assert_eq!(["90s", "10 m", "1.5h"].map(|text| seconds(text).unwrap()), ["90s", "600s", "5400s"]);
        assert_eq!(["90", "0s", "-1s", "infs", "NaNm", "10ms", "1e9h"].map(seconds), [const { None }; 7]);
    }
}
