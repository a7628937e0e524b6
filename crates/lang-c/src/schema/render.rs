//! Writes a schema as C. `runtime/prelude.h` defines the macros that it uses.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::iter::Peekable;
use std::sync::LazyLock;

use regex::Regex;

use super::host::{Form, Host};
use super::{Alternative, Schema, Site, steps};
use sievert_model::mutant::TRAP;
use sievert_model::source::{BYTE_ORDER_MARK, Span};
use sievert_model::switch::{FIRST_MUTANT, ORIGINAL};

const PRELUDE: &str = include_str!("../../runtime/prelude.h");

static TRAPS: LazyLock<regex::bytes::Regex> =
    LazyLock::new(|| regex::bytes::Regex::new(&regex::escape(TRAP)).expect("an escaped pattern"));

/// The mutants that a compiler's errors blame, when it compiled `Schema::text(true)`.
pub fn suspects(errors: &str) -> BTreeSet<usize> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"sievert-mutants((?:-\d+)+):\d").expect("a fixed pattern"));
    let lists = LABEL.captures_iter(errors).filter_map(|label| label.get(1));
    lists.flat_map(|list| list.as_str().split('-').filter_map(|number| number.parse().ok())).collect()
}

impl Schema {
    /// With `labelled`, `#line` gives each piece the names of its mutants, so that a compiler's errors name them too.
    pub fn text(&self, labelled: bool) -> Vec<u8> {
        let (text, optional, sites) = (&self.source.text, &self.optional, self.sites.iter().peekable());
        let mut writer = Writer { text, optional, out: Vec::new(), labelled, sites };
        let start = if self.source.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        writer.original(Span::new(start as u32, self.source.text.len() as u32));
        let declarations: Vec<u8> = self.declarations.iter().flatten().copied().collect();
        [PRELUDE.as_bytes(), &declarations, b"\n#line 1\n", &steps::counted(&writer.out)].concat()
    }
}

struct Writer<'a, I: Iterator> {
    text: &'a [u8],
    optional: &'a HashMap<Span, String>,
    out: Vec<u8>,
    labelled: bool,
    /// In source order, outer before inner.
    sites: Peekable<I>,
}

/// Writes to a vector, which cannot fail.
macro_rules! put {
    ($writer:expr, $($format:tt)*) => { write!($writer.out, $($format)*).expect("a vector grows") };
}

impl<'a, I: Iterator<Item = (&'a Host, &'a Site)>> Writer<'a, I> {
    /// The source text of `span`, with the sites inside it.
    fn original(&mut self, span: Span) {
        let mut done = span.start;
        while let Some((host, site)) = self.sites.next_if(|(host, _)| span.contains(host.span())) {
            self.out.extend_from_slice(&self.text[done as usize..host.span().start as usize]);
            self.label(site.alternatives.iter().flat_map(|alternative| &alternative.mutants));
            match &host.form {
                Form::Body(labels) if self.optional.contains_key(&host.span()) => {
                    self.optional_body(host, site, labels)
                }
                Form::Body(labels) | Form::Statement(labels) => self.statement(host, site, labels),
                _ if site.has_followers => self.followed_expression(host, site),
                _ => self.expression(host, site),
            }
            done = host.span().end;
        }
        self.out.extend_from_slice(&self.text[done as usize..span.end as usize]);
    }

    fn optional_body(&mut self, host: &Host, site: &Site, labels: &[String]) {
        let (optional, text) = (self.optional, self.text);
        let (name, breaks) = (&optional[&host.span()], text[host.span().range()].iter().filter(|byte| **byte == b'\n'));
        put!(self, "\n#ifdef {name}\n{{ __sievert_miss_body(); }}\n#else\n#line {}\n", host.line);
        self.statement(host, site, labels);
        put!(self, "\n#endif\n#line {}\n", host.line as usize + breaks.count());
    }

    fn statement(&mut self, host: &Host, site: &Site, labels: &[String]) {
        let (number, step) = (site.number, if matches!(host.form, Form::Body(_)) { "__SV_ENTER; " } else { "" });
        if site.alternatives.is_empty() {
            put!(self, "{{ {step}__SV_REACH({number}); ");
        } else {
            // Each copy declares its labels as its own; the original keeps the function's.
            let open =
                if labels.is_empty() { "{ ".to_owned() } else { format!("{{ __label__ {}; ", labels.join(", ")) };
            put!(self, "{{ {step}if (__SV_ON({number})) {{ ");
            self.choice(
                host,
                site,
                0..site.alternatives.len(),
                &Syntax { test: ("if (", ") "), otherwise: " else ", copy: (&open, " }") },
            );
            put!(self, " }} else ");
            self.line(host);
        }
        self.original(host.span());
        put!(self, " }}");
    }

