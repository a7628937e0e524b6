//! Operators on references: variables, `*e`, `e[i]` and members.

use std::sync::Arc;

use super::literal::{STEPS, stepped};
use super::pools::VariableOrigin;
use super::{Effect, Mutation, Site};
use crate::symbol::precedence;
use crate::tree::{Field, Kind, ObjectUse, Role};
use crate::types::{Integer, Type};

/// Vsrr: replaces a reference to a number by each other such variable. Integer and floating variables mix.
pub fn for_scalar(site: Site, out: &mut Vec<Mutation>) {
    if site.node().is_reference() && site.node().ty.is_arithmetic() {
        put_variables(site, |_, ty| ty.is_arithmetic(), out);
    }
}

/// Varr: replaces a reference to an array by each other array of like type.
pub fn for_array(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Array(_)), out);
}

/// Vprr: replaces a reference to a pointer by each other pointer of like type.
pub fn for_pointer(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Pointer(_)), out);
}

/// Vtrr: replaces a reference to a structure by each other one of its type.
pub fn for_structure(site: Site, out: &mut Vec<Mutation>) {
    for_like(site, |ty| matches!(ty, Type::Record(_)), out);
}

fn for_like(site: Site, is_kind: fn(&Type) -> bool, out: &mut Vec<Mutation>) {
    if site.node().is_reference() && is_kind(&site.node().ty) {
        put_variables(site, |_, ty| is_kind(ty) && ty.is_like(&site.node().ty), out);
    }
}

/// Replaces the node by each other variable in scope that is `wanted` and can be used as the node is.
pub fn put_variables(site: Site, wanted: impl Fn(VariableOrigin, &Type) -> bool, out: &mut Vec<Mutation>) {
    if !site.has_known_use() {
        return;
    }
    let access = site.tree.access(site.id);
    for (origin, variable) in site.variables().filter(|(origin, variable)| wanted(*origin, &variable.ty)) {
        let is_itself = matches!(&site.node().kind, Kind::Variable(own) if Arc::ptr_eq(own, variable));
        let object = ObjectAbilities { is_writable: !variable.read_only, has_address: !variable.register };
        if is_itself || !site.permits(access, object) {
            continue;
        }
        let effect = if access == ObjectUse::Write || variable.volatile { Effect::Opaque } else { Effect::Value };
        let mutation = site.becomes(site.displaced_by(variable.name.as_bytes(), precedence::POSTFIX), effect);
        let is_local = matches!(origin, VariableOrigin::Parameter | VariableOrigin::Block);
        out.push(Mutation { is_local, ..mutation.typed(variable.ty.clone()) });
    }
}

/// VSCR: replaces a member by each other member of like type.
pub fn other_member(site: Site, out: &mut Vec<Mutation>) {
    let Kind::Member { name, fields, .. } = &site.node().kind else { return };
    if !site.has_known_use() {
        return;
    }
    let access = site.tree.access(site.id);
    // Behind a pointer, the memory of another member may not be there.
    let follows_no_pointer = |id| matches!(site.tree[id].kind, Kind::Member { arrow: false, .. } | Kind::Variable(_));
    let is_safe = access != ObjectUse::Write && site.tree.subtree(site.id).all(follows_no_pointer);
    for field in fields.iter().filter(|field| field.name != *name && field.ty.is_like(&site.node().ty)) {
        let object = ObjectAbilities { is_writable: !field.read_only, has_address: field.bits.is_none() };
        if !site.permits(access, object) {
            continue;
        }
        let Some(ty) = value_type(field) else { continue };
        let effect = if is_safe && !field.volatile { Effect::Value } else { Effect::Opaque };
        out.push(site.becomes(with_member(site, name, &field.name), effect).typed(ty));
    }
}

/// The type that a field's value has in an expression, which for a bit-field depends on its width.
fn value_type(field: &Field) -> Option<Type> {
    let int_bits = u32::from(Integer::INT.bits);
    match field.bits {
        Some(bits) if bits < int_bits => Some(Type::INT),
        // gcc computes with a wider bit-field in a type that has no name.
        Some(bits) if bits > int_bits => None,
        _ => Some(field.ty.clone()),
    }
}

fn with_member(site: Site, old_name: &str, new_name: &str) -> Option<Vec<u8>> {
    let last_token = site.text.before(site.span()?.end)?;
    let name = site.token(last_token.span, old_name)?;
    site.edited(&[(name, new_name.as_bytes())])
}

/// VTWD: adds 1 to a number that is read, and subtracts 1 from it.
pub fn off_by_one(site: Site, out: &mut Vec<Mutation>) {
    if site.is_read_scalar() {
        put_neighbours(site, out);
    }
}

/// Replaces the node by its value plus 1, and by its value minus 1.
pub fn put_neighbours(site: Site, out: &mut Vec<Mutation>) {
    let ty = site.tree.operand_type(site.id).promoted();
    for step in STEPS {
        out.push(site.becomes(stepped(site, step), Effect::Value).typed(ty.clone()));
    }
}

/// What can be done with a variable or a member, apart from reading it.
struct ObjectAbilities {
    is_writable: bool,
    has_address: bool,
}

impl Site<'_> {
    /// Whether we know what the parent needs of the node. We do not for an operand of inline assembly or of a built-in
    /// function, which may have to be the very object that it is.
    fn has_known_use(self) -> bool {
        let slot = self.tree.slot(self.tree.with_parentheses(self.id));
        let is_called = slot.is_some_and(|(parent, index)| self.tree[parent].kind == Kind::Call && index == 0);
        self.node().role != Role::Unknown || is_called
    }

    /// Whether `object` can take the place of this one, which gets `access`.
    fn permits(self, access: ObjectUse, object: ObjectAbilities) -> bool {
        match access {
            ObjectUse::Read => true,
            ObjectUse::Write => object.is_writable,
            // Whatever takes the address may write through it, unless the original was `const` too.
            ObjectUse::Address => object.has_address && (object.is_writable || self.node().read_only),
        }
    }
}
