//! Reads the units of C++, and parses each at most once.
//!
//! A file is viewed once for each standard, and each text that the preprocessor makes of it. A unit that owes no view is
//! parsed only if it may instantiate a mutated template, or evaluate a mutated function or default value at compile time.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::MutexGuard;

use anyhow::Result;
use rayon::prelude::*;
use sievert_model::source::Span;
use sievert_project::compile::UnitLanguage;

use super::{CFile, Reader, Survey};
use crate::cpp::CppFunction;
use crate::lexer::{self, words};
use crate::parse::{self, Disputes, Findings, View};
use crate::preprocessed::Meaning;
use crate::preprocessed::lines::{Body, UnitLines};
use crate::tree::{Place, Tree};

const MODULE: &str = "C++ module";

/// A file, and a checksum of what the preprocessor makes of it and of the standard under which it is read.
type Way<'a> = (&'a PathBuf, u64);

/// What the parse of one unit has given.
#[derive(Default)]
struct Harvest {
    views: Vec<View>,
    findings: Findings,
}

impl Reader<'_> {
    pub(super) fn disputes(&self) -> MutexGuard<'_, Disputes> {
        self.disputes.lock().expect("no reader panicked")
    }

    pub(super) fn view_cpp_units(&self, surveys: &[Survey]) -> Result<()> {
        self.leave_out_modules();
        let mut unparsed: Vec<&Survey> = surveys.iter().filter(|it| it.unit.language == UnitLanguage::Cpp).collect();
        // A unit that is mutated itself must be parsed anyway, so it takes on the headers first.
        unparsed.sort_by_key(|survey| self.with_file(survey.unit.file, |_| ()).is_none());
        let mut generic = self.generic_files();
        let mut viewed: HashSet<Way> = HashSet::new();
        let mut all = Harvest::default();
        // A further round takes the headers of a unit that cannot be parsed, and the users of the default values found.
        loop {
            let mut taken = viewed.clone();
            let mut round = Vec::new();
            unparsed.retain(|survey| {
                let ways: Vec<Way> = self.ways_in(survey).into_iter().filter(|way| taken.insert(*way)).collect();
                let is_needed = !ways.is_empty() || survey.files.iter().any(|(path, _)| generic.contains(path));
                if is_needed {
                    round.push((*survey, ways));
                }
                !is_needed
            });
            if round.is_empty() {
                break;
            }
            let harvests = round.par_iter().with_max_len(1).map(|(survey, ways)| self.harvest(survey, ways));
            for ((_, ways), harvest) in round.iter().zip(harvests.collect::<Result<Vec<_>>>()?) {
                let Some(harvest) = harvest else { continue };
                viewed.extend(ways);
                let with_values = harvest.views.iter().filter(|view| view.trees.iter().any(Tree::is_default_value));
                generic.extend(with_values.map(|view| self.tree.join(&view.text.source.path)));
                all.views.extend(harvest.views);
                all.findings.add(harvest.findings);
            }
        }
        self.sources().has_templates_that_start_themselves = all.findings.has_templates_that_start_themselves;
        for view in &mut all.views {
            all.findings.tell(&self.tree.join(&view.text.source.path), view);
        }
        apply_strictest_evaluation(&mut all.views);
        for view in all.views {
            self.add_cpp(view);
        }
        Ok(())
    }

    /// libclang cannot read what another compiler has made of a module.
    fn leave_out_modules(&self) {
        let sources = &mut *self.sources();
        for (path, _) in
            sources.files.extract_if(.., |_, file| file.views.is_empty() && uses_modules(&file.source.text))
        {
            sources.skipped.entry(MODULE).or_default().insert(path);
        }
    }

    /// The mutated files that may have a template or a `constexpr` function. A macro for the word will have it in its name.
    fn generic_files(&self) -> HashSet<PathBuf> {
        let is_generic = |file: &CFile| {
            let text = String::from_utf8_lossy(&file.source.text).to_ascii_lowercase();
            file.views.is_empty()
                && ["template", "constexpr", "consteval", "auto"].iter().any(|word| text.contains(word))
        };
        self.sources().files.iter().filter(|(_, file)| is_generic(file)).map(|(path, _)| self.tree.join(path)).collect()
    }

    /// How the unit sees each mutated file that has code for C++ alone.
    fn ways_in<'s>(&self, survey: &'s Survey) -> Vec<Way<'s>> {
        let dialect = self.dialects.of(survey.unit.compile, UnitLanguage::Cpp);
        let year = dialect.ok().and_then(|dialect| dialect.cpp_year());
        let mut ways = Vec::new();
        for (path, _) in &survey.files {
            let printed = survey.lines.as_ref().map(|lines| lines.of_file(path));
            let has_own_code = |file: &CFile| {
                file.views.is_empty()
                    || printed.is_some_and(|it| it.iter().any(|(line, _)| has_code_beyond_c(file, *line)))
            };
            if self.with_file(path, has_own_code) == Some(true) {
                ways.push((path, sievert_model::digest::digest((printed, year))));
            }
        }
        ways
    }

    /// `None` if libclang cannot read the unit.
    fn harvest(&self, survey: &Survey, ways: &[Way]) -> Result<Option<Harvest>> {
        let unit = survey.unit;
        let parsed = match self.parse(unit, (unit.file, UnitLanguage::Cpp), &survey.testimonies, false)? {
            Ok(parsed) => parsed,
            Err(error) => {
                tracing::info!("libclang cannot parse {}: {error}", unit.file.display());
                let names = ways.iter().filter_map(|(path, _)| self.relative(path));
                self.sources().unreadable.extend(names.map(|name| (name, error.clone())));
                return Ok(None);
            }
        };
        parse::add_new_disputes(&mut self.disputes(), &parsed.overwritten);
        let source_of = |(path, _): &Way| Some(((*path).clone(), self.with_file(path, |file| file.source.clone())?));
        let wanted: HashMap<_, _> = ways.iter().filter_map(source_of).collect();
        let mutated: Vec<&Path> = survey.files.iter().map(|(path, _)| path.as_path()).collect();
        tracing::debug!("libclang has parsed {}", unit.file.display());
        let (views, findings) = parsed.read_cpp(&mutated, &wanted);
        tracing::debug!("{} gives {} views", unit.file.display(), views.len());
        Ok(Some(Harvest { views, findings }))
    }

    /// A function that is read as C keeps the mutants that C gives it.
    fn add_cpp(&self, mut view: View) {
        let mut sources = self.sources();
        sources.unreadable.remove(&view.text.source.path);
        let file = sources.files.get_mut(&view.text.source.path).expect("only admitted files are viewed");
        let of_c: Vec<Span> = file.views_of_c().iter().flat_map(|view| &view.trees).map(|tree| tree.span).collect();
        view.trees.retain(|tree| !of_c.iter().any(|span| span.start < tree.span.end && tree.span.start < span.end));
        file.views.push(view);
    }

    /// Takes the bodies of the unit's mutated functions out of its checksum, and gives each one of its own.
    pub(super) fn with_cpp_functions(&self, whole: Meaning, lines: Option<&UnitLines>) -> Meaning {
        let Some(lines) = lines else { return whole };
        let sources = self.sources();
        let mut bodies: BTreeMap<&Path, Vec<Body>> = BTreeMap::new();
        for path in lines.files() {
            let Some(file) = self.relative(path).and_then(|name| sources.files.get(&name)) else { continue };
            for (view, tree) in file.views.iter().flat_map(|view| view.trees.iter().map(move |tree| (view, tree))) {
                let Some(function) = tree.cpp.as_ref().filter(|_| !tree.name.is_empty()) else { continue };
                let root = &tree[Tree::ROOT];
                let is_apart = function.keeps_to_itself()
                    && root.place == Place::Exact
                    && view.text.is_self_contained(root.span)
                    && !sources.has_templates_that_start_themselves;
                bodies.entry(path).or_default().push(Body {
                    source: &file.source,
                    name: &tree.name,
                    span: root.span,
                    is_apart,
                });
            }
        }
        if bodies.is_empty() { whole } else { lines.meaning(&bodies, whole) }
    }
}

