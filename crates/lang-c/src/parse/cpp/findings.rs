//! What the units of a project show of its C++ together: which changes compile, and what the compiler evaluates.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use sievert_model::source::Span;

use crate::cpp::{Allowed, Evaluation, Root};
use crate::parse::View;
use crate::tree::Tree;
use crate::types::Type;

#[derive(Default)]
pub struct Findings {
    files: HashMap<PathBuf, FileFindings>,
    /// The functions that a template may call at compile time. Without its arguments, only their names are known.
    pub(super) compile_time_names: HashSet<String>,
    /// A template has a static variable whose initialiser runs code. So a function that merely instantiates it
    /// changes what happens before `main`.
    pub has_templates_that_start_themselves: bool,
}

/// Each span is a node's extent.
#[derive(Default)]
pub(super) struct FileFindings {
    allowed: HashMap<Span, Allowed>,
    /// The bodies, and the members' default values, that the compiler evaluates.
    pub compile_time: HashSet<Span>,
}

impl FileFindings {
    /// Notes what one instantiation allows at a place.
    pub fn narrow(&mut self, place: Span, allowed: Allowed) {
        self.allowed.entry(place).and_modify(|known| *known = *known & allowed).or_insert(allowed);
    }
}

impl Findings {
    pub(super) fn of_file(&mut self, path: &Path) -> &mut FileFindings {
        if !self.files.contains_key(path) {
            self.files.insert(path.to_owned(), FileFindings::default());
        }
        self.files.get_mut(path).expect("inserted above")
    }

    pub fn add(&mut self, other: Self) {
        for (path, findings) in other.files {
            let own = self.files.entry(path).or_default();
            own.compile_time.extend(findings.compile_time);
            for (place, allowed) in findings.allowed {
                own.narrow(place, allowed);
            }
        }
        self.compile_time_names.extend(other.compile_time_names);
        self.has_templates_that_start_themselves |= other.has_templates_that_start_themselves;
    }

    /// Completes the trees of a view of the file at `path`.
    pub fn tell(&self, path: &Path, view: &mut View) {
        let Some(findings) = self.files.get(path) else { return };
        // A constructor's initialisers are evaluated with its body, and all have the span of its definition.
        let is_evaluated = |tree: &&Tree| {
            self.may_be_named(tree) || tree.nodes.iter().any(|node| findings.compile_time.contains(&node.extent))
        };
        let evaluated: HashSet<Span> = view.trees.iter().filter(is_evaluated).map(|tree| tree.span).collect();
        for tree in &mut view.trees {
            for node in &mut tree.nodes {
                node.allowed = findings.allowed.get(&node.extent).copied().unwrap_or(Allowed::NOTHING);
            }
            let Some(function) = tree.cpp.as_mut().filter(|_| evaluated.contains(&tree.span)) else { continue };
            function.evaluation = Evaluation::CompileTime;
            // Such a value is part of a static table, and no more worth a build for each mutant than the rest of that.
            if function.root == Root::DeclaredValue {
                tree.make_constant();
            }
        }
    }

    /// Most such names stand in a `decltype`, which evaluates nothing. What decides an overload is an integer.
    fn may_be_named(&self, tree: &Tree) -> bool {
        let is_constexpr = tree.cpp.as_ref().is_some_and(|function| function.evaluation == Evaluation::Constexpr);
        let name = tree.name.rsplit("::").next().unwrap_or_default();
        is_constexpr && matches!(tree.returns, Type::Integer(_)) && self.compile_time_names.contains(name)
    }
}
