//! Walks all the code of a unit, and the instantiations that it calls.
//!
//! libclang lists no instantiation, but a call leads to its callee. So one that no written call leads to is missed, as a
//! destructor's is. That costs only mutants or time: the compiler rejects a schema that relies on a wrong finding.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

use std::collections::{HashMap, HashSet};
use std::path::Path;

use clang_sys::*;

use super::allowed::Judge;
use super::expression::{Meaning, Operation, Written};
use super::findings::Findings;
use super::lists::{self, Target};
use super::members::Members;
use super::{MutatedFiles, definitions, is_declared, is_function, subtree};
use crate::cpp::Allowed;
use crate::parse::clang::{ClangType, Cursor};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Time {
    Run,
    Compile,
}

/// Where the walk is.
#[derive(Clone, Copy)]
struct Context<'a, 'u> {
    time: Time,
    /// That of the function, if its file is mutated.
    path: Option<&'a Path>,
    /// The type that the function is declared to return. `None` if it is deduced.
    result: Option<ClangType<'u>>,
}

struct Explorer<'a, 'u> {
    files: &'a MutatedFiles<'a, 'u>,
    judge: Judge<'u>,
    findings: Findings,
    /// The definitions that names have led to.
    pending: Vec<(Cursor<'u>, Time)>,
    followed: HashSet<(usize, Time)>,
    /// Those of the objects that the compiler may make.
    members: Members,
    /// By function: whether it is `consteval`.
    is_immediate: HashMap<usize, bool>,
}

pub fn unit<'u>(top_level: &[Cursor<'u>], files: &MutatedFiles<'_, 'u>, year: u32) -> Findings {
    let declarations = top_level.iter().filter(|cursor| cursor.is_declaration());
    let mut explorer = Explorer {
        files,
        judge: Judge::new(year),
        findings: Findings::default(),
        pending: declarations.map(|declaration| (*declaration, Time::Run)).collect(),
        followed: HashSet::new(),
        members: Members::default(),
        is_immediate: HashMap::new(),
    };
    while let Some((declaration, time)) = explorer.pending.pop() {
        explorer.declaration(declaration, Context { time, path: None, result: None });
    }
    explorer.findings
}

impl<'a, 'u> Explorer<'a, 'u> {
    fn visit(&mut self, cursor: Cursor<'u>, context: Context<'a, 'u>) {
        if cursor.is_declaration() {
            self.declaration(cursor, context);
        } else if cursor.is_expression() {
            self.expression(cursor, context);
        } else if cursor.is_statement() {
            self.statement(cursor, context);
        } else if cursor.kind() == CXCursor_OverloadedDeclRef && context.time == Time::Compile {
            self.findings.compile_time_names.insert(cursor.name());
        } else if cursor.kind() == CXCursor_CXXBaseSpecifier {
            for child in cursor.children() {
                self.part_of_type(child, context);
            }
        }
    }

    fn declaration(&mut self, declaration: Cursor<'u>, context: Context<'a, 'u>) {
        if is_function(declaration) {
            return self.function(declaration, context.time);
        }
        let initialiser = declaration.initialiser();
        // The default value of a parameter or a member is computed where it is used.
        let has_default = matches!(declaration.kind(), CXCursor_ParmDecl | CXCursor_FieldDecl);
        let children = declaration.children();
        for (index, child) in children.iter().enumerate() {
            let is_last = index + 1 == children.len();
            if is_last && child.is_expression() && has_default {
                let path = context.path.or_else(|| self.files.path_of(declaration));
                self.expression(*child, Context { path, ..context });
            } else if is_last && initialiser.is_some() {
                self.initialiser(declaration, *child, context);
            } else {
                self.part_of_type(*child, context);
            }
        }
    }

