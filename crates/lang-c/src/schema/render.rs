//! Writes a schema as C. `runtime/prelude.h` defines the macros that it uses.

use std::collections::{BTreeSet, btree_map};
use std::iter::Peekable;
use std::ops::Range;
use std::sync::LazyLock;

use crate::operators::TRAP;
use regex::Regex;
use sievert_model::source::{BYTE_ORDER_MARK, Span};
use sievert_model::switch::{FIRST_MUTANT, ORIGINAL};

use super::host::{Form, Host};
use super::{Alternative, Schema, Site, steps};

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

/// The same for C++, whose errors come with long lists of what was tried and where it was called from.
pub fn suspects_in_cpp(errors: &str) -> BTreeSet<usize> {
    // The last two are how gcc and clang say that a `constexpr` function was being evaluated.
    let is_at_fault =
        |line: &&str| ["error: ", "' expansion of '", "note: in call to "].iter().any(|sign| line.contains(sign));
    let at_fault: BTreeSet<usize> = errors.lines().filter(is_at_fault).flat_map(suspects).collect();
    if at_fault.is_empty() { suspects(errors) } else { at_fault }
}

impl Schema {
    /// With `labelled`, `#line` gives each piece the names of its mutants, so that a compiler's errors name them too.
    pub fn text(&self, labelled: bool) -> Vec<u8> {
        let mut writer = Writer { schema: self, labelled, sites: self.sites.iter().peekable(), out: Vec::new() };
        let start = if self.source.text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        writer.original(Span::new(start as u32, self.source.text.len() as u32));
        let declarations: Vec<u8> = self.declarations.iter().flatten().copied().collect();
        [PRELUDE.as_bytes(), &declarations, b"\n#line 1\n", &steps::counted(&writer.out, self.has_cpp)].concat()
    }
}

struct Writer<'a> {
    schema: &'a Schema,
    labelled: bool,
    /// The sites that are yet to be written: in source order, outer before inner.
    sites: Peekable<btree_map::Iter<'a, Host, Site>>,
    out: Vec<u8>,
}

/// How to write a choice between copies: as `if (a) x else y`, or as `a ? x : y`.
struct Syntax<'a> {
    before_test: &'a str,
    after_test: &'a str,
    otherwise: &'a str,
    before_copy: &'a str,
    after_copy: &'a str,
}

impl<'a> Syntax<'a> {
    fn of_statement(before_copy: &'a str) -> Self {
        Self { before_test: "if (", after_test: ") ", otherwise: " else ", before_copy, after_copy: " }" }
    }

    fn of_expression(before_copy: &'a str, after_copy: &'a str) -> Self {
        Self { before_test: "", after_test: " ? ", otherwise: " : ", before_copy, after_copy }
    }
}

impl<'a> Writer<'a> {
    fn put(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    fn source(&self, span: Span) -> &'a [u8] {
        self.schema.source.slice(span)
    }

    /// Writes the source text of `span`, with the sites inside it.
    fn original(&mut self, span: Span) {
        let mut done = span.start;
        while let Some((host, site)) = self.sites.next_if(|(host, _)| span.contains(host.span())) {
            self.put(self.source(Span::new(done, host.span().start)));
            self.label(site.alternatives.iter().flat_map(|alternative| &alternative.mutants));
            match &host.form {
                Form::Body(labels) => self.body(host, site, labels),
                Form::Statement(labels) => self.statement(host, site, labels),
                Form::ExpressionStatement if !site.has_followers => self.expression_statement(host, site),
                _ if host.shared.is_some() => self.expression_with_shared_operand(host, site),
                _ => self.expression(host, site),
            }
            done = host.span().end;
            if self.schema.has_cpp && span.end as usize == self.schema.source.text.len() {
                // What follows a function is no mutant's fault.
                self.label(std::iter::empty());
            }
        }
        self.put(self.source(Span::new(done, span.end)));
    }

