//! The present checksums of dependencies, each taken once.

use std::sync::{PoisonError, RwLock};

use anyhow::Result;
use foldhash::HashMap;
use sievert_model::record::{Checksum, Dependency, DependencyKind, Fact};

/// The table has this many parts, so that threads seldom wait for each other.
const PARTS: usize = 64;

/// A dependency with the checksum of its name, so that a look-up in a large table follows no pointer.
type Key = (DependencyKind, Checksum);

pub(crate) struct Present<F> {
    take: F,
    known: Vec<RwLock<HashMap<Key, Checksum>>>,
}

impl<F: Fn(&Dependency) -> Result<Checksum> + Sync> Present<F> {
    pub fn new(take: F) -> Self {
        Self { take, known: (0..PARTS).map(|_| RwLock::default()).collect() }
    }

    pub fn checksum(&self, dependency: &Dependency) -> Result<Checksum> {
        let name = Checksum::of(&dependency.name);
        let key = (dependency.kind, name);
        let part = &self.known[usize::from(name.0[0]) % PARTS];
        if let Some(&checksum) = part.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
            return Ok(checksum);
        }
        let checksum = (self.take)(dependency)?;
        part.write().unwrap_or_else(PoisonError::into_inner).insert(key, checksum);
        Ok(checksum)
    }

    pub fn holds(&self, fact: &Fact) -> Result<bool> {
        Ok(fact.dependency.kind != DependencyKind::Untraced && self.checksum(&fact.dependency)? == fact.checksum)
    }
}
