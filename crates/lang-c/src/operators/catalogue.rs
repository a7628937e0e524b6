//! The table of operators for C. Names follow Proteum's.
//!
//! # Adding an operator
//!
//! 1. Write a function `fn(Site, &mut Vec<Mutation>)` in the file for its subject, or in a new one. It is called for
//!    every node, and pushes one mutation for each replacement; `jump::continue_to_break` is a short model. Build the
//!    text with the methods in `rewrite.rs`, which keep grouping and line numbers, and call `Mutation::typed` if the
//!    type of the expression may change. When in doubt about its `Effect`, `Opaque` is always safe.
//! 2. Add one row to [`OPERATORS`]: `extra(name, Set::Sievert, class, summary, (code, mutant), function)`. That is all
//!    that `--operators` and `sievert operators` need.
//! 3. To make it run by default, add its name to `choice::DEFAULT`.
//! 4. Describe it in `docs/reference/operators.md`, and test its mutants of a snippet in `tests/operators/`.

use super::callee::InterfaceUse::{Direct, Indirect};
use super::callee::OperandChange::{Prefix, RequiredConstant, Step, UsedConstant, Variable};
use super::operator::{Class, Operator, Reach, Set, binary, extra, interface, unit};
use super::pools::VariableOrigin::{Block, Parameter, UnusedGlobal, UsedGlobal};
use super::{
    call, callee, cast, constant, deletion, increment, jump, literal, loops, negation, statement, trap, variable,
};
use crate::symbol::Family::{Arithmetic, Bitwise, Equals, Logical, Relational, Shift};
use crate::symbol::Unary::{Complement, Minus, Not};

#[rustfmt::skip]
pub static OPERATORS: &[Operator] = &[
    // Proteum's unit operators. The first letter is the class: constant, operator, statement or variable.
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

    // Sievert's own operators, and those that delete part of an expression.
    extra("CTWD", Set::Sievert, Class::Constant, "literal off by one", ("8", "9"), literal::off_by_one),
    extra("CCDL", Set::Deletion, Class::Constant, "delete a literal with its operator", ("a * 2", "a"), deletion::literal),
    extra("OODL", Set::Deletion, Class::Operator, "delete an operator, and an operand with it", ("a + b", "a"), deletion::operator),
    extra("VVDL", Set::Deletion, Class::Variable, "delete a reference with its operator", ("a * 2", "2"), deletion::reference),

    // Proteum's interface operators: `I-` changes the called function, and `II-` changes the call.
    interface("I-CovAllEdg", Reach::CalleeTrap, "trap on each branch", ("if (c)", "if (c ? trap() : 0)"), trap::on_edge),
    interface("I-CovAllNod", Reach::CalleeTrap, "trap on entering each basic block", ("t = p;", "trap(); t = p;"), trap::on_node),
    interface("I-DirVarAriNeg", Reach::Callee, "negate an interface variable", ("t = p", "t = -p"), |site, out| callee::change(site, Direct, Prefix(Minus), out)),
    interface("I-DirVarBitNeg", Reach::Callee, "complement an interface variable", ("t = p", "t = ~p"), |site, out| callee::change(site, Direct, Prefix(Complement), out)),
    interface("I-DirVarIncDec", Reach::Callee, "increment or decrement an interface variable", ("t = p", "t = ++p"), |site, out| callee::change(site, Direct, Step, out)),
    interface("I-DirVarLogNeg", Reach::Callee, "logically negate an interface variable", ("t = p", "t = !p"), |site, out| callee::change(site, Direct, Prefix(Not), out)),
    interface("I-DirVarRepCon", Reach::Callee, "interface variable to a literal of the function", ("t = p", "t = 7"), |site, out| callee::change(site, Direct, UsedConstant, out)),
    interface("I-DirVarRepExt", Reach::Callee, "interface variable to a global that the function does not use", ("t = p", "t = idle"), |site, out| callee::change(site, Direct, Variable(UnusedGlobal), out)),
    interface("I-DirVarRepGlo", Reach::Callee, "interface variable to a global that the function uses", ("t = p", "t = used"), |site, out| callee::change(site, Direct, Variable(UsedGlobal), out)),
    interface("I-DirVarRepLoc", Reach::Callee, "interface variable to a local", ("t = p", "t = u"), |site, out| callee::change(site, Direct, Variable(Block), out)),
    interface("I-DirVarRepPar", Reach::Callee, "interface variable to a parameter", ("t = p", "t = q"), |site, out| callee::change(site, Direct, Variable(Parameter), out)),
    interface("I-DirVarRepReq", Reach::Callee, "interface variable to a required constant", ("t = p", "t = -1"), |site, out| callee::change(site, Direct, RequiredConstant, out)),
    interface("I-IndVarAriNeg", Reach::Callee, "negate an indirect operand", ("return t", "return -t"), |site, out| callee::change(site, Indirect, Prefix(Minus), out)),
    interface("I-IndVarBitNeg", Reach::Callee, "complement an indirect operand", ("return t", "return ~t"), |site, out| callee::change(site, Indirect, Prefix(Complement), out)),
    interface("I-IndVarIncDec", Reach::Callee, "increment or decrement an indirect operand", ("return t", "return ++t"), |site, out| callee::change(site, Indirect, Step, out)),
    interface("I-IndVarLogNeg", Reach::Callee, "logically negate an indirect operand", ("return t", "return !t"), |site, out| callee::change(site, Indirect, Prefix(Not), out)),
    interface("I-IndVarRepCon", Reach::Callee, "indirect operand to a literal of the function", ("return t", "return 7"), |site, out| callee::change(site, Indirect, UsedConstant, out)),
    interface("I-IndVarRepExt", Reach::Callee, "indirect operand to a global that the function does not use", ("return t", "return idle"), |site, out| callee::change(site, Indirect, Variable(UnusedGlobal), out)),
    interface("I-IndVarRepGlo", Reach::Callee, "indirect operand to a global that the function uses", ("return t", "return used"), |site, out| callee::change(site, Indirect, Variable(UsedGlobal), out)),
    interface("I-IndVarRepLoc", Reach::Callee, "indirect operand to a local", ("return t", "return u"), |site, out| callee::change(site, Indirect, Variable(Block), out)),
    interface("I-IndVarRepPar", Reach::Callee, "indirect operand to a parameter", ("return t", "return q"), |site, out| callee::change(site, Indirect, Variable(Parameter), out)),
    interface("I-IndVarRepReq", Reach::Callee, "indirect operand to a required constant", ("return t", "return -1"), |site, out| callee::change(site, Indirect, RequiredConstant, out)),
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
