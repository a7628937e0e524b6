//! Chooses each mutant's *host*: the expression or statement that the schema repeats with the mutant's edit applied.
//!
//! The copy is the very text that a rebuild would compile, so the schema needs no model of what an operator means.

use crate::filters::comments::Exclusions;
use crate::operators::{Effect, Mutation};
use crate::parse::View;
use crate::symbol::{Family, Unary};
use crate::text::Text;
use crate::tree::{Kind, NodeId, Place, Role, Tree};
use crate::types::{Floating, Rank, Type};
use sievert_model::digest::{Digest, Digestible};
use sievert_model::source::Span;

/// Up to this many nodes, repeating a whole statement compiles faster than giving a part of it a site of its own.
const SMALL: u32 = 10;

/// How the host's surroundings use it. Of two hosts with one span, the lesser form goes outside.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Form {
    /// A function's body, with the labels that each copy must declare as its own.
    Body(Vec<String>),
    /// Likewise for any other statement.
    Statement(Vec<String>),
    /// An expression with its semicolon. Only the expression is wrapped: a new block would end the life of its
    /// compound literals.
    ExpressionStatement,
    Discarded,
    Tested,
    /// A value of the type so spelt.
    Value(&'static str),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Host {
    /// The start and the negated end, so that a host sorts before those inside it.
    key: (u32, std::cmp::Reverse<u32>),
    pub form: Form,
    /// The value of `__LINE__` at its start.
    pub line: u32,
}

impl Host {
    pub fn span(&self) -> Span {
        Span::new(self.key.0, self.key.1.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub host: Host,
    /// A part of the host that is not always evaluated, and outside which the mutant changes nothing.
    pub reach: Option<Host>,
    /// The mutant's copy has no side effects and cannot trap, so any run can compute it beside its own.
    pub can_follow: bool,
    /// The host of the mutant's first support edit, which is switched on with it. Any other support edit inserts a
    /// declaration at the top of the file.
    pub companion: Option<Host>,
    /// The mutant has the original's tokens, or gives a constant expression its old value.
    pub keeps_value: bool,
}

impl Digestible for Placement {
    fn feed(&self, digest: &mut Digest) {
        let Self { host, reach, can_follow, companion, keeps_value } = self;
        (host, reach, can_follow, companion, keeps_value).feed(digest);
    }
}

impl Digestible for Host {
    fn feed(&self, digest: &mut Digest) {
        let span = self.span();
        (span.start, span.end, self.line).feed(digest);
        match &self.form {
            Form::Body(labels) => ("body", labels).feed(digest),
            Form::Statement(labels) => ("statement", labels).feed(digest),
            Form::ExpressionStatement => "expression statement".feed(digest),
            Form::Discarded => "discarded".feed(digest),
            Form::Tested => "tested".feed(digest),
            Form::Value(kind) => ("value", kind).feed(digest),
        }
    }
}

pub struct Hosts<'a> {
    text: &'a Text,
    tree: &'a Tree,
    /// Use no form that spells a type: C++ or another view may disagree about it.
    untyped: bool,
    /// By node: evaluating it has no side effects.
    pure: Vec<bool>,
    /// By node: evaluating it cannot trap.
    total: Vec<bool>,
    hosts: Vec<Option<Host>>,
}

/// The bodies of a view's functions, but for those that a comment skips. Entering one counts a step, and is noted.
pub fn bodies(view: &View) -> impl Iterator<Item = Host> {
    let exclusions = Exclusions::find(&view.text);
    view.trees.iter().filter(move |tree| !tree.name.is_empty() && !exclusions.excludes_function(tree)).filter_map(
        |tree| {
            let (pure, total, hosts) = Default::default();
            Hosts { text: &view.text, tree, untyped: true, pure, total, hosts }.host(Tree::ROOT)
        },
    )
}

impl<'a> Hosts<'a> {
    pub fn new(text: &'a Text, tree: &'a Tree, untyped: bool) -> Self {
        let count = tree.nodes.len();
        let mut this =
            Self { text, tree, untyped, pure: vec![false; count], total: vec![false; count], hosts: Vec::new() };
        for (index, node) in tree.nodes.iter().enumerate().rev() {
            let all =
                |facts: &[bool]| node.kind == Kind::Size || node.children.iter().all(|child| facts[child.0 as usize]);
            this.pure[index] = is_pure(&node.kind) && !node.volatile && all(&this.pure);
            this.total[index] = !may_trap(tree, NodeId(index as u32)) && all(&this.total);
        }
        this.hosts = tree.ids().map(|id| this.host(id)).collect();
        this
    }

