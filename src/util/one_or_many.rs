//! A value in a file that may be written by itself or as a list.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "one value or a list of them")]
pub(crate) enum OneOrMany<T> {
    Several(Vec<T>),
    One(T),
}

impl<T> OneOrMany<T> {
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        match self {
            Self::Several(values) => values.iter(),
            Self::One(value) => std::slice::from_ref(value).iter(),
        }
    }
}

impl<T> From<OneOrMany<T>> for Vec<T> {
    fn from(values: OneOrMany<T>) -> Self {
        match values {
            OneOrMany::One(value) => vec![value],
            OneOrMany::Several(values) => values,
        }
    }
}
