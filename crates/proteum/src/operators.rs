//! Proteum's way of choosing operators: `-PREFIX PERCENT MAX`, where later flags override earlier ones.

use std::path::Path;

use super::flags::{GivenFlag, ProteumCall};
use sievert_lang_c::operators::choice::{self, Choice};
use sievert_lang_c::operators::{OPERATORS, Operator};
use sievert_model::failure::Failure;
use sievert_model::mutant::Mutant;
use sievert_project::cases_file;

/// The maximum per site that stands for none.
pub const NO_LIMIT: &str = "0";
/// The size in bytes above which a file of operators is refused.
const LARGEST_FILE: u64 = 1 << 20;

/// How many of an operator's mutants are wanted.
pub struct ProteumShare {
    pub operator: &'static str,
    pub percent: f64,
    /// As the user wrote it, for Sievert's own flag to check.
    pub most_per_site: String,
}

impl ProteumShare {
    /// The share as `--operators` takes it.
    pub fn as_list_entry(&self) -> String {
        format!("{}={}", self.operator, self.percent)
    }
}

/// One `PREFIX PERCENT MAX`, from a flag or a file.
struct ShareRequest {
    prefix: String,
    /// The percentage, and perhaps the maximum. It is never empty.
    numbers: Vec<String>,
}

/// What the prefix `all` stands for.
#[derive(Clone, Copy)]
enum MeaningOfAll {
    ProteumsOperators,
    EveryOperator,
}

/// The operators that prefixes are looked up among.
struct OperatorSets {
    proteums: Vec<Choice>,
    every: Vec<Choice>,
}

/// Only the names of interface operators, such as `I-RetStaDel`, have a dash.
pub fn is_interface(operator: &str) -> bool {
    operator.contains('-')
}

/// The operator's name as Proteum/IM spells it, with `u-` before a unit operator.
pub fn name(operator: &str) -> String {
    if is_interface(operator) { operator.to_owned() } else { format!("u-{operator}") }
}

/// The mutant's operator as Proteum/IM knows it. That has `VGSR` and `VLSR`, say, for the two halves of `Vsrr`.
pub fn of(mutant: &Mutant) -> &str {
    let operator = OPERATORS.iter().find(|operator| operator.name == &*mutant.operator);
    match operator.and_then(Operator::halves) {
        Some([_, local]) if mutant.in_second_half => local,
        Some([global, _]) => global,
        None => &mutant.operator,
    }
}

/// Takes the flags that choose operators from a call of `muta-gen`.
pub fn shares_to_generate(call: &mut ProteumCall) -> Result<Vec<ProteumShare>, Failure> {
    take_shares(call, MeaningOfAll::ProteumsOperators)
}

/// Takes the flags that choose operators from `exemuta -select`, where `-all` is about whatever was generated.
pub fn shares_to_select(call: &mut ProteumCall) -> Result<Vec<ProteumShare>, Failure> {
    take_shares(call, MeaningOfAll::EveryOperator)
}

fn take_shares(call: &mut ProteumCall, all: MeaningOfAll) -> Result<Vec<ProteumShare>, Failure> {
    let sets = OperatorSets {
        proteums: choice::parse(&["proteum,interface".to_owned()])?,
        every: choice::parse(&["all".to_owned()])?,
    };
    let mut shares: Vec<ProteumShare> = Vec::new();
    // The other flags with values have been taken by now.
    for flag in call.take_where(|flag| !flag.values.is_empty()) {
        for request in requests_of(flag)? {
            let operators = sets.resolve(&request, all)?;
            let percent = percent(&request.numbers[0])?;
            let most_per_site = request.numbers.get(1).map_or(NO_LIMIT, String::as_str);
            shares.retain(|earlier| !operators.contains(&earlier.operator));
            for operator in operators {
                shares.push(ProteumShare { operator, percent, most_per_site: most_per_site.to_owned() });
            }
        }
    }
    Ok(shares)
}

/// `-O` names a file of requests. Any other flag is one request, with its name as the prefix.
fn requests_of(flag: GivenFlag) -> Result<Vec<ShareRequest>, Failure> {
    if flag.name == "-O" {
        return read_requests(Path::new(&flag.values[0]));
    }
    Ok(vec![ShareRequest { prefix: flag.name[1..].to_owned(), numbers: flag.values }])
}

impl OperatorSets {
    /// The names of the operators that a request is about.
    fn resolve(&self, request: &ShareRequest, all: MeaningOfAll) -> Result<Vec<&'static str>, Failure> {
        let prefix = request.prefix.as_str();
        // Only Proteum/IM takes a maximum, and only it has interface operators and writes `u-` before the others.
        let is_for_im = request.numbers.len() > 1;
        let mut names = match (prefix, all) {
            ("all", MeaningOfAll::EveryOperator) => starting_with(&self.every, ""),
            ("all", MeaningOfAll::ProteumsOperators) => {
                starting_with(&self.proteums, if is_for_im { "" } else { "u-" })
            }
            _ if is_for_im || prefix.contains('-') => starting_with(&self.proteums, prefix),
            _ => starting_with(&self.proteums, &format!("u-{prefix}")),
        };
        // A prefix that Proteum would not know may still be that of a unit operator, or of one that Sievert adds.
        if names.is_empty() {
            names = starting_with(&self.every, &format!("u-{}", prefix.trim_start_matches("u-")));
        }
        if names.is_empty() {
            return Err(Failure::usage(format!("no operator's name starts with `{prefix}`"))
                .help("`sievert operators` lists them; here a unit operator is written as in -u-ORRN 100 0"));
        }
        Ok(names)
    }
}

/// The operators whose names begin with `prefix`, in any case and with `x` for any character.
///
/// As in Proteum/IM, an operator that has halves goes by their names, though its own whole name gives both.
fn starting_with(choices: &[Choice], prefix: &str) -> Vec<&'static str> {
    let pattern = format!("{}*", prefix.to_lowercase());
    let mut names = Vec::new();
    for operator in choices.iter().map(|choice| choice.operator) {
        let parts = operator.halves().map_or(vec![operator.name], Vec::from);
        let is_whole_name = name(operator.name).eq_ignore_ascii_case(prefix);
        names.extend(
            parts.into_iter().filter(|part| is_whole_name || sievert_mutate::operators::matches(&pattern, &name(part))),
        );
    }
    names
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

/// Reads a file of prefixes, each followed by a percentage and perhaps a maximum.
fn read_requests(path: &Path) -> Result<Vec<ShareRequest>, Failure> {
    let text = cases_file::read_text(path, LARGEST_FILE)?;
    let without_byte_order_mark = text.trim_start_matches('\u{feff}');
    let mut requests: Vec<ShareRequest> = Vec::new();
    for word in without_byte_order_mark.split_whitespace() {
        match requests.last_mut() {
            Some(request) if word.parse::<f64>().is_ok() => request.numbers.push(word.to_owned()),
            _ => requests.push(ShareRequest { prefix: word.trim_start_matches('-').to_owned(), numbers: Vec::new() }),
        }
    }
    if let Some(request) = requests.iter().find(|request| request.numbers.is_empty()) {
        return Err(Failure::usage(format!("{}: `{}` has no percentage", path.display(), request.prefix))
            .help("write each line as in: u-ORRN 100 0"));
    }
    Ok(requests)
}
