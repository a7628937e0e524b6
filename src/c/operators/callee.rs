//! The interface operators that change a called function. `connection` ties each of their mutations to a call.

use super::constant::{put_required, put_used};
use super::negation::negated;
use super::pools::Origin;
use super::variable::{put_neighbours, put_variables};
use super::{Effect, Mutation, Site, statement};
use crate::c::symbol::Unary;
use crate::c::tree::{Kind, NodeId, Role};
use crate::c::types::Type;

/// How an operand bears on what a function exchanges with its caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    /// It is a reference based on a parameter or a global.
    Direct,
    /// It is another reference or a literal, in a `return` or beside a direct use.
    Indirect,
}

#[derive(Clone, Copy)]
pub enum Change {
    Pool(Origin),
    Used,
    Required,
    Step,
    Prefix(Unary),
}

/// I-DirVar… and I-IndVar….
pub fn change(site: Site, wanted: Use, change: Change, out: &mut Vec<Mutation>) {
    // Neither a null pointer nor the string that fills an array can become a choice between two values.
    let fills_array = site.node().role == Role::Converted
        && site.is_constant_operand()
        && matches!(site.node().used_as, Type::Array(_));
    if use_of(site) != Some(wanted) || site.is_null_pointer() || fills_array {
        return;
    }
    match change {
        Change::Pool(pool) => put_variables(site, |origin, ty| origin == pool && ty.is_like(&site.node().ty), out),
        _ if !site.node().is_value() => {}
        Change::Used => put_used(site, out),
        Change::Required => put_required(site, out),
        Change::Prefix(unary) => out.extend(negated(site, unary)),
        Change::Step if site.can_be_stepped() => {
            out.extend(["++", "--"].map(|step| site.becomes(site.prefixed(step), Effect::Opaque)))
        }
        Change::Step if site.is_constant_operand() && site.node().ty.is_arithmetic() => put_neighbours(site, out),
        Change::Step => {}
    }
}

/// I-RetStaDel.
pub fn delete_return(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Return {
        statement::delete(site, out);
    }
}

/// I-RetStaRep.
pub fn replace_return(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Return && !site.pools.returns.is_empty() {
        statement::return_instead(site, out);
    }
}

fn use_of(site: Site) -> Option<Use> {
    let tree = site.tree;
    let is_interface = |id: NodeId| match &tree[id].kind {
        Kind::Variable(variable) => matches!(site.pools.origin(variable), Some(Origin::Parameter | Origin::UsedGlobal)),
        _ => false,
    };
    if !site.is_constant_operand() && is_interface(base_variable(site)?) {
        return Some(Use::Direct);
    }
    let is_expression =
        |id: &NodeId| tree[*id].role != Role::Statement && !matches!(tree[*id].kind, Kind::Declarator(_));
    let full = tree.upwards(site.id).take_while(is_expression).last()?;
    let is_returned = tree[full].parent.is_some_and(|parent| tree[parent].kind == Kind::Return);
    (is_returned || tree.subtree(full).any(is_interface)).then_some(Use::Indirect)
}

/// The variable that a reference starts from, as `p` in `p->a[i]`.
fn base_variable(site: Site) -> Option<NodeId> {
    match site.node().kind {
        Kind::Variable(_) => Some(site.id),
        _ if site.node().is_reference() => base_variable(site.at(site.tree.inside_parentheses(site.child(0)?.id))),
        _ => None,
    }
}
