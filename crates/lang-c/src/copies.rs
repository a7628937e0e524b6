//! Mutants as renamed copies of their function, so that one compile shows the optimised code of many.

use sievert_model::mutant::{self, Edit, Mutant};
use sievert_model::source::{Source, Span};

use super::lexer::{self, TokenKind};
use super::tree::Tree;

/// The identifiers by which a function learns its own name. In a copy they must still give the original's.
const NAME_IDENTIFIERS: [&str; 3] = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];

/// A function whose text means the same when it is repeated after itself.
pub struct Copyable<'a> {
    source: &'a Source,
    pub name: &'a str,
    pub span: Span,
    /// Tells it from the other functions of the project.
    number: usize,
}

/// The name that the copy with this number has in the object file.
pub fn symbol(copy: usize) -> String {
    format!("__sv_copy_{copy}_")
}

/// Whether a directive, such as `#define`, could change what later text means. `#if` and its kin cannot.
fn has_lasting_effect(directive: &[u8]) -> bool {
    let name = lexer::directive_name(directive);
    let is_conditional = name.starts_with(b"if") || name.starts_with(b"el") || name == b"endif";
    !is_conditional
}

impl<'a> Copyable<'a> {
    /// `None` unless `tree` is a function that ends in a written brace, and whose directives have no lasting effect.
    pub fn new(source: &'a Source, tree: &'a Tree, number: usize) -> Option<Self> {
        let text = source.slice(tree.span);
        if tree.name.is_empty() || !text.ends_with(b"}") {
            return None;
        }
        let mut directives = lexer::tokens(text).into_iter().filter(|token| token.kind == TokenKind::Directive);
        if directives.any(|directive| has_lasting_effect(&text[directive.span.range()])) {
            return None;
        }
        Some(Self { source, name: &tree.name, span: tree.span, number })
    }

    /// Whether all the edits of `mutant` lie in this function.
    pub fn holds(&self, mutant: &Mutant) -> bool {
        *mutant.function == *self.name && mutant.edits().all(|edit| self.span.contains(edit.span))
    }

    /// The macro that names a file of its copies.
    pub fn switch(&self) -> String {
        format!("__SV_COPIES_{}", self.number)
    }

    /// The edit that includes the file of its copies just after the function, and keeps the line numbers after it.
    pub fn hook(&self) -> Edit {
        let switch = self.switch();
        let line = self.source.line(self.span.end - 1);
        Edit::new(Span::at(self.span.end), format!("\n#ifdef {switch}\n#include {switch}\n#endif\n#line {line}\n"))
    }

    /// The text of one copy: of a mutant, or of the original if there is none.
    ///
    /// A macro does the renaming, so the copy calls itself wherever the function does.
    pub fn copy(&self, number: usize, mutant: Option<&Mutant>) -> Vec<u8> {
        let edits: Vec<&Edit> = mutant.map(|mutant| mutant.edits().collect()).unwrap_or_default();
        let function = mutant::apply(&self.source.text, self.span, edits);
        [self.before_copy(number).as_bytes(), &function, self.after_copy(number).as_bytes()].concat()
    }

    fn before_copy(&self, number: usize) -> String {
        let name = self.name;
        let mut text = format!("#ifndef {name}\n#define {name} {}\n", symbol(number));
        for identifier in NAME_IDENTIFIERS {
            text += &format!("#define {identifier} \"{name}\"\n");
        }
        text + &format!("#line {}\n", self.source.line(self.span.start))
    }

    fn after_copy(&self, number: usize) -> String {
        let symbol = symbol(number);
        let mut text = format!("\n#undef {}\n", self.name);
        for identifier in NAME_IDENTIFIERS {
            text += &format!("#undef {identifier}\n");
        }
        // Taking the copy's address makes the compiler emit it as it stands, though nothing calls it.
        text += &format!("extern __typeof__({symbol}) {symbol};\n");
        text += &format!("__typeof__({symbol}) *__sv_keep_{number} = {symbol};\n");
        text + "#endif\n"
    }
}