    /// `settled` is the innermost node whose parent cannot tell that the mutation changed a type.
    pub fn place(&self, mutation: &Mutation, settled: NodeId) -> Option<Placement> {
        let tree = self.tree;
        let in_macro = tree[mutation.node].place == Place::Argument;
        // Other expansions of an argument may change other types, so its host must not depend on them.
        let fits = |id: &NodeId| self.hosts[id.0 as usize].is_some() && !(in_macro && tree[*id].role == Role::Operand);
        let lowest = tree.upwards(settled).find(fits)?;
        let followable = self.followable(mutation, in_macro);
        let highest =
            tree.upwards(lowest).take_while(|id| followable.is_some_and(|top| tree.encloses(top, *id))).filter(fits);
        // A changed literal always differs, so following it tells something only within a larger expression.
        let is_bare_literal = |id: &NodeId| {
            tree.subtree(*id).all(|inner| matches!(tree[inner].kind, Kind::Literal(_) | Kind::Parentheses | Kind::Cast))
        };
        let highest = highest.filter(|id| self.has_comparable_value(*id)).last().filter(|id| !is_bare_literal(id));

        let is_skippable = |id: &NodeId| tree[*id].role == Role::Statement || self.is_guarded(*id);
        let is_small = |id: &NodeId| tree[*id].end.0 - id.0 <= SMALL;
        let outer = tree
            .upwards(lowest)
            .take_while(|id| !is_skippable(id))
            .filter_map(|id| tree[id].parent)
            .take_while(is_small);
        let shared = outer
            .take_while(|id| {
                tree[*id].role != Role::Statement || matches!(tree[*id].kind, Kind::ExpressionStatement | Kind::Return)
            })
            .filter(fits)
            .last();
        let host = highest.or(shared).unwrap_or(lowest);

        // A changed type can show even where the mutated part is not evaluated, as in the other arm of `?:`.
        let below_host = tree.upwards(settled).take_while(|id| *id != host);
        let reach = below_host.filter(is_skippable).find_map(|id| self.hosts[id.0 as usize].clone());
        Some(Placement {
            host: self.hosts[host.0 as usize].clone()?,
            reach,
            can_follow: highest.is_some(),
            companion: None,
            keeps_value: false,
        })
    }

    /// The outermost expression whose mutated copy is safe to evaluate wherever the original is evaluated.
    fn followable(&self, mutation: &Mutation, in_macro: bool) -> Option<NodeId> {
        let tree = self.tree;
        let (pure, total) = (|id: NodeId| self.pure[id.0 as usize], |id: NodeId| self.total[id.0 as usize]);
        let is_safe = match mutation.effect {
            Effect::Value => true,
            Effect::Eager => tree[mutation.node].children.last().is_some_and(|last| total(*last)),
            Effect::Opaque => false,
        };
        let can_climb = |id: NodeId| {
            tree[id].parent.is_some_and(|parent| {
                let mut siblings =
                    tree[parent].children.iter().filter(|sibling| **sibling > id && self.is_guarded(**sibling));
                let guards_trap = !self.is_guarded(id) && siblings.any(|sibling| !total(*sibling));
                let is_divisor =
                    tree.binary(parent).is_some_and(|(_, binary, right)| binary.divides() && (right == id || in_macro));
                pure(parent) && !may_trap(tree, parent) && !guards_trap && !is_divisor && (!in_macro || total(parent))
            })
        };
        tree.upwards(mutation.node).find(|id| !can_climb(*id)).filter(|_| is_safe && pure(mutation.node))
    }

    /// Whether an earlier sibling decides if `id` is evaluated.
    fn is_guarded(&self, id: NodeId) -> bool {
        self.tree.slot(id).is_some_and(|(parent, index)| match self.tree[parent].kind {
            Kind::Binary(binary) => index > 0 && binary.family == Family::Logical,
            Kind::Conditional => index > 0,
            _ => false,
        })
    }

