//! Which static fields can carry something from one test to the next.
//!
//! A constant cannot. Of any other field, this says how much of its object could change, and [`super::writers`] says
//! which methods may change it.

mod library;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

pub use self::library::{LINKED_MAP, is_container, state_behind, state_of_class_behind};
use self::library::{REPORTERS, STATELESS, is_known_immutable, returns_unmodifiable};
use super::classfile::descriptor::classes_in;
use super::classfile::outline::{ClassOutline, FieldOutline, InitialValue, MemberName};
use super::classfile::{FINAL, INTERFACE, PRIVATE, STATIC, SYNTHETIC};
use super::classpath::ClassPath;

/// What can be changed by way of a reference. Where nothing can, there is no reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ObjectReach {
    /// An array of numbers or other immutable values.
    Array,
    /// A collection of immutable values. Reading a plain one, such as a `HashMap`, is sure to leave it as it is.
    Collection { is_plain: bool },
    /// An object, and any that it leads to.
    Deep,
    /// A `ThreadLocal`, as [`InitialValue::PerThread`] describes it.
    PerThread,
    /// An iterator that a reader of a collection made for itself. If `is_deep`, the elements can change.
    Cursor { is_deep: bool },
}

impl ObjectReach {
    /// The reach of an element or a field of the object.
    pub fn of_part(self) -> Option<Self> {
        match self {
            Self::Deep | Self::PerThread | Self::Cursor { is_deep: true } => Some(Self::Deep),
            Self::Array | Self::Collection { .. } | Self::Cursor { is_deep: false } => None,
        }
    }
}

/// Static fields that count as one state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Holder {
    pub class: String,
    /// A thread-local field makes its own objects, so it counts by itself. The others of a class count together,
    /// since one may be a view of another.
    pub thread_local: Option<String>,
}

impl Holder {
    pub fn of_class(class: &str) -> Self {
        Self { class: class.to_owned(), thread_local: None }
    }

    pub fn of_field(class: &str, field: &FieldOutline, reach: Option<ObjectReach>) -> Self {
        let thread_local = (reach == Some(ObjectReach::PerThread)).then(|| field.name.clone());
        Self { class: class.to_owned(), thread_local }
    }
}

/// A static field through which an object can be changed.
pub struct MutableField {
    pub holder: Holder,
    pub reach: ObjectReach,
}

/// Judges the static fields of the classes that one JVM loaded.
pub struct Statics<'a> {
    pub class_path: &'a ClassPath,
    /// For each class, the direct subclasses that the JVM loaded. No object is of any other.
    pub subclasses: HashMap<&'a str, Vec<&'a str>>,
    /// The names of the static fields that a loaded class assigns, other than its own while it is initialised.
    pub assigned: HashSet<String>,
}

impl<'a> Statics<'a> {
    /// Whether nothing that a test does with the field can reach another test.
    pub fn is_constant(&self, field: &FieldOutline) -> Result<bool> {
        if is_compilers_cache(field) {
            return Ok(true);
        }
        Ok(field.access & FINAL != 0 && self.reach_of_content(field)?.is_none())
    }

    /// The mutable ones among the fields that a name may mean, which its owner declares or inherits.
    pub fn mutable_fields(&self, name: &MemberName) -> Result<Vec<MutableField>> {
        let mut mutable = Vec::new();
        for class in self.class_path.hierarchy(&name.owner)? {
            for field in class.fields.iter().filter(|field| field.name == name.name && field.access & STATIC != 0) {
                if let Some(reach) = self.reach(field)? {
                    mutable.push(MutableField { holder: Holder::of_field(&class.name, field, Some(reach)), reach });
                }
            }
        }
        Ok(mutable)
    }

    /// What can be changed through this field.
    ///
    /// Nothing can through an unmodifiable view. Yet that is no constant, since another field may lead to its content.
    pub fn reach(&self, field: &FieldOutline) -> Result<Option<ObjectReach>> {
        let is_unmodifiable = field.access & FINAL != 0
            && matches!(&field.initial_value, InitialValue::Call(factory) if returns_unmodifiable(factory));
        Ok(match self.reach_of_content(field)? {
            Some(ObjectReach::Collection { .. }) if is_unmodifiable => None,
            reach => reach,
        })
    }

    /// What remains of a reference's reach, once its type is known.
    pub fn narrow(&self, reach: ObjectReach, descriptor: &str) -> Result<Option<ObjectReach>> {
        if let Some(element) = descriptor.strip_prefix('[')
            && self.immutability().of_type(element)?
        {
            return Ok(Some(ObjectReach::Array));
        }
        if self.immutability().of_type(descriptor)? {
            return Ok(None);
        }
        Ok(Some(reach))
    }

    /// Whether one test may leave something for another in the fields of an instance.
    pub fn may_hand_on_state(&self, class: &str) -> Result<bool> {
        let hierarchy = self.class_path.hierarchy(class)?;
        let mut supertypes = hierarchy.iter().flat_map(|outline| outline.supertypes());
        if supertypes.any(|supertype| REPORTERS.contains(&supertype.as_str())) {
            return Ok(false);
        }
        Ok(!self.immutability().of_exact_class(class)?)
    }

