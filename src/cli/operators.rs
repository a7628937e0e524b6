//! `sievert operators`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use sievert_lang_c::operators::choice::{self, Choice, DEFAULT};
use sievert_lang_jvm::mutation::operators::{Set, catalogue};
use sievert_lang_jvm::tools;
use sievert_model::options::Subject;
use sievert_mutate::operators::OperatorList;
use sievert_project::survey;

use super::{Context, languages, stdout};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Names, patterns, classes or sets, as for `mutate --operators`
    #[arg(default_value = "all")]
    list: Vec<String>,
    /// Whose operators [default: java in a Maven or Gradle project and for the set `pit`, else c]
    #[arg(long, value_name = "LANGUAGE")]
    language: Option<Language>,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Language {
    C,
    #[value(name = "c++", alias = "cpp")]
    Cpp,
    Java,
}

#[derive(Serialize)]
struct Listed {
    class: &'static str,
    default: bool,
    name: String,
    original: String,
    replacement: String,
    summary: String,
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let operators = match args.language.unwrap_or_else(|| usual_language(&args.list, context)) {
        Language::C => listed(choice::parse(&args.list)?, |name| DEFAULT.contains(&name)),
        Language::Cpp => listed(choice::parse_for_cpp(&args.list)?, |_| true),
        Language::Java => of_java(&args.list)?,
    };
    let mut out = stdout();
    let width = operators.iter().map(|operator| operator.name.len()).max().unwrap_or(0);
    for operator in &operators {
        if args.json {
            writeln!(out, "{}", serde_json::to_string(operator)?)?;
        } else {
            let Listed { class, default, name, original, replacement, summary } = operator;
            let set = if *default { "default" } else { "" };
            writeln!(out, "{name:width$}  {class:9}  {set:7}  {summary}: `{original}` -> `{replacement}`")?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn usual_language(list: &[String], context: &Context) -> Language {
    let is_built_for_jvm = || {
        let profiles = languages::built_in().profiles();
        survey::is_built_by_tool(&context.root, &context.store_dir, &Subject::default(), &profiles).unwrap_or(false)
    };
    let names_pit = list.iter().flat_map(|items| items.split(',')).any(|item| item.eq_ignore_ascii_case("pit"));
    // The survey walks the whole folder, so a glance comes first.
    if names_pit || tools::default_command(&context.root).is_some() && is_built_for_jvm() {
        Language::Java
    } else {
        Language::C
    }
}

fn listed(choices: Vec<Choice>, is_default: fn(&str) -> bool) -> Vec<Listed> {
    let operators = choices.into_iter().map(|choice| choice.operator);
    let listed = operators.map(|operator| Listed {
        class: operator.class.name(),
        default: is_default(operator.name),
        name: operator.name.into(),
        original: operator.example.0.into(),
        replacement: operator.example.1.into(),
        summary: operator.summary().to_string(),
    });
    listed.collect()
}

fn of_java(list: &[String]) -> Result<Vec<Listed>> {
    let entries: Vec<_> = catalogue().iter().map(|operator| operator.entry(operator.smallest_set)).collect();
    let list = OperatorList::parse(list, &entries)?;
    let chosen = catalogue().iter().zip(&entries).filter(|(_, entry)| list.share_of(entry).is_some());
    let listed = chosen.map(|(operator, _)| Listed {
        class: operator.class,
        default: operator.smallest_set <= Set::Default,
        name: operator.name.clone(),
        original: operator.example.0.clone(),
        replacement: operator.example.1.clone(),
        summary: operator.summary.clone(),
    });
    Ok(listed.collect())
}
