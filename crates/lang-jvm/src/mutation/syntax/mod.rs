//! A Java source as javac has read it: a typed tree over its bytes.

mod flow;
mod kind;
pub mod lexer;
pub mod symbol;
pub mod types;

use std::ops::Deref;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde::Deserialize;
use sievert_model::source::{Source, Span};

pub use self::kind::{Kind, Role};
use self::lexer::Tokens;
use self::types::Primitive;

pub struct Tree {
    pub source: Arc<Source>,
    pub tokens: Tokens,
    /// It is empty for the unnamed package.
    pub package: String,
    /// Each comes before its children.
    nodes: Vec<Facts>,
}

/// What javac says of one node.
#[derive(Deserialize)]
pub struct Facts {
    pub kind: Kind,
    #[serde(default)]
    pub role: Role,
    parent: Option<usize>,
    /// Both are 0 for a node that is not written in the source.
    #[serde(default)]
    start: u32,
    #[serde(default)]
    end: u32,
    /// Erased. For a method or a lambda it is that of the result, and `?` for a type variable.
    #[serde(default, rename = "type")]
    pub type_name: String,
    /// The name or label that it declares or uses.
    #[serde(default)]
    pub name: String,
    /// Keywords, and annotations as in `@Generated`.
    #[serde(default)]
    modifiers: Vec<String>,
    /// That of a number.
    #[serde(default)]
    pub value: String,
    /// For a call, as in `java.util.List.add`.
    #[serde(default)]
    pub callee: String,
    #[serde(default)]
    pub throws_checked: bool,
    /// These three are about the variable that it declares or names.
    #[serde(default)]
    pub is_variable: bool,
    #[serde(default)]
    is_constant: bool,
    declaration: Option<usize>,
    /// The position after its last descendant.
    #[serde(skip)]
    after: usize,
}

#[derive(Deserialize)]
struct TreeFile {
    package: String,
    nodes: Vec<Facts>,
}

impl Tree {
    /// `json` is what the front end has written for `source`.
    pub fn read(source: Arc<Source>, json: &[u8]) -> Result<Self> {
        let TreeFile { package, mut nodes } = serde_json::from_slice(json)?;
        for index in (0..nodes.len()).rev() {
            let Facts { parent, end, declaration, .. } = nodes[index];
            let fits = end as usize <= source.text.len() && declaration.is_none_or(|found| found < nodes.len());
            ensure!(fits && parent.is_none_or(|parent| parent < index), "the tree is not that of {}", source.path);
            nodes[index].after = nodes[index].after.max(index + 1);
            if let Some(parent) = parent {
                nodes[parent].after = nodes[parent].after.max(nodes[index].after);
            }
        }
        Ok(Self { tokens: Tokens::of(&source.text), source, package, nodes })
    }

    pub fn node(&self, index: usize) -> Node<'_> {
        Node { tree: self, index }
    }

    pub fn nodes(&self) -> impl Iterator<Item = Node<'_>> {
        (0..self.nodes.len()).map(|index| self.node(index))
    }

    /// The binary names of the classes that are declared in no other.
    pub fn top_level_classes(&self) -> Vec<String> {
        let classes = self.nodes().filter(|node| node.kind == Kind::Class && node.parent().is_none());
        classes.map(|class| self.qualify(&class.name)).collect()
    }

    pub fn qualify(&self, name: &str) -> String {
        if self.package.is_empty() { name.to_owned() } else { format!("{}.{name}", self.package) }
    }
}

#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub tree: &'a Tree,
    pub index: usize,
}

impl Deref for Node<'_> {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.tree.nodes[self.index]
    }
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.index == other.index
    }
}

impl<'a> Node<'a> {
    pub fn span(self) -> Span {
        Span::new(self.start, self.end)
    }

    pub fn is_written(self) -> bool {
        self.end > self.start
    }

