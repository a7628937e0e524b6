//! Tells when a mutant has the original's very tokens, or gives a constant expression the value that it had.
//!
//! Such a mutant is still run, since a macro may make a string of its text. But it is never said to have taken effect.

use std::collections::HashMap;

use sievert_model::mutant::{self, Edit};

use super::lexer::words;
use super::symbol::{Binary, Family, precedence};
use super::text::Text;
use super::tree::{Kind, NodeId, Number, Place, Role, Tree};
use super::types::{Floating, Integer, Rank, Type};

/// The most tokens in a `sizeof`, a cast or a macro's invocation whose value is looked up.
const LONGEST_ATOM: usize = 32;
/// The most bytes in an expression that is evaluated, which bounds how deeply it nests.
const LONGEST_EXPRESSION: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
struct Value {
    number: Number,
    ty: Type,
}

/// The constants of one function.
pub struct Constants<'a> {
    text: &'a Text,
    tree: &'a Tree,
    /// By their tokens: the values that only libclang knows. `None` if one text has several.
    atoms: HashMap<Vec<&'a [u8]>, Option<Value>>,
}

impl<'a> Constants<'a> {
    pub fn new(text: &'a Text, tree: &'a Tree) -> Self {
        let mut atoms: HashMap<Vec<&[u8]>, Option<Value>> = HashMap::new();
        for id in tree.ids() {
            let node = &tree[id];
            let Some(number) = node.value else { continue };
            let is_composite = matches!(node.kind, Kind::Binary(_) | Kind::Conditional);
            let is_invocation = text.invocation_at(node.span.start) == Some(node.span);
            if node.place == Place::Hidden || (is_composite && !is_invocation) || tree.has_side_effects(id) {
                continue;
            }
            let value = Value { number, ty: node.ty.promoted() };
            let known = atoms.entry(words(text.slice(node.span))).or_insert(Some(value.clone()));
            known.take_if(|known| *known != value);
        }
        Self { text, tree, atoms }
    }

    /// Whether `edit`, which lies in the node `id`, leaves the tokens or a constant value around it as they were.
    pub fn keeps_value(&self, id: NodeId, edit: &Edit) -> bool {
        if words(self.text.slice(edit.span)) == words(&edit.text) {
            return true;
        }
        for node in self.tree.upwards(id).map(|id| &self.tree[id]) {
            if node.place == Place::Hidden || !node.ty.is_arithmetic() || !node.span.contains(edit.span) {
                break;
            }
            let Some(old) = self.evaluate(self.text.slice(node.span)) else { break };
            let Some(new) = self.evaluate(&mutant::apply(&self.text.source.text, node.span, [edit])) else { break };
            let tests_alike = node.role == Role::Tested && old.is_true() == new.is_true();
            if old.number == new.number || tests_alike {
                return true;
            }
        }
        false
    }

    fn evaluate(&self, expression: &[u8]) -> Option<Value> {
        if expression.len() > LONGEST_EXPRESSION {
            return None;
        }
        let words = words(expression);
        let mut evaluator = Evaluator { rest: &words, atoms: &self.atoms };
        let value = evaluator.expression(precedence::CONDITIONAL)?;
        evaluator.rest.is_empty().then_some(value)
    }
}

/// Each method reads one part from the front, and gives `None` unless that is a constant.
struct Evaluator<'e> {
    rest: &'e [&'e [u8]],
    atoms: &'e HashMap<Vec<&'e [u8]>, Option<Value>>,
}

impl Evaluator<'_> {
    /// Passes over `word`, if it comes next.
    fn take(&mut self, word: &[u8]) -> Option<()> {
        let (_, rest) = self.rest.split_first().filter(|(next, _)| **next == word)?;
        self.rest = rest;
        Some(())
    }

    /// Reads on over the operators that bind at least as tightly as `lowest`.
    fn expression(&mut self, lowest: u8) -> Option<Value> {
        let mut left = self.operand()?;
        while let Some(binary) = self.next_binary().filter(|binary| binary.precedence >= lowest) {
            self.rest = &self.rest[1..];
            left = combine(&left, binary, &self.expression(binary.precedence + 1)?)?;
        }
        if lowest <= precedence::CONDITIONAL && self.take(b"?").is_some() {
            let yes = self.expression(precedence::CONDITIONAL)?;
            self.take(b":")?;
            let no = self.expression(precedence::CONDITIONAL)?;
            let ty = yes.ty.common(&no.ty)?;
            return if left.is_true() { yes.converted(&ty) } else { no.converted(&ty) };
        }
        Some(left)
    }

    fn next_binary(&self) -> Option<Binary> {
        Binary::written(str::from_utf8(self.rest.first()?).ok()?)
    }

    fn operand(&mut self) -> Option<Value> {
        for length in (1..=self.rest.len().min(LONGEST_ATOM)).rev() {
            if let Some(value) = self.atoms.get(&self.rest[..length]) {
                self.rest = &self.rest[length..];
                return value.clone();
            }
        }
        let (first, rest) = self.rest.split_first()?;
        self.rest = rest;
        // Each unary operator is computed as a binary one.
        let with = |left: i128, operator: &str, right: Value| {
            combine(&Value { number: Number::Integer(left), ty: Type::INT }, Binary::written(operator)?, &right)
        };
        match *first {
            b"(" => {
                let value = self.expression(precedence::CONDITIONAL)?;
                self.take(b")")?;
                Some(value)
            }
            b"+" => self.operand(),
            b"-" => with(-1, "*", self.operand()?),
            b"~" => with(-1, "^", self.operand()?),
            b"!" => with(0, "==", self.operand()?),
            literal => number(str::from_utf8(literal).ok()?),
        }
    }
}

