//! Which static fields a touch reads, and which it may change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::methods::is_known;
use super::{Interpreter, SharedState, TouchEffect};
use crate::classfile::outline::{ClassOutline, FieldAccess, MemberName, Method, Reference};
use crate::classfile::{FINAL, STATIC};
use crate::statics::Holder;
use crate::trace::{JvmTrace, Touch};
use crate::writers::{self, Conduct, Program};

impl Interpreter<'_> {
    /// Works out, by class and method, what the methods that ran do to the objects in static fields.
    pub(super) fn find_writers(&self, loaded: &[Arc<ClassOutline>]) -> HashMap<String, HashMap<String, Conduct>> {
        let mut ran: BTreeMap<_, BTreeSet<&str>> = self.loaded.keys().map(|&class| (class, BTreeSet::new())).collect();
        // Any method of these may have run.
        let mut wholly_run: Vec<Arc<ClassOutline>> = Vec::new();
        let outline_of = |class: &str| self.class_path.outline(class).ok().flatten();
        for class in &self.trace.unprobed {
            wholly_run.extend(outline_of(&class.name));
        }
        for touch in self.trace.touches.values() {
            let &Touch::Method(class, method) = touch else { continue };
            let class = &self.trace.classes[class];
            let key = class.methods[method].as_str();
            ran.entry(&class.name).or_default().insert(key);
            if let Some(outline) = outline_of(&class.name)
                && !is_known(&outline, key)
            {
                wholly_run.push(outline);
            }
        }
        for class in &wholly_run {
            ran.entry(&class.name).or_default().extend(class.methods.iter().map(|method| method.key.as_str()));
        }

        let through_handles = loaded.iter().flat_map(|class| &class.handles);
        let not_followed = loaded.iter().filter(|class| !self.is_followed(class));
        let from_elsewhere = not_followed.flat_map(|class| &class.foreign_methods);
        let called_unseen = through_handles.chain(from_elsewhere).map(String::as_str).collect();
        writers::find(&Program { statics: &self.statics, ran, reflected: &self.reflected, called_unseen })
    }

    /// Adds what running the method may do to the objects in static fields.
    pub(super) fn conduct(&self, class: &str, key: &str, effect: &mut TouchEffect) {
        let Some(conduct) = self.conduct.get(class).and_then(|methods| methods.get(key)) else { return };
        for owner in conduct.changes.iter().filter(|owner| self.can_link_tests(&owner.class)) {
            effect.writes(SharedState::Statics(owner.clone()));
        }
        for owner in conduct.changes_if_given.iter().filter(|owner| self.can_link_tests(&owner.class)) {
            effect.writes(SharedState::Given(owner.clone()));
        }
        for owner in conduct.prints.iter().filter(|owner| self.can_link_tests(&owner.class)) {
            effect.writes(SharedState::Printed(owner.clone()));
        }
        if conduct.prints_and_changes {
            effect.writes(SharedState::Printer);
        }
    }

    /// Whoever reflects on a class may call its getters unseen, and change what they return.
    pub(super) fn reflected_getters(&self, class: &str, effect: &mut TouchEffect) -> Result<()> {
        for methods in self.hierarchy(class)?.iter().filter_map(|class| self.conduct.get(&class.name)) {
            let owners = methods.values().flat_map(|conduct| &conduct.returns);
            for owner in owners.filter(|owner| self.can_link_tests(&owner.class)) {
                effect.writes(SharedState::Statics(owner.clone()));
            }
        }
        Ok(())
    }

    /// Adds a use of a static field through reflection, as when a framework takes a rule or an extension from one.
    pub(super) fn reflected_field(&self, owner: &str, name: &str, effect: &mut TouchEffect) -> Result<()> {
        self.static_field(owner, name, FieldAccess::Put, None, effect)?;
        // A cache keeper reads its own constants so.
        let is_final =
            |class: Arc<ClassOutline>| class.fields.iter().any(|it| it.name == name && it.access & FINAL != 0);
        if self.is_cache_keeper(owner) && self.outline(owner)?.is_some_and(is_final) {
            self.keep_to_caches(effect);
            return Ok(());
        }
        let field = MemberName { owner: owner.into(), name: name.into(), descriptor: String::new() };
        if !self.statics.mutable_fields(&field)?.is_empty() {
            effect.reads(SharedState::Lent);
        }
        Ok(())
    }

    /// Adds a use of the static field `owner.name`. `user` is the method that uses it, or `None` for reflection.
    pub(super) fn static_field(
        &self,
        owner: &str,
        name: &str,
        access: FieldAccess,
        user: Option<(&ClassOutline, &Method)>,
        effect: &mut TouchEffect,
    ) -> Result<()> {
        self.class(owner, effect)?;
        for class in self.hierarchy(owner)? {
            let is_own_initialiser =
                user.is_some_and(|(user, method)| user.name == class.name && method.key.starts_with("<clinit>"));
            if is_own_initialiser {
                continue;
            }
            // If both classes are followed, `conduct` knows whether the field's object is changed.
            let has_conduct = self.is_followed(&class) && user.is_some_and(|(user, _)| self.is_followed(user));
            for field in class.fields.iter().filter(|field| field.name == name && field.access & STATIC != 0) {
                if self.statics.is_constant(field)? {
                    continue;
                }
                let reach = self.statics.reach(field)?;
                let may_change_object = reach.is_some() && !has_conduct;
                if self.can_link_tests(&class.name) {
                    let writes = access == FieldAccess::Put || may_change_object;
                    effect.state.insert((SharedState::Statics(Holder::of_field(&class.name, field, reach)), writes));
                }
            }
        }
        Ok(())
    }

    /// Adds a use of a field of an instance of `owner`. Most objects are followed from whoever made them. But the JDK
    /// hands out an enum's constants from a cache, so their fields count as its static ones.
    pub(super) fn instance_field(&self, owner: &str, access: FieldAccess, effect: &mut TouchEffect) -> Result<()> {
        let is_enum = |class: Arc<ClassOutline>| class.parent.as_deref() == Some("java.lang.Enum");
        if owner.starts_with("java.") || !self.outline(owner)?.is_some_and(is_enum) {
            return Ok(());
        }
        self.class(owner, effect)?;
        if self.can_link_tests(owner) && self.statics.may_hand_on_state(owner)? {
            let statics = SharedState::Statics(Holder::of_class(owner));
            // It is not followed what becomes of a constant that reflection has handed out.
            effect.state.insert((statics, access == FieldAccess::Put || self.reflected.contains(owner)));
        }
        Ok(())
    }

    /// Whether `find_writers` follows objects through the code of the class.
    fn is_followed(&self, class: &ClassOutline) -> bool {
        self.class_path.place_of(&class.name).is_some()
    }

    /// Whether the static fields of the class count as state that tests share.
    fn can_link_tests(&self, class: &str) -> bool {
        !self.is_library(class) && !self.exempt_state.is_match(class)
    }
}

/// See [`Statics::assigned`](crate::statics::Statics::assigned).
pub(super) fn assigned_fields(classes: &[Arc<ClassOutline>], trace: &JvmTrace) -> HashSet<String> {
    let mut assigned = HashSet::new();
    for class in classes {
        for method in &class.methods {
            for reference in &method.references {
                if let Reference::Static { field, access: FieldAccess::Put } = reference
                    && (field.owner != class.name || !method.key.starts_with("<clinit>"))
                {
                    assigned.insert(field.name.clone());
                }
            }
        }
    }
    for touch in trace.touches.values() {
        if let Touch::Field(_, name) = touch {
            assigned.insert(name.clone());
        }
    }
    assigned
}
