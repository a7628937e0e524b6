//! Finds *arid* code, which no test is expected to check: assertions, logging, and hints about capacity.

use super::Candidate;
use crate::lexer::is_word_byte;
use crate::operators::Site;
use crate::tree::{Kind, Literal, Role};
use sievert_model::source::Span;

const LOGGING_WORDS: [&str; 12] =
    ["log", "logf", "debug", "dbg", "trace", "tracev", "tracevv", "warn", "warnx", "warning", "syslog", "perror"];

const LOGGERS_OF_CPP: [&str; 2] = ["logger", "spdlog"];
const CONTRACTS: [&str; 3] = ["Expects", "Ensures", "DCHECK"];
const CAPACITY_HINTS: [&str; 3] = [".reserve", ".shrink_to_fit", ".rehash"];

/// Whether the mutant lies in a statement that calls something with `assert` in its name.
pub fn is_assertion(candidate: Candidate) -> bool {
    let is_contract = |name: &str| candidate.site.tree.is_cpp() && CONTRACTS.contains(&name);
    calls_around(candidate.site)
        .any(|call| call.name.to_ascii_lowercase().contains("assert") || is_contract(&call.name))
}

/// Whether the mutant lies in a statement that hands a message to something named for logging, or to `stderr`.
pub fn is_logging(candidate: Candidate) -> bool {
    calls_around(candidate.site).any(|call| call.is_to_error_stream() || call.is_to_log() && call.has_message())
}

/// Whether the mutant lies in a call that only tells a container of C++ how much room to keep.
pub fn is_about_capacity(candidate: Candidate) -> bool {
    let is_hint = |call: CallStatement| CAPACITY_HINTS.iter().any(|hint| call.name.ends_with(hint));
    candidate.site.tree.is_cpp() && calls_around(candidate.site).any(is_hint)
}

/// A statement that is one call of a function or a macro.
struct CallStatement<'a> {
    site: Site<'a>,
    name: String,
}

impl CallStatement<'_> {
    fn is_to_log(&self) -> bool {
        // The functions that write to a stream start with an `f`, as `fprintf` and `fputs` do.
        let writes_to_stderr = self.name.starts_with('f') && self.tokens().any(|token| token == b"stderr");
        let is_logger = |word: &str| self.site.tree.is_cpp() && LOGGERS_OF_CPP.contains(&word);
        writes_to_stderr || words(&self.name).any(|word| LOGGING_WORDS.contains(&word.as_str()) || is_logger(&word))
    }

    fn is_to_error_stream(&self) -> bool {
        self.site.tree.is_cpp() && matches!(self.name.rsplit('.').next(), Some("cerr" | "clog" | "wcerr" | "wclog"))
    }

    /// A macro may drop a string that is written, or supply one that is not, so both the text and the tree count.
    fn has_message(&self) -> bool {
        let tree = self.site.tree;
        self.tokens().any(|token| token.starts_with(b"\""))
            || tree.subtree(self.site.id).any(|id| tree[id].kind == Kind::Literal(Literal::String))
    }

    fn tokens(&self) -> impl Iterator<Item = &[u8]> {
        let text = self.site.text;
        text.code(self.site.node().span).iter().map(|token| text.slice(token.span))
    }
}

/// The statements that hold `site` and are one call each.
fn calls_around(site: Site<'_>) -> impl Iterator<Item = CallStatement<'_>> {
    let outwards = site.tree.upwards(site.id).map(move |id| site.at(id));
    let statements = outwards.filter(|outer| outer.node().role == Role::Statement);
    statements.filter_map(|statement| Some(CallStatement { site: statement, name: called_name(statement)? }))
}

/// The name of the macro or function that `statement` calls, if it does nothing else.
fn called_name(statement: Site) -> Option<String> {
    let text = statement.text;
    let span = statement.span()?;
    if statement.tree.is_cpp() {
        return leading_name(statement);
    }
    if let Some(invocation) = text.invocation_at(span.start) {
        // Only the semicolon may follow the macro.
        let rest = text.code(Span::new(invocation.end.min(span.end), span.end));
        return (rest.len() <= 1).then(|| String::from_utf8_lossy(text.macro_name(invocation)).into_owned());
    }
    let call = statement.child(0)?;
    if statement.node().kind != Kind::ExpressionStatement || call.node().kind != Kind::Call {
        return None;
    }
    match &call.child(0)?.node().kind {
        Kind::FunctionName(name) | Kind::Member { name, .. } => Some(name.clone()),
        _ => None,
    }
}

/// The name that a statement of C++ calls or writes to, with a dot between its parts: `std.cerr` for `std::cerr << x;`.
fn leading_name(statement: Site) -> Option<String> {
    let span = statement.span()?;
    if statement.node().kind != Kind::ExpressionStatement && statement.text.invocation_at(span.start).is_none() {
        return None;
    }
    let mut parts = Vec::new();
    for word in statement.text.words(span) {
        match word {
            b"(" | b"<<" | b";" => return Some(parts.join(".")),
            b":" | b"." | b"->" => {}
            [first, ..] if is_word_byte(*first) => parts.push(String::from_utf8_lossy(word)),
            _ => return None,
        }
    }
    None
}

/// Splits a name at dots, underscores and capitals, and puts the parts in lower case.
fn words(name: &str) -> impl Iterator<Item = String> {
    let parts = name.as_bytes().chunk_by(|left, right| !is_word_boundary(*left, *right));
    parts.map(|part| String::from_utf8_lossy(part).to_ascii_lowercase())
}

fn is_word_boundary(left: u8, right: u8) -> bool {
    b"_.".contains(&left) || b"_.".contains(&right) || (left.is_ascii_lowercase() && right.is_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_logging_word_counts_only_as_a_whole_part_of_a_name() {
        assert!(words("net_LogError").any(|word| word == "log"));
        assert!(words("LOG_INFO").any(|word| word == "log"));
        assert!(!words("user_login").any(|word| word == "log"));
    }
}
