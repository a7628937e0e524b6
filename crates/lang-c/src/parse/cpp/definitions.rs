//! Finds the definitions in namespaces and classes, and makes the trees of each.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use clang_sys::*;
use sievert_model::source::Span;

use super::convert::CppConverter;
use super::expression::Written;
use super::{is_declared, is_function, names, never_returns, subtree};
use crate::cpp::{CppFunction, Evaluation, Root};
use crate::parse::clang::{ClangFile, Cursor};
use crate::parse::convert::Converter;
use crate::parse::types::Types;
use crate::place;
use crate::text::Text;
use crate::tree::{Role, Tree};
use crate::types::Type;

const SCOPES: [CXCursorKind; 9] = [
    CXCursor_Namespace,
    CXCursor_LinkageSpec,
    CXCursor_UnexposedDecl,
    CXCursor_ClassDecl,
    CXCursor_StructDecl,
    CXCursor_UnionDecl,
    CXCursor_ClassTemplate,
    CXCursor_ClassTemplatePartialSpecialization,
    CXCursor_FriendDecl,
];

/// The uses of macros among `cursors`, and what may have code in the scopes among them.
pub fn among(cursors: Vec<Cursor>) -> Vec<Cursor> {
    let mut found = Vec::new();
    for cursor in cursors {
        let may_have_value = matches!(cursor.kind(), CXCursor_VarDecl | CXCursor_FieldDecl);
        if SCOPES.contains(&cursor.kind()) {
            found.extend(among(cursor.children()));
        } else if cursor.kind() == CXCursor_MacroExpansion || may_have_value || is_function(cursor) {
            found.push(cursor);
        }
    }
    found
}

/// Whether it is a template, or lies in one.
pub fn is_template(declaration: Cursor) -> bool {
    let templates = [CXCursor_FunctionTemplate, CXCursor_ClassTemplate, CXCursor_ClassTemplatePartialSpecialization];
    std::iter::successors(Some(declaration), |inner| inner.owner()).any(|outer| templates.contains(&outer.kind()))
}

fn declared_evaluation(function: Cursor) -> Evaluation {
    if !is_declared(function, &["constexpr", "consteval"]) {
        return Evaluation::RunTime;
    }
    if is_declared(function, &["consteval"]) { Evaluation::CompileTime } else { Evaluation::Constexpr }
}

/// One file of a unit, as its trees are made.
pub struct Reading<'a, 'u> {
    pub text: &'a Text,
    pub file: ClangFile<'u>,
    pub types: &'a mut Types,
    /// That of the unit's standard.
    pub year: u32,
}

