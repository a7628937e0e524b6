//! The front end, and the only module that sees libclang. It hands out owned trees.

mod clang;
mod convert;
mod cpp;
mod dialect;
mod flags;
mod library;
mod roles;
mod settle;
mod types;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clang_sys::{
    CXCursor_FieldDecl, CXCursor_FunctionDecl, CXCursor_InclusionDirective, CXCursor_MacroDefinition,
    CXCursor_MacroExpansion, CXCursor_VarDecl,
};
use sievert_model::digest::digest;
use sievert_model::failure::Failure;
use sievert_model::source::{Source, Span};
use sievert_project::compile::UnitLanguage;

use self::clang::{Bodies, ClangFile, Cursor, Diagnostic, TranslationUnit};
use self::convert::Converter;
pub use self::cpp::Findings;
pub use self::dialect::Dialect;
pub use self::flags::language;
pub use self::library::Library;
use self::settle::Settled;
pub use self::settle::{Disputes, add_new as add_new_disputes};
use self::types::Types;
use crate::sides::{Dispute, Testimony};
use crate::text::Text;
use crate::tree::Tree;

/// One compile of one file.
pub struct ParseRequest<'a> {
    pub file: &'a Path,
    pub folder: &'a Path,
    pub flags: &'a [String],
    pub dialect: &'a Dialect,
    /// By file: which sides of its `#if`s the real compiler takes.
    pub testimonies: &'a BTreeMap<PathBuf, Testimony>,
    /// The disputes that other units have had. Settling them at once saves a parse.
    pub expected: &'a Disputes,
}

/// A source file as one translation unit sees it. Other flags or includers can give it another view.
pub struct View {
    pub text: Text,
    pub trees: Vec<Tree>,
    /// The functions that libclang could not read, each with its first error.
    pub unreadable: Vec<(Span, String)>,
    /// The sides of `#if`s on which libclang could not be made to follow the compiler.
    pub disputes: Vec<Dispute>,
    pub language: UnitLanguage,
}

impl View {
    /// A dispute about any part of `span`.
    pub fn dispute_at(&self, span: Span) -> Option<&Dispute> {
        self.disputes.iter().find(|dispute| dispute.body.start <= span.end && span.start <= dispute.body.end)
    }

    /// Each function's name, its body, and the words of its definition.
    pub fn functions(&self) -> impl Iterator<Item = (&str, Span, impl Iterator<Item = &[u8]>)> {
        let functions = self.trees.iter().filter(|tree| !tree.name.is_empty());
        functions.map(|tree| (&*tree.name, tree[Tree::ROOT].span, self.text.words(tree.span)))
    }
}

/// A translation unit that libclang has read.
pub struct Parsed {
    unit: TranslationUnit,
    /// The compiler's working folder.
    folder: PathBuf,
    disputes: Disputes,
    /// The disputes that were settled for it.
    pub overwritten: Disputes,
    cpp_year: Option<u32>,
}

impl Parsed {
    /// Returns `None` if libclang gives up.
    ///
    /// With `outline`, function bodies are skipped: enough for `files` and `fingerprints`, and much faster.
    pub fn new(request: &ParseRequest, outline: bool) -> Result<Option<Self>, Failure> {
        let bodies = if outline { Bodies::Skipped } else { Bodies::Parsed };
        let Some(Settled { unit, disputes, overwritten, .. }) = settle::parse(request, Library::get()?, bodies) else {
            return Ok(None);
        };
        Ok(Some(Self {
            unit,
            disputes,
            overwritten,
            folder: request.folder.to_owned(),
            cpp_year: request.dialect.cpp_year(),
        }))
    }

    /// Whether libclang differs from the compiler anywhere in the unit, so that a type or a macro may too.
    pub fn has_disputes(&self) -> bool {
        !self.disputes.is_empty()
    }

    /// Every file that the unit reads, as an absolute path.
    pub fn files(&self) -> Vec<PathBuf> {
        self.unit.files().into_iter().map(|file| self.absolute(file)).collect()
    }

    /// The first error that spoils the whole unit, such as a missing header.
    pub fn fatal_error(&self) -> Option<String> {
        self.unit.errors().into_iter().find(|error| error.is_fatal).map(|error| error.message)
    }

    /// For each of `paths`, a hash that is equal for two units in which that file means the same, so that it is analysed
    /// only once. It covers the branches taken, where each macro that the file uses is defined, the types of its
    /// functions, and whatever the main file defines before it includes things.
    pub fn fingerprints(&self, paths: &[PathBuf]) -> Vec<Option<blake3::Hash>> {
        let top_level = self.unit.top_level();
        let main = self.unit.files().first().copied();
        let shaping_includer = main.filter(|main| defines_before_including(*main, &top_level));
        // Finding a cursor's file is slow, and a unit may have a hundred thousand.
        let counts =
            |cursor: &Cursor| cursor.kind() == CXCursor_FunctionDecl || cursor.kind() == CXCursor_MacroExpansion;
        let placed: Vec<(ClangFile, Cursor)> =
            top_level.into_iter().filter(counts).map(|cursor| (cursor.location().file, cursor)).collect();
        paths.iter().map(|path| self.fingerprint(path, &placed, shaping_includer)).collect()
    }

