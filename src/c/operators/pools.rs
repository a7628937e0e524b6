//! What a function offers as replacements: the variables in scope, its literals and its `return` statements.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Site;
use crate::c::lexer::TokenKind;
use crate::c::text::Text;
use crate::c::tree::{Kind, NodeId, Place, Role, Tree, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Parameter,
    Block,
    /// A variable of the file that the function mentions.
    UsedGlobal,
    UnusedGlobal,
}

/// Statements or literals that are spelt alike.
pub struct Spelling {
    /// On one line.
    pub text: Vec<u8>,
    pub nodes: Vec<NodeId>,
}

#[derive(Default)]
pub struct Pools {
    /// By name: each declarator in the body, with the block or `for` that ends its scope.
    declarators: HashMap<String, Vec<(NodeId, NodeId)>>,
    /// Each with its declarator, if the body has it.
    variables: Vec<(Origin, Arc<Variable>, Option<NodeId>)>,
    pub literals: Vec<Spelling>,
    pub returns: Vec<Spelling>,
}

/// A place between statements or inside an expression.
#[derive(Clone, Copy)]
pub struct Point {
    inside: NodeId,
    next: NodeId,
}

impl Point {
    pub fn before(id: NodeId) -> Self {
        Self { inside: id, next: id }
    }

    pub fn at_end(tree: &Tree, block: NodeId) -> Self {
        Self { inside: block, next: tree[block].end }
    }
}

impl Pools {
    pub fn new(text: &Text, tree: &Tree) -> Self {
        let mut pools = Self::default();
        let mentioned: HashSet<*const Variable> = (tree.nodes.iter())
            .filter_map(
                |node| if let Kind::Variable(variable) = &node.kind { Some(Arc::as_ptr(variable)) } else { None },
            )
            .collect();
        for global in tree.globals.iter().filter(|global| tree.parameters.iter().all(|own| own.name != global.name)) {
            let origin =
                if mentioned.contains(&Arc::as_ptr(global)) { Origin::UsedGlobal } else { Origin::UnusedGlobal };
            pools.variables.push((origin, global.clone(), None));
        }
        let named = tree.parameters.iter().filter(|parameter| !parameter.name.is_empty());
        pools.variables.extend(named.map(|parameter| (Origin::Parameter, parameter.clone(), None)));
        for id in tree.ids() {
            let name = match &tree[id].kind {
                Kind::Declarator(variable) => {
                    // What a macro declares is its own affair, but it still hides other variables.
                    let is_written = tree[id].place != Place::Hidden;
                    pools.variables.extend(is_written.then(|| (Origin::Block, variable.clone(), Some(id))));
                    &variable.name
                }
                Kind::OtherDeclarator(name) => name,
                _ => continue,
            };
            let scope = tree.upwards(id).find(|outer| matches!(tree[*outer].kind, Kind::Block | Kind::For));
            pools.declarators.entry(name.clone()).or_default().push((id, scope.unwrap_or(Tree::ROOT)));
        }
        let sites = || tree.ids().map(|id| Site { text, tree, pools: &pools, id });
        let literals = spellings(sites().filter(|site| site.is_constant_operand() && !tree.is_constant(site.id)));
        let returns = spellings(sites().filter(|site| {
            site.node().kind == Kind::Return && site.written().is_some_and(|written| written.ends_with(b";"))
        }));
        Self { literals, returns, ..pools }
    }

    /// The declarator that `name` refers to at `point`. `None` if the body has none in scope.
    fn declarator(&self, tree: &Tree, name: &str, point: Point) -> Option<NodeId> {
        let is_visible = |(id, scope): &&(NodeId, NodeId)| *id < point.next && tree.encloses(*scope, point.inside);
        self.declarators.get(name)?.iter().rfind(is_visible).map(|(id, _)| *id)
    }

    pub fn origin(&self, variable: &Arc<Variable>) -> Option<Origin> {
        self.variables.iter().find(|(_, known, _)| Arc::ptr_eq(known, variable)).map(|(origin, ..)| *origin)
    }

    /// Whether a jump from `from` to `to` would enter the scope of an array of variable length, which C forbids.
    pub fn enters_variable_array(&self, tree: &Tree, from: NodeId, to: NodeId) -> bool {
        self.declarators.values().flatten().any(|(id, scope)| {
            let covers = |at: NodeId| *id < at && tree.encloses(*scope, at);
            covers(to) && !covers(from) && tree[*id].children.iter().any(|bound| tree[*bound].role == Role::Operand)
        })
    }
}

/// Groups nodes by their tokens, in order of first appearance.
fn spellings<'a>(sites: impl Iterator<Item = Site<'a>>) -> Vec<Spelling> {
    let (mut spellings, mut indices) = (Vec::new(), HashMap::new());
    for (site, text) in sites.filter_map(|site| Some((site, site.flat()?))) {
        let tokens: Vec<&[u8]> =
            site.text.code(site.node().span).iter().map(|token| site.text.slice(token.span)).collect();
        let index = *indices.entry(tokens).or_insert_with(|| {
            spellings.push(Spelling { text, nodes: Vec::new() });
            spellings.len() - 1
        });
        spellings[index].nodes.push(site.id);
    }
    spellings
}

impl<'a> Site<'a> {
    /// The variables that can be named here, but for one whose initialiser this is part of.
    pub fn variables(self) -> impl Iterator<Item = (Origin, &'a Arc<Variable>)> {
        let is_visible = move |(_, variable, declarator): &&(Origin, Arc<Variable>, Option<NodeId>)| {
            self.pools.declarator(self.tree, &variable.name, Point::before(self.id)) == *declarator
                && !declarator.is_some_and(|declarator| self.tree.encloses(declarator, self.id))
        };
        self.pools.variables.iter().filter(is_visible).map(|(origin, variable, _)| (*origin, variable))
    }

    /// Whether every name in the node means at `point` what it means here.
    pub fn can_move(self, point: Point) -> bool {
        let (text, tree) = (self.text, self.tree);
        let tokens = text.code(self.node().span);
        let is_member = |index: usize| index > 0 && matches!(text.slice(tokens[index - 1].span), b"." | b"->");
        let written = (tokens.iter().enumerate())
            .filter(|(index, token)| token.kind == TokenKind::Word && !is_member(*index))
            .filter_map(|(_, token)| str::from_utf8(text.slice(token.span)).ok());
        // A macro's body can name variables too.
        let expanded = tree.subtree(self.id).filter_map(|id| match &tree[id].kind {
            Kind::Variable(variable) => Some(variable.name.as_str()),
            _ => None,
        });
        let meaning = |name, point| self.pools.declarator(tree, name, point);
        written.chain(expanded).all(|name| meaning(name, point) == meaning(name, Point::before(self.id)))
    }
}
