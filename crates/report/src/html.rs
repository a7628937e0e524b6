//! The page that shows a test session: one file, with its styles, scripts and data inside.

mod data;

use std::io::{self, Write};

use regex::Regex;

pub use self::data::{CaseSummary, PageData};
use super::Report;

const PAGE: &str = include_str!("page/page.html");
const STYLE: &str = concat!(
    include_str!("page/page.css"),
    include_str!("page/controls.css"),
    include_str!("page/results.css"),
    include_str!("page/source.css"),
);
/// Each comes after those that it imports.
const VIEWS: [&str; 19] = [
    include_str!("page/dom.js"),
    include_str!("page/widgets.js"),
    include_str!("page/address.js"),
    include_str!("page/paging.js"),
    include_str!("page/results.js"),
    include_str!("page/charts.js"),
    include_str!("page/change.js"),
    include_str!("page/mutant.js"),
    include_str!("page/filter.js"),
    include_str!("page/lists.js"),
    include_str!("page/tokens.js"),
    include_str!("page/source-keys.js"),
    include_str!("page/source-panel.js"),
    include_str!("page/source.js"),
    include_str!("page/breakdowns.js"),
    include_str!("page/matrix.js"),
    include_str!("page/overview.js"),
    include_str!("page/theme.js"),
    include_str!("page/frame.js"),
];

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let data = serde_json::to_string(&PageData::of(report))?;
    out.write_all(page(&[include_str!("page/report.js")], &data).as_bytes())
}

pub fn write_data(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    Ok(serde_json::to_writer(out, &PageData::of(report))?)
}

/// The views and `modules` as one script, around the JSON `data`.
pub fn page(modules: &[&str], data: &str) -> String {
    let script = join(&[&VIEWS[..], modules].concat());
    // Without a `<`, no text can end the element that holds it. The data goes in last, so nothing in it is replaced.
    let page = PAGE.replace("/* style */", STYLE).replace("/* script */", &script);
    page.replacen("\"data goes here\"", &data.replace('<', "\\u003c"), 1)
}

/// Gives each ES module a scope of its own, inside one that holds what they all export.
/// So no two may export the same name, and no import may rename.
fn join(modules: &[&str]) -> String {
    let linkage = Regex::new(r"(?ms)^import .*?;$|^export ").expect("a fixed pattern");
    let export = Regex::new(r"(?m)^export (?:const|function|async function) (\w+)").expect("a fixed pattern");
    let mut script = String::new();
    for module in modules {
        let names: Vec<&str> = export.captures_iter(module).map(|found| found.extract::<1>().1[0]).collect();
        let names = names.join(", ");
        let body = linkage.replace_all(module, "");
        script += &format!("const {{ {names} }} = (() => {{\n{body}\nreturn {{ {names} }};\n}})();\n");
    }
    script
}
