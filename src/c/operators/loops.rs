//! Operators on whole loops.

use super::pools::Point;
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::c::tree::Kind;
use crate::model::mutant::TRAP;
use crate::model::source::Span;

/// SWDD.
pub fn while_to_do(site: Site, out: &mut Vec<Mutation>) {
    let rewritten = || {
        let (span, body) = (site.span().filter(|_| site.starts_with("while"))?, site.child(1)?.span()?);
        let head = Span::new(span.start, site.text.before(body.start)?.span.end);
        let tail = [b" while (", &site.child(0)?.flat()?[..], b");"].concat();
        site.edited(&[(head, &[b"do", &remains(site.text, head)[..]].concat()), (Span::at(span.end), &tail)])
    };
    if site.node().kind == Kind::While && site.is_statement() {
        out.push(site.becomes(rewritten(), Effect::Opaque));
    }
}

/// SDWD.
pub fn do_to_while(site: Site, out: &mut Vec<Mutation>) {
    let rewritten = || {
        let (span, body) = (site.span().filter(|_| site.starts_with("do"))?, site.child(0)?);
        // Without braces, a body that ends in an `if` would take the `else` that follows the loop.
        let (open, close) = if body.node().kind == Kind::Block { ("", "") } else { (" {", " }") };
        let head = [b"while (", &site.child(1)?.flat()?[..], b")", open.as_bytes()].concat();
        let tail = Span::new(body.span()?.end, span.end);
        let rest = [close.as_bytes(), &remains(site.text, tail)].concat();
        let is_whole = site.text.slice(span).ends_with(b";");
        site.edited(&[(site.text.after(span.start)?.span, &head), (tail, &rest)]).filter(|_| is_whole)
    };
    if site.node().kind == Kind::Do && site.is_statement() {
        out.push(site.becomes(rewritten(), Effect::Opaque));
    }
}

/// SMTT.
pub fn trap_second_turn(site: Site, out: &mut Vec<Mutation>) {
    count_turns(site, &format!("if (sievert_turns++) {TRAP};"), out);
}

/// SMTC.
pub fn skip_later_turns(site: Site, out: &mut Vec<Mutation>) {
    count_turns(site, "if (sievert_turns == 2) continue; sievert_turns++;", out);
}

/// Starts the body with `check`, which counts the turns in one run of the loop.
fn count_turns(site: Site, check: &str, out: &mut Vec<Mutation>) {
    let Some(body) = site.tree.loop_body(site.id).filter(|_| site.is_statement()) else { return };
    // A jump into the loop would pass by the counter's initialiser.
    if site.tree.subtree(body).any(|id| site.tree.is_entry(site.id, id)) {
        return;
    }
    let text = site.span().zip(site.at(body).span()).and_then(|(span, body)| {
        site.edited(&[
            (Span::at(span.start), b"{ int sievert_turns = 0; "),
            (Span::at(body.start), format!("{{ {check} ").as_bytes()),
            (Span::at(body.end), b" }"),
            (Span::at(span.end), b" }"),
        ])
    });
    out.push(site.becomes(text, Effect::Opaque));
}

/// SMVB: the body's last expression statement leaves it, or the one after the loop joins it.
pub fn move_brace(site: Site, out: &mut Vec<Mutation>) {
    let tree = site.tree;
    let is_block = |id: &_| tree[*id].kind == Kind::Block;
    let Some(body) = tree.loop_body(site.id).filter(|body| is_block(body) && site.is_statement()) else { return };
    let movable = |id: Option<&_>, to| {
        id.map(|id| site.at(*id)).filter(|moved| moved.node().kind == Kind::ExpressionStatement && moved.can_move(to))
    };
    let statement = |moved: Site| moved.span().zip(moved.flat()).filter(|(_, text)| text.ends_with(b";"));

    if let Some(last) = movable(tree[body].children.last(), Point::before(site.id)) {
        let text = statement(last).zip(site.span()).and_then(|((old, moved), span)| {
            site.edited(&[
                (Span::at(span.start), b"{ "),
                (old, &remains(site.text, old)),
                (Span::at(span.end), &[b" ", &moved[..], b" }"].concat()),
            ])
        });
        out.push(site.becomes(text, Effect::Opaque));
    }

    let Some((block, index)) = tree.slot(tree.with_labels(site.id)).filter(|(parent, _)| is_block(parent)) else {
        return;
    };
    if let Some(next) = movable(tree[block].children.get(index + 1), Point::at_end(tree, body)) {
        let braces = site.at(body).span().filter(|span| site.text.slice(*span).ends_with(b"}"));
        let Some(((old, moved), braces)) = statement(next).zip(braces) else {
            return out.push(site.becomes(None, Effect::Opaque));
        };
        let (moved, rest) = ([&moved[..], b" "].concat(), remains(site.text, old));
        out.push(site.at(block).changes(Some(&[(Span::at(braces.end - 1), &moved), (old, &rest)]), Effect::Opaque));
    }
}
