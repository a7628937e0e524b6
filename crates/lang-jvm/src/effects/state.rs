//! Which static fields a touch reads, and which it may change.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::{Effect, Interpreter, State};
use crate::classfile::STATIC;
use crate::classfile::outline::{Access, Method, Outline, Reference};
use crate::trace::{Touch, Trace};
use crate::writers::{self, Conduct, Program};

impl Interpreter<'_> {
    pub(super) fn find_writers(&self, loaded: &[Arc<Outline>]) -> HashMap<String, HashMap<String, Conduct>> {
        let mut ran: BTreeMap<_, BTreeSet<&str>> = self.loaded.keys().map(|&class| (class, BTreeSet::new())).collect();
        let mut wholly = Vec::from_iter(self.trace.unprobed.iter().map(|class| &class.name));
        for touch in self.trace.touches.values() {
            if let &Touch::Method(class, method) = touch {
                let class = &self.trace.classes[class];
                let key = class.methods[method].as_str();
                ran.entry(&class.name).or_default().insert(key);
                let outline = self.class_path.outline(&class.name).ok().flatten();
                wholly.extend(outline.is_some_and(|outline| !super::is_known(&outline, key)).then_some(&class.name));
            }
        }
        let wholly = Vec::from_iter(wholly.into_iter().filter_map(|class| self.class_path.outline(class).ok()?));
        for class in &wholly {
            ran.entry(&class.name).or_default().extend(class.methods.iter().map(|method| method.key.as_str()));
        }
        let elsewhere = loaded.iter().filter(|class| !self.is_followed(class)).flat_map(|class| &class.foreign_methods);
        let called_unseen =
            loaded.iter().flat_map(|class| &class.handles).chain(elsewhere).map(String::as_str).collect();
        writers::find(&Program { statics: &self.statics, ran, reflected: &self.reflected, called_unseen })
    }

    /// What running the method may do to the objects in static fields.
    pub(super) fn conduct(&self, class: &str, key: &str, effect: &mut Effect) {
        if let Some(conduct) = self.conduct.get(class).and_then(|methods| methods.get(key)) {
            conduct.changes.iter().for_each(|owner| self.share(owner, true, effect));
            effect
                .state
                .extend(conduct.prints.iter().filter(|it| self.links(it)).map(|it| (State::Printed(it.clone()), true)));
            effect.state.extend(conduct.prints_and_changes.then_some((State::Printer, true)));
        }
    }

    /// Whoever reflects on a class may call its getters unseen.
    pub(super) fn reflected_getters(&self, class: &str, effect: &mut Effect) -> Result<()> {
        for methods in self.hierarchy(class)?.iter().filter_map(|class| self.conduct.get(&class.name)) {
            methods.values().flat_map(|conduct| &conduct.returns).for_each(|owner| self.share(owner, true, effect));
        }
        Ok(())
    }

    /// Without a method, the user is reflection.
    pub(super) fn static_field(
        &self,
        owner: &str,
        name: &str,
        access: Access,
        user: Option<(&Outline, &Method)>,
        effect: &mut Effect,
    ) -> Result<()> {
        self.class(owner, effect)?;
        for class in self.hierarchy(owner)? {
            if user.is_some_and(|(user, method)| user.name == class.name && method.key.starts_with("<clinit>")) {
                continue;
            }
            let has_conduct = self.is_followed(&class) && user.is_some_and(|(user, _)| self.is_followed(user));
            for field in class.fields.iter().filter(|field| field.name == name && field.access & STATIC != 0) {
                if !self.statics.is_constant(field)? {
                    let may_change = self.statics.reach(field)?.is_some() && !has_conduct;
                    self.share(&class.name, access == Access::Put || may_change, effect);
                }
            }
        }
        Ok(())
    }

    fn is_followed(&self, class: &Outline) -> bool {
        self.class_path.place_of(&class.name).is_some()
    }

    fn share(&self, class: &str, writes: bool, effect: &mut Effect) {
        effect.state.extend(self.links(class).then(|| (State::Statics(class.into()), writes)));
    }

    fn links(&self, class: &str) -> bool {
        !self.is_library(class) && !self.exempt_state.is_match(class)
    }
}

/// See [`Statics::assigned`](crate::statics::Statics::assigned).
pub(super) fn assigned_fields(classes: &[Arc<Outline>], trace: &Trace) -> HashSet<String> {
    let mut assigned = HashSet::new();
    for class in classes {
        for method in &class.methods {
            for reference in &method.references {
                if let Reference::Static { field, access: Access::Put } = reference
                    && (field.owner != class.name || !method.key.starts_with("<clinit>"))
                {
                    assigned.insert(field.name.clone());
                }
            }
        }
    }
    let reflected =
        trace.touches.values().iter().filter_map(|it| if let Touch::Field(_, name) = it { Some(name) } else { None });
    assigned.extend(reflected.cloned());
    assigned
}
