//! The table of operators. Names follow Proteum's.

use super::callee::Change::{Pool, Prefix, Required, Step, Used};
use super::callee::Use::{Direct, Indirect};
use super::pools::Origin;
use super::{
    Mutation, Site, binary, call, callee, cast, constant, deletion, increment, jump, literal, loops, negation,
    statement, trap, variable,
};
use crate::c::symbol::Family::{self, Arithmetic, Bitwise, Equals, Logical, Relational, Shift};
use crate::c::symbol::Unary::{Complement, Minus, Not};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Statement,
    Operator,
    Variable,
    Constant,
    Interface,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Set {
    Proteum,
    Deletion,
    Interface,
    /// Sievert's own, made for the `default` set.
    Sievert,
}

/// Which runs of its function a mutation changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Always,
    /// Likewise, but it changes a call, and so belongs to a connection.
    Call,
    /// Those under one call site: each mutation makes one mutant per call.
    Callee,
    /// Likewise, and its text already tests whether that call is under way.
    CalleeTrap,
}

type Mutate = fn(Site, &mut Vec<Mutation>);
type Example = (&'static str, &'static str);

#[derive(Clone, Copy)]
enum Rule {
    Binary(Family, Family),
    Other(&'static str, Mutate),
}

pub struct Operator {
    pub name: &'static str,
    pub class: Class,
    pub set: Set,
    pub reach: Reach,
    /// Some code, and one mutant of it.
    pub example: Example,
    rule: Rule,
}

const fn binary(name: &'static str, from: Family, to: Family, old: &'static str, new: &'static str) -> Operator {
    let (example, rule) = ((old, new), Rule::Binary(from, to));
    Operator { name, class: Class::Operator, set: Set::Proteum, reach: Reach::Always, example, rule }
}

const fn unit(name: &'static str, class: Class, summary: &'static str, example: Example, mutate: Mutate) -> Operator {
    extra(name, Set::Proteum, class, summary, example, mutate)
}

const fn extra(
    name: &'static str,
    set: Set,
    class: Class,
    summary: &'static str,
    example: Example,
    mutate: Mutate,
) -> Operator {
    Operator { name, class, set, reach: Reach::Always, example, rule: Rule::Other(summary, mutate) }
}

const fn interface(
    name: &'static str,
    reach: Reach,
    summary: &'static str,
    example: Example,
    mutate: Mutate,
) -> Operator {
    Operator { reach, ..extra(name, Set::Interface, Class::Interface, summary, example, mutate) }
}

#[rustfmt::skip]
pub static OPERATORS: &[Operator] = &[
    unit("Cccr", Class::Constant, "literal to another of the function", ("n = 8", "n = 0"), constant::for_literal),
    unit("Ccsr", Class::Constant, "scalar reference to a literal of the function", ("y = x", "y = 8"), constant::for_scalar),
    unit("CRCR", Class::Constant, "scalar reference to a required constant", ("y = x", "y = -1"), constant::required_for_scalar),
    binary("OAAA", Arithmetic, Arithmetic, "a += b", "a -= b"),
    binary("OAAN", Arithmetic, Arithmetic, "a + b", "a - b"),
    binary("OABA", Arithmetic, Bitwise, "a += b", "a &= b"),
    binary("OABN", Arithmetic, Bitwise, "a + b", "a & b"),
    binary("OAEA", Arithmetic, Equals, "a += b", "a = b"),
    binary("OALN", Arithmetic, Logical, "a + b", "a && b"),
    binary("OARN", Arithmetic, Relational, "a + b", "a < b"),
    binary("OASA", Arithmetic, Shift, "a += b", "a <<= b"),
    binary("OASN", Arithmetic, Shift, "a + b", "a << b"),
    binary("OBAA", Bitwise, Arithmetic, "a &= b", "a += b"),
    binary("OBAN", Bitwise, Arithmetic, "a & b", "a + b"),
    binary("OBBA", Bitwise, Bitwise, "a &= b", "a |= b"),
    binary("OBBN", Bitwise, Bitwise, "a & b", "a | b"),
    binary("OBEA", Bitwise, Equals, "a &= b", "a = b"),
    binary("OBLN", Bitwise, Logical, "a & b", "a && b"),
    unit("OBNG", Class::Operator, "complement a bitwise operand or result", ("a & b", "~a & b"), |site, out| negation::negate_parts(site, Bitwise, out)),
    binary("OBRN", Bitwise, Relational, "a & b", "a < b"),
    binary("OBSA", Bitwise, Shift, "a &= b", "a <<= b"),
    binary("OBSN", Bitwise, Shift, "a & b", "a << b"),
    unit("OCNG", Class::Operator, "negate a condition", ("a < b", "!(a < b)"), negation::negate_condition),
    unit("OCOR", Class::Operator, "cast to another arithmetic type", ("(int) d", "(char) d"), cast::replace),
    binary("OEAA", Equals, Arithmetic, "a = b", "a += b"),
    binary("OEBA", Equals, Bitwise, "a = b", "a &= b"),
    binary("OESA", Equals, Shift, "a = b", "a <<= b"),
    unit("Oido", Class::Operator, "increment for decrement, prefix for postfix", ("a++", "a--"), increment::replace),
    unit("OIPM", Class::Operator, "step what a pointer points to, not the pointer", ("*p++", "(*p)++"), increment::move_outwards),
    binary("OLAN", Logical, Arithmetic, "a && b", "a + b"),
    binary("OLBN", Logical, Bitwise, "a && b", "a & b"),
    binary("OLLN", Logical, Logical, "a && b", "a || b"),
    unit("OLNG", Class::Operator, "negate a logical operand or result", ("a && b", "!a && b"), |site, out| negation::negate_parts(site, Logical, out)),
    binary("OLRN", Logical, Relational, "a && b", "a < b"),
    binary("OLSN", Logical, Shift, "a && b", "a << b"),
    binary("ORAN", Relational, Arithmetic, "a < b", "a + b"),
    binary("ORBN", Relational, Bitwise, "a < b", "a & b"),
    binary("ORLN", Relational, Logical, "a < b", "a && b"),
    binary("ORRN", Relational, Relational, "a < b", "a > b"),
    binary("ORSN", Relational, Shift, "a < b", "a << b"),
    binary("OSAA", Shift, Arithmetic, "a <<= b", "a += b"),
    binary("OSAN", Shift, Arithmetic, "a << b", "a + b"),
    binary("OSBA", Shift, Bitwise, "a <<= b", "a &= b"),
    binary("OSBN", Shift, Bitwise, "a << b", "a & b"),
    binary("OSEA", Shift, Equals, "a <<= b", "a = b"),
    binary("OSLN", Shift, Logical, "a << b", "a && b"),
    binary("OSRN", Shift, Relational, "a << b", "a < b"),
    binary("OSSA", Shift, Shift, "a <<= b", "a >>= b"),
    binary("OSSN", Shift, Shift, "a << b", "a >> b"),
    unit("SBRC", Class::Statement, "a loop's break to continue", ("break;", "continue;"), jump::break_to_continue),
    unit("SBRn", Class::Statement, "break out of an outer loop", ("break;", "goto after_outer;"), jump::break_outer),
    unit("SCRB", Class::Statement, "continue to break", ("continue;", "break;"), jump::continue_to_break),
    unit("SCRn", Class::Statement, "continue an outer loop", ("continue;", "goto next_outer;"), jump::continue_outer),
    unit("SDWD", Class::Statement, "do-while to while", ("do S while (c);", "while (c) S"), loops::do_to_while),
    unit("SGLR", Class::Statement, "goto another label", ("goto a;", "goto b;"), jump::other_label),
    unit("SMTC", Class::Statement, "skip a loop's body from its third turn", ("while (c) S", "while (c) { if (turn > 2) continue; S }"), loops::skip_later_turns),
    unit("SMTT", Class::Statement, "trap on a loop's second turn", ("while (c) S", "while (c) { if (turn > 1) trap(); S }"), loops::trap_second_turn),
    unit("SMVB", Class::Statement, "move a loop's closing brace by one statement", ("while (c) { A; B; }", "while (c) { A; } B;"), loops::move_brace),
    unit("SRSR", Class::Statement, "statement to each return of the function", ("a = b;", "return n;"), statement::return_instead),
    unit("SSDL", Class::Statement, "delete a statement", ("a = b;", ";"), statement::delete),
    unit("SSWM", Class::Statement, "trap when a switch jumps to a label", ("case 2:", "if (0) { case 2: trap(); }"), trap::on_case),
    unit("STRI", Class::Statement, "trap when an if is true, or false", ("if (c)", "if (c ? trap() : 0)"), trap::on_branch),
    unit("STRP", Class::Statement, "statement to a trap", ("a = b;", "trap();"), trap::on_statement),
    unit("SWDD", Class::Statement, "while to do-while", ("while (c) S", "do S while (c);"), loops::while_to_do),
    unit("Varr", Class::Variable, "array reference to another array", ("a[i]", "b[i]"), variable::for_array),
    unit("VDTR", Class::Variable, "trap when a scalar is negative, zero or positive", ("y = x", "y = x < 0 ? trap() : x"), trap::on_domain),
    unit("Vprr", Class::Variable, "pointer reference to another pointer", ("*p", "*q"), variable::for_pointer),
    unit("VSCR", Class::Variable, "member to another of like type", ("p->x", "p->y"), variable::other_member),
    unit("Vsrr", Class::Variable, "scalar reference to another scalar", ("y = x", "y = z"), variable::for_scalar),
    unit("Vtrr", Class::Variable, "structure reference to another structure", ("s.x", "t.x"), variable::for_structure),
    unit("VTWD", Class::Variable, "scalar reference off by one", ("y = x", "y = x + 1"), variable::off_by_one),

    extra("CTWD", Set::Sievert, Class::Constant, "literal off by one", ("8", "9"), literal::off_by_one),
    extra("CCDL", Set::Deletion, Class::Constant, "delete a literal with its operator", ("a * 2", "a"), deletion::literal),
    extra("OODL", Set::Deletion, Class::Operator, "delete an operator, and an operand with it", ("a + b", "a"), deletion::operator),
    extra("VVDL", Set::Deletion, Class::Variable, "delete a reference with its operator", ("a * 2", "2"), deletion::reference),

    interface("I-CovAllEdg", Reach::CalleeTrap, "trap on each branch", ("if (c)", "if (c ? trap() : 0)"), trap::on_edge),
    interface("I-CovAllNod", Reach::CalleeTrap, "trap on entering each basic block", ("t = p;", "trap(); t = p;"), trap::on_node),
    interface("I-DirVarAriNeg", Reach::Callee, "negate an interface variable", ("t = p", "t = -p"), |site, out| callee::change(site, Direct, Prefix(Minus), out)),
    interface("I-DirVarBitNeg", Reach::Callee, "complement an interface variable", ("t = p", "t = ~p"), |site, out| callee::change(site, Direct, Prefix(Complement), out)),
    interface("I-DirVarIncDec", Reach::Callee, "increment or decrement an interface variable", ("t = p", "t = ++p"), |site, out| callee::change(site, Direct, Step, out)),
    interface("I-DirVarLogNeg", Reach::Callee, "logically negate an interface variable", ("t = p", "t = !p"), |site, out| callee::change(site, Direct, Prefix(Not), out)),
    interface("I-DirVarRepCon", Reach::Callee, "interface variable to a literal of the function", ("t = p", "t = 7"), |site, out| callee::change(site, Direct, Used, out)),
    interface("I-DirVarRepExt", Reach::Callee, "interface variable to a global that the function does not use", ("t = p", "t = idle"), |site, out| callee::change(site, Direct, Pool(Origin::UnusedGlobal), out)),
    interface("I-DirVarRepGlo", Reach::Callee, "interface variable to a global that the function uses", ("t = p", "t = used"), |site, out| callee::change(site, Direct, Pool(Origin::UsedGlobal), out)),
    interface("I-DirVarRepLoc", Reach::Callee, "interface variable to a local", ("t = p", "t = u"), |site, out| callee::change(site, Direct, Pool(Origin::Block), out)),
    interface("I-DirVarRepPar", Reach::Callee, "interface variable to a parameter", ("t = p", "t = q"), |site, out| callee::change(site, Direct, Pool(Origin::Parameter), out)),
    interface("I-DirVarRepReq", Reach::Callee, "interface variable to a required constant", ("t = p", "t = -1"), |site, out| callee::change(site, Direct, Required, out)),
    interface("I-IndVarAriNeg", Reach::Callee, "negate an indirect operand", ("return t", "return -t"), |site, out| callee::change(site, Indirect, Prefix(Minus), out)),
    interface("I-IndVarBitNeg", Reach::Callee, "complement an indirect operand", ("return t", "return ~t"), |site, out| callee::change(site, Indirect, Prefix(Complement), out)),
    interface("I-IndVarIncDec", Reach::Callee, "increment or decrement an indirect operand", ("return t", "return ++t"), |site, out| callee::change(site, Indirect, Step, out)),
    interface("I-IndVarLogNeg", Reach::Callee, "logically negate an indirect operand", ("return t", "return !t"), |site, out| callee::change(site, Indirect, Prefix(Not), out)),
    interface("I-IndVarRepCon", Reach::Callee, "indirect operand to a literal of the function", ("return t", "return 7"), |site, out| callee::change(site, Indirect, Used, out)),
    interface("I-IndVarRepExt", Reach::Callee, "indirect operand to a global that the function does not use", ("return t", "return idle"), |site, out| callee::change(site, Indirect, Pool(Origin::UnusedGlobal), out)),
    interface("I-IndVarRepGlo", Reach::Callee, "indirect operand to a global that the function uses", ("return t", "return used"), |site, out| callee::change(site, Indirect, Pool(Origin::UsedGlobal), out)),
    interface("I-IndVarRepLoc", Reach::Callee, "indirect operand to a local", ("return t", "return u"), |site, out| callee::change(site, Indirect, Pool(Origin::Block), out)),
    interface("I-IndVarRepPar", Reach::Callee, "indirect operand to a parameter", ("return t", "return q"), |site, out| callee::change(site, Indirect, Pool(Origin::Parameter), out)),
    interface("I-IndVarRepReq", Reach::Callee, "indirect operand to a required constant", ("return t", "return -1"), |site, out| callee::change(site, Indirect, Required, out)),
    interface("I-RetStaDel", Reach::Callee, "delete a return", ("return t;", ";"), callee::delete_return),
    interface("I-RetStaRep", Reach::Callee, "return to another of the function", ("return t;", "return 0;"), callee::replace_return),
    interface("II-ArgAriNeg", Reach::Call, "negate an argument", ("g(a, b)", "g(-a, b)"), |site, out| call::negate(site, Minus, out)),
    interface("II-ArgBitNeg", Reach::Call, "complement an argument", ("g(a, b)", "g(~a, b)"), |site, out| call::negate(site, Complement, out)),
    interface("II-ArgDel", Reach::Call, "delete an argument, where no prototype forbids it", ("g(a, b)", "g(a)"), call::delete_argument),
    interface("II-ArgIncDec", Reach::Call, "argument off by one", ("g(a, b)", "g(a + 1, b)"), call::off_by_one),
    interface("II-ArgLogNeg", Reach::Call, "logically negate an argument", ("g(a, b)", "g(!a, b)"), |site, out| call::negate(site, Not, out)),
    interface("II-ArgRepReq", Reach::Call, "argument to a required constant", ("g(a, b)", "g(0, b)"), call::required_for_argument),
    interface("II-ArgStcAli", Reach::Call, "swap arguments of like type", ("g(a, b)", "g(b, a)"), call::swap_like),
    interface("II-ArgStcDif", Reach::Call, "swap arguments of unlike type, where no prototype forbids it", ("g(a, b)", "g(b, a)"), call::swap_unlike),
    interface("II-FunCalDel", Reach::Call, "call to a required constant, or to nothing", ("g(a, b)", "0"), call::delete),
];

impl Class {
    pub fn name(self) -> &'static str {
        ["statement", "operator", "variable", "constant", "interface"][self as usize]
    }
}

impl Operator {
    pub fn mutate(&self, site: Site, out: &mut Vec<Mutation>) {
        match self.rule {
            Rule::Binary(from, to) => binary::replace(site, from, to, self.name.ends_with('A'), out),
            Rule::Other(_, mutate) => mutate(site, out),
        }
    }

    /// The names of its mutants that put in a variable of the file, and of those that put in a local one.
    pub fn halves(&self) -> Option<[&'static str; 2]> {
        match self.name {
            "Varr" => Some(["VGAR", "VLAR"]),
            "Vprr" => Some(["VGPR", "VLPR"]),
            "Vsrr" => Some(["VGSR", "VLSR"]),
            "Vtrr" => Some(["VGTR", "VLTR"]),
            _ => None,
        }
    }

    pub fn summary(&self) -> String {
        let kind = if self.name.ends_with('A') { "assignment" } else { "operator" };
        let family = |family| if family == Equals { "plain".to_owned() } else { format!("{family:?}").to_lowercase() };
        match self.rule {
            Rule::Binary(from, to) if from == to => format!("{} {kind} to another", family(from)),
            Rule::Binary(from, to) => format!("{} {kind} to {}", family(from), family(to)),
            Rule::Other(summary, _) => summary.to_owned(),
        }
    }
}
