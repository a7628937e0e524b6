//! The mutants of `--macros`: one at each operator and number in the definition of a macro.
//!
//! A definition has no types and no syntax tree, so its tokens are replaced by a table. A mutant changes every use of
//! the macro, and so is built alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use sievert_model::mutant::{Edit, Mutant, MutantId};
use sievert_model::source::{Source, Span, skip_mark};
use sievert_mutate::analysis::MutantOrder;

use crate::generate::{Generated, Harvest, make_ids_distinct};
use crate::lexer::{self, Token, TokenKind};
use crate::operators::choice::Choice;
use crate::parse::View;

/// A binary operator, its replacement, and the mutation operator that makes it.
const SWAPS: [(&str, &str, &str); 22] = [
    ("<", "<=", "ORRN"),
    ("<=", "<", "ORRN"),
    (">", ">=", "ORRN"),
    (">=", ">", "ORRN"),
    ("==", "!=", "ORRN"),
    ("!=", "==", "ORRN"),
    ("+", "-", "OAAN"),
    ("-", "+", "OAAN"),
    ("*", "/", "OAAN"),
    ("/", "*", "OAAN"),
    ("%", "/", "OAAN"),
    ("&&", "||", "OLLN"),
    ("||", "&&", "OLLN"),
    ("&", "|", "OBBN"),
    ("|", "&", "OBBN"),
    ("^", "&", "OBBN"),
    ("<<", ">>", "OSSN"),
    (">>", "<<", "OSSN"),
    ("+=", "-=", "OAAA"),
    ("-=", "+=", "OAAA"),
    ("|=", "&=", "OBBA"),
    ("&=", "|=", "OBBA"),
];
/// The words after which an operator has no left operand.
const NO_OPERANDS: [&str; 16] = [
    "return", "case", "else", "do", "sizeof", "const", "volatile", "void", "char", "short", "int", "long", "float",
    "double", "signed", "unsigned",
];

struct Definition<'a> {
    source: &'a Arc<Source>,
    name: &'a [u8],
    /// The code after the name and the parameters.
    body: Vec<Token>,
    has_skip_comment: bool,
}

/// `files` has the views of each mutated file. Only the macros that their code uses get mutants.
pub fn generate(files: &[&[View]], choices: &[Choice], order: &MutantOrder) -> Harvest {
    let definitions: Vec<Definition> = files.iter().flat_map(|views| definitions_in(views)).collect();
    let used = used_names(files, &definitions);
    let mut harvest = Harvest::default();
    for definition in &definitions {
        let name = String::from_utf8_lossy(definition.name);
        if !used.contains(definition.name) || !order.wants(&name) {
            continue;
        }
        for index in 0..definition.body.len() {
            let Some((operator, replacement)) = definition.replacement_at(index) else { continue };
            let Some(choice) = choices.iter().find(|choice| choice.operator.name == operator) else { continue };
            let mutant = definition.mutant(index, operator, replacement);
            let share = choice.percent * order.recipe.percent.unwrap_or(100.0) / 1e4;
            if definition.has_skip_comment {
                harvest.skip("skip comment", 1);
            } else if mutant.id.lot(order.recipe.seed.unwrap_or(0)) >= share {
                harvest.skip("not in the sample", 1);
            } else {
                harvest.mutants.push(Generated { mutant, placement: None });
            }
        }
    }
    make_ids_distinct(&mut harvest.mutants);
    harvest
}

/// The names of the macros that one file defines, in any of its views.
pub fn names(views: &[View]) -> impl Iterator<Item = String> {
    definitions_in(views).map(|definition| String::from_utf8_lossy(definition.name).into_owned())
}

