//! The present checksums of dependencies, each taken once.

use std::hash::BuildHasher;
use std::sync::{PoisonError, RwLock};

use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use sievert_model::record::{Checksum, Dependency, DependencyKind, Fact};

/// The table has this many parts, so that threads seldom wait for each other.
const PARTS: usize = 64;

pub(crate) struct Present<F> {
    take: F,
    known: Vec<RwLock<HashMap<Dependency, Checksum>>>,
}

impl<F: Fn(&Dependency) -> Result<Checksum> + Sync> Present<F> {
    pub fn new(take: F) -> Self {
        Self { take, known: (0..PARTS).map(|_| RwLock::default()).collect() }
    }

    pub fn checksum(&self, dependency: &Dependency) -> Result<Checksum> {
        let part = &self.known[FixedState::default().hash_one(dependency) as usize % PARTS];
        if let Some(&checksum) = part.read().unwrap_or_else(PoisonError::into_inner).get(dependency) {
            return Ok(checksum);
        }
        let checksum = (self.take)(dependency)?;
        part.write().unwrap_or_else(PoisonError::into_inner).insert(dependency.clone(), checksum);
        Ok(checksum)
    }

    pub fn holds(&self, fact: &Fact) -> Result<bool> {
        Ok(fact.dependency.kind != DependencyKind::Untraced && self.checksum(&fact.dependency)? == fact.checksum)
    }
}
