//! Follows a change of type outwards: is the mutated expression still valid C, and where does the change end?

use crate::c::symbol::{Family, Unary};
use crate::c::tree::{Access, Kind, NodeId, Role, Tree};
use crate::c::types::Type;

/// If `id` had type `ty`: the innermost node around it whose parent cannot tell, or `None` if C forbids the result.
pub fn settle(tree: &Tree, id: NodeId, ty: &Type) -> Option<NodeId> {
    let node = &tree[id];
    let is_same =
        if node.role == Role::Operand { ty.promoted() == tree.operand_type(id).promoted() } else { *ty == node.ty };
    if is_same {
        return Some(id);
    }
    let (parent, index) = tree.slot(id)?;
    let follows = matches!(tree[parent].kind, Kind::Unary(Unary::Dereference) | Kind::Index | Kind::Member { .. });
    if follows && ty.target().is_some_and(|target| target.constant) && tree.access(parent) == Access::Write {
        return None;
    }
    let sibling = |index: usize| tree[parent].children.get(index).map(|child| tree.operand_type(*child));
    let is_written_array = matches!(ty, Type::Array(_)) && node.role == Role::Object;
    let new = match (node.role, &tree[parent].kind) {
        _ if is_written_array => return None,
        (Role::Discarded | Role::Constant, _) => return Some(id),
        (Role::Tested, _) => return ty.is_scalar().then_some(id),
        (Role::Converted, _) => return node.used_as.accepts(ty).then_some(id),
        (_, Kind::Parentheses) => ty.clone(),
        (_, Kind::Binary(binary)) if index == 0 && binary.family == Family::Equals => {
            // The value is now converted to another type, so even a null constant may no longer fit.
            let fits = ty.accepts(&sibling(1)?) || ty.is_address() && node.ty.is_address() && sibling(1)?.is_integer();
            fits.then(|| ty.clone())?
        }
        // A null constant has an integer type, yet any pointer can be compared with it.
        (_, Kind::Binary(binary)) if binary.family == Family::Relational && node.ty.is_address() && ty.is_address() => {
            tree[parent].ty.clone()
        }
        (_, Kind::Binary(binary)) if index == 0 => binary.result(ty, &sibling(1)?)?,
        (_, Kind::Binary(binary)) => binary.result(&sibling(0)?, ty)?,
        (_, Kind::Unary(unary)) => match unary {
            Unary::Plus | Unary::Minus => ty.is_arithmetic().then(|| ty.promoted())?,
            Unary::Complement => ty.is_integer().then(|| ty.promoted())?,
            Unary::Step { .. } => ty.can_step().then(|| ty.clone())?,
            Unary::Dereference => ty.target().filter(|target| target.complete)?.ty.clone(),
            Unary::Address | Unary::Not => return None,
        },
        (_, Kind::Index) if ty.is_integer() && node.ty.is_integer() => tree[parent].ty.clone(),
        (_, Kind::Index) if node.ty.is_address() => ty.target().filter(|target| target.complete)?.ty.clone(),
        (_, Kind::Member { arrow: true, .. }) if ty.target()?.ty == node.ty.target()?.ty => tree[parent].ty.clone(),
        (_, Kind::Conditional) => {
            let other = sibling(3 - index)?;
            ty.common(&other)
                .or_else(|| (ty.is_address() && tree[parent].ty.accepts(ty)).then(|| tree[parent].ty.clone()))?
        }
        (_, Kind::Cast) => {
            let to = &tree[parent].ty;
            let floating = matches!(ty, Type::Floating(_)) || matches!(to, Type::Floating(_));
            (ty.is_scalar() && to.is_scalar() && !(floating && (ty.is_address() || to.is_address())))
                .then(|| to.clone())?
        }
        // An argument that no prototype converts is passed as it is.
        (Role::Operand, Kind::Call) if ty.is_scalar() => tree[parent].ty.clone(),
        (_, Kind::Switch | Kind::Declarator(_)) => return ty.is_integer().then_some(parent),
        _ => return None,
    };
    settle(tree, parent, &new)
}
