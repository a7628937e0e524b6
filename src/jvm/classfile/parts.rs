//! A class in the parts that count separately at method granularity.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};

use super::digest::{Digest, Scope};
use super::outline::{class_name, text};
use super::{ClassFile, DEPTH_LIMIT};
use crate::model::record::Checksum;

pub struct Parts {
    pub supertypes: Vec<String>,
    /// Of this class alone; what it overrides depends on its supertypes too.
    pub shape: Checksum,
    pub declarations: Checksum,
    /// By key: name and descriptor.
    pub methods: BTreeMap<String, MethodPart>,
    /// The checksums of code. A key is a method with its visibility, [`body_of`] it the same without, and `KEY/1/0` the
    /// first lambda in its second lambda: unlike a compiler's numbers, those do not shift with other methods.
    pub code: BTreeMap<String, Checksum>,
}

pub struct MethodPart {
    pub access: u16,
    /// For a lambda, its names in [`Parts::code`], and those of all the code in which it is written.
    pub lambda: Vec<String>,
}

pub fn body_of(key: &str) -> String {
    format!("{key}/body")
}

impl Parts {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let class = &ClassFile::read(bytes)?;
        let (pool, bootstraps) = (&class.pool, class.bootstraps()?);
        let digest = |scope| Digest::new(class, &bootstraps, scope);
        let (mut methods, mut bodies) = (Vec::new(), Vec::new());
        for method in &class.methods {
            let key = text(pool, method.name)? + &text(pool, method.descriptor)?;
            methods.push((key, MethodPart { access: method.access, lambda: Vec::new() }));
            bodies.push(digest(Scope::Method).method(method)?);
        }
        let lambdas: HashSet<_> = bodies.iter().flat_map(|(_, lambdas)| lambdas).collect();
        let mut code = BTreeMap::new();
        for (method, &(body, _)) in bodies.iter().enumerate() {
            let (key, access) = (methods[method].0.clone(), methods[method].1.access);
            code.insert(key.clone(), Checksum::of_parts([&body.0[..], &access.to_le_bytes()]));
            code.insert(body_of(&key), body);
            let mut pending =
                Vec::from_iter((!lambdas.contains(&method)).then(|| (method, key.clone(), vec![body_of(&key)])));
            let mut seen = HashSet::new();
            while let Some((outer, path, chain)) = pending.pop() {
                ensure!(chain.len() < DEPTH_LIMIT, "lambdas nest too deeply");
                for (number, &lambda) in bodies[outer].1.iter().enumerate() {
                    let path = format!("{path}/{number}");
                    code.insert(path.clone(), bodies[lambda].0);
                    let chain = [&chain[..], std::slice::from_ref(&path)].concat();
                    methods[lambda].1.lambda.extend_from_slice(&chain);
                    pending.extend(seen.insert(lambda).then_some((lambda, path, chain)));
                }
            }
        }
        let supertypes = class.interfaces.iter().chain([&class.parent]).filter(|&&index| index != 0);
        Ok(Self {
            supertypes: supertypes.map(|&index| class_name(pool, index)).collect::<Result<_>>()?,
            shape: digest(Scope::Shape).class()?,
            declarations: digest(Scope::Declarations).class()?,
            methods: methods.into_iter().collect(),
            code,
        })
    }
}
