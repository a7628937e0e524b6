//! The methods of the JDK and of test frameworks that neither change nor keep an object.

use crate::jvm::classfile::flow::Argument;
use crate::jvm::classfile::outline::Reference;
use crate::jvm::statics::{LINKED_MAP, Reach, is_container};

pub enum Reading {
    /// Its result is the object.
    Passes,
    /// It calls `toString` on the object and its parts.
    Prints,
    /// With what its result leads to.
    Gives(Option<Reach>),
}

/// Owner and starts of names, of methods that take an array or a collection of immutable values.
const OF_VALUES: &[(&str, &[&str])] = &[
    ("java.lang.String", &["<init>", "valueOf", "copyValueOf", "equals", "join"]),
    ("java.lang.StringBuilder", &["append", "insert"]),
    ("java.util.Arrays", &["copyOf", "equals", "binarySearch", "toString", "hashCode"]),
    ("org.junit.Assert", &["assertArrayEquals", "assertEquals"]),
    ("org.junit.jupiter.api.Assertions", &["assertArrayEquals", "assertEquals"]),
];

const QUESTIONS: &[&str] = &["size", "isEmpty", "contains", "containsKey", "containsValue", "indexOf"];
const ELEMENTS: &[&str] = &["get", "getOrDefault"];
const VIEWS: &[&str] = &["keySet", "values"];

pub fn reading(argument: &Argument, reach: Reach) -> Option<Reading> {
    let (owner, name) = (argument.callee.owner.as_str(), argument.callee.name.as_str());
    let nothing = Some(Reading::Gives(None));
    match (owner, name) {
        ("java.util.Objects", "requireNonNull") if argument.slot == 0 => Some(Reading::Passes),
        ("java.lang.Object", "<init>" | "getClass") | ("java.lang.Enum", "ordinal" | "name") => nothing,
        ("java.util.Iterator", "hasNext") if matches!(reach, Reach::Cursor { .. }) => nothing,
        ("java.util.Iterator", "next") if matches!(reach, Reach::Cursor { .. }) => {
            Some(Reading::Gives(reach.of_part()))
        }
        ("java.lang.ThreadLocal", "get") if reach == Reach::PerThread => Some(Reading::Gives(Some(Reach::Deep))),
        _ if matches!(reach, Reach::Cursor { .. } | Reach::PerThread) => None,
        _ if argument.is_receiver && is_container(owner) => match name {
            "iterator" => Some(Reading::Gives(Some(Reach::Cursor { is_deep: reach == Reach::Deep }))),
            _ if QUESTIONS.contains(&name) => nothing,
            _ if ELEMENTS.contains(&name) => Some(Reading::Gives(reach.of_part())),
            _ => VIEWS.contains(&name).then_some(Reading::Gives(Some(reach))),
        },
        ("java.lang.StringBuilder", "append") | ("java.lang.String", "valueOf") if !argument.is_receiver => {
            Some(Reading::Prints)
        }
        _ if reach == Reach::Deep => None,
        ("java.lang.System", "arraycopy") if argument.slot == 0 => nothing,
        (_, "clone") if owner.starts_with('[') => nothing,
        _ => {
            let lists =
                |(class, names): &(&str, &[&str])| *class == owner && names.iter().any(|it| name.starts_with(it));
            nothing.filter(|_| !argument.is_receiver && OF_VALUES.iter().any(lists))
        }
    }
}

/// The JDK's abstract collections answer by way of `entrySet`.
pub fn is_reader_of_container(key: &str) -> bool {
    let name = key.split('(').next().unwrap_or(key);
    [QUESTIONS, ELEMENTS, VIEWS, &["iterator", "entrySet"]].iter().any(|names| names.contains(&name))
}

/// Whether it makes a map in which `get` changes the order.
pub fn orders_by_access(reference: &Reference) -> bool {
    matches!(reference, Reference::Call { method, .. }
        if method.owner == LINKED_MAP && method.descriptor == "(IFZ)V")
}
