//! Makes the mutants of one file from its pack's queries.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tree_sitter::{Language, Node, Parser, Query, Tree};

use super::syntax::{Leaves, captures, span};
use super::{Pack, PackOperator, grammar};
use sievert_model::mutant::{self, Edit, Mutant, MutantId};
use sievert_model::source::{Source, Span, skip_mark};

/// A pack with its grammar loaded and its queries compiled.
pub struct Mutator<'a> {
    language: Language,
    functions: Query,
    constants: Query,
    operators: Vec<CompiledOperator<'a>>,
}

struct CompiledOperator<'a> {
    definition: &'a PackOperator,
    name: Arc<str>,
    query: Query,
}

/// What one file yields.
#[derive(Default)]
pub struct FileMutants {
    /// In source order.
    pub mutants: Vec<Mutant>,
    /// The reason for each mutant that was left out.
    pub skipped: Vec<&'static str>,
    pub functions: Vec<String>,
    /// The lines of the functions that the grammar cannot read.
    pub unreadable: Vec<u32>,
}

/// A function that the grammar can read.
struct Function {
    span: Span,
    name: Arc<str>,
    /// How many functions of its name come before it, as methods of other types may.
    earlier_namesakes: usize,
}

/// What is learnt about a file before any operator is applied to it.
struct ParsedFile<'a> {
    source: &'a Arc<Source>,
    leaves: Leaves,
    functions: BTreeMap<Span, Function>,
    /// The parts in which a change would not compile.
    constants: Vec<Span>,
    /// The lines and functions that skip comments exclude.
    excluded: Vec<Span>,
}

/// A place that an operator's query has found.
struct MatchedSite<'a> {
    /// The text that reports show.
    whole: Span,
    /// The part of it that is replaced.
    token: Span,
    function: &'a Function,
}

impl<'a> Mutator<'a> {
    pub fn new(pack: &'a Pack) -> Result<Self, String> {
        let language = grammar::load(&pack.grammar, &pack.name)?;
        // This refuses a grammar that was made for another version of tree-sitter.
        Parser::new().set_language(&language).map_err(|error| error.to_string())?;
        let functions = compile_query(&language, "`functions`", &pack.functions, &["function", "name"])?;
        let constants = compile_query(&language, "`constants`", &pack.constants, &["constant"])?;
        let mut operators = Vec::new();
        for definition in &pack.operators {
            definition.check_replacements()?;
            let description = format!("the query of {}", definition.name);
            let query = compile_query(&language, &description, &definition.query, &["site"])?;
            operators.push(CompiledOperator { definition, name: definition.name.as_str().into(), query });
        }
        Ok(Self { language, functions, constants, operators })
    }

    fn parse(&self, source: &Source) -> Tree {
        let mut parser = Parser::new();
        parser.set_language(&self.language).expect("`new` has tried the grammar");
        parser.parse(&source.text[..], None).expect("nothing cancels a parse")
    }

    /// The tokens of code in `source`.
    pub fn tokens(&self, source: &Source) -> Vec<Span> {
        Leaves::of(self.parse(source).root_node()).code
    }

    pub fn generate(&self, source: &Arc<Source>) -> FileMutants {
        let tree = self.parse(source);
        let root = tree.root_node();

        let mut found = FileMutants::default();
        let file = self.read_file(source, root, &mut found);
        // Two patterns of a query may find the same place.
        let mut seen = HashSet::new();
        for operator in &self.operators {
            for site in file.sites(&operator.query, root) {
                for replacement in operator.definition.replacements(source.slice(site.token)) {
                    let Some(mutant) = file.mutant(&operator.name, &site, replacement) else { continue };
                    if !seen.insert(mutant.id) {
                        continue;
                    }
                    match file.reason_to_skip(&site) {
                        Some(reason) => found.skipped.push(reason),
                        None => found.mutants.push(mutant),
                    }
                }
            }
        }
        found.mutants.sort_by(|a, b| a.order().cmp(&b.order()).then(a.edit.span.cmp(&b.edit.span)));
        found
    }

    fn read_file<'s>(&self, source: &'s Arc<Source>, root: Node, found: &mut FileMutants) -> ParsedFile<'s> {
        let constants = captures(&self.constants, root, &source.text, ["constant"]);
        let mut file = ParsedFile {
            source,
            leaves: Leaves::of(root),
            functions: self.find_functions(source, root, found),
            constants: constants.into_iter().filter_map(|[constant]| constant.map(span)).collect(),
            excluded: Vec::new(),
        };
        file.excluded = file.leaves.comments.iter().filter_map(|comment| file.excluded_by(*comment)).collect();
        file
    }

    /// Also enters in `found` the names of the functions, and the lines of those that cannot be read.
    fn find_functions(&self, source: &Source, root: Node, found: &mut FileMutants) -> BTreeMap<Span, Function> {
        let mut functions = BTreeMap::new();
        for captured in captures(&self.functions, root, &source.text, ["function", "name"]) {
            let [Some(function), Some(name)] = captured else { continue };
            let whole = span(function);
            if function.has_error() {
                found.unreadable.push(source.line(whole.start));
                continue;
            }
            let name = String::from_utf8_lossy(source.slice(span(name))).into_owned();
            let earlier_namesakes = found.functions.iter().filter(|earlier| **earlier == name).count();
            functions.insert(whole, Function { span: whole, name: name.as_str().into(), earlier_namesakes });
            found.functions.push(name);
        }
        // If an error hides even where the functions are, the file is reported by its first line.
        if root.has_error() && functions.is_empty() && found.unreadable.is_empty() {
            found.unreadable.push(1);
        }
        functions
    }
}

