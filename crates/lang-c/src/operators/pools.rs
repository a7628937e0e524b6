//! What a function offers as replacements: the variables in scope, its literals and its `return` statements.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Site;
use crate::lexer::TokenKind;
use crate::text::Text;
use crate::tree::{Kind, NodeId, Place, Role, Tree, Variable};

/// Where a variable is declared, as a function sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableOrigin {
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

/// The replacements that one function offers, gathered once for all its sites.
#[derive(Default)]
pub struct Pools {
    /// Every declarator in the body, by the name that it declares, in source order.
    declarators: HashMap<String, Vec<ScopedDeclarator>>,
    variables: Vec<PooledVariable>,
    pub literals: Vec<Spelling>,
    pub returns: Vec<Spelling>,
}

struct ScopedDeclarator {
    id: NodeId,
    /// The block or `for` that ends its scope.
    scope: NodeId,
}

struct PooledVariable {
    origin: VariableOrigin,
    variable: Arc<Variable>,
    /// `None` for a parameter or a variable of the file.
    declarator: Option<NodeId>,
}

impl ScopedDeclarator {
    fn is_in_scope_at(&self, tree: &Tree, point: ScopePoint) -> bool {
        self.id < point.next && tree.encloses(self.scope, point.inside)
    }

    /// The bounds of any other array are constants, not operands.
    fn is_variable_array(&self, tree: &Tree) -> bool {
        tree[self.id].children.iter().any(|bound| tree[*bound].role == Role::Operand)
    }
}

/// A place between statements or inside an expression, at which names can be looked up.
#[derive(Clone, Copy)]
pub struct ScopePoint {
    /// A node that lies in the same scopes as the place.
    inside: NodeId,
    /// The first node after the place.
    next: NodeId,
}

impl ScopePoint {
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
        pools.add_globals(tree);
        pools.add_parameters(tree);
        pools.add_declarators(tree);
        let sites = || tree.ids().map(|id| Site { text, tree, pools: &pools, id });
        let literals = spellings(sites().filter(|site| site.is_constant_operand() && !tree.is_constant(site.id)));
        let returns = spellings(sites().filter(|site| is_written_return(*site)));
        Self { literals, returns, ..pools }
    }

    fn add_globals(&mut self, tree: &Tree) {
        let mut mentioned = HashSet::new();
        for node in &tree.nodes {
            if let Kind::Variable(variable) = &node.kind {
                mentioned.insert(Arc::as_ptr(variable));
            }
        }
        for global in &tree.globals {
            let is_shadowed = tree.parameters.iter().any(|parameter| parameter.name == global.name);
            if is_shadowed {
                continue;
            }
            let is_used = mentioned.contains(&Arc::as_ptr(global));
            let origin = if is_used { VariableOrigin::UsedGlobal } else { VariableOrigin::UnusedGlobal };
            self.add_variable(origin, global, None);
        }
    }

    fn add_parameters(&mut self, tree: &Tree) {
        for parameter in tree.parameters.iter().filter(|parameter| !parameter.name.is_empty()) {
            self.add_variable(VariableOrigin::Parameter, parameter, None);
        }
    }

    fn add_declarators(&mut self, tree: &Tree) {
        for id in tree.ids() {
            let name = match &tree[id].kind {
                Kind::Declarator(variable) => {
                    // A variable that a macro declares is never put in, but it still shadows other variables.
                    if tree[id].place != Place::Hidden {
                        self.add_variable(VariableOrigin::Block, variable, Some(id));
                    }
                    &variable.name
                }
                Kind::OtherDeclarator(name) => name,
                _ => continue,
            };
            let scope = tree.upwards(id).find(|outer| matches!(tree[*outer].kind, Kind::Block | Kind::For));
            let declarator = ScopedDeclarator { id, scope: scope.unwrap_or(Tree::ROOT) };
            self.declarators.entry(name.clone()).or_default().push(declarator);
        }
    }

    fn add_variable(&mut self, origin: VariableOrigin, variable: &Arc<Variable>, declarator: Option<NodeId>) {
        self.variables.push(PooledVariable { origin, variable: variable.clone(), declarator });
    }

    /// The declarator that `name` refers to at `point`. `None` if the body has none in scope.
    fn declarator(&self, tree: &Tree, name: &str, point: ScopePoint) -> Option<NodeId> {
        let namesakes = self.declarators.get(name)?;
        let innermost = namesakes.iter().rfind(|declarator| declarator.is_in_scope_at(tree, point))?;
        Some(innermost.id)
    }

    pub fn origin(&self, variable: &Arc<Variable>) -> Option<VariableOrigin> {
        let pooled = self.variables.iter().find(|pooled| Arc::ptr_eq(&pooled.variable, variable))?;
        Some(pooled.origin)
    }

    /// Whether a jump from `from` to `to` would enter the scope of an array of variable length, which C forbids.
    pub fn enters_variable_array(&self, tree: &Tree, from: NodeId, to: NodeId) -> bool {
        let is_entered = |declarator: &ScopedDeclarator| {
            declarator.is_in_scope_at(tree, ScopePoint::before(to))
                && !declarator.is_in_scope_at(tree, ScopePoint::before(from))
        };
        self.declarators
            .values()
            .flatten()
            .any(|declarator| is_entered(declarator) && declarator.is_variable_array(tree))
    }
}

