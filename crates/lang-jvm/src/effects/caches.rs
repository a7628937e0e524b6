//! The caches of the JDK's resource bundles, and those of [Spring and its libraries](crate::spring).
//!
//! A test that uses one depends on what may have gone into it, and not on the tests that filled it.

use std::collections::HashSet;

use anyhow::Result;
use sievert_model::record::{Dependency, DependencyKind};

use super::{Interpreter, SharedState, TouchEffect};
use crate::classfile::outline::{ClassOutline, FieldAccess, Method, Reference};
use crate::spring;
use crate::trace::Touch;

const BUNDLE_CONTROL: &str = "java.util.ResourceBundle$Control";

impl Interpreter<'_> {
    /// Whether the class comes from a library whose static fields are caches, in a project whose tests use Spring.
    pub(super) fn is_cache_keeper(&self, class: &str) -> bool {
        spring::is_in_cache_keeper(class)
            && self.class_path.place_of(spring::CONTEXT_LOADER).is_some()
            && self
                .class_path
                .place_of(class)
                .is_some_and(|place| place.is_jar() && !place.path.starts_with(self.files.root))
    }

    /// Takes out of the effect of a cache keeper's code what it does to its own state.
    pub(super) fn keep_to_caches(&self, effect: &mut TouchEffect) {
        for (state, writes) in std::mem::take(&mut effect.state) {
            match &state {
                SharedState::Statics(holder) if self.is_cache_keeper(&holder.class) => {
                    effect.reads(state);
                    effect.reads(SharedState::Caches);
                }
                SharedState::Global(_) => effect.reads(state),
                SharedState::Printed(holder) | SharedState::Given(holder) if self.is_cache_keeper(&holder.class) => {}
                SharedState::Handed(_) | SharedState::Fields(_) | SharedState::Printer => {}
                _ => _ = effect.state.insert((state, writes)),
            }
        }
    }

    /// Adds what a static method of a cache keeper changes, since other code has called it: a default, say, or the
    /// user of the thread.
    pub(super) fn call_into_cache_keeper(
        &self,
        class: &ClassOutline,
        callee: &Method,
        effect: &mut TouchEffect,
    ) -> Result<()> {
        if spring::has_only_helpers(&class.name) {
            return Ok(());
        }
        let mut pending = vec![callee];
        let mut seen = HashSet::new();
        while let Some(method) = pending.pop() {
            if !seen.insert(&method.key) {
                continue;
            }
            self.conduct(&class.name, &method.key, effect);
            for reference in &method.references {
                match reference {
                    Reference::Static { field, access: access @ FieldAccess::Put } => {
                        self.static_field(&field.owner, &field.name, *access, Some((class, method)), effect)?;
                    }
                    Reference::Call { method: next, .. } if next.owner == class.name => {
                        pending.extend(class.methods.iter().find(|own| own.key == next.key()));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Without the agent's hook, it is not known which tests share a context.
    pub(super) fn is_unseen_use_of_context(&self, class: &str, key: &str) -> bool {
        let is_context = |touch: &Touch| matches!(touch, Touch::SpringContext(_));
        class == spring::CONTEXT_LOADER
            && key.starts_with(spring::LOADING_METHOD)
            && !self.trace.touches.values().iter().any(is_context)
    }

    /// What the cache keepers may have kept of a touch: their own code, the resources of jars, and what classes
    /// declare. A test's own class matters to no other test.
    pub fn cached_part_of(&self, touch: &Touch, dependency: &Dependency) -> bool {
        let Dependency { kind, name } = dependency;
        let outermost = name.split('$').next().unwrap_or(name);
        match (touch, kind) {
            (Touch::Method(class, _), DependencyKind::Class) => self.is_cache_keeper(&self.trace.classes[*class].name),
            (Touch::Reflection(_) | Touch::Lookup(_) | Touch::Scanned(_), _) => {
                kind.is_about_class() && !self.trace.tests.contains_key(outermost)
            }
            (_, DependencyKind::Resource) => {
                let is_in_jar =
                    || self.class_path.places().iter().any(|it| it.is_jar() && !it.variants(name).is_empty());
                name.starts_with("META-INF/") || is_in_jar()
            }
            _ => false,
        }
    }

    /// A bundle is made of the files and classes of its name that anybody looked for. If code took part in making it,
    /// it is shared state like any other.
    pub(super) fn bundle(&self, name: &str, effect: &mut TouchEffect) {
        let class = name.replace('/', ".");
        let file = name.replace('.', "/");
        let is_class_of_bundle =
            |other: &str| other.strip_prefix(&class).is_some_and(|it| it.is_empty() || it.starts_with('_'));
        let mut controls = self.statics.subclasses.get(BUNDLE_CONTROL).into_iter().flatten();
        let is_made_by_code = self.loaded.keys().any(|other| is_class_of_bundle(other))
            || controls.any(|control| !self.is_cache_keeper(control));

        let mut has_file = false;
        for touch in self.trace.touches.values() {
            match touch {
                Touch::Lookup(other) | Touch::Search(other) if is_class_of_bundle(other) => {
                    effect.add(DependencyKind::Class, other);
                }
                Touch::Plain(Dependency { kind: DependencyKind::Resource, name: other })
                    if other.starts_with(&file) =>
                {
                    effect.add(DependencyKind::Resource, other);
                    has_file |= self.class_path.has_resource(other);
                }
                _ => {}
            }
        }
        // A loader of the test's own may have found it elsewhere. A cache keeper looks for bundles that do not exist.
        let is_accounted_for = has_file || self.class_path.place_of(spring::CONTEXT_LOADER).is_some();
        if is_made_by_code || !is_accounted_for {
            effect.writes(SharedState::Global(format!("the resource bundle {name}")));
        }
    }
}
