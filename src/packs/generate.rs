//! Makes the mutants of one file from its pack's queries.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use tree_sitter::{Language, Node, Parser, Query, QueryCursor, StreamingIterator};

use super::{Operator, Pack, grammar};
use crate::model::mutant::{self, Edit, Mutant, MutantId};
use crate::model::source::{Source, Span, skip_mark};

pub struct Mutator<'a> {
    language: Language,
    functions: Query,
    constants: Query,
    operators: Vec<(&'a Operator, Query)>,
}

#[derive(Default)]
pub struct Harvest {
    /// In source order.
    pub mutants: Vec<Mutant>,
    /// The reason for each mutant that was left out.
    pub skipped: Vec<&'static str>,
    pub functions: Vec<String>,
    /// The lines of the functions that the grammar cannot read.
    pub unreadable: Vec<u32>,
}

fn span(node: Node) -> Span {
    Span::new(node.start_byte() as u32, node.end_byte() as u32)
}

/// For each match, the nodes that it captures under `names`.
fn captures<'t, const N: usize>(
    query: &Query,
    root: Node<'t>,
    text: &[u8],
    names: [&str; N],
) -> Vec<[Option<Node<'t>>; N]> {
    let (mut cursor, mut all) = (QueryCursor::new(), Vec::new());
    let mut matches = cursor.matches(query, root, text);
    while let Some(found) = matches.next() {
        all.push(names.map(|name| found.nodes_for_capture_index(query.capture_index_for_name(name)?).next()));
    }
    all
}

/// The file's tokens, in order, apart from the comments that come second.
fn leaves(root: Node) -> (Vec<Span>, Vec<Span>) {
    let (mut code, mut comments, mut cursor) = (Vec::new(), Vec::new(), root.walk());
    loop {
        if cursor.node().is_extra() {
            comments.push(span(cursor.node()));
        } else if cursor.goto_first_child() {
            continue;
        } else {
            code.push(span(cursor.node()));
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return (code, comments);
            }
        }
    }
}

impl Operator {
    fn replacements(&self, old: &[u8]) -> Vec<Vec<u8>> {
        let text = String::from_utf8_lossy(old).to_lowercase();
        let swapped = self.swap.get(&text).into_iter().flatten().map(|new| new.clone().into_bytes());
        let filled = self.with.iter().map(|with| with.split("{}").map(str::as_bytes).collect::<Vec<_>>().join(old));
        // A leading zero can mean another base, and a sign can change how the text parses.
        let number = text.parse::<i64>().ok().filter(|number| number.to_string() == text);
        let sums = self.add.iter().filter_map(|amount| number?.checked_add(*amount)).filter(|sum| *sum >= 0);
        swapped.chain(filled).chain(sums.map(|sum| sum.to_string().into_bytes())).collect()
    }
}

impl<'a> Mutator<'a> {
    pub fn new(pack: &'a Pack) -> Result<Self, String> {
        let language = grammar::load(&pack.grammar, &pack.name)?;
        Parser::new().set_language(&language).map_err(|error| error.to_string())?;
        let query = |what: &str, text: &str, needed: &[&str]| {
            let query = Query::new(&language, text).map_err(|error| format!("in {what}: {error}"))?;
            match needed.iter().find(|name| !text.is_empty() && query.capture_index_for_name(name).is_none()) {
                Some(name) => Err(format!("{what} captures no @{name}")),
                None => Ok(query),
            }
        };
        let operator = |operator: &'a Operator| match operator
            .with
            .iter()
            .chain(operator.swap.values().flatten())
            .any(|new| new.contains('\n'))
        {
            true => Err(format!("a replacement of {} has a line break", operator.name)),
            false => Ok((operator, query(&format!("the query of {}", operator.name), &operator.query, &["site"])?)),
        };
        Ok(Self {
            functions: query("`functions`", &pack.functions, &["function", "name"])?,
            constants: query("`constants`", &pack.constants, &["constant"])?,
            operators: pack.operators.iter().map(operator).collect::<Result<_, _>>()?,
            language,
        })
    }