/// Those that any view of one file compiles.
fn definitions_in(views: &[View]) -> impl Iterator<Item = Definition<'_>> {
    let mut by_place = BTreeMap::new();
    for View { text, .. } in views {
        for token in text.tokens.iter().filter(|token| token.kind == TokenKind::Directive) {
            if text.is_active(token.span.start) {
                by_place.entry(token.span).or_insert_with(|| Definition::read(&text.source, token.span));
            }
        }
    }
    by_place.into_values().flatten()
}

/// The words of the files' code, and of the macros that those lead to.
fn used_names<'a>(files: &[&'a [View]], definitions: &[Definition<'a>]) -> HashSet<&'a [u8]> {
    let mut used = HashSet::new();
    for View { text, .. } in files.iter().copied().flatten() {
        used.extend(text.words(Span::new(0, text.source.text.len() as u32)));
    }
    let mut unused: Vec<&Definition> = definitions.iter().collect();
    loop {
        let reached: Vec<&Definition> = unused.extract_if(.., |definition| used.contains(definition.name)).collect();
        if reached.is_empty() {
            return used;
        }
        for Definition { source, body, .. } in reached {
            used.extend(body.iter().map(|token| source.slice(token.span)));
        }
    }
}

impl<'a> Definition<'a> {
    /// `None` if the directive is no `#define`.
    fn read(source: &'a Arc<Source>, directive: Span) -> Option<Self> {
        let after_hash = directive.start + 1;
        let mut tokens = lexer::tokens(source.slice(Span::new(after_hash, directive.end)));
        for token in &mut tokens {
            token.span = Span::new(token.span.start + after_hash, token.span.end + after_hash);
        }
        let line = source.line(directive.end);
        let has_skip_comment =
            skip_mark(source.slice(Span::new(directive.start, source.lines(line, line).end))).is_some();
        tokens.retain(|token| token.is_code());

        let [keyword, name, rest @ ..] = tokens.as_slice() else { return None };
        if source.slice(keyword.span) != b"define" {
            return None;
        }
        // Only a parenthesis that touches the name opens a list of parameters.
        let has_parameters = source.text.get(name.span.end as usize) == Some(&b'(');
        let body_start =
            if has_parameters { rest.iter().position(|token| source.slice(token.span) == b")")? + 1 } else { 0 };
        Some(Self { source, name: source.slice(name.span), body: rest[body_start..].to_vec(), has_skip_comment })
    }

    /// The text of the body's token at `index`. It is empty outside the body.
    fn word(&self, index: Option<usize>) -> &'a [u8] {
        index.and_then(|index| self.body.get(index)).map_or(&[], |token| self.source.slice(token.span))
    }

    /// The mutation operator for the token at `index`, and the text to put there.
    fn replacement_at(&self, index: usize) -> Option<(&'static str, String)> {
        let word = str::from_utf8(self.word(Some(index))).ok()?;
        let is_pasted = self.word(index.checked_sub(1)) == b"#" || self.word(Some(index + 1)) == b"#";
        match (self.body[index].kind, word) {
            _ if is_pasted => None,
            // The `while (0)` that makes a macro one statement.
            (TokenKind::Number, "0") if self.word(index.checked_sub(2)) == b"while" => None,
            (TokenKind::Number, _) => Some(("CTWD", next_integer(word)?)),
            (_, "++") => Some(("Oido", "--".into())),
            (_, "--") => Some(("Oido", "++".into())),
            _ => {
                let (_, replacement, operator) = SWAPS.iter().find(|(old, ..)| *old == word)?;
                self.is_binary_operator(index).then(|| (*operator, self.kept_apart(index, replacement)))
            }
        }
    }

    fn is_binary_operator(&self, index: usize) -> bool {
        let Some(before) = index.checked_sub(1).map(|before| self.body[before]) else { return false };
        let Some(after) = self.body.get(index + 1) else { return false };
        let follows_operand = match (before.kind, self.source.slice(before.span)) {
            (TokenKind::Word, word) => !NO_OPERANDS.iter().any(|keyword| keyword.as_bytes() == word),
            (TokenKind::Punctuator, word) => matches!(word, b")" | b"]" | b"++" | b"--"),
            _ => true,
        };
        let precedes_operand = !matches!(self.source.slice(after.span), b")" | b"," | b";");
        // `T *p` and `(T)&x` are told from a product and a mask only by their spacing.
        let own = self.body[index].span;
        let is_spaced_evenly = (before.span.end == own.start) == (own.end == after.span.start);
        let touches_a_name = own.end == after.span.start && after.kind == TokenKind::Word;
        let may_be_unary = matches!(self.source.slice(own), b"*" | b"&") && (!is_spaced_evenly || touches_a_name);
        follows_operand && precedes_operand && !may_be_unary
    }

    /// A space keeps the new operator from joining the next into another token, as `/` and `*p` would.
    fn kept_apart(&self, index: usize, replacement: &str) -> String {
        let next = self.body[index + 1];
        let would_join = next.span.start == self.body[index].span.end
            && next.kind == TokenKind::Punctuator
            && self.source.slice(next.span) != b"(";
        if would_join { format!("{replacement} ") } else { replacement.to_owned() }
    }

    /// Users store ids, so what is hashed must never change.
    fn mutant(&self, index: usize, operator: &str, replacement: String) -> Mutant {
        // No function has such a name, so no function's checksum is taken to cover the mutant.
        let function = format!("#define {}", String::from_utf8_lossy(self.name));
        let identity = format!("{}\0{function}\0{operator}\0{index}\0{}", self.source.path, replacement.trim());
        Mutant {
            id: MutantId::from_hash(&blake3::hash(identity.as_bytes())),
            operator: operator.into(),
            source: self.source.clone(),
            function: function.into(),
            edit: Edit::new(self.body[index].span, replacement),
            support: Vec::new(),
            in_second_half: false,
        }
    }
}