    /// Adds the direct and indirect subclasses of `class` that are not among `classes` yet.
    pub fn add_loaded_subclasses(&self, class: &str, classes: &mut Vec<&'a str>) {
        let mut pending = vec![class];
        while let Some(parent) = pending.pop() {
            for &subclass in self.direct_subclasses(parent) {
                if !classes.contains(&subclass) {
                    classes.push(subclass);
                    pending.push(subclass);
                }
            }
        }
    }

    /// The class and its superclasses, as far as they are on the class path. `None` unless these have all the fields
    /// of an instance that could change.
    pub fn whole_lineage(&self, class: &str) -> Result<Option<Vec<Arc<ClassOutline>>>> {
        let mut lineage = self.class_path.hierarchy(class)?;
        lineage.retain(|outline| outline.access & INTERFACE == 0);
        // The fields of the first ancestor that is not on the class path cannot be seen, so it must be a known one.
        let unseen_ancestor = match lineage.last() {
            Some(topmost) => topmost.parent.as_deref(),
            None => Some(class),
        };
        let is_known = unseen_ancestor.is_some_and(|it| STATELESS.contains(&it) || is_known_immutable(it));
        Ok(is_known.then_some(lineage))
    }

    fn direct_subclasses(&self, class: &str) -> &[&'a str] {
        self.subclasses.get(class).map_or(&[], Vec::as_slice)
    }

    /// What can change of the field's object, through this field or any other.
    pub fn reach_of_content(&self, field: &FieldOutline) -> Result<Option<ObjectReach>> {
        if is_compilers_cache(field) {
            return Ok(None);
        }
        let value = if self.keeps_initial_value(field) { &field.initial_value } else { &InitialValue::Unknown };
        match value {
            InitialValue::Stateless => return Ok(None),
            InitialValue::PerThread => return Ok(Some(ObjectReach::PerThread)),
            InitialValue::New(class) if self.immutability().of_exact_class(class)? => return Ok(None),
            _ => {}
        }
        if self.is_collection_of_values(field)? {
            let is_plain = matches!(value, InitialValue::New(class) if is_container(class) && class != LINKED_MAP);
            return Ok(Some(ObjectReach::Collection { is_plain }));
        }
        self.narrow(ObjectReach::Deep, &field.descriptor)
    }

    fn keeps_initial_value(&self, field: &FieldOutline) -> bool {
        field.access & FINAL != 0 || (field.access & PRIVATE != 0 && !self.assigned.contains(&field.name))
    }

    /// Whether the field is declared as one of the JDK's collections of immutable values.
    fn is_collection_of_values(&self, field: &FieldOutline) -> Result<bool> {
        let Some(signature) = &field.signature else { return Ok(false) };
        // A `Class<?>` is immutable. Any other `?`, an array, or a `? super` may stand for something mutable.
        let signature = signature.replace("Class<*>", "Class");
        if signature.contains(['*', '[', '-']) {
            return Ok(false);
        }
        let classes = classes_in(&signature);
        let Some((collection, type_arguments)) = classes.split_first() else { return Ok(false) };
        if !is_container(collection) {
            return Ok(false);
        }
        for class in type_arguments {
            if !self.immutability().of_class_and_subclasses(class)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn immutability(&self) -> Immutability<'_> {
        Immutability { statics: self, assumed: HashSet::new() }
    }
}

/// One proof that objects never change: all their fields are final, and hold only such objects.
struct Immutability<'a> {
    statics: &'a Statics<'a>,
    /// The classes that the proof has met. They count as immutable when met again, so that a recursive type can be.
    assumed: HashSet<String>,
}

impl Immutability<'_> {
    fn of_type(&mut self, descriptor: &str) -> Result<bool> {
        if descriptor.starts_with('[') {
            return Ok(false);
        }
        match classes_in(descriptor).first() {
            Some(class) => self.of_class_and_subclasses(class),
            // A type that names no class is primitive.
            None => Ok(true),
        }
    }

    fn of_class_and_subclasses(&mut self, class: &str) -> Result<bool> {
        if is_known_immutable(class) || !self.assumed.insert(class.to_owned()) {
            return Ok(true);
        }
        // The JDK has subclasses of the stateless classes, and those are not among the ones that are looked at below.
        if STATELESS.contains(&class) || !self.of_exact_class(class)? {
            return Ok(false);
        }
        for subclass in self.statics.direct_subclasses(class) {
            if !self.of_class_and_subclasses(subclass)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn of_exact_class(&mut self, class: &str) -> Result<bool> {
        let Some(lineage) = self.statics.whole_lineage(class)? else { return Ok(false) };
        let fields = lineage.iter().flat_map(|outline| &outline.fields);
        for field in fields.filter(|field| field.access & STATIC == 0) {
            if field.access & FINAL == 0 || !self.of_type(&field.descriptor)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A compiler keeps such things as the table of a switch in a field, whose content is the same whoever fills it.
fn is_compilers_cache(field: &FieldOutline) -> bool {
    field.access & SYNTHETIC != 0 && field.name.contains('$')
}
