//! Finds the classes whose objects nobody can change, wherever they are handed.
//!
//! Such a class is *sealed*. Its fields are final, and each either holds what cannot change, or is private and only
//! ever read by the code that can see it. An array that is copied on its way out is the usual case.

use anyhow::Result;

use super::{Question, Tracker};
use crate::classfile::descriptor::classes_in;
use crate::classfile::outline::{ClassOutline, FieldOutline};
use crate::classfile::{FINAL, PRIVATE, STATIC};
use crate::statics::ObjectReach;
use crate::writers::fate::Fate;

impl Tracker<'_> {
    /// Whether nothing can be changed through a reference of the type that has this descriptor.
    pub(in crate::writers) fn is_sealed(&mut self, descriptor: &str) -> bool {
        let Some(class) = classes_in(descriptor).pop().filter(|_| !descriptor.starts_with('[')) else { return false };
        !self.ask(Question::Sealed { class: class.clone() }, |tracker| tracker.fate_of_any_instance(&class)).changed
    }

    fn fate_of_any_instance(&mut self, class: &str) -> Result<Fate> {
        let statics = self.program.statics;
        let mut classes = vec![class];
        let mut subclasses = Vec::new();
        statics.add_loaded_subclasses(class, &mut subclasses);
        classes.extend(subclasses);
        for class in classes {
            let Some(lineage) = statics.whole_lineage(class)?.filter(|lineage| !lineage.is_empty()) else {
                return Ok(Fate::CHANGED);
            };
            for outline in &lineage {
                for field in outline.fields.iter().filter(|field| field.access & STATIC == 0) {
                    if !self.is_safe(outline, field)? {
                        return Ok(Fate::CHANGED);
                    }
                }
            }
        }
        Ok(Fate::UNTOUCHED)
    }

    fn is_safe(&mut self, class: &ClassOutline, field: &FieldOutline) -> Result<bool> {
        if field.access & FINAL == 0 {
            return Ok(false);
        }
        let Some(reach) = self.program.statics.reach_of_content(field)? else { return Ok(true) };
        if reach == ObjectReach::Deep && self.is_sealed(&field.descriptor) {
            return Ok(true);
        }
        // Only the code of loaded classes is at hand.
        let is_hidden = field.access & PRIVATE != 0
            && !self.program.reflected.contains(&class.name)
            && self.program.ran.contains_key(class.name.as_str());
        Ok(is_hidden && !self.fate_in_private_field(&class.name, &field.name, reach).changed)
    }
}
