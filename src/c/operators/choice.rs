//! Reads a list of operators such as `default,OxxN=30,statement`.

use std::collections::BTreeMap;

use super::catalogue::Set;
use super::{OPERATORS, Operator};
use crate::model::failure::Failure;

/// The operators whose survivors a developer would act on.
pub const DEFAULT: [&str; 14] =
    ["SSDL", "ORRN", "OAAN", "OLLN", "OBBN", "OSSN", "OAAA", "OBBA", "OSSA", "OAEA", "OBEA", "OCNG", "Oido", "CTWD"];
const GROUPS: [&str; 9] =
    ["default", "proteum", "deletion", "interface", "all", "statement", "operator", "variable", "constant"];

#[derive(Clone, Copy)]
pub struct Choice {
    pub operator: &'static Operator,
    pub percent: f64,
    /// For the mutants that put in a local variable. It differs from `percent` only if a half such as `VLSR` was named.
    pub local_percent: f64,
    /// Only the `default` set is thinned by the filters.
    pub filtered: bool,
}

/// The operators of language packs: by name, each one's class.
pub type Others<'a> = BTreeMap<&'a str, &'a str>;

/// Later entries override earlier ones. The result is in the catalogue's order.
pub fn parse(list: &[String]) -> Result<Vec<Choice>, Failure> {
    parse_with(list, &Others::new()).map(|(chosen, _)| chosen)
}

/// Also gives the percentage of each of `others` that is chosen. They are all in the `default` set.
pub fn parse_with<'a>(list: &[String], others: &Others<'a>) -> Result<(Vec<Choice>, BTreeMap<&'a str, f64>), Failure> {
    let (mut chosen, mut shares): (Vec<Option<Choice>>, _) = (vec![None; OPERATORS.len()], BTreeMap::new());
    for entry in list.iter().flat_map(|entries| entries.split([',', ' '])).filter(|entry| !entry.is_empty()) {
        let (name, percent) = match entry.split_once('=') {
            Some((name, percent)) => (name, percentage(entry, percent)?),
            None => (entry, 100.0),
        };
        let wanted = name.to_ascii_lowercase();
        let (wanted, only_unit) = wanted.strip_prefix("u-").map_or((&*wanted, false), |rest| (rest, true));
        let mut is_known = false;
        for (operator, chosen) in OPERATORS.iter().zip(&mut chosen) {
            let [global, local] = selects(wanted, operator);
            if !(global || local) || only_unit && operator.set == Set::Interface {
                continue;
            }
            is_known = true;
            let choice = chosen.get_or_insert(Choice { operator, percent: 0.0, local_percent: 0.0, filtered: true });
            choice.filtered &= wanted == "default";
            choice.percent = if global { percent } else { choice.percent };
            choice.local_percent = if local { percent } else { choice.local_percent };
        }
        for (other, class) in others {
            let is_in_set = OPERATORS.iter().any(|it| it.name == *other && selects(wanted, it).contains(&true));
            if is_in_set || ["all", "default", class].contains(&wanted) || matches(wanted, other) {
                is_known = true;
                shares.insert(*other, percent);
            }
        }
        if !is_known {
            let halves = OPERATORS.iter().filter_map(Operator::halves).flatten();
            let mut known: Vec<&str> =
                OPERATORS.iter().map(|operator| operator.name).chain(halves).chain(GROUPS).collect();
            known.extend(others.keys());
            return Err(Failure::unknown("operator", name, known).detail("`sievert operators` lists them all"));
        }
    }
    let chosen: Vec<Choice> = chosen.into_iter().flatten().collect();
    if chosen.is_empty() && shares.is_empty() {
        return Err(Failure::usage("the list of operators is empty")
            .help("name some, or leave --operators out for the default set"));
    }
    Ok((chosen, shares))
}

fn percentage(entry: &str, number: &str) -> Result<f64, Failure> {
    let percent = number.trim_end_matches('%').parse().ok().filter(|percent| (0.0..=100.0).contains(percent));
    percent.ok_or_else(|| {
        Failure::usage(format!("`{entry}` has no percentage from 0 to 100")).help("write it as in ORRN=30")
    })
}

/// Whether `wanted`, which is in lower case, selects each half of the operator's mutants.
fn selects(wanted: &str, operator: &Operator) -> [bool; 2] {
    let whole = match wanted {
        "all" => true,
        "default" => DEFAULT.contains(&operator.name),
        "proteum" => operator.set == Set::Proteum,
        "deletion" => operator.set == Set::Deletion,
        _ => wanted == operator.class.name() || matches(wanted, operator.name),
    };
    operator.halves().map_or([whole; 2], |halves| halves.map(|half| whole || matches(wanted, half)))
}

/// In a pattern, `x` stands for any one character and a final `*` for any ending.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (start, is_open) = pattern.strip_suffix('*').map_or((pattern, false), |start| (start, true));
    (start.len() == name.len() || is_open && start.len() < name.len())
        && start.bytes().zip(name.bytes()).all(|(want, have)| want == have.to_ascii_lowercase() || want == b'x')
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
            let unfiltered: Vec<_> = chosen(list).into_iter().filter(|choice| !choice.2).collect();
            assert_eq!(unfiltered, [("ORRN", 100.0, false)]);
        }
    }
}
