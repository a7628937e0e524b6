//! The packs, taken together, as a language to mutate.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use sievert_model::event::Event;
use sievert_model::failure::Failure;
use sievert_model::glob;
use sievert_model::source::{Source, Span};
use sievert_mutate::admission::{self, Admission};
use sievert_mutate::analysis::{Analysis, Inventory};
use sievert_mutate::language::Language;
use sievert_mutate::operators::OperatorEntry;
use sievert_mutate::original::Original;
use sievert_project::profile::LanguageProfile;

use crate::analysis::PackAnalysis;
use crate::generate::Mutator;
use crate::{Pack, PackOperator};

const LARGEST_SOURCE: u64 = 8 << 20;
/// No language takes this.
const GARBAGE: &[u8] = b"\n)]}\x01 ? !\n";

pub struct Packs {
    packs: Vec<Pack>,
    operators: Vec<OperatorEntry>,
}

impl Packs {
    /// An operator that has the name of one of `models` also belongs to the groups of that one.
    pub fn new(packs: Vec<Pack>, models: &[OperatorEntry]) -> Self {
        let operators = packs.iter().flat_map(|pack| &pack.operators).map(|operator| entry(operator, models)).collect();
        Self { packs, operators }
    }

    /// The files to mutate, each with its pack. The others are entered in `inventory` as skipped.
    fn admit(&self, original: &Original, only_named: bool, inventory: &mut Inventory) -> Result<Vec<(&Pack, Source)>> {
        let Original { workspace, scope, .. } = original;
        let mut admitted = Vec::new();
        for path in workspace.snapshot.entries.iter().filter(|path| scope.covers(path)) {
            let is_named = scope.named.contains(path);
            if only_named && !is_named {
                continue;
            }
            let Some(pack) = crate::of(&self.packs, path) else { continue };
            let Some(name) = path.to_str() else { continue };
            let copy = workspace.kept_tree("plain").join(path);
            if !copy.is_file() || workspace.snapshot.links.contains_key(path) {
                continue;
            }
            if !is_named && glob::in_any_folder(&pack.tests, "a pack's tests")?.is_match(path) {
                inventory.skip(scope.reason_to_skip(path, &[]).unwrap_or("test code"), name);
                continue;
            }
            let reason_to_skip = |text: &[u8]| scope.reason_to_skip(name.as_ref(), text);
            match admission::of(workspace, name, &copy, LARGEST_SOURCE, reason_to_skip)? {
                Admission::Mutated(source) => admitted.push((pack, source)),
                Admission::LeftOut(reason) => inventory.skip(reason, name),
            }
        }
        Ok(admitted)
    }
}

impl Language for Packs {
    fn claims(&self, path: &Path) -> bool {
        crate::of(&self.packs, path).is_some()
    }

    fn operators(&self) -> Vec<OperatorEntry> {
        self.operators.clone()
    }

    fn analyse(&self, original: &Original, earlier: &Inventory) -> Result<Box<dyn Analysis>> {
        // In a project that has another language to mutate, a pack's files are most likely its tools.
        let only_named = !earlier.mutated.is_empty();
        let mut analysis = PackAnalysis::new(self.operators.clone());
        let admitted = self.admit(original, only_named, &mut analysis.inventory)?;

        // The mutants of a file that the build leaves out, such as one for another system, would all seem to survive.
        // Such a file is found by spoiling it, unless the language is not compiled and so no spoilt file fails.
        let spoilt_files: Vec<_> = admitted.iter().map(|(_, source)| (source.path.clone(), spoilt(source))).collect();
        let builds_when_spoilt = original.builds_with(&spoilt_files)?;
        let is_compiled_language = builds_when_spoilt.contains(&false);

        let mut mutators: HashMap<&str, Mutator> = HashMap::new();
        for ((pack, source), builds_when_spoilt) in admitted.into_iter().zip(builds_when_spoilt) {
            if builds_when_spoilt && is_compiled_language {
                analysis.inventory.skip("not compiled", &source.path);
                continue;
            }
            let mutator = match mutators.entry(&pack.name) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(Mutator::new(pack).map_err(Failure::usage)?),
            };
            let source = Arc::new(source);
            let found = mutator.generate(&source);
            for line in &found.unreadable {
                (original.events)(Event::Warning(format!(
                    "the {} grammar cannot read the code at {}:{line}, so it is not mutated",
                    pack.name, source.path
                )));
            }
            analysis.add(source, found);
        }
        Ok(Box::new(analysis))
    }

    fn blocks(&self, source: &Source) -> Vec<Span> {
        // Each pack was tried when it was loaded.
        match crate::of(&self.packs, source.path.as_ref()).map(Mutator::new) {
            Some(Ok(mutator)) => source.pair_braces(mutator.tokens(source)),
            _ => Vec::new(),
        }
    }

    fn profiles(&self) -> Vec<LanguageProfile> {
        let profile = |pack: &Pack| LanguageProfile {
            name: pack.name.clone(),
            endings: pack.endings.clone(),
            project: pack.project.clone(),
            tool: None,
        };
        self.packs.iter().map(profile).collect()
    }
}

/// Every operator of a pack is in the `default` set.
fn entry(operator: &PackOperator, models: &[OperatorEntry]) -> OperatorEntry {
    let mut groups = vec![operator.class.clone(), "default".to_owned()];
    if let Some(model) = models.iter().find(|model| model.name == operator.name) {
        groups.extend(model.groups.iter().cloned());
    }
    OperatorEntry { name: operator.name.clone(), groups, halves: None, is_unit: true }
}

/// The start is left as it is, since comments there may say when the file is compiled.
fn spoilt(source: &Source) -> Vec<u8> {
    let lines: Vec<&[u8]> = source.text.split_inclusive(|byte| *byte == b'\n').collect();
    let (head, tail) = lines.split_at(lines.len() * 2 / 3);
    let mut text = head.concat();
    for line in tail {
        text.extend_from_slice(GARBAGE);
        text.extend_from_slice(line);
    }
    text
}
