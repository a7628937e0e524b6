//! Proteum's way of choosing operators: `-PREFIX PERCENT MAX`, where later flags override earlier ones.

use std::path::Path;

use super::flags::Call;
use crate::c::operators::choice;
use crate::model::failure::Failure;
use crate::project::cases_file;

/// Proteum/IM has these in the place of four of the 71.
const HALVES: [&str; 8] = ["VGAR", "VLAR", "VGPR", "VLPR", "VGSR", "VLSR", "VGTR", "VLTR"];
const WHOLES: [&str; 4] = ["Varr", "Vprr", "Vsrr", "Vtrr"];

pub struct Share {
    pub operator: &'static str,
    pub percent: String,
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

pub fn shares(call: &mut Call) -> Result<Vec<Share>, Failure> {
    let catalogue = choice::parse(&["all".to_owned()])?;
    let standard = choice::parse(&["proteum,interface".to_owned()])?;
    let mut shares: Vec<Share> = Vec::new();
    for (flag, values) in call.take_where(|flag, values| flag == "-O" || !values.is_empty()) {
        let entries = if flag == "-O" { read(Path::new(&values[0]))? } else { vec![(flag[1..].to_owned(), values)] };
        for (prefix, values) in entries {
            // Only Proteum/IM takes a maximum, and only it has interface operators.
            let is_im = values.len() > 1;
            let matches = |operator: &&str| match prefix.as_str() {
                "all" => is_im || !is_interface(operator),
                _ => name(operator).starts_with(&prefix) || !is_im && operator.starts_with(&prefix),
            };
            let mut found: Vec<&str> = standard.iter().map(|choice| choice.operator.name).filter(matches).collect();
            if !found.iter().any(|operator| WHOLES.contains(operator)) {
                found.extend(HALVES.into_iter().filter(matches));
            }
            if found.is_empty() {
                let is_named = |operator: &&str| operator.eq_ignore_ascii_case(prefix.trim_start_matches("u-"));
                found.extend(catalogue.iter().map(|choice| choice.operator.name).chain(HALVES).filter(is_named));
            }
            if found.is_empty() {
                return Err(Failure::usage(format!("no operator's name starts with `{prefix}`"))
                    .help("`sievert operators` lists them; here a unit operator is written as in -u-ORRN 100 0"));
            }
            shares.retain(|share| !found.contains(&share.operator));
            let most = values.get(1).map_or("0", String::as_str);
            shares.extend(found.iter().map(|operator| Share {
                operator,
                percent: values[0].clone(),
                most: most.into(),
            }));
        }
    }
    Ok(shares)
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
