//! PIT's `mutations.xml`, which Sonar and the IDEs' plugins read.
//!
//! It leaves out the mutants that the score does, so that those tools arrive at the same score.

use std::io::{self, Write};
use std::sync::LazyLock;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use regex::bytes::Regex;
use sievert_model::junit::allowed;
use sievert_model::mutant::{Mutant, focus};
use sievert_model::verdict::{Cause, Outcome, Status};

use super::{Report, Row, snippet};

const MUTATORS: &str = "org.pitest.mutationtest.engine.gregor.mutators";

static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)^[\w.]+\(.*\);$").expect("a fixed pattern"));

pub fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let mut xml = Writer::new_with_indent(out, ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("mutations").with_attribute(("partial", "false")).write_inner_content(|xml| {
        report.rows.iter().filter(|row| row.entry.active).try_for_each(|row| write_mutation(report, row, xml))
    })?;
    writeln!(xml.get_mut())
}

fn write_mutation(report: &Report, row: &Row, xml: &mut Writer<impl Write>) -> io::Result<()> {
    let status = match (row.verdict.status, row.verdict.cause) {
        (Status::Killed, Some(Cause::Timeout)) => "TIMED_OUT",
        (Status::Killed, Some(Cause::Limit)) => "MEMORY_ERROR",
        (Status::Killed, _) => "KILLED",
        (Status::Survived, _) => "SURVIVED",
        (Status::Uncovered, _) => "NO_COVERAGE",
        (Status::Pending, _) => "NOT_STARTED",
        (Status::Equivalent | Status::Anomalous, _) => return Ok(()),
    };
    let outcomes = report.session.usable_tests().map(|test| test.column.get(row.number));
    let attributes = [
        ("detected", (row.verdict.status == Status::Killed).to_string()),
        ("status", status.to_owned()),
        ("numberOfTestsRun", outcomes.filter(|outcome| Outcome::needed_a_run(*outcome)).count().to_string()),
    ];
    let mutant = &row.entry.mutant;
    let file = mutant.source.path.rsplit('/').next().unwrap_or_default();
    let (class, method) = mutant.function.rsplit_once('.').unwrap_or(("", &mutant.function));
    let killer = report.killing_parts(row).first().map(|part| part.replace('#', "."));
    let killer = killer.or(report.killers(row).first().map(|test| test.to_string()));
    let before_index = [
        ("sourceFile", file.to_owned()),
        ("mutatedClass", binary_name(class, file)),
        ("mutatedMethod", method.to_owned()),
        // A mutant of the source has no descriptor.
        ("methodDescription", String::new()),
        ("lineNumber", mutant.source.line(focus(&mutant.source, &mutant.edit)).to_string()),
        (
            "mutator",
            mutator(mutant).map_or(format!("dev.sievert.{}", mutant.operator), |name| format!("{MUTATORS}.{name}")),
        ),
    ];

    let element =
        xml.create_element("mutation").with_attributes(attributes.iter().map(|(name, value)| (*name, value.as_str())));
    element.write_inner_content(|xml| {
        for (name, text) in &before_index {
            write_text(xml, name, text)?;
        }
        xml.create_element("indexes").write_inner_content(|xml| write_text(xml, "index", &row.number.to_string()))?;
        xml.create_element("blocks").write_inner_content(|xml| write_text(xml, "block", "0"))?;
        write_text(xml, "killingTest", &killer.unwrap_or_default())?;
        write_text(xml, "description", &format!("{} [{} {}]", snippet::change(mutant), mutant.operator, mutant.id))
    })?;
    Ok(())
}

fn write_text(xml: &mut Writer<impl Write>, name: &str, text: &str) -> io::Result<()> {
    xml.create_element(name).write_text_content(BytesText::new(&allowed(text))).map(drop)
}

/// Turns `shop.Cart.Line` into `shop.Cart$Line`, for the file `Cart.java`.
fn binary_name(class: &str, file: &str) -> String {
    let names: Vec<&str> = class.split('.').collect();
    match names.iter().position(|name| Some(*name) == file.strip_suffix(".java")) {
        Some(top) => [&[names[..=top].join(".").as_str()], &names[top + 1..]].concat().join("$"),
        None => class.to_owned(),
    }
}

/// The mutator of PIT that makes the nearest thing to this mutant, if there is one.
fn mutator(mutant: &Mutant) -> Option<&'static str> {
    let (old, new) = (mutant.original(), mutant.edit.text.trim_ascii());
    Some(match &*mutant.operator {
        "ORRN" => {
            let same = old.iter().zip(new).take_while(|(a, b)| a == b).count();
            let moves_boundary = same > 0 && b"<>".contains(&old[same - 1]);
            if moves_boundary { "ConditionalsBoundaryMutator" } else { "NegateConditionalsMutator" }
        }
        "OCNG" | "OLNG" => "NegateConditionalsMutator",
        "OODL" if old.starts_with(b"!") => "NegateConditionalsMutator",
        "OODL" if old.starts_with(b"-") => "InvertNegsMutator",
        "OAAN" | "OBBN" | "OSSN" | "OAAA" | "OBBA" | "OSSA" => "MathMutator",
        "Oido" => "IncrementsMutator",
        "SSDL" if CALL.is_match(old) => "VoidMethodCallMutator",
        "SRVR" => {
            let text = String::from_utf8_lossy(new);
            match text.split_once("return ").map_or(&*text, |(_, rest)| rest).split(';').next()? {
                "true" => "returns.BooleanTrueReturnValsMutator",
                "false" => "returns.BooleanFalseReturnValsMutator",
                "null" => "returns.NullReturnValsMutator",
                "0" => "returns.PrimitiveReturnsMutator",
                _ => "returns.EmptyObjectReturnValsMutator",
            }
        }
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_nested_class_has_its_binary_name() {
        assert_eq!(super::binary_name("shop.Cart.Line.Tax", "Cart.java"), "shop.Cart$Line$Tax");
        assert_eq!(super::binary_name("shop.Helper", "Cart.java"), "shop.Helper");
    }
}
