//! Reads a list of operators such as `default,OxxN=30,statement`.

use std::collections::BTreeMap;

use super::operator::Set;
use super::{OPERATORS, Operator};
use sievert_model::failure::Failure;

/// The operators whose survivors a developer would act on.
pub const DEFAULT: [&str; 14] =
    ["SSDL", "ORRN", "OAAN", "OLLN", "OBBN", "OSSN", "OAAA", "OBBA", "OSSA", "OAEA", "OBEA", "OCNG", "Oido", "CTWD"];
/// The names of the sets and classes, which a list may hold beside the names of operators.
const GROUPS: [&str; 9] =
    ["default", "proteum", "deletion", "interface", "all", "statement", "operator", "variable", "constant"];

/// An operator that a list chose, and the share of its mutants to make.
#[derive(Clone, Copy)]
pub struct Choice {
    pub operator: &'static Operator,
    pub percent: f64,
    /// For the mutants that put in a local variable. It differs from `percent` only if a half such as `VLSR` was named.
    pub local_percent: f64,
    /// Only the `default` set is thinned by the filters.
    pub filtered: bool,
}

/// The operators of language packs: the class of each, by its name.
pub type Others<'a> = BTreeMap<&'a str, &'a str>;

/// One entry of a list, such as `u-ORRN=30`.
struct ListEntry<'a> {
    /// The name as the user wrote it.
    written: &'a str,
    /// The name of an operator or a group, or a pattern: in lower case, and without the prefix `u-`.
    pattern: String,
    /// It had Proteum's prefix `u-`, which stands for the unit operators and so excludes the interface ones.
    only_unit: bool,
    percent: f64,
}

/// Which of an operator's mutants an entry selects. The two differ only for the name of a half, such as `VLSR`.
struct SelectedHalves {
    global: bool,
    local: bool,
}

/// Later entries override earlier ones. The result is in the catalogue's order.
pub fn parse(list: &[String]) -> Result<Vec<Choice>, Failure> {
    let (choices, _) = parse_with(list, &Others::new())?;
    Ok(choices)
}

/// As [`parse`], and also gives the percentage of each of `others` that is chosen. They are all in the `default` set.
pub fn parse_with<'a>(list: &[String], others: &Others<'a>) -> Result<(Vec<Choice>, BTreeMap<&'a str, f64>), Failure> {
    let mut choices_by_row: Vec<Option<Choice>> = vec![None; OPERATORS.len()];
    let mut pack_percents = BTreeMap::new();
    let entries = list.iter().flat_map(|entries| entries.split([',', ' ']));
    for text in entries.filter(|text| !text.is_empty()) {
        let entry = ListEntry::parse(text)?;
        let mut selects_any = false;
        for (operator, choice) in OPERATORS.iter().zip(&mut choices_by_row) {
            selects_any |= entry.apply(operator, choice);
        }
        for (name, class) in others {
            if entry.selects_pack_operator(name, class) {
                selects_any = true;
                pack_percents.insert(*name, entry.percent);
            }
        }
        if !selects_any {
            return Err(unknown_operator(entry.written, others));
        }
    }
    let choices: Vec<Choice> = choices_by_row.into_iter().flatten().collect();
    if choices.is_empty() && pack_percents.is_empty() {
        return Err(Failure::usage("the list of operators is empty")
            .help("name some, or leave --operators out for the default set"));
    }
    Ok((choices, pack_percents))
}

fn unknown_operator(name: &str, others: &Others) -> Failure {
    let mut valid_names: Vec<&str> = OPERATORS.iter().map(|operator| operator.name).collect();
    for halves in OPERATORS.iter().filter_map(Operator::halves) {
        valid_names.extend(halves);
    }
    valid_names.extend(GROUPS);
    valid_names.extend(others.keys());
    Failure::unknown("operator", name, valid_names).detail("`sievert operators` lists them all")
}

fn percentage(entry: &str, number: &str) -> Result<f64, Failure> {
    let percent = number.trim_end_matches('%').parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| {
        Failure::usage(format!("`{entry}` has no percentage from 0 to 100")).help("write it as in ORRN=30")
    })
}