/// The integer literal after this one, in the same base and with the same suffix.
fn next_integer(literal: &str) -> Option<String> {
    let digits = literal.trim_end_matches(['u', 'U', 'l', 'L']);
    let suffix = &literal[digits.len()..];
    let next = |digits: &str, base: u32| u64::from_str_radix(digits, base).ok()?.checked_add(1);
    Some(match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => format!("0x{:x}{suffix}", next(&digits[2..], 16)?),
        [b'0', _, ..] => format!("0{:o}{suffix}", next(digits, 8)?),
        _ => format!("{}{suffix}", next(digits, 10)?),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The definition's body under each of its mutants.
    fn mutated(directive: &str) -> Vec<String> {
        let source = Arc::new(Source::new("a.h".into(), directive.into()));
        let definition = Definition::read(&source, Span::new(0, directive.len() as u32)).unwrap();
        let mutant_at = |index| {
            let (operator, replacement) = definition.replacement_at(index)?;
            let text = definition.mutant(index, operator, replacement).mutated_text();
            Some(String::from_utf8_lossy(&text[definition.body[0].span.start as usize..]).into_owned())
        };
        (0..definition.body.len()).filter_map(mutant_at).collect()
    }

    #[test]
    fn each_operator_and_integer_gets_one_mutant() {
        assert_eq!(mutated("#define MAX(a, b) ((a) > (b) ? (a) : (b))"), ["((a) >= (b) ? (a) : (b))"]);
        assert_eq!(mutated("# define SIZE (0xFu*017)"), ["(0x10u*017)", "(0xFu/017)", "(0xFu*020)"]);
        assert_eq!(mutated("#define LESS(a) a+-b"), ["a- -b"]);
    }

    #[test]
    fn what_only_looks_like_an_operation_is_left_alone() {
        for body in ["do { T *p = (T)&x; } while (0)", "return -x", "(char *)*p", "name##1", "1.5f", "\"a + 1\""] {
            assert_eq!(mutated(&format!("#define M(x) {body}")), [""; 0], "{body}");
        }
    }
}