    pub fn text(self) -> &'a [u8] {
        self.tree.source.slice(self.span())
    }

    pub fn parent(self) -> Option<Self> {
        Some(self.tree.node(self.parent?))
    }

    /// From its parent outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::successors(self.parent(), |node| node.parent())
    }

    pub fn and_ancestors(self) -> impl Iterator<Item = Node<'a>> {
        std::iter::once(self).chain(self.ancestors())
    }

    pub fn and_descendants(self) -> impl Iterator<Item = Node<'a>> {
        (self.index..self.after).map(move |index| self.tree.node(index))
    }

    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let within = move |index: usize| (index < self.after).then(|| self.tree.node(index));
        std::iter::successors(within(self.index + 1), move |child| within(child.after))
    }

    pub fn child(self, role: Role) -> Option<Self> {
        self.children().find(|child| child.role == role)
    }

    /// The two sides of a binary operator or an assignment.
    pub fn operands(self) -> Option<(Self, Self)> {
        let mut children = self.children();
        Some((children.next()?, children.next()?))
    }

    /// Where the operator stands between its operands.
    pub fn operator_span(self) -> Option<Span> {
        let (left, right) = self.operands().filter(|(left, right)| left.is_written() && right.is_written())?;
        let signs = self.tree.tokens.within(Span::new(left.end, right.start));
        Some(Span::new(signs.first()?.start, signs.last()?.end))
    }

    pub fn has_modifier(self, modifier: &str) -> bool {
        self.modifiers.iter().any(|own| own == modifier)
    }

    pub fn without_parentheses(self) -> Self {
        match self.children().next() {
            Some(inner) if self.kind == Kind::Parenthesized => inner.without_parentheses(),
            _ => self,
        }
    }

    pub fn with_parentheses(self) -> Self {
        self.parent().filter(|parent| parent.kind == Kind::Parenthesized).map_or(self, Self::with_parentheses)
    }

    /// Its type, if that is primitive or a box.
    pub fn unboxed(self) -> Option<Primitive> {
        Primitive::unboxed(&self.type_name)
    }

    pub fn primitive(self) -> Option<Primitive> {
        Primitive::named(&self.type_name)
    }

    /// The method or lambda that a `return` here would leave. For an initialiser, it is the class.
    pub fn routine(self) -> Option<Self> {
        self.ancestors().find(|outer| matches!(outer.kind, Kind::Method | Kind::Lambda | Kind::Class))
    }

    /// Whether it is a constant expression (JLS 15.29), or declares a constant variable.
    pub fn is_constant(self) -> bool {
        match self.kind {
            Kind::Number | Kind::Boolean | Kind::Text => true,
            Kind::Identifier | Kind::Select | Kind::Variable => self.is_constant,
            Kind::Cast => {
                let is_plain = self.primitive().is_some() || self.type_name == "java.lang.String";
                is_plain && self.children().last().is_some_and(Self::is_constant)
            }
            // The last operand is the likeliest to end a long chain early.
            Kind::Binary(_) => self.operands().is_some_and(|(left, right)| right.is_constant() && left.is_constant()),
            Kind::Parenthesized | Kind::Conditional | Kind::Minus | Kind::Plus | Kind::Complement | Kind::Not => {
                self.children().all(Self::is_constant)
            }
            _ => false,
        }
    }

    /// Whether to evaluate it once more changes nothing, and cannot fail.
    pub fn is_plain_read(self) -> bool {
        match self.kind {
            Kind::Identifier => true,
            Kind::Select => self.children().all(|owner| owner.kind == Kind::Identifier && owner.name == "this"),
            Kind::Parenthesized | Kind::Not | Kind::Binary(_) if self.primitive() == Some(Primitive::Boolean) => {
                let cannot_fail = |operand: Self| operand.unboxed() == operand.primitive() && operand.is_plain_read();
                self.children().all(cannot_fail)
            }
            _ => self.kind == Kind::Null || self.is_constant(),
        }
    }

    /// Whether a second copy of its text, on one line, adds no class, method or variable.
    pub fn can_be_copied(self) -> bool {
        self.and_descendants().all(|node| match node.kind {
            Kind::Class | Kind::Lambda | Kind::MethodReference | Kind::Pattern | Kind::SwitchExpression => false,
            Kind::Text => !node.text().starts_with(b"\"\"\""),
            _ => true,
        })
    }
}