/// A macro or another standard can make a function `constexpr` in only some views, and its schema must suit them all.
fn apply_strictest_evaluation(views: &mut [View]) {
    let mut versions: HashMap<(&str, Span), Vec<&mut CppFunction>> = HashMap::new();
    for View { text, trees, .. } in views {
        for tree in trees {
            let place = (text.source.path.as_str(), tree[Tree::ROOT].span);
            versions.entry(place).or_default().extend(&mut tree.cpp);
        }
    }
    for functions in versions.into_values() {
        let Some(evaluation) = functions.iter().map(|function| function.evaluation).max() else { continue };
        let is_one_return = functions.iter().any(|function| function.is_one_return);
        for function in functions {
            function.evaluation = evaluation;
            function.is_one_return = is_one_return;
        }
    }
}

/// Whether a line that C++ compiles may start a function, and no view of C has it.
fn has_code_beyond_c(file: &CFile, line: u32) -> bool {
    let span = file.source.lines(line, line);
    let is_read_as_c = file.views.iter().any(|view| view.text.is_active(span.start));
    let text = file.source.slice(span).trim_ascii_start();
    !is_read_as_c && text.contains(&b'(') && !text.starts_with(b"#")
}

/// Whether a header has what only C++ has, where no condition can hide that from C. It is then no use to read it as C.
pub(super) fn is_plainly_cpp(text: &[u8]) -> bool {
    let words = words(text);
    let asks_for_language = |text: &[u8]| String::from_utf8_lossy(text).contains("__cplusplus");
    let has_guard = words.first().is_some_and(|first| directive_of(first) == b"ifndef" && !asks_for_language(first));
    let may_be_hidden = asks_for_language(text);
    // How many conditions lie around the present word, besides the guard.
    let mut depth = -i32::from(has_guard);
    for window in words.windows(3) {
        match directive_of(window[0]) {
            b"if" | b"ifdef" | b"ifndef" => depth += 1,
            b"endif" if depth > 0 => depth -= 1,
            _ => {}
        }
        let is_only_of_cpp =
            matches!(window, [b"namespace" | b"class", _, b"{"] | [b"template", b"<", b"typename" | b"class"]);
        if is_only_of_cpp && (depth == 0 || !may_be_hidden) {
            return true;
        }
    }
    false
}

