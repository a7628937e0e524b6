//! Proteum's numbers, which are positions: tests count from 1 without gaps, and mutants from 0.

use std::collections::HashMap;

use super::flags::{ProteumCall, whole_number};
use super::operators;
use sievert_model::case::Case;
use sievert_model::failure::Failure;
use sievert_model::session::Session;
use sievert_report::{Report, Row};

pub const FIRST_TEST: u32 = 1;
const FIRST_MUTANT: u32 = 0;

/// The tests that the call's flags name, with their numbers.
pub fn chosen_tests<'a>(call: &mut ProteumCall, session: &'a Session) -> Result<Vec<(u32, &'a Case)>, Failure> {
    chosen(call, FIRST_TEST, &session.cases)
}

/// The mutants that the call's flags name, with their numbers.
pub fn chosen_mutants<'a>(call: &mut ProteumCall, report: &Report<'a>) -> Result<Vec<(u32, Row<'a>)>, Failure> {
    chosen(call, FIRST_MUTANT, in_proteums_order(report))
}

/// Sorts the mutants by function in the order of the source, then by operator, then by place.
fn in_proteums_order<'a>(report: &Report<'a>) -> Vec<Row<'a>> {
    let function = |row: &Row<'a>| (&row.entry.mutant.source.path, &row.entry.mutant.function);
    let mut function_positions = HashMap::new();
    for (position, row) in report.rows.iter().enumerate() {
        function_positions.entry(function(row)).or_insert(position);
    }
    // The rows are already in order of place, which a stable sort keeps.
    let mut rows = report.rows.clone();
    rows.sort_by_cached_key(|row| {
        let operator = operators::of(&row.entry.mutant);
        (function_positions[&function(row)], operators::is_interface(operator), operator.to_lowercase())
    });
    rows
}

/// Numbers `items` from `first`, and keeps those from `-f` to `-t` that are in the list `-x`. Each flag is optional.
fn chosen<T>(call: &mut ProteumCall, first: u32, items: impl IntoIterator<Item = T>) -> Result<Vec<(u32, T)>, Failure> {
    let from = call.number("-f")?.unwrap_or(0);
    let to = call.number("-t")?.unwrap_or(u32::MAX);
    let mut numbered: Vec<(u32, T)> = (first..).zip(items).collect();
    if let Some(list) = call.value("-x") {
        let listed = parse_list(&list, first, numbered.len() as u32)?;
        numbered.retain(|(number, _)| listed.contains(number));
    }
    numbered.retain(|(number, _)| (from..=to).contains(number));
    Ok(numbered)
}

/// Reads the value of `-x`, in which each number must be that of one of `count` items.
fn parse_list(list: &str, first: u32, count: u32) -> Result<Vec<u32>, Failure> {
    let numbers: Vec<u32> = list.split_whitespace().map(|word| whole_number("-x", word)).collect::<Result<_, _>>()?;
    let valid = first..first + count;
    if let Some(number) = numbers.iter().find(|number| !valid.contains(number)) {
        return Err(Failure::usage(format!("-x names {number}, but there are {count} counted from {first}"))
            .help("`tcase -l` and `muta -l` show the numbers"));
    }
    Ok(numbers)
}
