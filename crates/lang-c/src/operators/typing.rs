//! Follows a change of type outwards: is the mutated expression still valid C, and where does the change end?

use crate::symbol::{Binary, Family, Unary};
use crate::tree::{Kind, NodeId, ObjectUse, Role, Tree};
use crate::types::Type;

/// Supposes that `id` had type `ty`, and follows the consequences outwards.
///
/// Returns the innermost node around `id` whose parent cannot tell the difference, or `None` if C forbids the result.
pub fn settle(tree: &Tree, id: NodeId, ty: &Type) -> Option<NodeId> {
    let node = &tree[id];
    if is_unchanged(tree, id, ty) {
        return Some(id);
    }
    let (parent, index) = tree.slot(id)?;
    let is_array_for_object = matches!(ty, Type::Array(_)) && node.role == Role::Object;
    if is_array_for_object || writes_to_constant(tree, parent, ty) {
        return None;
    }
    match node.role {
        Role::Discarded | Role::Constant => return Some(id),
        Role::Tested => return ty.is_scalar().then_some(id),
        Role::Converted | Role::Listed => return node.used_as.accepts(ty).then_some(id),
        Role::Statement | Role::Operand | Role::Object | Role::Unknown => {}
    }
    // The selector of a `switch` and the bound of an array can be any integer, and their parent has no type.
    if matches!(tree[parent].kind, Kind::Switch | Kind::Declarator(_)) {
        return ty.is_integer().then_some(parent);
    }
    let parent_type = type_with_operand(tree, parent, index, ty)?;
    settle(tree, parent, &parent_type)
}

fn is_unchanged(tree: &Tree, id: NodeId, ty: &Type) -> bool {
    if tree[id].role == Role::Operand { ty.promoted() == tree.operand_type(id).promoted() } else { *ty == tree[id].ty }
}

/// Whether `parent` would write through its operand, whose type `ty` points to something `const`.
fn writes_to_constant(tree: &Tree, parent: NodeId, ty: &Type) -> bool {
    let follows_pointer =
        matches!(tree[parent].kind, Kind::Unary(Unary::Dereference) | Kind::Index | Kind::Member { .. });
    follows_pointer && ty.target().is_some_and(|target| target.constant) && tree.access(parent) == ObjectUse::Write
}

/// The type of the expression `id` if its child at `index` had the type `new`. `None` if C forbids that.
fn type_with_operand(tree: &Tree, id: NodeId, index: usize, new: &Type) -> Option<Type> {
    let node = &tree[id];
    let operand = &tree[node.children[index]];
    let old = &operand.ty;
    match node.kind {
        Kind::Parentheses => Some(new.clone()),
        Kind::Binary(binary) => binary_type(tree, id, binary, index, new),
        Kind::Unary(unary) => unary_type(unary, new),
        Kind::Index if new.is_integer() && old.is_integer() => Some(node.ty.clone()),
        Kind::Index if old.is_address() => pointed_to(new),
        Kind::Member { arrow: true, .. } if new.target()?.ty == old.target()?.ty => Some(node.ty.clone()),
        Kind::Conditional => conditional_type(tree, id, index, new),
        Kind::Cast if can_cast(new, &node.ty) => Some(node.ty.clone()),
        // An argument that no prototype converts is passed as it is.
        Kind::Call if operand.role == Role::Operand && new.is_scalar() => Some(node.ty.clone()),
        _ => None,
    }
}

fn binary_type(tree: &Tree, id: NodeId, binary: Binary, index: usize, new: &Type) -> Option<Type> {
    let old = &tree[tree[id].children[index]].ty;
    let stays_address = old.is_address() && new.is_address();
    // A null constant has an integer type, yet any pointer can be compared with it.
    if binary.family == Family::Relational && stays_address {
        return Some(tree[id].ty.clone());
    }
    let is_right_operand = index > 0;
    if is_right_operand {
        return binary.result(&child_type(tree, id, 0)?, new);
    }
    let right = child_type(tree, id, 1)?;
    if binary.family == Family::Equals {
        // The value is converted to another type, so a null constant fits only if that is still a pointer.
        let fits = new.accepts(&right) || (stays_address && right.is_integer());
        return fits.then(|| new.clone());
    }
    binary.result(new, &right)
}

fn unary_type(unary: Unary, operand: &Type) -> Option<Type> {
    match unary {
        Unary::Plus | Unary::Minus => operand.is_arithmetic().then(|| operand.promoted()),
        Unary::Complement => operand.is_integer().then(|| operand.promoted()),
        Unary::Step { .. } => operand.can_step().then(|| operand.clone()),
        Unary::Dereference => pointed_to(operand),
        Unary::Address | Unary::Not => None,
    }
}

/// The children of `?:` are the test and then the two arms, of which the one at `index` gets the type `new`.
fn conditional_type(tree: &Tree, id: NodeId, index: usize, new: &Type) -> Option<Type> {
    let other_index = match index {
        1 => 2,
        2 => 1,
        _ => return None,
    };
    if let Some(common) = new.common(&child_type(tree, id, other_index)?) {
        return Some(common);
    }
    let whole = &tree[id].ty;
    (new.is_address() && whole.accepts(new)).then(|| whole.clone())
}

/// Any scalar can be cast to any other, except between pointers and floating types.
fn can_cast(from: &Type, to: &Type) -> bool {
    let has_floating = matches!(from, Type::Floating(_)) || matches!(to, Type::Floating(_));
    let has_address = from.is_address() || to.is_address();
    from.is_scalar() && to.is_scalar() && !(has_floating && has_address)
}

/// The type that `*` gives. `None` unless `ty` points to something that has a size.
fn pointed_to(ty: &Type) -> Option<Type> {
    let target = ty.target()?;
    target.complete.then(|| target.ty.clone())
}

fn child_type(tree: &Tree, id: NodeId, index: usize) -> Option<Type> {
    tree[id].children.get(index).map(|child| tree.operand_type(*child))
}
