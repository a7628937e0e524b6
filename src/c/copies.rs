//! Mutants as renamed copies of their function, so that one compile shows the optimised code of many.

use super::lexer::{self, TokenKind};
use super::tree::Tree;
use crate::model::mutant::{self, Edit, Mutant};
use crate::model::source::{Source, Span};

/// A function whose text means the same when it is repeated after itself.
pub struct Copyable<'a> {
    source: &'a Source,
    pub name: &'a str,
    pub span: Span,
    /// Tells it from the other functions of the project.
    number: usize,
}

pub fn symbol(copy: usize) -> String {
    format!("__sv_copy_{copy}_")
}

impl<'a> Copyable<'a> {
    pub fn new(source: &'a Source, tree: &'a Tree, number: usize) -> Option<Self> {
        let text = source.slice(tree.span);
        let has_effect = |token: &lexer::Token| {
            let words = || lexer::directive_words(&text[token.span.range()]);
            let is_condition = |word: &&[u8]| word.starts_with(b"if") || word.starts_with(b"el") || *word == b"endif";
            token.kind == TokenKind::Directive && !words().first().is_some_and(is_condition)
        };
        let is_plain = !tree.name.is_empty() && text.ends_with(b"}") && !lexer::tokens(text).iter().any(has_effect);
        is_plain.then_some(Self { source, name: &tree.name, span: tree.span, number })
    }

    pub fn holds(&self, mutant: &Mutant) -> bool {
        *mutant.function == *self.name && mutant.edits().all(|edit| self.span.contains(edit.span))
    }

    /// The macro that names a file of its copies.
    pub fn switch(&self) -> String {
        format!("__SV_COPIES_{}", self.number)
    }

    /// Includes that file just after the function.
    pub fn hook(&self) -> Edit {
        let (switch, line) = (self.switch(), self.source.line(self.span.end - 1));
        Edit::new(Span::at(self.span.end), format!("\n#ifdef {switch}\n#include {switch}\n#endif\n#line {line}\n"))
    }

    /// One copy. It calls itself where the function does, and its address is taken so that it is compiled as it stands.
    pub fn copy(&self, number: usize, mutant: Option<&Mutant>) -> Vec<u8> {
        let (name, symbol, line) = (self.name, symbol(number), self.source.line(self.span.start));
        let names = ["__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"];
        let defines: String = names.map(|it| format!("#define {it} \"{name}\"\n")).concat();
        let undefines: String = names.map(|it| format!("#undef {it}\n")).concat();
        let before = format!("#ifndef {name}\n#define {name} {symbol}\n{defines}#line {line}\n");
        let text = mutant::apply(&self.source.text, self.span, mutant.into_iter().flat_map(Mutant::edits));
        let keep =
            format!("extern __typeof__({symbol}) {symbol};\n__typeof__({symbol}) *__sv_keep_{number} = {symbol};");
        [before.as_bytes(), &text, format!("\n#undef {name}\n{undefines}{keep}\n#endif\n").as_bytes()].concat()
    }
}