    /// Whether equal values have equal bytes, and few of them.
    fn has_comparable_value(&self, id: NodeId) -> bool {
        let is_wide = self.tree[id].used_as == Type::Floating(Floating::LongDouble);
        self.hosts[id.0 as usize]
            .as_ref()
            .is_some_and(|host| host.form == Form::Tested || matches!(host.form, Form::Value(_)) && !is_wide)
    }

    fn host(&self, id: NodeId) -> Option<Host> {
        let (tree, node) = (self.tree, &self.tree[id]);
        if node.place != Place::Exact || tree.is_constant(id) || !self.text.is_self_contained(node.span) {
            return None;
        }
        let form = match node.role {
            Role::Statement => self.statement_form(id)?,
            // The statement around it serves as well.
            Role::Discarded if node.parent.is_some_and(|parent| self.has_wrappable_expression(parent)) => return None,
            Role::Discarded => Form::Discarded,
            Role::Tested if node.ty.is_scalar() => Form::Tested,
            Role::Converted | Role::Operand if !self.untyped => Form::Value(self.value_type(id)?),
            _ => return None,
        };
        let key = (node.span.start, std::cmp::Reverse(node.span.end));
        Some(Host { key, form, line: self.text.presumed_line(node.span.start) })
    }

    fn value_type(&self, id: NodeId) -> Option<&'static str> {
        let node = &self.tree[id];
        let is_member = matches!(self.tree[self.tree.inside_parentheses(id)].kind, Kind::Member { .. });
        match &node.used_as {
            // Any pointer converts from `void *` where it is assigned.
            Type::Pointer(_) if node.role == Role::Converted && node.ty.is_scalar() => Some("void *"),
            // gcc computes with a wide bit-field in its own width, which no cast can spell.
            Type::Integer(integer) if is_member && integer.rank > Rank::Int && node.role == Role::Operand => None,
            ty if node.ty.is_scalar() => ty.spelling(),
            _ => None,
        }
    }

    fn has_wrappable_expression(&self, statement: NodeId) -> bool {
        let node = &self.tree[statement];
        node.kind == Kind::ExpressionStatement
            && node.place == Place::Exact
            && self.tree[node.children[0]].place == Place::Exact
            && self.text.slice(node.span).ends_with(b";")
            && self.text.is_self_contained(node.span)
    }

    fn statement_form(&self, id: NodeId) -> Option<Form> {
        let tree = self.tree;
        if self.has_wrappable_expression(id) {
            return Some(Form::ExpressionStatement);
        }
        if matches!(tree[id].kind, Kind::Declaration | Kind::OtherStatement | Kind::Empty) {
            return None;
        }
        // A jump from outside would pass by the choice between the copies.
        if tree.subtree(id).any(|inner| tree.is_entry(id, inner)) {
            return None;
        }
        let label = |inner| if let Kind::Label(name) = &tree[inner].kind { Some(name.clone()) } else { None };
        let mut labels: Vec<String> = tree.subtree(id).filter_map(label).collect();
        labels.sort();
        labels.dedup();
        Some(if id == Tree::ROOT { Form::Body(labels) } else { Form::Statement(labels) })
    }
}

fn is_pure(kind: &Kind) -> bool {
    match kind {
        Kind::Binary(binary) => !binary.assigns(),
        Kind::Unary(unary) => !matches!(unary, Unary::Step { .. }),
        Kind::Literal(_) | Kind::Enumerator | Kind::Variable(_) | Kind::FunctionName(_) | Kind::Parentheses => true,
        _ => matches!(kind, Kind::Conditional | Kind::Index | Kind::Member { .. } | Kind::Cast | Kind::Size),
    }
}

/// Whether the node's own operation can trap on some operands.
fn may_trap(tree: &Tree, id: NodeId) -> bool {
    match tree.binary(id) {
        Some((_, binary, right)) => {
            binary.divides() && tree[id].ty.is_integer() && tree.integer(right).is_none_or(|by| by == 0)
        }
        None => {
            matches!(tree[id].kind, Kind::Unary(Unary::Dereference) | Kind::Index | Kind::Member { arrow: true, .. })
        }
    }
}
