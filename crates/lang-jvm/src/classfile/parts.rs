//! A class in the parts that count separately at method granularity.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use sievert_model::record::Checksum;

use super::digest::{Digest, DigestScope, MethodDigest};
use super::pool::NO_CONSTANT;
use super::{ClassFile, DEPTH_LIMIT};

pub struct ClassParts {
    pub supertypes: Vec<String>,
    /// It covers this class alone. [`crate::shape`] adds which methods of its supertypes it overrides.
    pub shape: Checksum,
    /// It covers all but the code.
    pub declarations: Checksum,
    /// The methods by their keys.
    pub methods: BTreeMap<String, MethodPart>,
    /// The checksums of code, under three kinds of names:
    ///
    /// - a method's key, for the method with its visibility;
    /// - [`body_of`] that key, for the same without its visibility;
    /// - a path such as `KEY/1/0`, for the first lambda in the method's second lambda. Unlike the names that a compiler
    ///   gives to lambdas, a path does not shift when other methods change.
    pub code: BTreeMap<String, Checksum>,
}

pub struct MethodPart {
    pub access: u16,
    /// For a lambda, its names in [`ClassParts::code`], and those of all the code in which it is written.
    pub lambda: Vec<String>,
}

/// The name in [`ClassParts::code`] of a method without its visibility.
pub fn body_of(key: &str) -> String {
    [key, "/body"].concat()
}

struct DigestedMethod {
    key: String,
    access: u16,
    digest: MethodDigest,
}

/// A method or a lambda, in which further lambdas may be written.
struct Enclosing {
    /// Its position among the class's methods.
    position: usize,
    path: String,
    /// The names of the code around it, from the outside in, and last its own.
    chain: Vec<String>,
}

impl ClassParts {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let class = ClassFile::read(bytes)?;
        let bootstraps = class.bootstraps()?;
        let digest = |scope| Digest::new(&class, &bootstraps, scope);

        let mut methods = Vec::with_capacity(class.methods.len());
        for method in &class.methods {
            let name = String::from_utf8_lossy(class.pool.utf8(method.name)?);
            let key = [name, String::from_utf8_lossy(class.pool.utf8(method.descriptor)?)].concat();
            let digest = digest(DigestScope::Method).of_method(method)?;
            methods.push(DigestedMethod { key, access: method.access, digest });
        }

        let lambdas: HashSet<usize> = methods.iter().flat_map(|method| &method.digest.lambdas).copied().collect();
        let mut code = BTreeMap::new();
        let mut lambda_names = vec![Vec::new(); methods.len()];
        for (position, method) in methods.iter().enumerate() {
            let body = method.digest.checksum;
            code.insert(method.key.clone(), Checksum::of_parts([&body.0[..], &method.access.to_le_bytes()]));
            code.insert(body_of(&method.key), body);
            if !method.digest.lambdas.is_empty() && !lambdas.contains(&position) {
                name_lambdas_in(position, &methods, &mut code, &mut lambda_names)?;
            }
        }

        let part = |(method, lambda): (DigestedMethod, _)| (method.key, MethodPart { access: method.access, lambda });
        Ok(Self {
            supertypes: supertypes(&class)?,
            shape: digest(DigestScope::Shape).of_class()?,
            declarations: digest(DigestScope::Declarations).of_class()?,
            methods: methods.into_iter().zip(lambda_names).map(part).collect(),
            code,
        })
    }
}

/// Gives a path to each lambda that is written in the method at `position`, however deeply.
///
/// A compiler may use one lambda for several equal ones, which then has several paths.
fn name_lambdas_in(
    position: usize,
    methods: &[DigestedMethod],
    code: &mut BTreeMap<String, Checksum>,
    lambda_names: &mut [Vec<String>],
) -> Result<()> {
    let key = &methods[position].key;
    let mut pending = vec![Enclosing { position, path: key.clone(), chain: vec![body_of(key)] }];
    let mut seen = HashSet::new();
    while let Some(enclosing) = pending.pop() {
        ensure!(enclosing.chain.len() < DEPTH_LIMIT, "lambdas nest too deeply");
        for (number, &lambda) in methods[enclosing.position].digest.lambdas.iter().enumerate() {
            let path = format!("{}/{number}", enclosing.path);
            code.insert(path.clone(), methods[lambda].digest.checksum);
            let mut chain = enclosing.chain.clone();
            chain.push(path.clone());
            lambda_names[lambda].extend_from_slice(&chain);
            if seen.insert(lambda) {
                pending.push(Enclosing { position: lambda, path, chain });
            }
        }
    }
    Ok(())
}

fn supertypes(class: &ClassFile) -> Result<Vec<String>> {
    let indices = class.interfaces.iter().chain([&class.parent]).filter(|&&index| index != NO_CONSTANT);
    indices.map(|&index| class.pool.class_name(index)).collect()
}
