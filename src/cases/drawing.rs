//! How a generated case was drawn, as data.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tflite_generate::ClassValue;

/// How a generated case was drawn.
#[derive(Clone, Debug)]
pub struct Drawing {
    /// The op in lower case, or `graphs`. In a zip, the case's suite has another name.
    pub(crate) suite: Arc<str>,
    /// A probe of the catalogue has none.
    pub(crate) seed: Option<u64>,
    pub(crate) classes: Classes,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Class {
    key: String,
    value: ClassValue,
    /// Both, as `key=value`.
    text: String,
}

/// No class has a NaN.
impl Eq for Class {}

impl Hash for Class {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.text.hash(hasher);
    }
}

impl Class {
    pub fn new(key: impl Into<String>, value: ClassValue) -> Arc<Self> {
        let key = key.into();
        Arc::new(Self { text: format!("{key}={value}"), key, value })
    }
}

/// The choices that were made in drawing a case. In results they are one JSON object.
/// The cases of a suite share the classes that they have in common, which keeps a run small.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Classes(Arc<[Arc<Class>]>);

impl Classes {
    pub fn get(&self, key: &str) -> Option<&ClassValue> {
        self.0.iter().find(|class| class.key == key).map(|class| &class.value)
    }

    /// Whether the case is beyond a limit of its op, so that a library may cleanly refuse it.
    pub fn may_be_refused(&self) -> bool {
        self.get(tflite_generate::BEYOND).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &ClassValue)> {
        self.0.iter().map(|class| (&*class.key, &class.value))
    }

    /// Each as `key=value`.
    pub fn parameters(&self) -> Vec<&str> {
        self.0.iter().map(|class| class.text.as_str()).collect()
    }
}

/// Holds one copy of each class, for all the cases that have it.
#[derive(Default)]
pub(crate) struct SharedClasses(HashSet<Arc<Class>>);

impl SharedClasses {
    pub fn share(&mut self, class: Arc<Class>) -> Arc<Class> {
        self.0.get(&class).cloned().unwrap_or_else(|| {
            self.0.insert(class.clone());
            class
        })
    }

    pub fn copy_of(&mut self, classes: &Classes) -> Classes {
        classes.0.iter().map(|class| self.share(class.clone())).collect()
    }
}

impl FromIterator<Arc<Class>> for Classes {
    fn from_iter<I: IntoIterator<Item = Arc<Class>>>(classes: I) -> Self {
        Self(classes.into_iter().collect())
    }
}

impl Serialize for Classes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|class| (&class.key, &class.value)))
    }
}

impl<'de> Deserialize<'de> for Classes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let classes = IndexMap::<String, ClassValue>::deserialize(deserializer)?;
        Ok(classes.into_iter().map(|(key, value)| Class::new(key, value)).collect())
    }
}
