//! Mutant schemata: one text per file that holds all its mutants, switched at run time.

pub mod host;
mod render;
mod steps;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use self::host::{Form, Host, Placement};
pub use self::render::suspects;
use super::parse::View;
use sievert_model::mutant::{self, Edit, Mutant, TRAP};
use sievert_model::source::{Source, Span};
use sievert_model::switch::{FIRST_MUTANT, Switch};

/// The runtime keeps a site's chosen alternative in 16 bits.
const MOST_ALTERNATIVES: usize = 60_000;

/// A host in the schema, numbered across the project.
struct Site {
    number: u32,
    alternatives: Vec<Alternative>,
    has_followers: bool,
}

/// The host's text under one mutant, or under several that write the same.
struct Alternative {
    text: Vec<u8>,
    mutants: Vec<usize>,
}

pub struct Schema {
    pub source: Arc<Source>,
    sites: BTreeMap<Host, Site>,
    /// What mutants need declared at the top of the file.
    declarations: BTreeSet<Vec<u8>>,
    /// By site and text: the index of an alternative.
    known: HashMap<(u32, blake3::Hash), usize>,
    /// By function body: a macro that, if a unit defines it, leaves the body out.
    pub optional: HashMap<Span, String>,
}

/// How a run turns one mutant on, and how it learns whether a test reaches the mutant.
#[derive(Clone, Copy, Debug)]
pub struct Wiring {
    pub switch: Switch,
    /// A second switch that is on with the first.
    pub companion: Option<Switch>,
    pub reach: u32,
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
        let bodies: Vec<Host> = views.iter().flat_map(host::bodies).collect();
        let hosts = mutants.clone().flat_map(|(.., at)| [Some(&at.host), at.reach.as_ref(), at.companion.as_ref()]);
        let mut sites: BTreeMap<Host, Site> = hosts
            .flatten()
            .chain(&bodies)
            .map(|host| (host.clone(), Site { number: 0, alternatives: Vec::new(), has_followers: false }))
            .collect();
        // Views can disagree about how an expression groups. Hosts that overlap cannot both be wrapped.
        let mut open_ends: Vec<u32> = Vec::new();
        sites.retain(|host, site| {
            open_ends.retain(|end| *end > host.span().start);
            let nests = open_ends.last().is_none_or(|end| host.span().end <= *end);
            if nests {
                open_ends.push(host.span().end);
                site.number = *next_site;
                *next_site += 1;
            }
            nests
        });

        let (declarations, known, optional) = Default::default();
        let mut schema = Self { source: views[0].text.source.clone(), sites, declarations, known, optional };
        for (number, mutant, placement) in mutants {
            wiring[number] = schema.wire(number, mutant, placement);
        }
        schema.known = HashMap::new();
        schema
    }

    /// The sites that a run reaches as it enters a function, by the function's body.
    pub fn bodies(&self) -> impl Iterator<Item = (Span, u32)> {
        let bodies = self.sites.iter().filter(|(host, _)| matches!(host.form, Form::Body(_)));
        bodies.map(|(host, site)| (host.span(), site.number))
    }

    fn wire(&mut self, number: usize, mutant: &Mutant, placement: &Placement) -> Option<Wiring> {
        let can_follow = placement.can_follow && placement.companion.is_none();
        let switch = self.add(number, &placement.host, &mutant.edit, can_follow)?;
        let mut support = mutant.support.iter();
        let companion = match &placement.companion {
            Some(host) => Some(self.add(number, host, support.next()?, false)?),
            None => None,
        };
        self.declarations.extend(support.map(|edit| edit.text.clone()));
        let reach = placement.reach.as_ref().filter(|reach| self.sites.contains_key(reach)).unwrap_or(&placement.host);
        let traps_at_once = mutant
            .edit
            .text
            .trim_ascii_start()
            .strip_prefix(b"{ ")
            .unwrap_or(&mutant.edit.text)
            .starts_with(TRAP.as_bytes());
        let traps = mutant.is_trap()
            && (can_follow || traps_at_once && reach.span() == mutant.edit.span && companion.is_none());
        let reach = self.sites[reach].number;
        Some(Wiring { switch, companion, reach, can_follow, traps, keeps_value: placement.keeps_value })
    }

    fn add(&mut self, number: usize, host: &Host, edit: &Edit, can_follow: bool) -> Option<Switch> {
        let site = self.sites.get_mut(host).filter(|site| site.alternatives.len() < MOST_ALTERNATIVES)?;
        let text = mutant::apply(&self.source.text, host.span(), [edit]);
        let index = *self.known.entry((site.number, blake3::hash(&text))).or_insert_with(|| {
            site.alternatives.push(Alternative { text, mutants: Vec::new() });
            site.alternatives.len() - 1
        });
        site.alternatives[index].mutants.push(number);
        site.has_followers |= can_follow;
        Some(Switch { site: site.number, alternative: FIRST_MUTANT + index as u16 })
    }
}
