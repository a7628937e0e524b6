//! Which of C's operators a list such as `default,OxxN=30,statement` chooses.

use sievert_model::failure::Failure;
use sievert_mutate::operators::{OperatorEntry, OperatorList, Share};

use super::operator::Set;
use super::{OPERATORS, Operator, cpp};

/// The operators whose survivors a developer would act on.
pub const DEFAULT: [&str; 14] =
    ["SSDL", "ORRN", "OAAN", "OLLN", "OBBN", "OSSN", "OAAA", "OBBA", "OSSA", "OAEA", "OBEA", "OCNG", "Oido", "CTWD"];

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

/// The names by which a list can choose each operator.
pub fn entries() -> Vec<OperatorEntry> {
    OPERATORS.iter().map(entry).chain(cpp::OPERATORS.iter().map(entry_in_cpp)).collect()
}

/// Every operator that C++ has is in its default set.
fn entry_in_cpp(operator: &Operator) -> OperatorEntry {
    let mut entry = entry(operator);
    entry.groups.push("default".to_owned());
    entry
}

fn entry(operator: &Operator) -> OperatorEntry {
    let mut groups = vec![operator.class.name().to_owned()];
    match operator.set {
        Set::Proteum => groups.push("proteum".to_owned()),
        Set::Deletion => groups.push("deletion".to_owned()),
        Set::Interface | Set::Sievert => {}
    }
    if DEFAULT.contains(&operator.name) {
        groups.push("default".to_owned());
    }
    let is_unit = operator.set != Set::Interface;
    OperatorEntry { name: operator.name.to_owned(), groups, halves: operator.halves(), is_unit }
}

/// In the catalogue's order.
pub fn chosen(list: &OperatorList) -> Vec<Choice> {
    chosen_among(OPERATORS, entry, list)
}

pub fn chosen_in_cpp(list: &OperatorList) -> Vec<Choice> {
    chosen_among(&cpp::OPERATORS, entry_in_cpp, list)
}

fn chosen_among(
    operators: &'static [Operator],
    entry: fn(&Operator) -> OperatorEntry,
    list: &OperatorList,
) -> Vec<Choice> {
    let choice = |operator| {
        let Share { percents: [percent, local_percent], is_default_only } = list.share_of(&entry(operator))?;
        Some(Choice { operator, percent, local_percent, filtered: is_default_only })
    };
    operators.iter().filter_map(choice).collect()
}

/// For a list that is about C alone.
pub fn parse(list: &[String]) -> Result<Vec<Choice>, Failure> {
    Ok(chosen(&OperatorList::parse(list, &Vec::from_iter(OPERATORS.iter().map(entry)))?))
}

/// For a list that is about C++ alone.
pub fn parse_for_cpp(list: &[String]) -> Result<Vec<Choice>, Failure> {
    Ok(chosen_in_cpp(&OperatorList::parse(list, &Vec::from_iter(cpp::OPERATORS.iter().map(entry_in_cpp)))?))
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
