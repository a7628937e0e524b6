//! Proteum's numbers, which are positions: tests count from 1 without gaps, and mutants from 0.

use std::collections::HashMap;

use super::flags::{Call, whole_number};
use super::operators;
use crate::model::failure::Failure;
use crate::report::{Report, Row};

/// By function in the order of the source, then by operator, then by place.
pub fn mutants<'a>(report: &Report<'a>) -> Vec<Row<'a>> {
    let function = |row: &Row<'a>| (&row.entry.mutant.source.path, &row.entry.mutant.function);
    let mut first = HashMap::new();
    for (position, row) in report.rows.iter().enumerate() {
        first.entry(function(row)).or_insert(position);
    }
    let mut rows = report.rows.clone();
    rows.sort_by_cached_key(|row| {
        let operator = operators::of(&row.entry.mutant);
        (first[&function(row)], operators::is_interface(operator), operator.to_lowercase())
    });
    rows
}

/// The items that `-f`, `-t` and `-x` name, with their numbers. With none of them, all items.
pub fn chosen<T>(call: &mut Call, first: u32, items: impl IntoIterator<Item = T>) -> Result<Vec<(u32, T)>, Failure> {
    let range = call.number("-f")?.unwrap_or(0)..=call.number("-t")?.unwrap_or(u32::MAX);
    let list = call.value("-x").map(|list| list.split_whitespace().map(|word| whole_number("-x", word)).collect());
    let list: Option<Vec<u32>> = list.transpose()?;
    let items: Vec<(u32, T)> = (first..).zip(items).collect();
    if let Some(number) = list.iter().flatten().find(|number| !(first..first + items.len() as u32).contains(number)) {
        return Err(Failure::usage(format!("-x names {number}, but there are {} counted from {first}", items.len()))
            .help("`tcase -l` and `muta -l` show the numbers"));
    }
    let is_chosen = |number: &u32| range.contains(number) && list.as_ref().is_none_or(|list| list.contains(number));
    Ok(items.into_iter().filter(|(number, _)| is_chosen(number)).collect())
}