    /// A body that is optional becomes a call into the runtime, in a unit that defines its macro.
    fn body(&mut self, host: &Host, site: &Site, labels: &[String]) {
        if self.schema.has_cpp && site.alternatives.is_empty() && self.source(host.span()).starts_with(b"{") {
            // gcc builds a returned object in place only if it is declared in the outermost block.
            self.put(format!("{{ __SV_ENTER({}); ", site.number));
            self.original(Span::new(host.span().start + 1, host.span().end));
            return;
        }
        let Some(name) = self.schema.optional.get(&host.span()) else {
            self.statement(host, site, labels);
            return;
        };
        let line_breaks = self.source(host.span()).iter().filter(|byte| **byte == b'\n').count();
        self.put(format!("\n#ifdef {name}\n{{ __sievert_miss_body(); }}\n#else\n#line {}\n", host.line));
        self.statement(host, site, labels);
        self.put(format!("\n#endif\n#line {}\n", host.line as usize + line_breaks));
    }

    /// Writes `{ if (on) { chosen copy } else original }`.
    fn statement(&mut self, host: &Host, site: &Site, labels: &[String]) {
        self.put("{ ");
        let is_body = matches!(host.form, Form::Body(_));
        if is_body {
            self.put(format!("__SV_ENTER({}); ", site.number));
        } else if site.alternatives.is_empty() {
            self.put(format!("{}; ", check("REACH", host, site)));
        }
        if !site.alternatives.is_empty() {
            // Each copy declares its labels as its own; the original keeps the function's.
            let open =
                if labels.is_empty() { "{ ".to_owned() } else { format!("{{ __label__ {}; ", labels.join(", ")) };
            // Entering a body has already asked the runtime about its site.
            let is_on = if is_body {
                format!("__sievert_state[{}] > {ORIGINAL}", site.number)
            } else {
                check("ON", host, site)
            };
            self.put(format!("if ({is_on}) {{ "));
            self.choice(host, site, 0..site.alternatives.len(), &Syntax::of_statement(&open));
            self.put(" } else ");
            self.reset_line(host);
        }
        self.original(host.span());
        self.put(" }");
    }

    /// Writes `({ left = operand; the choice between the copies; })`.
    ///
    /// The operand is often such a host again. The variables of that whole chain are declared side by side, from the
    /// innermost, since compilers limit how deep brackets may nest.
    fn expression_with_shared_operand(&mut self, host: &'a Host, site: &'a Site) {
        let operand_of = |host: &Host| Span::new(host.span().start, host.repeated().start);
        let mut chain = vec![(host, site)];
        let mut operand = operand_of(host);
        while let Some((inner, site)) = self.sites.next_if(|(next, _)| next.shared.is_some() && next.span() == operand)
        {
            chain.push((inner, site));
            operand = operand_of(inner);
        }
        self.put("({ ");
        let mut inner: Option<(&Host, &Site)> = None;
        for (host, site) in chain.into_iter().rev() {
            self.put(format!("__auto_type {} = ", site.variable()));
            match inner {
                Some((host, site)) => self.expression(host, site),
                None => self.original(operand),
            }
            self.put("; ");
            inner = Some((host, site));
        }
        self.expression(host, site);
        self.put("; })");
    }

    /// Writes what stands for the host's shared operand, if it has one.
    fn variable(&mut self, host: &Host, site: &Site) {
        if host.shared.is_some() {
            self.put(site.variable() + " ");
        }
    }

    fn expression(&mut self, host: &Host, site: &Site) {
        if site.has_followers {
            self.followed_expression(host, site);
            return;
        }
        let open = format!("{}(", conversion(&host.form));
        self.conditional(host, site, &Syntax::of_expression(&open, ")"), host.repeated());
    }

    /// Each copy brings its own semicolon, so it stands in a statement expression.
    fn expression_statement(&mut self, host: &Host, site: &Site) {
        let without_semicolon = Span::new(host.span().start, host.span().end - 1);
        self.conditional(host, site, &Syntax::of_expression("(void) ({ ", " })"), without_semicolon);
        self.put(";");
    }