impl<'u> Reading<'_, 'u> {
    /// A function has a tree for its body, one for each initialiser and default argument, and those of its local
    /// classes. A variable or a member has one for each lambda that it is made from, or else one for its value.
    pub fn trees(&mut self, declaration: Cursor<'u>) -> Vec<Tree> {
        let mut trees = Vec::new();
        if is_function(declaration) {
            for parameter in declaration.children().into_iter().filter(|child| child.kind() == CXCursor_ParmDecl) {
                self.add_value(parameter, &mut trees);
            }
            self.add_function(declaration, &mut trees);
        } else {
            self.add_lambdas(declaration, &mut trees);
            if trees.is_empty() {
                self.add_value(declaration, &mut trees);
            }
        }
        trees
    }

    fn converter(&mut self) -> Converter<'_, 'u> {
        Converter::new(self.text, self.file, self.types)
    }

    fn add_function(&mut self, function: Cursor<'u>, trees: &mut Vec<Tree>) -> Option<()> {
        let span = self.converter().span(function).filter(|_| function.is_definition())?;
        let mut children = function.children();
        let mut body = children.pop().filter(|body| body.is_statement())?;
        let is_coroutine = body.kind() == CXCursor_UnexposedStmt;
        if is_coroutine {
            body = *body.children().first()?;
        }
        let body_start = self.converter().span(body)?.start;
        // The compiler writes the body of a function that is defaulted. libclang tells that only of a member.
        if function.is_defaulted() || self.text.words(span).last() == Some(b"default") {
            return None;
        }
        let evaluation = declared_evaluation(function);
        let facts = CppFunction {
            signature: names::signature(function, Span::new(span.start, body_start.max(span.start)), self.text),
            evaluation,
            root: Root::Body,
            is_one_return: evaluation != Evaluation::RunTime && self.year < 2014,
            is_template: is_template(function),
            is_coroutine,
            has_deduced_result: function.has_deduced_result(),
            never_returns: never_returns(function),
        };
        if function.is_constructor() {
            for initialiser in self.initialisers(function, &children) {
                self.add_tree(
                    function,
                    span,
                    initialiser,
                    CppFunction { root: Root::Initialiser, ..facts.clone() },
                    trees,
                );
            }
        }
        self.add_tree(function, span, body, facts, trees);
        Some(())
    }

    /// Those of a constructor's `children` that initialise a base or a member.
    fn initialisers(&mut self, constructor: Cursor, children: &[Cursor<'u>]) -> Vec<Cursor<'u>> {
        let mut initialisers = Vec::new();
        let mut done = constructor.location().offset;
        for child in children {
            let Some(span) = self.converter().span(*child).filter(|span| span.start >= done) else { continue };
            if child.kind() == CXCursor_ParmDecl {
                done = span.end;
            } else if child.is_expression() && !super::convert::ends_inside_type(self.text, Span::new(done, span.start))
            {
                initialisers.push(*child);
                done = span.end;
            }
        }
        initialisers
    }

    fn add_lambdas(&mut self, variable: Cursor<'u>, trees: &mut Vec<Tree>) -> Option<()> {
        let span = self.converter().span(variable)?;
        let mut done = span.start;
        for lambda in subtree(variable).filter(|inner| inner.kind() == CXCursor_LambdaExpr) {
            let body = lambda.children().pop()?;
            let Some(body_span) = self.converter().span(body).filter(|body| body.start >= done) else { continue };
            let facts = self.facts_of_variable(variable, Root::Body, Evaluation::RunTime);
            self.add_tree(variable, span, body, facts, trees);
            done = body_span.end;
        }
        Some(())
    }

    /// Only a member's value is mutated. That of a variable or a parameter gets a tree so that it is counted.
    fn add_value(&mut self, declaration: Cursor<'u>, trees: &mut Vec<Tree>) -> Option<()> {
        let span = self.converter().span(declaration)?;
        let value = declaration.initialiser().or_else(|| self.default_value(declaration))?;
        self.converter().span(value)?;
        // Any constructor may be `constexpr`, even one that the compiler writes.
        let facts = self.facts_of_variable(declaration, Root::DeclaredValue, Evaluation::Constexpr);
        // Until a template is instantiated, nothing shows to what its `0` is converted.
        let has_known_type = !facts.is_template || declaration.ty().is_arithmetic();
        let position = trees.len();
        self.add_tree(declaration, span, value, facts, trees);
        if declaration.kind() != CXCursor_FieldDecl || !has_known_type {
            trees[position].make_constant();
        }
        Some(())
    }

    /// The last child of a member or a parameter, unless that is a bound or a width.
    fn default_value(&mut self, declaration: Cursor<'u>) -> Option<Cursor<'u>> {
        let value = declaration.children().pop().filter(|last| last.is_expression())?;
        let written = self.converter().span(Written::of(value).cursor)?;
        let follows_sign = self.text.slice(self.text.before(written.start)?.span) == b"=";
        (follows_sign || self.text.slice(written).starts_with(b"{")).then_some(value)
    }

    fn facts_of_variable(&self, variable: Cursor, root: Root, evaluation: Evaluation) -> CppFunction {
        CppFunction {
            signature: names::signature(variable, Span::default(), self.text),
            evaluation,
            root,
            is_one_return: false,
            is_template: is_template(variable),
            is_coroutine: false,
            has_deduced_result: true,
            never_returns: false,
        }
    }

    fn add_tree(
        &mut self,
        declaration: Cursor<'u>,
        span: Span,
        root: Cursor<'u>,
        facts: CppFunction,
        trees: &mut Vec<Tree>,
    ) {
        let text = self.text;
        let has_result = is_function(declaration) && !facts.is_coroutine;
        let returns = if has_result { self.types.get(declaration.result_type()) } else { Type::Other };
        let returns_number = returns.is_arithmetic() && !facts.has_deduced_result;
        let role = if facts.root == Root::Body { Role::Statement } else { Role::Operand };
        let mut converter = CppConverter::new(self.converter(), returns_number, facts.is_template);
        converter.add_subtree(root, None, role);
        let (nodes, local_classes) = converter.finish();

        let name = names::qualified(declaration, text).into();
        let mut tree =
            Tree { name, span, returns, parameters: Vec::new(), globals: Vec::new(), nodes, cpp: Some(facts) };
        place::settle(&mut tree, text);
        trees.push(tree);
        for member in among(local_classes) {
            trees.extend(self.trees(member));
        }
    }
}