/// Compiles the query `text`, which must be empty or capture all of `needed`. Messages call it by `description`.
fn compile_query(language: &Language, description: &str, text: &str, needed: &[&str]) -> Result<Query, String> {
    let query = Query::new(language, text).map_err(|error| format!("in {description}: {error}"))?;
    if text.is_empty() {
        return Ok(query);
    }
    match needed.iter().find(|name| query.capture_index_for_name(name).is_none()) {
        Some(missing) => Err(format!("{description} captures no @{missing}")),
        None => Ok(query),
    }
}

impl ParsedFile<'_> {
    /// The innermost function that holds `inner`.
    fn function_around(&self, inner: Span) -> Option<&Function> {
        let starting_no_later = self.functions.range(..Span::at(inner.start + 1));
        starting_no_later.map(|(_, function)| function).rfind(|function| function.span.contains(inner))
    }

    /// The line or function that a comment excludes, if it is a skip comment.
    fn excluded_by(&self, comment: Span) -> Option<Span> {
        let skips_function = skip_mark(self.source.slice(comment))?;
        let token = self.marked_token(comment)?;
        if skips_function {
            return Some(self.function_around(token)?.span);
        }
        let line = self.source.line(token.start);
        Some(self.source.lines(line, line))
    }

    /// A comment applies to the code on its line or, when it stands alone, to the code below it.
    fn marked_token(&self, comment: Span) -> Option<Span> {
        let (before, after) = self.leaves.code.split_at(self.leaves.count_before(comment.start));
        let line = self.source.line(comment.start);
        let beside = before.last().filter(|token| self.source.line(token.start) == line);
        beside.or(after.first()).copied()
    }

    /// What an operator's query finds inside functions.
    fn sites(&self, query: &Query, root: Node) -> Vec<MatchedSite<'_>> {
        let mut sites = Vec::new();
        for [site, token] in captures(query, root, &self.source.text, ["site", "token"]) {
            let Some(whole) = site.map(span) else { continue };
            let Some(function) = self.function_around(whole) else { continue };
            let token = token.map(span).filter(|token| whole.contains(*token)).unwrap_or(whole);
            sites.push(MatchedSite { whole, token, function });
        }
        sites
    }

    /// `None` if the replacement would add lines, or change nothing.
    fn mutant(&self, operator: &Arc<str>, site: &MatchedSite, replacement: Vec<u8>) -> Option<Mutant> {
        let old_text = self.source.slice(site.whole);
        let mut new_text = mutant::apply(&self.source.text, site.whole, [&Edit::new(site.token, replacement)]);
        // Lost line breaks are put back, so that later lines keep their numbers.
        let lost_breaks = count_line_breaks(old_text).checked_sub(count_line_breaks(&new_text))?;
        new_text.extend(std::iter::repeat_n(b'\n', lost_breaks));
        if new_text == old_text {
            return None;
        }
        Some(Mutant {
            id: self.mutant_id(operator, site, &new_text),
            operator: operator.clone(),
            source: self.source.clone(),
            function: site.function.name.clone(),
            edit: Edit::new(site.whole, new_text),
            support: Vec::new(),
            in_second_half: false,
        })
    }

    /// The id counts tokens from the start of the function and ignores white space, so that it survives reformatting
    /// and changes to other functions. Users store ids, so what is hashed must never change.
    fn mutant_id(&self, operator: &str, site: &MatchedSite, new_text: &[u8]) -> MutantId {
        let Function { span, name, earlier_namesakes } = site.function;
        let position = self.leaves.count_before(site.token.start) - self.leaves.count_before(span.start);
        let path = &self.source.path;
        let mut identity = format!("{path}\0{name}\0{earlier_namesakes}\0{operator}\0{position}\0").into_bytes();
        identity.extend(new_text.iter().filter(|byte| !byte.is_ascii_whitespace()));
        MutantId::from_hash(&blake3::hash(&identity))
    }

    fn reason_to_skip(&self, site: &MatchedSite) -> Option<&'static str> {
        if self.constants.iter().any(|constant| constant.contains(site.whole)) {
            Some("constant expression")
        } else if self.excluded.iter().any(|excluded| excluded.holds(site.token.start)) {
            Some("skip comment")
        } else {
            None
        }
    }
}

fn count_line_breaks(text: &[u8]) -> usize {
    text.iter().filter(|byte| **byte == b'\n').count()
}
