//! Proteum's way of choosing operators: `-PREFIX PERCENT MAX`, where later flags override earlier ones.

use std::path::Path;

use super::flags::Call;
use crate::c::operators::choice::{self, Choice};
use crate::c::operators::{OPERATORS, Operator};
use crate::model::failure::Failure;
use crate::model::mutant::Mutant;
use crate::project::cases_file;

pub struct Share {
    pub operator: &'static str,
    pub percent: f64,
    /// At one site; "0" is no limit.
    pub most: String,
}

pub fn is_interface(operator: &str) -> bool {
    operator.contains('-')
}

/// As Proteum/IM spells it.
pub fn name(operator: &str) -> String {
    if is_interface(operator) { operator.to_owned() } else { format!("u-{operator}") }
}

/// Its operator as Proteum/IM knows it, which is by the half if there are halves.
pub fn of(mutant: &Mutant) -> &str {
    let halves = OPERATORS.iter().find(|operator| operator.name == &*mutant.operator).and_then(Operator::halves);
    halves.map_or(&mutant.operator, |halves| halves[usize::from(mutant.is_local)])
}

/// In a selection, `-all` is about whatever was generated.
pub fn shares(call: &mut Call, is_selection: bool) -> Result<Vec<Share>, Failure> {
    let (catalogue, standard) =
        (choice::parse(&["all".to_owned()])?, choice::parse(&["proteum,interface".to_owned()])?);
    let mut shares: Vec<Share> = Vec::new();
    for (flag, values) in call.take_where(|flag, values| flag == "-O" || !values.is_empty()) {
        let entries = if flag == "-O" { read(Path::new(&values[0]))? } else { vec![(flag[1..].to_owned(), values)] };
        for (prefix, values) in entries {
            // Only Proteum/IM takes a maximum, and only it has interface operators.
            let is_im = values.len() > 1;
            let mut found = match prefix.as_str() {
                "all" if is_selection => named(&catalogue, ""),
                "all" => named(&standard, if is_im { "" } else { "u-" }),
                _ if is_im || prefix.contains('-') => named(&standard, &prefix),
                _ => named(&standard, &format!("u-{prefix}")),
            };
            if found.is_empty() {
                found = named(&catalogue, &format!("u-{}", prefix.trim_start_matches("u-")));
            }
            if found.is_empty() {
                return Err(Failure::usage(format!("no operator's name starts with `{prefix}`"))
                    .help("`sievert operators` lists them; here a unit operator is written as in -u-ORRN 100 0"));
            }
            let (percent, most) = (percent(&values[0])?, values.get(1).map_or("0", String::as_str));
            shares.retain(|share| !found.contains(&share.operator));
            shares.extend(found.into_iter().map(|operator| Share { operator, percent, most: most.into() }));
        }
    }
    Ok(shares)
}

/// The operators whose names begin with `prefix`, in any case and with `x` for any character. As in Proteum/IM, four of
/// the 71 go by their halves, though the whole name of one gives both.
fn named(choices: &[Choice], prefix: &str) -> Vec<&'static str> {
    let pattern = format!("{}*", prefix.to_lowercase());
    let mut found = Vec::new();
    for operator in choices.iter().map(|choice| choice.operator) {
        let parts = operator.halves().map_or(vec![operator.name], Vec::from);
        let is_whole = name(operator.name).eq_ignore_ascii_case(prefix);
        found.extend(parts.into_iter().filter(|part| is_whole || choice::matches(&pattern, &name(part))));
    }
    found
}

/// Proteum/IM 2.1 takes a fraction, and the earlier versions a whole percentage.
fn percent(text: &str) -> Result<f64, Failure> {
    match text.parse::<f64>() {
        Ok(fraction @ 0.0..=1.0) if text.contains('.') => Ok(fraction * 100.0),
        Ok(percent @ 0.0..=100.0) => Ok(percent),
        _ => {
            Err(Failure::usage(format!("`{text}` is not a percentage"))
                .help("give 0 to 100, or a fraction such as 0.5"))
        }
    }
}

/// A file of names, each followed by a percentage and perhaps a maximum.
fn read(path: &Path) -> Result<Vec<(String, Vec<String>)>, Failure> {
    let text = cases_file::read_text(path, 1 << 20)?;
    let mut entries: Vec<(String, Vec<String>)> = Vec::new();
    for word in text.trim_start_matches('\u{feff}').split_whitespace() {
        match entries.last_mut() {
            Some((_, values)) if word.parse::<f64>().is_ok() => values.push(word.to_owned()),
            _ => entries.push((word.trim_start_matches('-').to_owned(), Vec::new())),
        }
    }
    match entries.iter().find(|(_, values)| values.is_empty()) {
        Some((name, _)) => Err(Failure::usage(format!("{}: `{name}` has no percentage", path.display()))
            .help("write each line as in: u-ORRN 100 0")),
        None => Ok(entries),
    }
}
