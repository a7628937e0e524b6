//! Code that no test is expected to check: assertions and logging.

use super::Candidate;
use crate::c::operators::Site;
use crate::c::tree::{Kind, Literal, Role};
use crate::model::source::Span;

const LOGGING_WORDS: [&str; 12] =
    ["log", "logf", "debug", "dbg", "trace", "tracev", "tracevv", "warn", "warnx", "warning", "syslog", "perror"];

pub fn is_assertion(candidate: Candidate) -> bool {
    within(candidate.site, |site, name| {
        name.to_ascii_lowercase().contains("assert") && site.node().role == Role::Statement
    })
}

/// A statement that calls something named for logging, or writes to `stderr`, and holds a message.
pub fn is_logging(candidate: Candidate) -> bool {
    within(candidate.site, |site, name| {
        let tokens = site.text.code(site.node().span);
        let to_stderr = name.starts_with('f') && tokens.iter().any(|token| site.text.slice(token.span) == b"stderr");
        let has_message = tokens.iter().any(|token| site.text.slice(token.span).starts_with(b"\""))
            || site.tree.subtree(site.id).any(|id| site.tree[id].kind == Kind::Literal(Literal::String));
        (to_stderr || words(name).any(|word| LOGGING_WORDS.contains(&word.as_str()))) && has_message
    })
}

/// Whether `site` lies in a statement that is one call, of a function or macro, for which `test` holds.
fn within(site: Site, test: impl Fn(Site, &str) -> bool) -> bool {
    let statements =
        site.tree.upwards(site.id).map(|id| site.at(id)).filter(|outer| outer.node().role == Role::Statement);
    statements.into_iter().any(|statement| called_name(statement).is_some_and(|name| test(statement, &name)))
}

fn called_name(statement: Site) -> Option<String> {
    let (text, span) = (statement.text, statement.span()?);
    if let Some(invocation) = text.invocation_at(span.start) {
        let rest = text.code(Span::new(invocation.end.min(span.end), span.end));
        return (rest.len() <= 1).then(|| String::from_utf8_lossy(text.macro_name(invocation)).into_owned());
    }
    let call = statement
        .child(0)
        .filter(|call| statement.node().kind == Kind::ExpressionStatement && call.node().kind == Kind::Call)?;
    match &call.child(0)?.node().kind {
        Kind::FunctionName(name) | Kind::Member { name, .. } => Some(name.clone()),
        _ => None,
    }
}

/// `net_LogError` is `net`, `log`, `error`.
fn words(name: &str) -> impl Iterator<Item = String> {
    let parts = name
        .as_bytes()
        .chunk_by(|a, b| *a != b'_' && *b != b'_' && !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    parts.map(|part| String::from_utf8_lossy(part).to_ascii_lowercase())
}