impl SelectedHalves {
    fn any(&self) -> bool {
        self.global || self.local
    }
}

impl<'a> ListEntry<'a> {
    fn parse(text: &'a str) -> Result<Self, Failure> {
        let (written, percent) = match text.split_once('=') {
            Some((name, number)) => (name, percentage(text, number)?),
            None => (text, 100.0),
        };
        let lower_case = written.to_ascii_lowercase();
        let without_prefix = lower_case.strip_prefix("u-");
        let pattern = without_prefix.unwrap_or(&lower_case).to_owned();
        Ok(Self { written, pattern, only_unit: without_prefix.is_some(), percent })
    }

    /// Updates what earlier entries chose for `operator`. Returns whether this entry selects the operator.
    fn apply(&self, operator: &'static Operator, choice: &mut Option<Choice>) -> bool {
        let selected = self.selects(operator);
        let is_excluded = self.only_unit && operator.set == Set::Interface;
        if !selected.any() || is_excluded {
            return false;
        }
        let choice = choice.get_or_insert(Choice { operator, percent: 0.0, local_percent: 0.0, filtered: true });
        if self.pattern != "default" {
            choice.filtered = false;
        }
        if selected.global {
            choice.percent = self.percent;
        }
        if selected.local {
            choice.local_percent = self.percent;
        }
        true
    }

    fn selects(&self, operator: &Operator) -> SelectedHalves {
        let whole = match self.pattern.as_str() {
            "all" => true,
            "default" => DEFAULT.contains(&operator.name),
            "proteum" => operator.set == Set::Proteum,
            "deletion" => operator.set == Set::Deletion,
            pattern => pattern == operator.class.name() || matches(pattern, operator.name),
        };
        match operator.halves() {
            Some([global_name, local_name]) => SelectedHalves {
                global: whole || matches(&self.pattern, global_name),
                local: whole || matches(&self.pattern, local_name),
            },
            None => SelectedHalves { global: whole, local: whole },
        }
    }

    /// A pack's operator that has the name of one for C also belongs to the groups of that one.
    fn selects_pack_operator(&self, name: &str, class: &str) -> bool {
        let selects_namesake = OPERATORS.iter().any(|operator| operator.name == name && self.selects(operator).any());
        selects_namesake || ["all", "default", class].contains(&self.pattern.as_str()) || matches(&self.pattern, name)
    }
}

/// In `pattern`, which is in lower case, `x` stands for any one character and a final `*` for any ending.
pub fn matches(pattern: &str, name: &str) -> bool {
    let start = pattern.strip_suffix('*').unwrap_or(pattern);
    let length_fits = if pattern.ends_with('*') { start.len() <= name.len() } else { start.len() == name.len() };
    let mut pairs = start.bytes().zip(name.bytes());
    length_fits && pairs.all(|(wanted, actual)| wanted == b'x' || wanted == actual.to_ascii_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(list: &str) -> Vec<(&'static str, f64, bool)> {
        parse(&[list.to_owned()])
            .unwrap()
            .iter()
            .map(|choice| (choice.operator.name, choice.percent, choice.filtered))
            .collect()
    }

    #[test]
    fn names_are_case_blind_and_may_be_patterns() {
        assert_eq!(chosen("u-orrn=30, OIDO"), [("Oido", 100.0, false), ("ORRN", 30.0, false)]);
        assert_eq!(chosen("OxxN").len(), 25);
    }

    #[test]
    fn naming_an_operator_lifts_its_filters_in_either_order() {
        for list in ["default,ORRN", "ORRN,default"] {
            let unfiltered: Vec<_> = chosen(list).into_iter().filter(|(_, _, filtered)| !filtered).collect();
            assert_eq!(unfiltered, [("ORRN", 100.0, false)]);
        }
    }

    #[test]
    fn the_name_of_a_half_changes_only_that_half() {
        let choices = parse(&["Vsrr=20,VLSR=70".to_owned()]).unwrap();
        assert_eq!(choices.len(), 1);
        assert_eq!(choices[0].percent, 20.0);
        assert_eq!(choices[0].local_percent, 70.0);
    }
}
