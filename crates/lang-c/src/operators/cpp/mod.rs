//! The operators for C++: those of C's default set, and those that only C++ has.
//!
//! No mutation changes the type of an expression, since that could choose another overload around it. Each asks
//! [`Site::allows`](super::Site::allows) whether it compiles.

mod deletion;
mod library;
mod literal;
mod returns;

use std::sync::LazyLock;

use super::choice::DEFAULT;
use super::operator::{Class, Operator, Set, extra, unit};

#[rustfmt::skip]
const OWN: [Operator; 5] = [
    unit("SSDL", Class::Statement, "delete a statement, such as a call or a throw", ("items.clear();", ";"), deletion::statement),
    extra("SRVR", Set::Sievert, Class::Statement, "return an empty value, or a truth value", ("return name;", "return {};"), returns::emptied),
    extra("CTWD", Set::Sievert, Class::Constant, "literal off by one, or the other truth value", ("8", "9"), literal::changed),
    extra("OODL", Set::Deletion, Class::Operator, "drop a sign", ("-a", "+a"), deletion::sign),
    extra("OSPR", Set::Sievert, Class::Operator, "standard function to its counterpart", ("std::min(a, b)", "std::max(a, b)"), library::counterpart),
];

pub static OPERATORS: LazyLock<Vec<Operator>> = LazyLock::new(|| {
    let is_own = |name: &str| OWN.iter().any(|own| own.name == name);
    let shared = super::OPERATORS.iter().filter(|operator| DEFAULT.contains(&operator.name) && !is_own(operator.name));
    shared.copied().chain(OWN).collect()
});
