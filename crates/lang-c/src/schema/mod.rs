//! Mutant schemata: one text per file that holds all its mutants, switched at run time.

mod cpp_forms;
mod forms;
pub mod host;
mod placer;
mod purity;
mod render;
mod steps;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use sievert_model::mutant::{self, Edit, Mutant};
use sievert_model::source::{Source, Span};
use sievert_model::switch::{FIRST_MUTANT, Switch};
use sievert_project::compile::UnitLanguage;

use self::host::{Form, Host, Placement};
pub(crate) use self::placer::Placer;
pub use self::render::{suspects, suspects_in_cpp};
use super::operators::{TRAP, is_trap};
use super::parse::View;

/// The runtime keeps a site's chosen alternative in 16 bits.
const MOST_ALTERNATIVES: usize = 60_000;

/// A host in the schema, numbered across the project.
struct Site {
    number: u32,
    alternatives: Vec<Alternative>,
    /// Some of its mutants can follow a run, which computes their values beside its own.
    has_followers: bool,
}

impl Site {
    /// The name of the variable that holds its host's shared operand.
    fn variable(&self) -> String {
        format!("__sv_left{}", self.number)
    }
}

/// The host's text under one mutant, or under several that write the same.
struct Alternative {
    text: Vec<u8>,
    mutants: Vec<usize>,
}

/// By a site's number and the hash of a text: the index of the alternative that has that text.
type KnownTexts = HashMap<(u32, blake3::Hash), usize>;

/// One file with all its mutants.
pub struct Schema {
    pub source: Arc<Source>,
    sites: BTreeMap<Host, Site>,
    /// What mutants need declared at the top of the file.
    declarations: BTreeSet<Vec<u8>>,
    /// Some of its functions are C++.
    has_cpp: bool,
    /// By function body: a macro that, if a unit defines it, leaves the body out.
    pub optional: HashMap<Span, String>,
}

/// How a run turns one mutant on, and how it learns whether a test reaches the mutant.
#[derive(Clone, Copy, Debug)]
pub struct Wiring {
    pub switch: Switch,
    /// A second switch that is on with the first.
    pub companion: Option<Switch>,
    /// The site that a run passes if it reaches the mutant.
    pub reach: u32,
    /// A run in which it is off can compute its value too, and so tell whether it would have differed.
    pub can_follow: bool,
    /// It traps as soon as it changes anything: when it is reached or, if it can follow, when it infects.
    pub traps: bool,
    /// As in its `Placement`.
    pub keeps_value: bool,
}

