//! Operators that delete a statement or a sign.

use crate::cpp::Allowed;
use crate::flow;
use crate::operators::{Effect, Mutation, Site, statement};
use crate::symbol::Unary;
use crate::tree::Kind;

/// SSDL. A deletion is left out if control could then run off the end of a function that must not end so. Unlike C,
/// C++ lets the compiler assume that this never happens.
pub fn statement(site: Site, out: &mut Vec<Mutation>) {
    if site.is_statement() && !flow::guards_the_end(site.tree, site.id) && !makes_it_a_coroutine(site) {
        statement::delete(site, out);
    }
}

/// Whether the statement holds every `co_await` and its kin that its function has.
fn makes_it_a_coroutine(site: Site) -> bool {
    let own = site.text.suspensions(site.node().span);
    own > 0 && own == site.text.suspensions(site.tree[site.tree.function_around(site.id)].span)
}

/// OODL. A plus takes the place of the minus, and keeps the type. A negative literal is left to CTWD.
pub fn sign(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind != Kind::Unary(Unary::Minus) || !site.allows(Allowed::PLUS_SIGN) {
        return;
    }
    if site.child(0).is_some_and(|operand| operand.inside_parentheses().literal().is_some()) {
        return;
    }
    let sign = site.span().filter(|_| site.starts_with("-")).map(|span| site.text.code(span)[0].span);
    out.push(site.becomes(sign.and_then(|sign| site.edited(&[(sign, b"+")])), Effect::Value));
}
