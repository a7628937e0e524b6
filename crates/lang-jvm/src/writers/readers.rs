//! The methods of the JDK and of test frameworks that neither change nor keep an object.
//!
//! Their code is not followed, so any method of the JDK that is not listed here counts as changing its arguments.

use crate::classfile::descriptor::name_in_key;
use crate::classfile::flow::Argument;
use crate::classfile::outline::Reference;
use crate::statics::{LINKED_MAP, ObjectReach, is_container};

/// What such a method does with the object.
#[derive(Debug, PartialEq, Eq)]
pub enum HarmlessCall {
    /// It returns the object, without looking into it.
    Passes,
    /// It calls `toString` on the object and its parts.
    Prints,
    /// It looks into the object. `result` is what can be changed of the object by way of what the call returns.
    Reads { result: Option<ObjectReach> },
}

const ONLY_READS: HarmlessCall = HarmlessCall::Reads { result: None };

/// Methods that read an array or a collection of immutable values. A row has their class and the starts of their names.
const READERS_OF_VALUES: &[(&str, &[&str])] = &[
    ("java.lang.String", &["<init>", "valueOf", "copyValueOf", "equals", "join"]),
    ("java.lang.StringBuilder", &["append", "insert"]),
    ("java.util.Arrays", &["copyOf", "equals", "binarySearch", "toString", "hashCode"]),
    ("org.junit.Assert", &["assertArrayEquals", "assertEquals"]),
    ("org.junit.jupiter.api.Assertions", &["assertArrayEquals", "assertEquals"]),
];

/// The methods of a collection that return a number or a boolean.
const QUERIES: &[&str] = &["size", "isEmpty", "contains", "containsKey", "containsValue", "indexOf"];
/// The methods of a collection that return one of its elements.
const ELEMENT_GETTERS: &[&str] = &["get", "getOrDefault"];
/// The methods of a map whose result is backed by the map.
const VIEW_GETTERS: &[&str] = &["keySet", "values"];

/// Returns `None` unless the call is known to be harmless to an argument of this reach.
pub fn harmless_call(argument: &Argument, reach: ObjectReach) -> Option<HarmlessCall> {
    let owner = argument.callee.owner.as_str();
    let name = argument.callee.name.as_str();
    let is_cursor = matches!(reach, ObjectReach::Cursor { .. });
    let is_per_thread = reach == ObjectReach::PerThread;
    match (owner, name) {
        ("java.util.Objects", "requireNonNull") if argument.slot == 0 => Some(HarmlessCall::Passes),
        ("java.lang.Object", "<init>" | "getClass") | ("java.lang.Enum", "ordinal" | "name") => Some(ONLY_READS),
        ("java.util.Iterator", "hasNext") if is_cursor => Some(ONLY_READS),
        ("java.util.Iterator", "next") if is_cursor => Some(HarmlessCall::Reads { result: reach.of_part() }),
        ("java.lang.ThreadLocal", "get") if is_per_thread => {
            Some(HarmlessCall::Reads { result: Some(ObjectReach::Deep) })
        }
        _ if is_cursor || is_per_thread => None,
        _ if argument.is_receiver && is_container(owner) => harmless_call_on_container(name, reach),
        ("java.lang.StringBuilder", "append") | ("java.lang.String", "valueOf") if !argument.is_receiver => {
            Some(HarmlessCall::Prints)
        }
        _ if reach != ObjectReach::Deep && only_reads_values(argument) => Some(ONLY_READS),
        _ => None,
    }
}

fn harmless_call_on_container(name: &str, reach: ObjectReach) -> Option<HarmlessCall> {
    let result = if name == "iterator" {
        Some(ObjectReach::Cursor { is_deep: reach == ObjectReach::Deep })
    } else if QUERIES.contains(&name) {
        None
    } else if ELEMENT_GETTERS.contains(&name) {
        reach.of_part()
    } else if VIEW_GETTERS.contains(&name) {
        Some(reach)
    } else {
        return None;
    };
    Some(HarmlessCall::Reads { result })
}

/// Whether the call is harmless to an array or a collection, provided that its elements are immutable.
fn only_reads_values(argument: &Argument) -> bool {
    let owner = argument.callee.owner.as_str();
    let name = argument.callee.name.as_str();
    let is_source_of_copy = owner == "java.lang.System" && name == "arraycopy" && argument.slot == 0;
    let clones_array = owner.starts_with('[') && name == "clone";
    let is_listed = READERS_OF_VALUES
        .iter()
        .any(|&(class, prefixes)| class == owner && prefixes.iter().any(|prefix| name.starts_with(prefix)));
    is_source_of_copy || clones_array || (is_listed && !argument.is_receiver)
}

/// Whether a collection's method of this key may run when the collection is only read.
pub fn is_reader_of_container(key: &str) -> bool {
    let name = name_in_key(key);
    // The JDK's abstract collections answer by way of `iterator` and `entrySet`.
    [QUERIES, ELEMENT_GETTERS, VIEW_GETTERS, &["iterator", "entrySet"]].iter().any(|names| names.contains(&name))
}

/// Whether it calls `LinkedHashMap(int, float, boolean)`, which can make a map in which `get` changes the order.
pub fn makes_access_ordered_map(reference: &Reference) -> bool {
    let Reference::Call { method, .. } = reference else { return false };
    method.owner == LINKED_MAP && method.descriptor == "(IFZ)V"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classfile::flow::Value;
    use crate::classfile::outline::MemberName;

    fn parameter(owner: &str, name: &str, slot: usize) -> Argument {
        let callee = MemberName { owner: owner.into(), name: name.into(), descriptor: String::new() };
        Argument { callee, is_virtual: false, is_receiver: false, slot, result: Value::Made(0) }
    }

    #[test]
    fn a_copy_is_harmless_only_to_a_source_of_immutable_values() {
        let source = parameter("java.lang.System", "arraycopy", 0);
        let destination = parameter("java.lang.System", "arraycopy", 2);
        assert_eq!(harmless_call(&source, ObjectReach::Array), Some(ONLY_READS));
        assert_eq!(harmless_call(&source, ObjectReach::Deep), None);
        assert_eq!(harmless_call(&destination, ObjectReach::Array), None);
    }

    #[test]
    fn a_mutable_element_is_followed_out_of_its_map() {
        let get = Argument { is_receiver: true, ..parameter("java.util.Map", "get", 0) };
        let put = Argument { is_receiver: true, ..parameter("java.util.Map", "put", 0) };
        let of_values = ObjectReach::Collection { is_plain: true };
        let element = HarmlessCall::Reads { result: Some(ObjectReach::Deep) };
        assert_eq!(harmless_call(&get, ObjectReach::Deep), Some(element));
        assert_eq!(harmless_call(&get, of_values), Some(ONLY_READS));
        assert_eq!(harmless_call(&put, of_values), None);
    }
}
