//! The names of Java's operators, and what `sievert operators` says of each.

use std::sync::LazyLock;

use sievert_mutate::operators::OperatorEntry;

use super::Set;

pub struct JavaOperator {
    pub name: String,
    pub class: &'static str,
    pub summary: String,
    /// An original, and one of its mutants.
    pub example: (String, String),
    /// The smallest set that has any of its mutants.
    pub smallest_set: Set,
}

/// Each family's letter, its name, and two of its operators.
const FAMILIES: [(char, &str, [&str; 2]); 3] =
    [('A', "arithmetic", ["+", "-"]), ('B', "bitwise", ["&", "|"]), ('S', "shift", ["<<", ">>"])];

/// Proteum has no operator of these names.
const OWN_NAMES: [&str; 3] = ["CTWD", "OODL", "SRVR"];

#[rustfmt::skip]
const OTHERS: [(&str, &str, Set, &str, [&str; 2]); 17] = [
    ("CTWD", "constant", Set::Default, "number off by one, or the other truth value", ["8", "9"]),
    ("OBLN", "operator", Set::All, "bitwise operator on truth values to logical", ["a & b", "a && b"]),
    ("OBNG", "operator", Set::All, "complement in a bitwise operation", ["a & b", "~a & b"]),
    ("OCNG", "operator", Set::Pit, "negate a condition", ["if (c)", "if (!c)"]),
    ("Oido", "operator", Set::Pit, "reverse an increment or decrement", ["i++", "i--"]),
    ("OLBN", "operator", Set::All, "logical operator to bitwise", ["a && b", "a & b"]),
    ("OLLN", "operator", Set::All, "logical operator to the other", ["a && b", "a || b"]),
    ("OLNG", "operator", Set::Pit, "negate an operand of a logical operator", ["a && b", "!a && b"]),
    ("OLRN", "operator", Set::All, "logical operator to a test for equality", ["a && b", "a == b"]),
    ("OODL", "operator", Set::Pit, "drop a sign", ["-a", "a"]),
    ("ORRN", "operator", Set::Pit, "comparison to another", ["a < b", "a <= b"]),
    ("SBRC", "statement", Set::All, "a loop's break to continue", ["break;", "continue;"]),
    ("SCRB", "statement", Set::All, "continue to break", ["continue;", "break;"]),
    ("SRVR", "statement", Set::Pit, "return an empty value, or a truth value", ["return f();", "return null;"]),
    ("SSDL", "statement", Set::Pit, "delete a statement", ["f();", ";"]),
    ("STRP", "statement", Set::All, "trap before a statement", ["f();", "{ halt(134); f(); }"]),
    ("VTWD", "variable", Set::All, "number in a variable off by one", ["x", "(x + 1)"]),
];

/// In the order of their classes and names.
pub fn catalogue() -> &'static [JavaOperator] {
    static ALL: LazyLock<Vec<JavaOperator>> = LazyLock::new(|| {
        let mut all = of_families();
        for (name, class, smallest_set, summary, [original, mutated]) in OTHERS {
            let example = (original.to_owned(), mutated.to_owned());
            all.push(JavaOperator { name: name.into(), class, summary: summary.into(), example, smallest_set });
        }
        all.sort_by_key(|operator| (operator.class, operator.name.to_uppercase()));
        all
    });
    &ALL
}

/// The operators that put one family's operator in the place of another's.
fn of_families() -> Vec<JavaOperator> {
    let mut operators = Vec::new();
    let mut add = |name: String, summary: String, old: String, new: String, smallest_set| {
        let example = (format!("a {old} b"), format!("a {new} b"));
        operators.push(JavaOperator { name, class: "operator", summary, example, smallest_set });
    };
    for (from, old_family, [old, _]) in FAMILIES {
        for (to, new_family, [_, new]) in FAMILIES {
            let set = Set::pit_if(from == to);
            add(format!("O{from}{to}N"), format!("{old_family} operator to {new_family}"), old.into(), new.into(), set);
            let summary = format!("{old_family} assignment to {new_family}");
            add(format!("O{from}{to}A"), summary, format!("{old}="), format!("{new}="), set);
        }
        add(format!("O{from}EA"), format!("{old_family} assignment to plain"), format!("{old}="), "=".into(), Set::All);
        add(format!("OE{from}A"), format!("plain assignment to {old_family}"), "=".into(), format!("{old}="), Set::All);
    }
    operators
}

impl JavaOperator {
    /// The names by which a list can choose those of its mutants that are in `set`.
    pub fn entry(&self, set: Set) -> OperatorEntry {
        let mut groups = vec![self.class];
        if !OWN_NAMES.contains(&self.name.as_str()) {
            groups.push("proteum");
        }
        if set <= Set::Default {
            groups.push("default");
        }
        if set == Set::Pit {
            groups.push("pit");
        }
        let groups = groups.into_iter().map(String::from).collect();
        OperatorEntry { name: self.name.clone(), groups, halves: None, is_unit: true }
    }
}
