//! The front end, and the only module that sees libclang. It hands out owned trees.
#![expect(non_upper_case_globals, reason = "libclang's constants are matched by their own names")]

mod convert;
mod cursor;
mod dialect;
mod flags;
mod library;
mod settle;
mod types;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clang_sys::{
    CXCursor_FunctionDecl, CXCursor_InclusionDirective, CXCursor_MacroDefinition, CXCursor_MacroExpansion,
    CXCursor_VarDecl,
};

use self::convert::Converter;
use self::cursor::{Cursor, File, Unit};
pub use self::dialect::Dialect;
pub use self::flags::language;
pub use self::library::Library;
use self::settle::{Disputes, Settled};
use self::types::Types;
use super::sides::{Dispute, Testimony};
use super::text::Text;
use super::tree::Tree;
use sievert_model::failure::Failure;
use sievert_model::source::{Source, Span};

/// One compile of one C file.
pub struct Request<'a> {
    pub file: &'a Path,
    pub folder: &'a Path,
    pub flags: &'a [String],
    pub dialect: &'a Dialect,
    /// By file: which sides of its `#if`s the real compiler takes.
    pub testimonies: &'a BTreeMap<PathBuf, Testimony>,
}

/// A source file as one translation unit sees it. Other flags or includers can give it another view.
pub struct View {
    pub text: Text,
    pub trees: Vec<Tree>,
    /// The functions that libclang could not read, each with its first error.
    pub unreadable: Vec<(Span, String)>,
    /// The sides of `#if`s on which libclang could not be made to follow the compiler.
    pub disputes: Vec<Dispute>,
}

impl View {
    /// A dispute about any part of `span`.
    pub fn dispute_at(&self, span: Span) -> Option<&Dispute> {
        self.disputes.iter().find(|dispute| dispute.body.start <= span.end && span.start <= dispute.body.end)
    }

    /// Each function's name, its body, and the words of its definition.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Span, impl Iterator<Item = &[u8]>)> {
        let words = |span| self.text.code(span).iter().map(|token| self.text.slice(token.span));
        let functions = self.trees.iter().filter(|tree| !tree.name.is_empty());
        functions.map(move |tree| (&*tree.name, tree[Tree::ROOT].span, words(tree.span)))
    }
}

pub struct Parsed {
    unit: Unit,
    folder: PathBuf,
    disputes: Disputes,
}

impl Parsed {
    /// With `outline`, function bodies are skipped: enough for `files` and `fingerprint`, and much faster.
    pub fn new(request: &Request, outline: bool) -> Result<Option<Self>, Failure> {
        let settled = settle::parse(request, Library::get()?, outline);
        Ok(settled.map(|Settled { unit, disputes, .. }| Self { unit, disputes, folder: request.folder.to_owned() }))
    }

    /// Whether libclang differs from the compiler anywhere in the unit, so that a type or a macro may too.
    pub fn has_disputes(&self) -> bool {
        !self.disputes.is_empty()
    }

    /// Every file that the unit reads, as an absolute path.
    pub fn files(&self) -> Vec<PathBuf> {
        self.unit.files().into_iter().map(|file| self.absolute(file)).collect()
    }

    fn absolute(&self, file: File) -> PathBuf {
        let path = self.folder.join(file.path());
        path.canonicalize().unwrap_or(path)
    }

    /// The first error that spoils the whole unit, such as a missing header.
    pub fn fatal_error(&self) -> Option<String> {
        self.unit.errors().into_iter().find(|error| error.fatal).map(|error| error.message)
    }

    fn file(&self, path: &Path) -> Option<File<'_>> {
        let named =
            |file: &File| file.path().file_name() == path.file_name() || self.folder.join(file.path()).is_symlink();
        self.unit.files().into_iter().find(|file| named(file) && self.absolute(*file) == path)
    }

    /// Equal for two units in which the file at `path` means the same, so that it is analysed only once. It covers the
    /// branches taken, where each macro that the file uses is defined, the types of its functions, and whatever the
    /// main file defines before it includes things.
    pub fn fingerprint(&self, path: &Path) -> Option<blake3::Hash> {
        let (file, main) = (self.file(path)?, *self.unit.files().first()?);
        let cursors = self.unit.root().children();
        let in_main = cursors.iter().filter(|cursor| main != file && cursor.location().file == main);
        let includes = in_main.clone().filter(|cursor| cursor.kind() == CXCursor_InclusionDirective);
        let last_include = includes.map(|cursor| cursor.location().offset).max().unwrap_or(0);
        let is_context = |cursor: &Cursor| cursor.is_declaration() || cursor.kind() == CXCursor_MacroDefinition;
        let has_context = in_main.clone().any(|cursor| is_context(cursor) && cursor.location().offset < last_include);

        let context = has_context.then(|| self.absolute(main));
        let mut facts = format!("{:?} {:?} {context:?}", self.unit.skipped(file), self.disputes.get(path));
        let mut seen = HashSet::new();
        for cursor in cursors.iter().filter(|cursor| cursor.location().file == file) {
            match cursor.referenced().filter(|_| cursor.kind() == CXCursor_MacroExpansion) {
                Some(definition) if seen.insert(definition.identity()) => {
                    let place = definition.location();
                    facts += &format!("{:?} {}", place.file.path().file_name(), place.offset);
                }
                None if cursor.kind() == CXCursor_FunctionDecl => facts += &cursor.ty().unqualified_spelling(),
                _ => {}
            }
        }
        Some(blake3::hash(facts.as_bytes()))
    }

    /// The view of the file at `path`, whose text is `source`.
    pub fn view(&self, path: &Path, source: &Arc<Source>) -> Option<View> {
        let file = self.file(path)?;
        let cursors: Vec<Cursor> =
            self.unit.root().children().into_iter().filter(|cursor| cursor.location().file == file).collect();
        let span = |cursor: &Cursor| cursor.span();
        let disputes = self.disputes.get(path).cloned().unwrap_or_default();
        let invocations = cursors.iter().filter(|cursor| cursor.kind() == CXCursor_MacroExpansion).map(span).collect();
        let text = Text::new(source.clone(), self.unit.skipped(file), invocations);

        let errors = self.unit.errors();
        let (mut types, mut trees, mut unreadable) = (Types::default(), Vec::new(), Vec::new());
        for cursor in cursors.iter().filter(|cursor| cursor.is_declaration()) {
            if !cursor.is_definition() && cursor.kind() != CXCursor_VarDecl {
                continue;
            }
            let extent = span(cursor);
            if disputes.iter().any(|dispute| !dispute.is_compiled && dispute.body.contains(extent)) {
                continue;
            }
            let error = errors.iter().find(|error| error.location.file == file && extent.holds(error.location.offset));
            match (cursor.kind(), error) {
                (CXCursor_FunctionDecl, Some(error)) => unreadable.push((extent, error.message.clone())),
                _ => trees
                    .extend(Converter { text: &text, file, types: &mut types, nodes: Vec::new() }.definition(*cursor)),
            }
        }
        // An error outside every function may have made libclang drop one.
        let lost = errors.iter().filter(|error| error.location.file == file);
        let lost: Vec<_> =
            lost.filter(|error| !unreadable.iter().any(|(span, _)| span.holds(error.location.offset))).collect();
        unreadable.extend(lost.first().map(|error| (Span::at(error.location.offset), error.message.clone())));
        Some(View { text, trees, unreadable, disputes })
    }
}