impl Schema {
    /// Lays out the mutants of one file, each with its number in the test session, numbering sites from `next_site`.
    /// A mutant that does not fit gets no wiring.
    pub fn new<'a>(
        views: &[View],
        mutants: impl Iterator<Item = (usize, &'a Mutant, &'a Placement)> + Clone,
        next_site: &mut u32,
        wiring: &mut [Option<Wiring>],
    ) -> Self {
        let bodies: Vec<Host> = views.iter().flat_map(forms::bodies).collect();
        let of_mutants = mutants.clone().flat_map(|(_, _, placement)| placement.hosts());
        let hosts: BTreeSet<&Host> = of_mutants.chain(&bodies).collect();
        let mut schema = Self {
            source: views[0].text.source.clone(),
            sites: number_sites(hosts, next_site),
            declarations: BTreeSet::new(),
            has_cpp: views.iter().any(|view| view.language == UnitLanguage::Cpp),
            optional: HashMap::new(),
        };
        let mut known = KnownTexts::new();
        for (number, mutant, placement) in mutants {
            wiring[number] = schema.wire(number, mutant, placement, &mut known);
        }
        schema
    }

    /// The sites that a run reaches as it enters a function, by the function's body.
    pub fn bodies(&self) -> impl Iterator<Item = (Span, u32)> {
        let bodies = self.sites.iter().filter(|(host, _)| matches!(host.form, Form::Body(_)));
        bodies.map(|(host, site)| (host.span(), site.number))
    }

    /// Adds the mutant to its site. Returns `None` if that site is missing or full.
    fn wire(
        &mut self,
        number: usize,
        mutant: &Mutant,
        placement: &Placement,
        known: &mut KnownTexts,
    ) -> Option<Wiring> {
        let can_follow = placement.can_follow && placement.companion.is_none();
        let switch = self.add(number, &placement.host, &mutant.edit, known)?;
        self.sites.get_mut(&placement.host)?.has_followers |= can_follow;

        let mut support = mutant.support.iter();
        let companion = match &placement.companion {
            Some(host) => Some(self.add(number, host, support.next()?, known)?),
            None => None,
        };
        self.declarations.extend(support.map(|edit| edit.text.clone()));

        let reach = placement.reach.as_ref().filter(|reach| self.sites.contains_key(reach)).unwrap_or(&placement.host);
        let traps_when_reached =
            begins_with_trap(&mutant.edit) && reach.span() == mutant.edit.span && companion.is_none();
        let traps = is_trap(mutant) && (can_follow || traps_when_reached);
        let reach = self.sites[reach].number;
        Some(Wiring { switch, companion, reach, can_follow, traps, keeps_value: placement.keeps_value })
    }

    /// Makes the text of `host`, with `edit` applied, an alternative of its site for the mutant `number`.
    fn add(&mut self, number: usize, host: &Host, edit: &Edit, known: &mut KnownTexts) -> Option<Switch> {
        let site = self.sites.get_mut(host).filter(|site| site.alternatives.len() < MOST_ALTERNATIVES)?;
        let mut text = mutant::apply(&self.source.text, host.span(), [edit]);
        if let Some(shared) = host.shared {
            let operand = self.source.slice(Span::new(host.span().start, shared.end));
            text = with_variable(&text, operand, &site.variable())?;
        }
        let index = *known.entry((site.number, blake3::hash(&text))).or_insert(site.alternatives.len());
        if index == site.alternatives.len() {
            site.alternatives.push(Alternative { text, mutants: Vec::new() });
        }
        site.alternatives[index].mutants.push(number);
        Some(Switch { site: site.number, alternative: FIRST_MUTANT + index as u16 })
    }
}

/// Gives each host a site, unless it partly overlaps an earlier one: the two cannot both be wrapped. That happens
/// where views disagree about how an expression groups.
fn number_sites(hosts: BTreeSet<&Host>, next_site: &mut u32) -> BTreeMap<Host, Site> {
    let mut sites = BTreeMap::new();
    // The ends of the sites around the present place, outermost first.
    let mut open_ends: Vec<u32> = Vec::new();
    for host in hosts {
        let span = host.span();
        open_ends.retain(|end| *end > span.start);
        if open_ends.last().is_some_and(|end| *end < span.end) {
            continue;
        }
        open_ends.push(span.end);
        sites.insert(host.clone(), Site { number: *next_site, alternatives: Vec::new(), has_followers: false });
        *next_site += 1;
    }
    sites
}

/// `text` with `variable` in place of the `operand` that it starts with, after any parentheses that its edit has added.
fn with_variable(text: &[u8], operand: &[u8], variable: &str) -> Option<Vec<u8>> {
    let parentheses = text.iter().take_while(|byte| **byte == b'(').count();
    let start = (0..=parentheses).find(|start| text[*start..].starts_with(operand))?;
    Some([&text[..start], variable.as_bytes(), b" ", &text[start + operand.len()..]].concat())
}

/// Whether the first thing that the edit's text does is to trap.
fn begins_with_trap(edit: &Edit) -> bool {
    let inside_block = edit.text.trim_ascii_start().strip_prefix(b"{ ");
    inside_block.unwrap_or(&edit.text).starts_with(TRAP.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_host_that_partly_overlaps_another_gets_no_site() {
        let host = |start, end| Host::new(Span::new(start, end), Form::Tested, 1);
        let hosts = [host(0, 3), host(0, 5), host(4, 9), host(5, 9)];
        let sites = number_sites(hosts.iter().collect(), &mut 7);
        let numbered = Vec::from_iter(sites.into_iter().map(|(host, site)| (host, site.number)));
        assert_eq!(numbered, [(host(0, 5), 7), (host(0, 3), 8), (host(5, 9), 9)]);
    }
}
