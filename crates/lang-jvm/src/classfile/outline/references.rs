//! The classes, methods and fields that the code of one method refers to.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::classfile::code::{Code, Instruction};
use crate::classfile::descriptor::classes_in;
use crate::classfile::opcode as op;
use crate::classfile::pool::{MemberName, Pool, tag};

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reference {
    /// A class that matters without any of its code running, as in a class literal, a cast or a handler.
    Class(String),
    Call {
        method: MemberName,
        is_static: bool,
    },
    Static {
        field: MemberName,
        access: FieldAccess,
    },
    /// Some field of an instance of this class.
    InstanceField {
        owner: String,
        access: FieldAccess,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FieldAccess {
    Get,
    Put,
}

pub(super) fn in_code(pool: &Pool, code: &Code) -> Result<BTreeSet<Reference>> {
    let mut references = BTreeSet::new();
    for &Instruction { opcode, constant, .. } in &code.instructions {
        match opcode {
            op::GETSTATIC | op::PUTSTATIC => {
                let access = if opcode == op::PUTSTATIC { FieldAccess::Put } else { FieldAccess::Get };
                references.insert(Reference::Static { field: pool.member_name(constant)?, access });
            }
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                let is_static = opcode == op::INVOKESTATIC;
                references.insert(Reference::Call { method: pool.member_name(constant)?, is_static });
            }
            op::INVOKEDYNAMIC => add_classes_in(&pool.name_and_type(constant)?.descriptor, &mut references),
            op::GETFIELD | op::PUTFIELD => {
                let access = if opcode == op::PUTFIELD { FieldAccess::Put } else { FieldAccess::Get };
                references.insert(Reference::InstanceField { owner: pool.member_name(constant)?.owner, access });
            }
            // The constructor's call stands for it.
            op::NEW => {}
            _ => add_if_class(pool, constant, &mut references)?,
        }
    }
    for handler in &code.handlers {
        add_if_class(pool, handler.caught, &mut references)?;
    }
    Ok(references)
}

/// An array counts as the class of its elements.
fn add_if_class(pool: &Pool, constant: u16, references: &mut BTreeSet<Reference>) -> Result<()> {
    if pool.get(constant)?.tag != tag::CLASS {
        return Ok(());
    }
    let name = pool.class_name(constant)?;
    if name.starts_with('[') {
        add_classes_in(&name, references);
    } else {
        references.insert(Reference::Class(name));
    }
    Ok(())
}

fn add_classes_in(descriptor: &str, references: &mut BTreeSet<Reference>) {
    references.extend(classes_in(descriptor).into_iter().map(Reference::Class));
}