/// Such as `ifdef`. It is empty for a word that is no directive.
fn directive_of(word: &[u8]) -> &[u8] {
    if word.starts_with(b"#") { lexer::directive_name(word) } else { &[] }
}

fn uses_modules(text: &[u8]) -> bool {
    let words = [vec![b";".as_slice()], words(text)].concat();
    words.windows(3).any(|words| {
        let starts_declaration = matches!(words[0], b";" | [b'#', ..]);
        let is_name = words[2].first().is_some_and(|first| lexer::is_word_byte(*first));
        starts_declaration && matches!(words[1..], [b"export", b"module" | b"import"] | [b"module", b";"])
            || starts_declaration && words[1] == b"import" && (is_name || words[2] == b"<")
    })
}

#[cfg(test)]
mod tests {
    use super::is_plainly_cpp;

    #[test]
    fn a_header_is_plainly_cpp_unless_a_condition_may_hide_that_from_c() {
        let asks = "#if __cplusplus > 201103L\n#define NEW\n#endif\n";
        let hidden = "#ifdef NEW\nnamespace a {}\n#endif\n";
        assert!(is_plainly_cpp(b"#ifdef A\ntemplate <class T> T f();\n#endif"));
        assert!(is_plainly_cpp(format!("{asks}namespace a {{}}").as_bytes()));
        assert!(is_plainly_cpp(format!("#ifndef G\n#define G\n{asks}class A {{}};\n#endif").as_bytes()));
        assert!(!is_plainly_cpp(format!("{asks}{hidden}").as_bytes()));
        assert!(!is_plainly_cpp(format!("#ifndef G\n#define G\n{asks}{hidden}#endif").as_bytes()));
        assert!(!is_plainly_cpp(b"#ifndef __cplusplus\nint a;\n#else\nclass A {};\n#endif"));
    }
}