    /// `(on ? (chosen copy) : (original))`.
    fn expression(&mut self, host: &Host, site: &Site) {
        let (number, cast) = (site.number, conversion(&host.form));
        let is_statement = host.form == Form::ExpressionStatement;
        if site.alternatives.is_empty() {
            put!(self, "(__SV_REACH({number}), {cast}(");
        } else {
            put!(self, "(__SV_ON({number}) ? ");
            let open = if is_statement { "(void) ({ ".to_owned() } else { format!("{cast}(") };
            let copy = (open.as_str(), if is_statement { " })" } else { ")" });
            self.choice(host, site, 0..site.alternatives.len(), &Syntax { test: ("", " ? "), otherwise: " : ", copy });
            put!(self, " : {cast}(");
            self.line(host);
        }
        self.original(Span::new(host.span().start, host.span().end - u32::from(is_statement)));
        put!(self, ")){}", if is_statement { ";" } else { "" });
    }

    /// A loop in which the runtime asks for the value of each copy that it wants to compare.
    fn followed_expression(&mut self, host: &Host, site: &Site) {
        let (number, cast) = (site.number, conversion(&host.form));
        let ty = if let Form::Value(ty) = host.form { ty } else { "int" };
        put!(self, "({{ __SV_EACH({number}, {ty}) {{ case {ORIGINAL}: __sv_v[0] = {cast}(");
        self.out.extend_from_slice(&self.text[host.span().range()]);
        for (alternative, case) in site.alternatives.iter().zip(FIRST_MUTANT..) {
            put!(self, "); break; case {case}: __sv_v[0] = {cast}(");
            let start = self.out.len();
            self.copy(host, alternative);
            let copy = TRAPS.replace_all(&self.out[start..], b"__SV_TRAP".as_slice()).into_owned();
            self.out.splice(start.., copy);
        }
        put!(self, "); }} __sv_k ? __sv_v[0] : {cast}(");
        self.line(host);
        self.original(host.span());
        put!(self, "); }})");
    }

    /// A balanced tree of tests that picks one of the alternatives in `range`.
    fn choice(&mut self, host: &Host, site: &Site, range: std::ops::Range<usize>, syntax: &Syntax) {
        if range.len() == 1 {
            put!(self, "{}", syntax.copy.0);
            self.copy(host, &site.alternatives[range.start]);
            return put!(self, "{}", syntax.copy.1);
        }
        let middle = range.start + range.len() / 2;
        put!(
            self,
            "{}__sievert_state[{}] < {}{}",
            syntax.test.0,
            site.number,
            usize::from(FIRST_MUTANT) + middle,
            syntax.test.1
        );
        self.choice(host, site, range.start..middle, syntax);
        put!(self, "{}", syntax.otherwise);
        self.choice(host, site, middle..range.end, syntax);
    }

    fn copy(&mut self, host: &Host, alternative: &Alternative) {
        self.line(host);
        self.label(alternative.mutants.iter());
        self.out.extend_from_slice(&alternative.text);
    }

    /// Gives the next copy of a host that spans lines the line numbers of the original.
    fn line(&mut self, host: &Host) {
        if self.text[host.span().range()].contains(&b'\n') {
            put!(self, "\n#line {}\n", host.line);
        }
    }

    fn label<'m>(&mut self, mutants: impl Iterator<Item = &'m usize>) {
        if self.labelled {
            put!(
                self,
                "\n#line 1 \"sievert-mutants{}\"\n",
                mutants.map(|number| format!("-{number}")).collect::<String>()
            );
        }
    }
}

/// The pieces of `if (a) x else y` or of `a ? x : y`.
struct Syntax<'a> {
    test: (&'a str, &'a str),
    otherwise: &'a str,
    copy: (&'a str, &'a str),
}

/// What gives every copy of an expression the same type.
fn conversion(form: &Form) -> String {
    match form {
        Form::Tested => "!!".to_owned(),
        Form::Value(ty) => format!("({ty})"),
        _ => "(void)".to_owned(),
    }
}
