//! Operators on whole loops.

use super::pools::ScopePoint;
use super::rewrite::remains;
use super::{Effect, Mutation, Site};
use crate::operators::TRAP;
use crate::tree::Kind;
use sievert_model::source::Span;

/// SWDD: turns `while` into `do`-`while`.
pub fn while_to_do(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::While && site.is_statement() {
        out.push(site.becomes(as_do_loop(site), Effect::Opaque));
    }
}

fn as_do_loop(site: Site) -> Option<Vec<u8>> {
    if !site.starts_with("while") {
        return None;
    }
    let span = site.span()?;
    let condition = site.child(0)?.flat()?;
    let body = site.child(1)?.span()?;
    let old_head = Span::new(span.start, site.text.before(body.start)?.span.end);
    let new_head = [b"do", &remains(site.text, old_head)[..]].concat();
    let new_tail = [b" while (", &condition[..], b");"].concat();
    site.edited(&[(old_head, &new_head), (Span::at(span.end), &new_tail)])
}

/// SDWD: turns `do`-`while` into `while`.
pub fn do_to_while(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Do && site.is_statement() {
        out.push(site.becomes(as_while_loop(site), Effect::Opaque));
    }
}

fn as_while_loop(site: Site) -> Option<Vec<u8>> {
    let span = site.span()?;
    if !site.starts_with("do") || !site.text.slice(span).ends_with(b";") {
        return None;
    }
    let body = site.child(0)?;
    let condition = site.child(1)?.flat()?;
    // Without braces, a body that ends in an `if` would take the `else` that follows the loop.
    let (open, close) = if body.node().kind == Kind::Block { ("", "") } else { (" {", " }") };
    let old_head = site.text.after(span.start)?.span;
    let new_head = [b"while (", &condition[..], b")", open.as_bytes()].concat();
    let old_tail = Span::new(body.span()?.end, span.end);
    let new_tail = [close.as_bytes(), &remains(site.text, old_tail)].concat();
    site.edited(&[(old_head, &new_head), (old_tail, &new_tail)])
}

/// SMTT: traps when a loop starts its second turn.
pub fn trap_second_turn(site: Site, out: &mut Vec<Mutation>) {
    count_turns(site, &format!("if (sievert_turns++) {TRAP};"), out);
}

/// SMTC: skips a loop's body from its third turn on.
pub fn skip_later_turns(site: Site, out: &mut Vec<Mutation>) {
    count_turns(site, "if (sievert_turns == 2) continue; sievert_turns++;", out);
}

/// Starts the body with `check`, which counts the turns in one run of the loop.
fn count_turns(site: Site, check: &str, out: &mut Vec<Mutation>) {
    let Some(body) = site.tree.loop_body(site.id) else { return };
    // A jump into the loop would pass by the counter's initialiser.
    let can_be_jumped_into = site.tree.subtree(body).any(|id| site.tree.is_entry(site.id, id));
    if site.is_statement() && !can_be_jumped_into {
        out.push(site.becomes(with_counter(site, site.at(body), check), Effect::Opaque));
    }
}

fn with_counter(site: Site, body: Site, check: &str) -> Option<Vec<u8>> {
    let whole = site.span()?;
    let body = body.span()?;
    site.edited(&[
        (Span::at(whole.start), b"{ int sievert_turns = 0; "),
        (Span::at(body.start), format!("{{ {check} ").as_bytes()),
        (Span::at(body.end), b" }"),
        (Span::at(whole.end), b" }"),
    ])
}

/// SMVB: the body's last expression statement leaves it, or the one after the loop joins it.
pub fn move_brace(site: Site, out: &mut Vec<Mutation>) {
    let Some(body) = site.tree.loop_body(site.id) else { return };
    let body = site.at(body);
    if body.node().kind == Kind::Block && site.is_statement() {
        move_last_statement_out(site, body, out);
        move_next_statement_in(site, body, out);
    }
}

fn move_last_statement_out(site: Site, body: Site, out: &mut Vec<Mutation>) {
    let Some(&last) = body.node().children.last() else { return };
    let last = site.at(last);
    if is_movable(last, ScopePoint::before(site.id)) {
        out.push(site.becomes(with_statement_after(site, last), Effect::Opaque));
    }
}

/// The loop's text with `moved`, a statement of its body, after it. New braces keep the two one statement.
fn with_statement_after(site: Site, moved: Site) -> Option<Vec<u8>> {
    let whole = site.span()?;
    let old_place = moved.span()?;
    site.edited(&[
        (Span::at(whole.start), b"{ "),
        (old_place, &remains(site.text, old_place)),
        (Span::at(whole.end), &[b" ", &whole_statement(moved)?[..], b" }"].concat()),
    ])
}

fn move_next_statement_in(site: Site, body: Site, out: &mut Vec<Mutation>) {
    let tree = site.tree;
    let Some((parent, index)) = tree.slot(tree.with_labels(site.id)) else { return };
    let block = site.at(parent);
    let Some(next) = block.child(index + 1) else { return };
    if block.node().kind == Kind::Block && is_movable(next, ScopePoint::at_end(tree, body.id)) {
        let mutation = moved_into_body(block, body, next);
        out.push(mutation.unwrap_or_else(|| site.becomes(None, Effect::Opaque)));
    }
}

/// Changes `block`, which holds both the loop and the statement `moved`. `None` if a macro hides the text to change.
fn moved_into_body(block: Site, body: Site, moved: Site) -> Option<Mutation> {
    if !body.written()?.ends_with(b"}") {
        return None;
    }
    let before_brace = Span::at(body.span()?.end - 1);
    let inserted = [&whole_statement(moved)?[..], b" "].concat();
    let old_place = moved.span()?;
    Some(block.changes(&[(before_brace, &inserted), (old_place, &remains(block.text, old_place))], Effect::Opaque))
}

fn is_movable(statement: Site, destination: ScopePoint) -> bool {
    statement.node().kind == Kind::ExpressionStatement && statement.can_move(destination)
}

/// The statement's text on one line. `None` if a macro supplies its semicolon.
fn whole_statement(statement: Site) -> Option<Vec<u8>> {
    statement.flat().filter(|text| text.ends_with(b";"))
}
