//! Operators on references: variables, `*e`, `e[i]` and members.

use std::sync::Arc;

use super::literal::stepped;
use super::pools::Origin;
use super::{Effect, Mutation, Site};
use crate::c::symbol::precedence;
use crate::c::tree::{Access, Kind, Role};
use crate::c::types::Type;
use crate::model::source::Span;

/// Vsrr. Integer and floating variables mix.
pub fn for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.node().is_reference() && site.node().ty.is_arithmetic() {
        put_variables(site, |_, ty| ty.is_arithmetic(), out);
    }
}

/// Varr.
pub fn for_array(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Array(_)), out);
}

/// Vprr.
pub fn for_pointer(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Pointer(_)), out);
}

/// Vtrr.
pub fn for_structure(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Record(_)), out);
}

fn for_like(site: Site, is_kind: fn(&Type) -> bool, out: &mut Vec<Mutation>) {
    if site.node().is_reference() && is_kind(&site.node().ty) {
        put_variables(site, |_, ty| is_kind(ty) && ty.is_like(&site.node().ty), out);
    }
}

/// Each other variable in scope that is `wanted` and can be used as the node is.
pub fn put_variables(site: Site, wanted: impl Fn(Origin, &Type) -> bool, out: &mut Vec<Mutation>) {
    if !site.has_known_use() {
        return;
    }
    let access = site.tree.access(site.id);
    for (origin, variable) in site.variables().filter(|(origin, variable)| wanted(*origin, &variable.ty)) {
        let is_itself = matches!(&site.node().kind, Kind::Variable(own) if Arc::ptr_eq(own, variable));
        if is_itself || !site.allows(access, variable.read_only, !variable.register) {
            continue;
        }
        let effect = if access == Access::Write || variable.volatile { Effect::Opaque } else { Effect::Value };
        let mutation = site.becomes(site.displaced_by(variable.name.as_bytes(), precedence::POSTFIX), effect);
        let is_local = matches!(origin, Origin::Parameter | Origin::Block);
        out.push(Mutation { is_local, ..mutation.typed(variable.ty.clone()) });
    }
}

/// VSCR.
pub fn other_member(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Member { name, fields, .. } = &site.node().kind else { return };
    if !site.has_known_use() {
        return;
    }
    let access = site.tree.access(site.id);
    let last = site.span().and_then(|span| site.text.before(span.end));
    let token: Option<Span> = last.and_then(|last| site.token(last.span, name));
    // Behind a pointer, the memory of another member may not be there.
    let is_named = |id| matches!(site.tree[id].kind, Kind::Member { arrow: false, .. } | Kind::Variable(_));
    let is_safe = access != Access::Write && site.tree.subtree(site.id).all(is_named);
    for field in fields.iter().filter(|field| field.name != *name && field.ty.is_like(&site.node().ty)) {
        if !site.allows(access, field.read_only, field.bits.is_none()) {
            continue;
        }
        let ty = match field.bits {
            Some(bits) if bits < 32 => Type::INT,
            // gcc computes with a wider bit-field in a type that has no name.
            Some(33..) => continue,
            _ => field.ty.clone(),
        };
        let effect = if is_safe && !field.volatile { Effect::Value } else { Effect::Opaque };
        let text = token.and_then(|token| site.edited(&[(token, field.name.as_bytes())]));
        out.push(site.becomes(text, effect).typed(ty));
    }
}

/// VTWD.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_neighbours(site, out);
    }
}

/// The node's value plus 1, and minus 1.
pub fn put_neighbours(site: Site, out: &mut Vec<Mutation>) {
    let ty = site.tree.operand_type(site.id).promoted();
    out.extend([true, false].map(|up| site.becomes(stepped(site, up), Effect::Value).typed(ty.clone())));
}

impl Site<'_> {
    /// An operand of inline assembly or of a built-in function may have to be the very object that it is.
    fn has_known_use(self) -> bool {
        let slot = self.tree.slot(self.tree.with_parentheses(self.id));
        self.node().role != Role::Unknown
            || slot.is_some_and(|(parent, index)| self.tree[parent].kind == Kind::Call && index == 0)
    }

    /// Whether an object with these properties can take the place of this one, which gets `access`.
    fn allows(self, access: Access, read_only: bool, has_address: bool) -> bool {
        match access {
            Access::Read => true,
            Access::Write => !read_only,
            Access::Address => has_address && (!read_only || self.node().read_only),
        }
    }
}
