//! `sievert operators`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sievert_lang_c::operators::choice::{self, DEFAULT};

use super::stdout;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Names, patterns, classes or sets, as for `mutate --operators`
    #[arg(default_value = "all")]
    list: Vec<String>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let mut out = stdout();
    let operators: Vec<_> = choice::parse(&args.list)?.into_iter().map(|choice| choice.operator).collect();
    let width = operators.iter().map(|operator| operator.name.len()).max().unwrap_or(0);
    for operator in operators {
        let name = operator.name;
        let class = operator.class.name();
        let summary = operator.summary();
        let (original, replacement) = operator.example;
        let is_default = DEFAULT.contains(&name);
        if args.json {
            let object = json!({
                "name": name,
                "class": class,
                "default": is_default,
                "summary": summary,
                "original": original,
                "replacement": replacement,
            });
            writeln!(out, "{object}")?;
        } else {
            let set = if is_default { "default" } else { "" };
            writeln!(out, "{name:width$}  {class:9}  {set:7}  {summary}: `{original}` -> `{replacement}`")?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