/// A decimal number, as operators write them. Any other literal is in the source too, and so an atom.
fn number(literal: &str) -> Option<Value> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    if !digits.starts_with(|first: char| first.is_ascii_digit()) {
        return None;
    }
    if digits.contains('.') {
        return Some(Value { number: Number::Floating(digits.parse().ok()?), ty: Type::Floating(Floating::Double) });
    }
    let value: i128 = digits.parse().ok()?;
    let is_octal = value != 0 && digits.starts_with('0');
    if is_octal {
        return None;
    }
    let signed = !literal.contains(['u', 'U']);
    let int = Integer { signed, ..Integer::INT };
    let is_long = literal.contains(['l', 'L']) || value as u128 > int.max();
    let integer = if is_long { Integer { rank: Rank::Long, bits: 64, ..int } } else { int };
    Some(Value { number: Number::Integer(value), ty: Type::Integer(integer) })
}

impl Value {
    fn is_true(&self) -> bool {
        self.number != Number::Integer(0) && self.number != Number::Floating(0.0)
    }

    fn converted(&self, ty: &Type) -> Option<Value> {
        let number = match (self.number, ty) {
            (Number::Integer(value), Type::Integer(integer)) if integer.bits <= 64 => {
                // Shifting up and down again drops the bits that do not fit, and extends the sign.
                let spare = 128 - u32::from(integer.bits);
                let high = value << spare;
                Number::Integer(if integer.signed { high >> spare } else { (high as u128 >> spare) as i128 })
            }
            (Number::Integer(value), Type::Floating(_)) => Number::Floating(value as f64),
            (floating @ Number::Floating(_), Type::Floating(_)) => floating,
            _ => return None,
        };
        Some(Value { number, ty: ty.clone() })
    }
}

/// `None` where C leaves the result undefined.
fn combine(left: &Value, binary: Binary, right: &Value) -> Option<Value> {
    let ty = binary.result(&left.ty, &right.ty)?;
    let common = if binary.family == Family::Shift { ty.clone() } else { left.ty.common(&right.ty)? };
    let a = left.converted(&common)?.number;
    let b = right.converted(&common)?.number;
    let truth = |holds: bool| Number::Integer(holds.into());
    let number = match (binary.text, a, b) {
        ("&&", ..) => truth(left.is_true() && right.is_true()),
        ("||", ..) => truth(left.is_true() || right.is_true()),
        ("==", ..) => truth(a == b),
        ("!=", ..) => truth(a != b),
        ("<", ..) => truth(a < b),
        ("<=", ..) => truth(a <= b),
        (">", ..) => truth(a > b),
        (">=", ..) => truth(a >= b),
        (operator, Number::Integer(a), Number::Integer(b)) => Number::Integer(on_integers(a, operator, b)?),
        ("+", Number::Floating(a), Number::Floating(b)) => Number::Floating(a + b),
        ("-", Number::Floating(a), Number::Floating(b)) => Number::Floating(a - b),
        ("*", Number::Floating(a), Number::Floating(b)) => Number::Floating(a * b),
        ("/", Number::Floating(a), Number::Floating(b)) => Number::Floating(a / b),
        _ => return None,
    };
    Value { number, ty: ty.clone() }.converted(&ty)
}

fn on_integers(a: i128, operator: &str, b: i128) -> Option<i128> {
    let is_shift_count = (0..64).contains(&b);
    match operator {
        "+" => Some(a + b),
        "-" => Some(a - b),
        "*" => Some(a.wrapping_mul(b)),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<<" if is_shift_count => Some(a << b),
        ">>" if is_shift_count => Some(a >> b),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn evaluate(expression: &str) -> Option<Number> {
        let size = Value { number: Number::Integer(4), ty: Type::INT };
        let atoms = HashMap::from([(words(b"SIZE(a, b)"), Some(size))]);
        let words = words(expression.as_bytes());
        Some(Evaluator { rest: &words, atoms: &atoms }.expression(precedence::CONDITIONAL)?.number)
    }

    #[test]
    fn constants_are_computed_as_in_c() {
        let cases = [
            ("1 + 2 * 3 - 1", 6),
            ("10 - 3 - 2", 5),
            ("(1 | 2) << SIZE(a,b)", 48),
            ("-7 / 2", -3),
            ("0u - 1", 0xffff_ffff),
            ("-1 < 1u", 0),
            ("~0 + !5", -1),
            ("0 ? 1 : 2 > 1 ? 3 : 4", 3),
            ("1 / 2.0 == 0.5", 1),
        ];
        for (expression, value) in cases {
            assert_eq!(evaluate(expression), Some(Number::Integer(value)), "{expression}");
        }
        for expression in ["1 / 0", "1 << 99", "x + 1", "010", "1.0 % 2", "(1"] {
            assert_eq!(evaluate(expression), None, "{expression}");
        }
    }
}
