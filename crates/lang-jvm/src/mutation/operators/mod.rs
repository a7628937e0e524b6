//! Java's mutation operators. Each step looks at one node, and says what may be written in its place.
//!
//! To add an operator, write a step, name it in [`STEPS`], and give the operator a row in `catalogue.rs`. The step
//! must keep the rules of `syntax/flow.rs`, and name the [`Host`] by which a schema switches its mutant on.

mod binary;
mod catalogue;
mod conditions;
mod returns;
mod statements;
mod values;

pub use self::catalogue::{JavaOperator, catalogue};
use super::syntax::Node;
use super::syntax::symbol::Symbol;
use super::syntax::types::Primitive;

/// The name of the operator that puts in a trap.
pub const TRAP: &str = "STRP";

type Step = fn(Node, &mut Vec<Mutation>);

const STEPS: [Step; 13] = [
    binary::replace_operator,
    binary::replace_assignment,
    binary::complement_operands,
    conditions::negate,
    values::reverse_step,
    values::drop_sign,
    values::change_literal,
    values::nudge_variable,
    returns::replace_result,
    returns::replace_result_of_lambda,
    statements::delete,
    statements::exchange_jump,
    statements::trap,
];

/// One change to one node.
#[derive(Clone)]
pub struct Mutation {
    pub operator: String,
    /// The position of the node in its tree.
    pub node: usize,
    /// What takes the place of the node's text.
    pub text: Vec<u8>,
    pub set: Set,
    /// `None` if the mutant must be built alone.
    pub host: Option<Host>,
}

/// The smallest set that has a mutant. Each holds those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Set {
    Pit,
    Default,
    All,
}

/// How a schema switches a mutant on. Only `Choice` repeats any of the original's text.
#[derive(Clone, PartialEq)]
pub enum Host {
    /// The runtime computes an operator, or this one in its place, and sees whether they differ.
    Operator(&'static Symbol),
    /// A conditional expression chooses the mutant's text or the original's. A constant that the compiler would
    /// narrow needs a cast.
    Choice {
        cast: Option<Primitive>,
    },
    Negation,
    /// `&&` and `||` become each other when both operands and the result are negated.
    Dual,
    /// A statement is passed over.
    Skip,
    /// This statement runs before the original one. It changes nothing unless the condition holds, if there is one.
    Before {
        statement: String,
        condition: Option<Vec<u8>>,
    },
}

impl Mutation {
    fn new(operator: impl Into<String>, node: Node, text: impl Into<Vec<u8>>, set: Set, host: Option<Host>) -> Self {
        Self { operator: operator.into(), node: node.index, text: text.into(), set, host }
    }
}

impl Set {
    fn pit_if(condition: bool) -> Self {
        if condition { Self::Pit } else { Self::All }
    }
}

/// The host for a mutant whose text has most of the node's own.
fn by_copy(node: Node) -> Option<Host> {
    node.can_be_copied().then_some(Host::Choice { cast: None })
}

fn joined(pieces: &[&[u8]]) -> Vec<u8> {
    pieces.concat()
}

/// What every operator makes of one node.
pub fn mutations_of(node: Node) -> Vec<Mutation> {
    let mut mutations = Vec::new();
    if node.is_written() {
        for step in STEPS {
            step(node, &mut mutations);
        }
    }
    mutations
}