    fn initialiser(&mut self, variable: Cursor<'u>, initialiser: Cursor<'u>, context: Context<'a, 'u>) {
        let owner = variable.owner();
        let is_local = owner.is_some_and(is_function);
        let is_constexpr = variable.ty().is_const() && is_declared(variable, &["constexpr"]);
        let is_of_template = owner.is_some_and(|owner| definitions::is_template(owner) && !is_local);
        if is_of_template && !is_constexpr && subtree(initialiser).any(|inner| inner.kind() == CXCursor_CallExpr) {
            self.findings.has_templates_that_start_themselves = true;
        }
        // A variable of the file is set before any code runs, if the compiler can compute it.
        let time = if is_constexpr || !is_local { Time::Compile } else { context.time };
        let path = context.path.or_else(|| self.files.path_of(variable));
        self.visit(initialiser, Context { time, path, ..context });
    }

    /// An expression in a type is a template's argument or an array's bound, or else stands in a `decltype`.
    fn part_of_type(&mut self, part: Cursor<'u>, context: Context<'a, 'u>) {
        let may_be_argument = part.ty().is_integer_or_enum() || part.ty().is_dependent();
        if !part.is_expression() {
            self.visit(part, context);
        } else if may_be_argument {
            self.expression(part, Context { time: Time::Compile, path: None, ..context });
        }
    }

    fn function(&mut self, function: Cursor<'u>, time: Time) {
        let result = (!function.has_deduced_result()).then(|| function.result_type());
        let context = Context { time, path: self.files.path_of(function), result };
        for child in function.children() {
            if child.is_statement() {
                if let (Time::Compile, Some(path)) = (time, context.path) {
                    self.findings.of_file(path).compile_time.insert(child.span());
                }
                self.statement(child, context);
            } else if child.is_expression() && function.is_constructor() {
                self.expression(child, context);
            } else {
                self.part_of_type(child, context);
            }
        }
    }

    fn statement(&mut self, statement: Cursor<'u>, context: Context<'a, 'u>) {
        let children = statement.children();
        if let (CXCursor_ReturnStmt, Some(path), [value]) = (statement.kind(), context.path, children.as_slice())
            && let Some(allowed) = self.empty_values(*value, context.result)
        {
            self.findings.of_file(path).narrow(statement.span(), allowed);
        }
        for (index, child) in children.iter().enumerate() {
            // libclang does not tell an `if constexpr`, but its condition can be computed.
            let may_be_constant = matches!(statement.kind(), CXCursor_CaseStmt | CXCursor_IfStmt) && index == 0;
            let is_constant = may_be_constant && child.is_expression() && child.number().is_some();
            self.visit(*child, if is_constant { Context { time: Time::Compile, ..context } } else { context });
        }
    }

    /// Where the result is deduced, another value must have the very same type.
    fn empty_values(&mut self, value: Cursor, result: Option<ClangType>) -> Option<Allowed> {
        let ty = result.unwrap_or(value.ty());
        if ty.is_dependent() {
            return None;
        }
        Some(if result.is_some() {
            self.judge.empty_values(ty)
        } else {
            Allowed::TRUTH.only_if(ty.kind() == CXType_Bool)
        })
    }

    fn expression(&mut self, outer: Cursor<'u>, context: Context<'a, 'u>) {
        let written = Written::of(outer);
        if written.is_passed_on {
            let implicit = subtree(outer).take_while(|inner| inner.has_end_of(outer));
            for call in implicit.filter(|inner| inner.kind() == CXCursor_CallExpr) {
                self.follow(call, context.time);
            }
        }
        let Written { cursor, children, .. } = &written;
        let operation = Operation::of(*cursor, children);
        if let Some(path) = context.path {
            self.judge_expression(path, &written, operation.as_ref());
        }
        let time = self.follow(*cursor, context.time);
        let context = Context { time, ..context };
        if time == Time::Compile && cursor.kind() == CXCursor_InitListExpr {
            self.evaluate_default_values(cursor.ty());
        }
        match cursor.kind() {
            // It has the place of the operator itself, and says nothing about that.
            _ if operation.as_ref().is_some_and(|operation| matches!(operation.meaning, Meaning::Rewritten)) => {
                for operand in operation.iter().flat_map(|operation| &operation.operands) {
                    self.expression(*operand, context);
                }
                self.expression(children[0], Context { path: None, ..context });
            }
            CXCursor_UnaryExpr | CXCursor_CXXTypeidExpr | CXCursor_RequiresExpr => {}
            CXCursor_LambdaExpr => {
                for child in children {
                    self.visit(*child, Context { time: Time::Run, result: None, ..context });
                }
            }
            CXCursor_DeclRefExpr => {
                for child in children {
                    self.part_of_type(*child, context);
                }
            }
            _ => {
                for child in children {
                    self.visit(*child, context);
                    if let Some(path) = context.path {
                        self.judge_element(path, &written, *child);
                    }
                }
            }
        }
    }

