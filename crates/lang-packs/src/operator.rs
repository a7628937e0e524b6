//! An operator of a language pack: a query that finds its sites, and rules for the text to put there.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename = "Operator", expecting = "struct Operator")]
pub struct PackOperator {
    pub name: String,
    pub class: String,
    /// Captures a `@site`, and perhaps the `@token` in it that is replaced.
    pub(super) query: String,
    /// The replacements of each text, which is given in lower case.
    #[serde(default)]
    swap: BTreeMap<String, Vec<String>>,
    /// Replacements for any text, in which `{}` stands for it.
    #[serde(default)]
    with: Vec<String>,
    /// Amounts to add to a whole number.
    #[serde(default)]
    add: Vec<i64>,
}

impl PackOperator {
    pub(super) fn check_name(&self) -> Result<(), String> {
        let is_plain = self.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if self.name.is_empty() || !is_plain {
            return Err(format!("`{}` is no name for an operator: use letters, digits and -", self.name));
        }
        Ok(())
    }

    /// A mutant must keep the numbers of the lines after it, so no replacement may add a line.
    pub(super) fn check_replacements(&self) -> Result<(), String> {
        let mut replacements = self.with.iter().chain(self.swap.values().flatten());
        if replacements.any(|replacement| replacement.contains('\n')) {
            return Err(format!("a replacement of {} has a line break", self.name));
        }
        Ok(())
    }

    /// The texts that the operator puts in place of `old`.
    pub(super) fn replacements(&self, old: &[u8]) -> Vec<Vec<u8>> {
        let lower_case = String::from_utf8_lossy(old).to_lowercase();
        let mut replacements = Vec::new();
        if let Some(swaps) = self.swap.get(&lower_case) {
            replacements.extend(swaps.iter().map(|swap| swap.as_bytes().to_vec()));
        }
        for template in &self.with {
            let pieces: Vec<&[u8]> = template.split("{}").map(str::as_bytes).collect();
            replacements.push(pieces.join(old));
        }
        if let Some(number) = plain_decimal(&lower_case) {
            // A minus sign could change how the text around the number parses.
            let sums = self.add.iter().filter_map(|amount| number.checked_add(*amount)).filter(|sum| *sum >= 0);
            replacements.extend(sums.map(|sum| sum.to_string().into_bytes()));
        }
        replacements
    }
}

/// `None` for a number with a leading zero, which can mean another base.
fn plain_decimal(text: &str) -> Option<i64> {
    let number: i64 = text.parse().ok()?;
    (number.to_string() == text).then_some(number)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replacements(rule: &str, old: &str) -> Vec<String> {
        let operator: PackOperator = toml::from_str(&format!("name = 'A'\nclass = 'b'\nquery = ''\n{rule}")).unwrap();
        operator.replacements(old.as_bytes()).into_iter().map(|text| String::from_utf8(text).unwrap()).collect()
    }

    #[test]
    fn a_swap_ignores_case_and_a_template_keeps_it() {
        assert_eq!(replacements("swap = { and = ['or'] }", "AND"), ["or"]);
        assert_eq!(replacements("with = ['not ({})']", "Done"), ["not (Done)"]);
    }

    #[test]
    fn only_plain_decimals_are_added_to_and_none_becomes_negative() {
        assert_eq!(replacements("add = [1, -1]", "8"), ["9", "7"]);
        assert_eq!(replacements("add = [1, -1]", "0"), ["1"]);
        assert!(replacements("add = [1, -1]", "010").is_empty());
    }
}
