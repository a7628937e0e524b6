//! What running a method depends on, as its bytecode tells.

use anyhow::Result;
use sievert_model::record::DependencyKind;

use super::{Interpreter, SharedState, TouchEffect, instance_of};
use crate::classfile::outline::{ClassOutline, MemberName, Method, Reference};
use crate::classfile::{ABSTRACT, NATIVE, STATIC};
use crate::classpath::MANIFEST;
use crate::statics;
use crate::trace::LoadedClass;

impl Interpreter<'_> {
    /// Adds the effect of a probe that has fired in the method `key`.
    pub(super) fn enter(&self, class: &LoadedClass, key: &str, effect: &mut TouchEffect) -> Result<()> {
        let location = class.location.as_deref();
        if location.is_some_and(|path| self.files.is_in_ignored_folder(path)) {
            return Ok(());
        }
        self.class(&class.name, effect)?;
        let Some(outline) = self.outline(&class.name)? else {
            // Generated classes have a `$` in their names, and often the location of the class that they extend.
            let was_on_class_path = location.is_some_and(|path| self.files.class_path.has_root(path));
            if was_on_class_path && !class.name.contains('$') {
                effect.add(DependencyKind::Untraced, &format!("uses class {}, which is no longer there", class.name));
            }
            return self.class(&class.parent, effect);
        };
        // A method that the class file does not have may stand for any that it has.
        let may_be_any = !is_known(&outline, key);
        for method in outline.methods.iter().filter(|method| may_be_any || method.key == key) {
            self.run(&outline, method, effect)?;
            if method.access & STATIC == 0 {
                self.use_instance(&class.name, key, effect)?;
            }
        }
        Ok(())
    }

    /// A test that runs a method of an instance, and no constructor, has taken the instance from someone else.
    fn use_instance(&self, class: &str, key: &str, effect: &mut TouchEffect) -> Result<()> {
        if self.exempt_state.is_match(class) {
            return Ok(());
        }
        let instance = instance_of(class);
        if key.starts_with("<init>") {
            effect.writes(SharedState::Handed(instance));
            return Ok(());
        }
        if self.statics.may_hand_on_state(class)? {
            effect.writes(SharedState::Fields(instance.clone()));
        }
        effect.reads(SharedState::Handed(instance));
        Ok(())
    }

    /// Adds the method itself, and all that its code refers to.
    pub(super) fn run(&self, class: &ClassOutline, method: &Method, effect: &mut TouchEffect) -> Result<()> {
        self.method(&class.name, &method.key, effect)?;
        self.conduct(&class.name, &method.key, effect);
        for reference in &method.references {
            match reference {
                Reference::Class(name) => self.class(name, effect)?,
                Reference::Static { field, access } => {
                    self.static_field(&field.owner, &field.name, *access, Some((class, method)), effect)?;
                }
                Reference::InstanceField { owner, access } => self.instance_field(owner, *access, effect)?,
                Reference::Call { method, is_static } => self.call(class, method, *is_static, effect)?,
            }
        }
        Ok(())
    }

    /// A callee's own probe tells whether it ran. This adds the cases in which no probe can.
    fn call(
        &self,
        caller: &ClassOutline,
        callee: &MemberName,
        is_static: bool,
        effect: &mut TouchEffect,
    ) -> Result<()> {
        effect.use_library_behind(&callee.owner);
        if let Some(state) = statics::state_of_class_behind(callee) {
            effect.reads(SharedState::OfClass(state));
            effect.writes(SharedState::OfClass(state));
        }
        if let Some((state, writes)) = statics::state_behind(callee) {
            effect.state.insert((SharedState::Global(state.into()), writes));
        }
        if reads_manifest(callee) {
            effect.add(DependencyKind::Resource, MANIFEST);
        }
        if callee.owner.starts_with("java.") || callee.owner.starts_with('[') {
            return Ok(());
        }
        let hierarchy = self.hierarchy(&callee.owner)?;
        let is_callee = |method: &&Method| method.key.strip_prefix(&callee.name) == Some(&callee.descriptor);
        let found = hierarchy.iter().find_map(|class| Some((class, class.methods.iter().find(is_callee)?)));
        let Some((class, method)) = found else {
            // It is the JDK's, or missing, and any class on the way could come to define it.
            self.class(&callee.owner, effect)?;
            let key = callee.key();
            for class in &hierarchy {
                self.method(&class.name, &key, effect)?;
            }
            return Ok(());
        };
        effect.use_library_behind(&class.name);
        if is_static && self.is_cache_keeper(&class.name) && !self.is_cache_keeper(&caller.name) {
            self.call_into_cache_keeper(class, method, effect)?;
        }
        if method.access & NATIVE != 0 {
            effect.add(DependencyKind::Untraced, &format!("calls the native method {}.{}", class.name, callee.name));
        } else if method.access & ABSTRACT != 0 {
            self.method(&class.name, &method.key, effect)?;
        } else if is_static && class.name != callee.owner {
            // It is inherited through a class that could come to hide it.
            self.class(&callee.owner, effect)?;
        }
        Ok(())
    }
}

/// Whether it is one of the methods of `Package` that answer from a jar's manifest.
fn reads_manifest(callee: &MemberName) -> bool {
    callee.owner == "java.lang.Package"
        && (callee.name.starts_with("getImplementation") || callee.name.starts_with("getSpecification"))
}

/// Whether the class file accounts for the method `key`. Another agent may have added or renamed a method; JaCoCo's
/// are known to do nothing.
pub(super) fn is_known(class: &ClassOutline, key: &str) -> bool {
    key.starts_with("$jacoco") || key.starts_with("<clinit>") || class.methods.iter().any(|method| method.key == key)
}
