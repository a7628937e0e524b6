//! The interface operators that change a called function. `connection` ties each of their mutations to a call.

use super::constant::{put_required, put_used};
use super::negation::negated;
use super::pools::VariableOrigin;
use super::variable::{put_neighbours, put_variables};
use super::{Effect, Mutation, Site, statement};
use crate::symbol::Unary;
use crate::tree::{Kind, NodeId, Role};
use crate::types::Type;

/// How an operand bears on what a function exchanges with its caller.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InterfaceUse {
    /// It is a reference based on a parameter or a global.
    Direct,
    /// It is another reference or a literal, in a `return` or beside a direct use.
    Indirect,
}

/// What an interface operator does to an operand.
#[derive(Clone, Copy)]
pub enum OperandChange {
    /// Replaces it by each variable of like type that has this origin.
    Variable(VariableOrigin),
    /// Replaces it by each literal of like type that the function uses.
    UsedConstant,
    /// Replaces it by each required constant of its type.
    RequiredConstant,
    /// Increments it, and decrements it.
    Step,
    /// Puts this operator before it.
    Prefix(Unary),
}

/// The I-DirVar… and I-IndVar… operators: makes `change` to an operand that has the `wanted` use.
pub fn change(site: Site, wanted: InterfaceUse, change: OperandChange, out: &mut Vec<Mutation>) {
    // Neither a null pointer nor the string that fills an array can become a choice between two values.
    if use_of(site) != Some(wanted) || site.is_null_pointer() || fills_array(site) {
        return;
    }
    // Only another variable can stand where an object is needed, as on the left of an assignment.
    if !site.node().is_value() && !matches!(change, OperandChange::Variable(_)) {
        return;
    }
    match change {
        OperandChange::Variable(wanted_origin) => {
            put_variables(site, |origin, ty| origin == wanted_origin && ty.is_like(&site.node().ty), out);
        }
        OperandChange::UsedConstant => put_used(site, out),
        OperandChange::RequiredConstant => put_required(site, out),
        OperandChange::Prefix(unary) => out.extend(negated(site, unary)),
        OperandChange::Step => put_steps(site, out),
    }
}

fn fills_array(site: Site) -> bool {
    let node = site.node();
    node.role == Role::Converted && site.is_constant_operand() && matches!(node.used_as, Type::Array(_))
}

/// Puts `++` and `--` before an object. A constant cannot take those, so it gets `+ 1` and `- 1`.
fn put_steps(site: Site, out: &mut Vec<Mutation>) {
    if site.can_be_stepped() {
        for step in ["++", "--"] {
            out.push(site.becomes(site.prefixed(step), Effect::Opaque));
        }
    } else if site.is_constant_operand() && site.node().ty.is_arithmetic() {
        put_neighbours(site, out);
    }
}

/// I-RetStaDel: deletes a `return`.
pub fn delete_return(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Return {
        statement::delete(site, out);
    }
}

/// I-RetStaRep: replaces a `return` by each different one of the function.
pub fn replace_return(site: Site, out: &mut Vec<Mutation>) {
    if site.node().kind == Kind::Return && !site.pools.returns.is_empty() {
        statement::return_instead(site, out);
    }
}

/// `None` if the node is no operand, or has nothing to do with the function's interface.
fn use_of(site: Site) -> Option<InterfaceUse> {
    if !site.is_constant_operand() {
        let base = base_variable(site)?;
        if is_interface_variable(site.at(base)) {
            return Some(InterfaceUse::Direct);
        }
    }
    let tree = site.tree;
    let expression = full_expression(site)?;
    let is_returned = tree[expression].parent.is_some_and(|parent| tree[parent].kind == Kind::Return);
    let is_indirect = is_returned || tree.subtree(expression).any(|id| is_interface_variable(site.at(id)));
    is_indirect.then_some(InterfaceUse::Indirect)
}

/// Whether the node names a parameter, or a variable of the file.
fn is_interface_variable(site: Site) -> bool {
    let Kind::Variable(variable) = &site.node().kind else { return false };
    matches!(site.pools.origin(variable), Some(VariableOrigin::Parameter | VariableOrigin::UsedGlobal))
}

/// The outermost expression that the node is part of.
fn full_expression(site: Site) -> Option<NodeId> {
    let tree = site.tree;
    let is_expression =
        |id: &NodeId| tree[*id].role != Role::Statement && !matches!(tree[*id].kind, Kind::Declarator(_));
    tree.upwards(site.id).take_while(is_expression).last()
}

/// The variable that a reference starts from, as `p` in `p->a[i]`.
fn base_variable(site: Site) -> Option<NodeId> {
    if matches!(site.node().kind, Kind::Variable(_)) {
        return Some(site.id);
    }
    if !site.node().is_reference() {
        return None;
    }
    base_variable(site.child(0)?.inside_parentheses())
}
