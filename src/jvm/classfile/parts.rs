//! A class in the parts that count separately at method granularity.

use std::collections::BTreeMap;

use anyhow::Result;

use super::ClassFile;
use super::digest::{Digest, Scope};
use super::outline::{class_name, text};
use crate::model::record::Checksum;

pub struct Parts {
    pub supertypes: Vec<String>,
    /// Of this class alone; what it overrides depends on its supertypes too.
    pub shape: Checksum,
    pub declarations: Checksum,
    /// By name and descriptor.
    pub methods: BTreeMap<String, MethodPart>,
}

pub struct MethodPart {
    pub access: u16,
    pub checksum: Checksum,
    /// For a lambda, the methods whose checksums cover it.
    pub holders: Vec<String>,
}

impl Parts {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let class = &ClassFile::read(bytes)?;
        let (pool, bootstraps) = (&class.pool, class.bootstraps()?);
        let digest = |scope| Digest::new(class, &bootstraps, scope);
        let mut methods = Vec::new();
        let mut lambdas = Vec::new();
        for method in &class.methods {
            let (checksum, covered) = digest(Scope::Method).method(method)?;
            let key = text(pool, method.name)? + &text(pool, method.descriptor)?;
            methods.push((key, MethodPart { access: method.access, checksum, holders: Vec::new() }));
            lambdas.push(covered);
        }
        let mut is_lambda = vec![false; methods.len()];
        lambdas.iter().flatten().for_each(|&lambda| is_lambda[lambda] = true);
        for (holder, covered) in lambdas.iter().enumerate().filter(|&(holder, _)| !is_lambda[holder]) {
            let key = methods[holder].0.clone();
            covered.iter().for_each(|&lambda| methods[lambda].1.holders.push(key.clone()));
        }
        let supertypes = class.interfaces.iter().chain([&class.parent]).filter(|&&index| index != 0);
        Ok(Self {
            supertypes: supertypes.map(|&index| class_name(pool, index)).collect::<Result<_>>()?,
            shape: digest(Scope::Shape).class()?,
            declarations: digest(Scope::Declarations).class()?,
            methods: methods.into_iter().collect(),
        })
    }
}
