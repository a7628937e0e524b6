//! Finds mutants by the starts of their ids, as users type them.

use std::collections::BTreeMap;

use sievert_model::failure::Failure;
use sievert_report::{Report, Row};

pub fn find<'a>(report: &Report<'a>, prefix: &str) -> Result<Row<'a>, Failure> {
    look_up(&by_id(report), prefix)
}

pub fn find_all<'a>(report: &Report<'a>, prefixes: &[String]) -> Result<Vec<Row<'a>>, Failure> {
    let rows = by_id(report);
    prefixes.iter().map(|prefix| look_up(&rows, prefix)).collect()
}

fn by_id<'a>(report: &Report<'a>) -> BTreeMap<String, Row<'a>> {
    report.rows.iter().map(|row| (row.entry.mutant.id.to_string(), *row)).collect()
}

fn look_up<'a>(rows: &BTreeMap<String, Row<'a>>, prefix: &str) -> Result<Row<'a>, Failure> {
    let start = prefix.to_lowercase();
    let is_match = |id: &str| !start.is_empty() && id.starts_with(&start);
    let found: Vec<_> = rows.range(start.clone()..).take_while(|(id, _)| is_match(id)).collect();
    match found[..] {
        [(_, row)] => Ok(*row),
        [] => Err(Failure::usage(format!("no mutant's id starts with `{prefix}`"))
            .help("`sievert mutant list` shows the ids")),
        _ => {
            Err(Failure::usage(format!("{} mutants' ids start with `{prefix}`", found.len()))
                .help("give more of the id"))
        }
    }
}
