//! A value in a file that may be written by itself or as a list.

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(untagged, expecting = "one value or a list of them")]
pub(crate) enum OneOrMany<T> {
    Several(Vec<T>),
    One(T),
}

impl<T> From<OneOrMany<T>> for Vec<T> {
    fn from(values: OneOrMany<T>) -> Self {
        match values {
            OneOrMany::One(value) => vec![value],
            OneOrMany::Several(values) => values,
        }
    }
}
