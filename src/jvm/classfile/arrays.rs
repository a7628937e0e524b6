//! Proofs that code only reads an array. Most static arrays are tables that nothing changes, and would otherwise link
//! all the tests that use them.

use std::collections::BTreeSet;

use anyhow::Result;

use super::code::{Code, Instruction, op};
use super::outline::{MemberName, class_name, member_name, name_and_type, text};
use super::{ClassFile, Member, PRIVATE, Pool, STATIC, attribute};

/// How many calls deep an array is followed.
const CALL_LIMIT: usize = 3;

/// Methods of the JDK that neither change nor keep an array: owner, and starts of names.
const READERS: &[(&str, &[&str])] = &[
    ("java.lang.String", &["<init>", "valueOf", "equals"]),
    ("java.lang.StringBuilder", &["append", "insert"]),
    ("java.util.Arrays", &["copyOf", "equals", "binarySearch", "toString", "hashCode"]),
];

/// Whether the array on top of the stack is only looked into by the straight-line code that follows.
pub fn peeks(pool: &Pool, following: &[Instruction]) -> Result<bool> {
    let mut above = 0;
    for instruction in following {
        let (takes, only_looks) = match instruction.opcode {
            1..=45 | op::GETSTATIC => (0, false),
            46..=53 => (2, above == 1),
            op::ARRAYLENGTH => (1, true),
            116..=119 | 133..=147 | op::GETFIELD => (1, false),
            96..=115 | 120..=131 => (2, false),
            op::IINC => continue,
            op::INVOKEVIRTUAL | op::INVOKESTATIC | op::INVOKEINTERFACE => {
                let method = member_name(pool, instruction.constant)?;
                let takes = parameters(&method.descriptor).len() + usize::from(instruction.opcode != op::INVOKESTATIC);
                let only_looks = match (method.owner.as_str(), method.name.as_str()) {
                    ("java.lang.System", "arraycopy") => above == 4,
                    ("java.util.Arrays", name) => ["copyOf", "equals", "binarySearch", "toString"].contains(&name),
                    (owner, name) => owner.starts_with('[') && name == "clone",
                };
                if takes <= above && method.descriptor.ends_with(")V") {
                    return Ok(false);
                }
                (takes, only_looks)
            }
            _ => return Ok(false),
        };
        if takes > above {
            return Ok(only_looks);
        }
        above = above - takes + 1;
    }
    Ok(false)
}

/// Whether the method has no instruction that could change or keep an array of this type, wherever it came from.
pub fn spares(class: &ClassFile, method: &Member, array: &str, depth: usize) -> Result<bool> {
    let Some(code) = attribute(&method.attributes, b"Code").filter(|_| depth <= CALL_LIMIT) else { return Ok(false) };
    let pool = &class.pool;
    let fits = |descriptor: &str| {
        descriptor == array
            || ["Ljava/lang/Object;", "Ljava/lang/Cloneable;", "Ljava/io/Serializable;"].contains(&descriptor)
            || array.len() > 2 && descriptor.starts_with('[') && descriptor.len() > 2
    };
    let takes_it = |descriptor: &str| parameters(descriptor).into_iter().any(fits);
    // In the order of their opcodes. Booleans are stored as bytes are.
    let stored = ["[I", "[J", "[F", "[D", "", "[B", "[C", "[S"].iter().position(|it| *it == array.replace('Z', "B"));
    let mut callees = BTreeSet::new();
    for &Instruction { opcode, constant, .. } in &Code::read(code)?.instructions {
        let escapes = match opcode {
            op::AASTORE => true,
            op::IASTORE..=op::SASTORE => stored == Some(usize::from(opcode - op::IASTORE)),
            op::ARETURN => text(pool, method.descriptor)?.rsplit(')').next().is_some_and(fits),
            op::PUTSTATIC | op::PUTFIELD => fits(&name_and_type(pool, constant)?.1),
            op::INVOKEDYNAMIC => takes_it(&name_and_type(pool, constant)?.1),
            op::INVOKEVIRTUAL..=op::INVOKEINTERFACE => {
                callees
                    .extend(Some(member_name(pool, constant)?).filter(|it| takes_it(&it.descriptor) && !is_reader(it)));
                false
            }
            _ => false,
        };
        if escapes {
            return Ok(false);
        }
    }
    for callee in callees {
        match own_method(class, &callee)? {
            Some(callee) if spares(class, callee, array, depth + 1)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

fn is_reader(method: &MemberName) -> bool {
    READERS.iter().any(|(owner, names)| *owner == method.owner && names.iter().any(|it| method.name.starts_with(it)))
}

/// The method of this class that a call is sure to reach.
fn own_method<'a, 'b>(class: &'a ClassFile<'b>, callee: &MemberName) -> Result<Option<&'a Member<'b>>> {
    let is = |index: u16, wanted: &str| class.pool.utf8(index).is_ok_and(|text| text == wanted.as_bytes());
    let is_callee = |it: &&Member| is(it.name, &callee.name) && is(it.descriptor, &callee.descriptor);
    let is_own = class_name(&class.pool, class.this)? == callee.owner;
    Ok(class.methods.iter().find(is_callee).filter(|method| is_own && method.access & (STATIC | PRIVATE) != 0))
}

fn parameters(descriptor: &str) -> Vec<&str> {
    let mut rest = descriptor.trim_start_matches('(').split(')').next().unwrap_or_default();
    let mut found = Vec::new();
    while let Some((start, letter)) = rest.char_indices().find(|&(_, letter)| letter != '[') {
        let end =
            if letter == 'L' { rest.find(';').map_or(rest.len(), |at| at + 1) } else { start + letter.len_utf8() };
        found.push(&rest[..end]);
        rest = &rest[end..];
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_parameters() {
        assert_eq!(parameters("([[ILa/List;Z[La/L;)La/B;"), ["[[I", "La/List;", "Z", "[La/L;"]);
        assert!(parameters("()V").is_empty());
    }
}