    /// Writes `(on ? chosen copy : original)`.
    fn conditional(&mut self, host: &Host, site: &Site, syntax: &Syntax, original: Span) {
        let cast = conversion(&host.form);
        if site.alternatives.is_empty() {
            self.put(format!("({}, {cast}(", check("REACH", host, site)));
        } else {
            self.put(format!("({} ? ", check("ON", host, site)));
            self.choice(host, site, 0..site.alternatives.len(), syntax);
            self.put(format!(" : {cast}("));
            self.reset_line(host);
        }
        self.variable(host, site);
        self.original(original);
        self.put("))");
    }

    /// Writes a loop in which the runtime asks for the value of each copy that it wants to compare.
    fn followed_expression(&mut self, host: &Host, site: &Site) {
        let cast = conversion(&host.form);
        let ty = if let Form::Value(ty) = host.form { ty } else { "int" };
        let number = site.number;
        self.put(format!("({{ {ty} __sv_v[2]; __SV_WATCHED({number}) && ({{ __SV_EACH({number}) {{ "));
        self.put(format!("case {ORIGINAL}: __sv_v[0] = {cast}("));
        self.variable(host, site);
        self.put(self.source(host.repeated()));
        for (alternative, case) in site.alternatives.iter().zip(FIRST_MUTANT..) {
            self.put(format!("); break; case {case}: __sv_v[0] = {cast}("));
            // A follower's trap must not end the run that it follows.
            let text = TRAPS.replace_all(&alternative.text, b"__SV_TRAP".as_slice());
            self.start_copy(host, alternative);
            self.put(text);
        }
        self.put(format!("); }} __sv_k; }}) ? __sv_v[0] : {cast}("));
        self.reset_line(host);
        self.variable(host, site);
        self.original(host.repeated());
        self.put("); })");
    }

    /// Writes a balanced tree of tests that picks one of the alternatives in `range`.
    fn choice(&mut self, host: &Host, site: &Site, range: Range<usize>, syntax: &Syntax) {
        if range.len() == 1 {
            let alternative = &site.alternatives[range.start];
            self.put(syntax.before_copy);
            self.start_copy(host, alternative);
            self.put(&alternative.text);
            self.put(syntax.after_copy);
            return;
        }
        let middle = range.start + range.len() / 2;
        self.put(syntax.before_test);
        self.put(format!("__sievert_state[{}] < {}", site.number, usize::from(FIRST_MUTANT) + middle));
        self.put(syntax.after_test);
        self.choice(host, site, range.start..middle, syntax);
        self.put(syntax.otherwise);
        self.choice(host, site, middle..range.end, syntax);
    }

    fn start_copy(&mut self, host: &Host, alternative: &Alternative) {
        self.reset_line(host);
        self.label(alternative.mutants.iter());
    }

    /// Gives the next copy of a host that spans lines the line numbers of the original.
    fn reset_line(&mut self, host: &Host) {
        if self.source(host.repeated()).contains(&b'\n') {
            let line = host.shared.map_or(host.line, |shared| shared.line);
            self.put(format!("\n#line {line}\n"));
        }
    }

    /// In a labelled schema, names the text that follows after `mutants`, in the form that `suspects` reads.
    fn label<'m>(&mut self, mutants: impl Iterator<Item = &'m usize>) {
        if self.labelled {
            let numbers: String = mutants.map(|number| format!("-{number}")).collect();
            self.put(format!("\n#line 1 \"sievert-mutants{numbers}\"\n"));
        }
    }
}

/// A use of the macro `__SV_ON` or `__SV_REACH`.
fn check(name: &str, host: &Host, site: &Site) -> String {
    let variant = if host.is_in_constexpr { "_IN_CONSTEXPR" } else { "" };
    format!("__SV_{name}{variant}({})", site.number)
}

/// What gives every copy of an expression the same type.
fn conversion(form: &Form) -> String {
    match form {
        Form::Tested => "!!".to_owned(),
        Form::Value(ty) => format!("({ty})"),
        Form::Unconverted => String::new(),
        _ => "(void)".to_owned(),
    }
}