    pub fn generate(&self, source: &Arc<Source>) -> Harvest {
        let (mut parser, text, mut harvest) = (Parser::new(), &source.text[..], Harvest::default());
        parser.set_language(&self.language).expect("`new` has tried the grammar");
        let tree = parser.parse(text, None).expect("nothing cancels a parse");
        let (root, (code, comments)) = (tree.root_node(), leaves(tree.root_node()));
        let ordinal = |offset: u32| code.partition_point(|token| token.start < offset);

        // By span: its name, and how many of that name come before it.
        let mut functions: BTreeMap<Span, (Arc<str>, usize)> = BTreeMap::new();
        for [function, name] in captures(&self.functions, root, text, ["function", "name"]) {
            let Some((function, name)) = function.zip(name) else { continue };
            let name = String::from_utf8_lossy(source.slice(span(name))).into_owned();
            if function.has_error() {
                harvest.unreadable.push(source.line(span(function).start));
                continue;
            }
            functions.insert(
                span(function),
                (name.as_str().into(), harvest.functions.iter().filter(|it| **it == name).count()),
            );
            harvest.functions.push(name);
        }
        harvest
            .unreadable
            .extend((root.has_error() && harvest.unreadable.is_empty() && functions.is_empty()).then_some(1));
        let enclosing =
            |inner: Span| functions.range(..Span::at(inner.start + 1)).rfind(|(outer, _)| outer.contains(inner));
        let constants: Vec<Span> =
            captures(&self.constants, root, text, ["constant"]).into_iter().flatten().flatten().map(span).collect();

        let mut excluded: Vec<Span> = Vec::new();
        for comment in comments {
            let Some(is_function) = skip_mark(source.slice(comment)) else { continue };
            let (next, line) = (ordinal(comment.start), source.line(comment.start));
            let beside = next.checked_sub(1).map(|at| code[at]).filter(|token| source.line(token.start) == line);
            let Some(token) = beside.or(code.get(next).copied()) else { continue };
            let line = source.lines(source.line(token.start), source.line(token.start));
            excluded.extend(if is_function { enclosing(token).map(|(span, _)| *span) } else { Some(line) });
        }

        let mut seen = HashSet::new();
        for (operator, query) in &self.operators {
            let name: Arc<str> = operator.name.as_str().into();
            for [site, token] in captures(query, root, text, ["site", "token"]) {
                let Some(site) = site.map(span) else { continue };
                let token = token.map(span).filter(|token| site.contains(*token)).unwrap_or(site);
                let Some((outer, (function, namesakes))) = enclosing(site) else { continue };
                for new in operator.replacements(source.slice(token)) {
                    let mut new = mutant::apply(text, site, [&Edit::new(token, new)]);
                    let breaks = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
                    let Some(lost) = breaks(source.slice(site)).checked_sub(breaks(&new)) else { continue };
                    let words: Vec<u8> = new.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
                    let place = ordinal(token.start) - ordinal(outer.start);
                    let identity = format!("{}\0{function}\0{namesakes}\0{name}\0{place}\0", source.path);
                    let id = MutantId::from_hash(&blake3::hash(&[identity.as_bytes(), &words].concat()));
                    new.extend(std::iter::repeat_n(b'\n', lost));
                    match () {
                        _ if new == source.slice(site) || !seen.insert(id) => {}
                        _ if constants.iter().any(|constant| constant.contains(site)) => {
                            harvest.skipped.push("constant expression")
                        }
                        _ if excluded.iter().any(|excluded| excluded.holds(token.start)) => {
                            harvest.skipped.push("skip comment")
                        }
                        _ => {
                            let (operator, source, function, edit) =
                                (name.clone(), source.clone(), function.clone(), Edit::new(site, new));
                            harvest.mutants.push(Mutant {
                                id,
                                operator,
                                source,
                                function,
                                edit,
                                support: Vec::new(),
                                is_local: false,
                            });
                        }
                    }
                }
            }
        }
        harvest.mutants.sort_by(|a, b| (a.order(), a.edit.span).cmp(&(b.order(), b.edit.span)));
        harvest
    }
}