    /// A literal between braces must suit what it initialises.
    fn judge_element(&mut self, path: &Path, parent: &Written<'u>, child: Cursor<'u>) {
        let literal = Written::of(child).cursor;
        if !is_number(literal) {
            return;
        }
        let allowed = match lists::target_of(parent.cursor, &parent.children, child) {
            Some(Target::Known(ty)) if !ty.is_dependent() => self.judge.literal(ty),
            // A 0 may be a null pointer there. Another number can at least not become negative.
            Some(Target::Unknown) if parent.cursor.ty().kind() != CXType_Void => {
                Allowed::OTHER_NUMBER.only_if(literal.integer_value() != Some(0))
            }
            _ => return,
        };
        self.findings.of_file(path).narrow(literal.span(), allowed);
    }

    fn judge_expression(&mut self, path: &Path, written: &Written<'u>, operation: Option<&Operation<'u>>) {
        let allowed = match (written.cursor.kind(), operation) {
            (_, Some(operation)) => self.judge.operation(written, operation),
            _ if is_number(written.cursor) => Some(self.judge.literal(written.converted.ty())),
            (CXCursor_CallExpr, _) => self.judge.call(written.cursor, &written.children),
            _ => None,
        };
        if let Some(allowed) = allowed {
            self.findings.of_file(path).narrow(written.cursor.span(), allowed);
        }
    }

    /// Goes on to what `cursor` names, if that may show something new. Returns when its arguments are computed.
    fn follow(&mut self, cursor: Cursor<'u>, time: Time) -> Time {
        let names_something =
            matches!(cursor.kind(), CXCursor_CallExpr | CXCursor_DeclRefExpr | CXCursor_MemberRefExpr);
        let Some(named) = Some(cursor).filter(|_| names_something).and_then(Cursor::referenced) else { return time };
        if named.kind() == CXCursor_VarDecl {
            if time == Time::Compile && named.ty().is_const() && self.followed.insert((named.identity(), time)) {
                self.pending.extend(named.definition().map(|definition| (definition, time)));
            }
            return time;
        }
        if !is_function(named) {
            return time;
        }
        let time = if self.is_immediate(named) { Time::Compile } else { time };
        // A function that is defaulted is `constexpr` if it can be.
        if time == Time::Compile
            && self.followed.insert((named.identity(), time))
            && (named.is_defaulted() || is_declared(named, &["constexpr", "consteval"]))
        {
            self.pending.extend(named.definition().map(|definition| (definition, time)));
            if let Some(class) = named.owner().filter(|_| named.is_constructor()) {
                self.evaluate_default_values(class.ty());
            }
        }
        if self.followed.insert((named.identity(), Time::Run)) && named.template().is_some() {
            self.pending.extend(named.definition().map(|definition| (definition, Time::Run)));
        }
        time
    }

    /// Notes that the compiler may make an object of this type, with the default values of all its parts.
    fn evaluate_default_values(&mut self, ty: ClangType<'u>) {
        for member in self.members.new_in(ty) {
            let Some(value) = member.children().pop().filter(|last| last.is_expression()) else { continue };
            self.pending.push((member, Time::Compile));
            if let Some(path) = self.files.path_of(member) {
                self.findings.of_file(path).compile_time.insert(Written::of(value).cursor.span());
            }
        }
    }

    fn is_immediate(&mut self, function: Cursor) -> bool {
        let is_consteval = || !function.is_in_system_header() && is_declared(function, &["consteval"]);
        self.judge.year >= 2020 && *self.is_immediate.entry(function.identity()).or_insert_with(is_consteval)
    }
}

fn is_number(cursor: Cursor) -> bool {
    matches!(cursor.kind(), CXCursor_IntegerLiteral | CXCursor_FloatingLiteral | CXCursor_CharacterLiteral)
}
