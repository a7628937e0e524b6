//! Reads a list of operators such as `default,OxxN=30,statement`, for any language.

use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_model::options::Recipe;

/// The names by which a list can choose one operator.
#[derive(Clone, Debug)]
pub struct OperatorEntry {
    pub name: String,
    /// Its class and the sets that it is in, such as `statement` and `default`. Every operator is also in `all`.
    pub groups: Vec<String>,
    /// Some operators have two more names, one for each half of their mutants.
    pub halves: Option<[&'static str; 2]>,
    /// Proteum's prefix `u-` stands for the unit operators, and so excludes the others.
    pub is_unit: bool,
}

/// How many of an operator's mutants a list asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share {
    /// For each half of its mutants. The two differ only if a half was named.
    pub percents: [f64; 2],
    /// Only the set `default` chose it. Only such operators are thinned by the filters.
    pub is_default_only: bool,
}

/// A list whose every item chooses some operator. Later items override earlier ones.
pub struct OperatorList(Vec<ListItem>);

/// One item of a list, such as `u-ORRN=30`.
struct ListItem {
    /// The name of an operator or a group, or a pattern: in lower case, and without the prefix `u-`.
    pattern: String,
    has_unit_prefix: bool,
    percent: f64,
}

impl Share {
    /// The percentage that applies to one of the operator's mutants.
    pub fn percent_for(&self, mutant: &Mutant) -> f64 {
        self.percents[usize::from(mutant.in_second_half)]
    }
}

impl OperatorList {
    pub fn parse(list: &[String], known: &[OperatorEntry]) -> Result<Self, Failure> {
        let mut items = Vec::new();
        for text in list.iter().flat_map(|texts| texts.split([',', ' '])).filter(|text| !text.is_empty()) {
            let (name, percent) = match text.split_once('=') {
                Some((name, number)) => (name, percentage(text, number)?),
                None => (text, 100.0),
            };
            let item = ListItem::new(name, percent);
            if !known.iter().any(|operator| item.chosen_halves(operator).contains(&true)) {
                return Err(unknown_operator(name, known));
            }
            items.push(item);
        }
        if items.is_empty() {
            return Err(Failure::usage("the list of operators is empty")
                .help("name some, or leave --operators out for the default set"));
        }
        Ok(Self(items))
    }

    /// `None` if the list does not choose the operator.
    pub fn share_of(&self, operator: &OperatorEntry) -> Option<Share> {
        let mut share = None;
        for item in &self.0 {
            for (half, is_chosen) in item.chosen_halves(operator).into_iter().enumerate() {
                if is_chosen {
                    let share = share.get_or_insert(Share { percents: [0.0; 2], is_default_only: true });
                    share.percents[half] = item.percent;
                    share.is_default_only &= item.pattern == "default";
                }
            }
        }
        share
    }
}

impl ListItem {
    fn new(name: &str, percent: f64) -> Self {
        let lower_case = name.to_ascii_lowercase();
        let without_prefix = lower_case.strip_prefix("u-");
        let pattern = without_prefix.unwrap_or(&lower_case).to_owned();
        Self { pattern, has_unit_prefix: without_prefix.is_some(), percent }
    }

    /// For each half of the operator's mutants: whether this item chooses it.
    fn chosen_halves(&self, operator: &OperatorEntry) -> [bool; 2] {
        if self.has_unit_prefix && !operator.is_unit {
            return [false; 2];
        }
        let pattern = &self.pattern;
        if pattern == "all" || operator.groups.contains(pattern) || matches(pattern, &operator.name) {
            return [true; 2];
        }
        match operator.halves {
            Some(names) => names.map(|name| matches(pattern, name)),
            None => [false; 2],
        }
    }
}

/// The sample of one operator's mutants at one site, of which the list asks for `percent`.
pub fn draw(at_site: &[Mutant], percent: f64, recipe: &Recipe) -> Vec<Mutant> {
    let share = percent * recipe.percent.unwrap_or(100.0) / 1e4;
    let lot = |mutant: &Mutant| mutant.id.lot(recipe.seed.unwrap_or(0));
    let mut drawn: Vec<Mutant> = at_site.iter().filter(|mutant| lot(mutant) < share).cloned().collect();
    drawn.sort_by(|a, b| lot(a).total_cmp(&lot(b)));
    drawn.truncate(recipe.max_per_site.unwrap_or(usize::MAX));
    drawn
}

fn unknown_operator(name: &str, known: &[OperatorEntry]) -> Failure {
    let mut valid_names: Vec<&str> = known.iter().map(|operator| operator.name.as_str()).collect();
    valid_names.extend(known.iter().filter_map(|operator| operator.halves).flatten());
    valid_names.extend(known.iter().flat_map(|operator| &operator.groups).map(String::as_str));
    valid_names.push("all");
    valid_names.sort_unstable();
    valid_names.dedup();
    Failure::unknown("operator", name, valid_names).detail("`sievert operators` lists them all")
}

fn percentage(item: &str, number: &str) -> Result<f64, Failure> {
    match number.trim_end_matches('%').parse() {
        Ok(percent) if (0.0..=100.0).contains(&percent) => Ok(percent),
        _ => Err(Failure::usage(format!("`{item}` has no percentage from 0 to 100")).help("write it as in ORRN=30")),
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

    fn known() -> Vec<OperatorEntry> {
        let entry = |name: &str, groups: &[&str]| OperatorEntry {
            name: name.into(),
            groups: groups.iter().map(|group| group.to_string()).collect(),
            halves: None,
            is_unit: true,
        };
        vec![
            entry("ORRN", &["operator", "default"]),
            OperatorEntry { halves: Some(["VGSR", "VLSR"]), ..entry("Vsrr", &["variable"]) },
            OperatorEntry { is_unit: false, ..entry("ArgDel", &["interface"]) },
        ]
    }

    fn percents(list: &str) -> Vec<Option<[f64; 2]>> {
        let list = OperatorList::parse(&[list.to_owned()], &known()).unwrap();
        known().iter().map(|operator| Some(list.share_of(operator)?.percents)).collect()
    }

    fn refusal(list: &str) -> String {
        OperatorList::parse(&[list.to_owned()], &known()).err().unwrap().message
    }

    #[test]
    fn later_items_override_earlier_ones() {
        assert_eq!(percents("all=10, default=30% VLSR=0"), [Some([30.0; 2]), Some([10.0, 0.0]), Some([10.0; 2])]);
    }

    #[test]
    fn the_unit_prefix_leaves_out_other_operators() {
        assert_eq!(percents("u-*"), [Some([100.0; 2]), Some([100.0; 2]), None]);
        assert!(refusal("u-ArgDel").contains("u-ArgDel"));
    }

    #[test]
    fn a_list_that_chooses_nothing_is_refused() {
        assert_eq!(refusal(" ,"), "the list of operators is empty");
        assert_eq!(refusal("ORRN=101"), "`ORRN=101` has no percentage from 0 to 100");
        assert!(refusal("ORRN,ORN").contains("ORN"));
    }
}
