//! Numbers for values, so that each is kept once.

use std::hash::Hash;

use foldhash::HashMap;

/// Numbers distinct values from 0.
#[derive(Debug)]
pub struct Interner<T> {
    values: Vec<T>,
    numbers: HashMap<T, u32>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: T) -> u32 {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() as u32 - 1
        })
    }

    /// As `intern`, with a copy only if the value is new.
    pub fn intern_copy(&mut self, value: &T) -> u32 {
        self.number_of(value).unwrap_or_else(|| self.intern(value.clone()))
    }

    pub fn into_values(self) -> Vec<T> {
        self.values
    }

    pub fn number_of(&self, value: &T) -> Option<u32> {
        self.numbers.get(value).copied()
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }
}

/// The values must be distinct; they keep their positions.
impl<T: Clone + Eq + Hash> From<Vec<T>> for Interner<T> {
    fn from(values: Vec<T>) -> Self {
        Self { numbers: values.iter().cloned().zip(0..).collect(), values }
    }
}

impl<T> std::ops::Index<u32> for Interner<T> {
    type Output = T;

    fn index(&self, number: u32) -> &T {
        &self.values[number as usize]
    }
}