/// Whether it is a `return` whose text is whole, up to its semicolon.
fn is_written_return(site: Site) -> bool {
    site.node().kind == Kind::Return && site.written().is_some_and(|written| written.ends_with(b";"))
}

/// Groups nodes by their tokens, in order of first appearance.
fn spellings<'a>(sites: impl Iterator<Item = Site<'a>>) -> Vec<Spelling> {
    let mut spellings = Vec::new();
    let mut index_by_tokens = HashMap::new();
    for site in sites {
        let Some(text) = site.flat() else { continue };
        let tokens: Vec<&[u8]> =
            site.text.code(site.node().span).iter().map(|token| site.text.slice(token.span)).collect();
        let index = *index_by_tokens.entry(tokens).or_insert(spellings.len());
        if index == spellings.len() {
            spellings.push(Spelling { text, nodes: Vec::new() });
        }
        spellings[index].nodes.push(site.id);
    }
    spellings
}

impl<'a> Site<'a> {
    /// The variables that can be named here, but for one whose initialiser this is part of.
    pub fn variables(self) -> impl Iterator<Item = (VariableOrigin, &'a Arc<Variable>)> {
        let usable = self.pools.variables.iter().filter(move |pooled| self.can_name(pooled));
        usable.map(|pooled| (pooled.origin, &pooled.variable))
    }

    fn can_name(self, pooled: &PooledVariable) -> bool {
        let meaning_here = self.pools.declarator(self.tree, &pooled.variable.name, ScopePoint::before(self.id));
        let is_being_declared = pooled.declarator.is_some_and(|declarator| self.tree.encloses(declarator, self.id));
        meaning_here == pooled.declarator && !is_being_declared
    }

    /// Whether every name in the node means at `point` what it means here.
    pub fn can_move(self, point: ScopePoint) -> bool {
        let here = ScopePoint::before(self.id);
        let meaning = |name, point| self.pools.declarator(self.tree, name, point);
        self.names().into_iter().all(|name| meaning(name, point) == meaning(name, here))
    }

    /// The names in the node whose meaning depends on the scope, which is all but those of members.
    fn names(self) -> Vec<&'a str> {
        let mut names = Vec::new();
        let mut is_member = false;
        for token in self.text.code(self.node().span) {
            let written = self.text.slice(token.span);
            if token.kind == TokenKind::Word
                && !is_member
                && let Ok(name) = str::from_utf8(written)
            {
                names.push(name);
            }
            is_member = matches!(written, b"." | b"->");
        }
        // A macro's body can name variables too.
        for id in self.tree.subtree(self.id) {
            if let Kind::Variable(variable) = &self.tree[id].kind {
                names.push(&variable.name);
            }
        }
        names
    }
}