    fn fingerprint(
        &self,
        path: &Path,
        cursors: &[(ClangFile, Cursor)],
        shaping_includer: Option<ClangFile>,
    ) -> Option<blake3::Hash> {
        let file = self.file(path)?;
        let mut hasher = blake3::Hasher::new();
        let mut add = |fact: u64| _ = hasher.update(&fact.to_le_bytes());

        for span in self.unit.skipped(file) {
            add(digest(("skipped", span.start, span.end)));
        }
        for dispute in self.disputes_in(path) {
            add(digest(("disputed", dispute.body.start, dispute.body.end, dispute.is_compiled)));
        }
        if let Some(main) = shaping_includer.filter(|main| *main != file) {
            add(digest(("included by", self.absolute(main))));
        }
        let mut seen_macros = HashSet::new();
        for (_, cursor) in cursors.iter().filter(|(holder, _)| *holder == file) {
            if cursor.kind() == CXCursor_FunctionDecl {
                add(digest(("function", cursor.ty().unqualified_spelling())));
            } else if let Some(definition) = cursor.referenced()
                && seen_macros.insert(definition.identity())
            {
                let place = definition.location();
                add(digest(("macro", place.file.path().file_name(), place.offset)));
            }
        }
        Some(hasher.finalize())
    }

    /// The view of the file at `path`, whose text is `source`. `None` if the unit does not read that file.
    pub fn view(&self, path: &Path, source: &Arc<Source>) -> Option<View> {
        let file = self.file(path)?;
        let mut cursors = self.unit.top_level();
        cursors.retain(|cursor| cursor.location().file == file);
        let mut types = Types::default();
        let convert = |text: &Text, cursor| Vec::from_iter(Converter::new(text, file, &mut types).definition(cursor));
        cursors.retain(|cursor| cursor.kind() == CXCursor_MacroExpansion || may_hold_code(*cursor));
        Some(self.view_of(path, file, source, cursors, convert))
    }

    /// `cursors` are the uses of macros in the file, and the declarations of which `convert` makes trees.
    fn view_of<'u>(
        &self,
        path: &Path,
        file: ClangFile,
        source: &Arc<Source>,
        cursors: Vec<Cursor<'u>>,
        mut convert: impl FnMut(&Text, Cursor<'u>) -> Vec<Tree>,
    ) -> View {
        let mut errors = self.unit.errors();
        errors.retain(|error| error.location.file == file);
        let disputes = self.disputes_in(path).to_vec();

        let (macro_uses, declarations): (Vec<Cursor>, _) =
            cursors.into_iter().partition(|cursor| cursor.kind() == CXCursor_MacroExpansion);
        let invocations = macro_uses.into_iter().map(Cursor::span).collect();
        let text = Text::new(source.clone(), self.unit.skipped(file), invocations);

        let mut trees = Vec::new();
        let mut unreadable = Vec::new();
        for cursor in declarations {
            let span = cursor.span();
            let is_dead = disputes.iter().any(|dispute| !dispute.is_compiled && dispute.body.contains(span));
            if is_dead {
                continue;
            }
            if (cpp::is_function(cursor) || cursor.kind() == CXCursor_FieldDecl)
                && let Some(error) = errors.iter().find(|error| span.holds(error.location.offset))
            {
                unreadable.push((span, error.message.clone()));
            } else {
                trees.extend(convert(&text, cursor));
            }
        }

        // An error outside every function may have made libclang drop one.
        let is_listed = |error: &Diagnostic| unreadable.iter().any(|(span, _)| span.holds(error.location.offset));
        if let Some(error) = errors.iter().find(|error| !is_listed(error)) {
            unreadable.push((Span::at(error.location.offset), error.message.clone()));
        }
        let language = if self.cpp_year.is_some() { UnitLanguage::Cpp } else { UnitLanguage::C };
        View { text, trees, unreadable, disputes, language }
    }

    fn disputes_in(&self, path: &Path) -> &[Dispute] {
        self.disputes.get(path).map_or(&[], Vec::as_slice)
    }

    fn absolute(&self, file: ClangFile) -> PathBuf {
        let path = self.folder.join(file.path());
        path.canonicalize().unwrap_or(path)
    }

    /// The file that the unit reads at `path`, which is absolute and has no links in it.
    fn file(&self, path: &Path) -> Option<ClangFile<'_>> {
        self.unit.files().into_iter().find(|file| {
            // Resolving a path is slow, so most files are ruled out by their names.
            let found_at = self.folder.join(file.path());
            let may_match = found_at.file_name() == path.file_name() || found_at.is_symlink();
            may_match && self.absolute(*file) == path
        })
    }
}

/// Whether a cursor at file scope is a definition, or a variable's declaration, which may have array bounds.
fn may_hold_code(cursor: Cursor) -> bool {
    cursor.is_declaration() && (cursor.is_definition() || cursor.kind() == CXCursor_VarDecl)
}

/// Whether `file` declares anything or defines a macro before its last `#include`.
fn defines_before_including(file: ClangFile, top_level: &[Cursor]) -> bool {
    let in_file: Vec<&Cursor> = top_level.iter().filter(|cursor| cursor.location().file == file).collect();
    let includes = in_file.iter().filter(|cursor| cursor.kind() == CXCursor_InclusionDirective);
    let last_include = includes.map(|cursor| cursor.location().offset).max().unwrap_or(0);
    in_file.iter().any(|cursor| {
        let defines = cursor.is_declaration() || cursor.kind() == CXCursor_MacroDefinition;
        defines && cursor.location().offset < last_include
    })
}
