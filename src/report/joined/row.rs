//! One result, in little memory. A report may have hundreds of thousands, and most of them end alike.

use std::collections::hash_map::Entry;
use std::hash::{BuildHasher, Hash};
use std::mem::take;
use std::sync::Arc;

use foldhash::HashMap;

use crate::cases::select::test_name;
use crate::cases::{Classes, SharedClasses, label};
use crate::compare::LargestError;
use crate::report::CaseResult;

pub struct Row {
    /// How the case ended, which many rows share. Its name, classes, time and errors are blank here, and
    /// [`case`](Self::case) has them.
    pub ending: Arc<CaseResult>,
    /// An index into [`Joined::columns`](super::Joined::columns).
    pub column: usize,
    /// The run that it is from, and its place in that.
    pub(super) part: Option<usize>,
    pub(super) index: usize,
    identity: Arc<Identity>,
    duration_us: u64,
    largest: LargestError,
}

/// What is the same for a case on every device.
#[derive(PartialEq)]
struct Identity {
    name: Box<str>,
    /// `None` where it follows from the name.
    test: Option<Box<str>>,
    classes: Classes,
}

impl Row {
    /// The whole result.
    pub fn case(&self) -> CaseResult {
        let Identity { name, test, classes } = &*self.identity;
        CaseResult {
            name: name.to_string(),
            test: test.as_deref().map_or_else(|| test_name(name, 1), String::from),
            classes: classes.clone(),
            index: self.index,
            part: self.part,
            duration_us: self.duration_us,
            largest: self.largest,
            ..CaseResult::clone(&self.ending)
        }
    }

    pub fn name(&self) -> &str {
        &self.identity.name
    }

    /// Its suite and its name, which together are unique in a run.
    pub fn key(&self) -> (&str, &str) {
        (&self.ending.suite, self.name())
    }

    pub fn parameters(&self) -> Vec<&str> {
        label::parameters_of(&self.ending.suite, self.name(), &self.identity.classes)
    }

    /// Only the runner's own files give each case a GoogleTest name.
    pub(super) fn has_test_name(&self) -> bool {
        self.identity.test.as_deref() != Some("")
    }
}

/// Turns results into rows that share what they have in common.
#[derive(Default)]
pub struct RowMaker {
    endings: HashMap<u64, Arc<CaseResult>>,
    identities: HashMap<u64, Arc<Identity>>,
    classes: SharedClasses,
}

impl RowMaker {
    pub fn row(&mut self, mut case: CaseResult) -> Row {
        let (name, test) = (take(&mut case.name), take(&mut case.test));
        let identity = Identity {
            test: (test != test_name(&name, 1)).then(|| test.into()),
            name: name.as_str().into(),
            classes: self.classes.copy_of(&take(&mut case.classes)),
        };
        Row {
            column: 0,
            part: case.part.take(),
            index: take(&mut case.index),
            identity: shared(&mut self.identities, name, identity),
            duration_us: take(&mut case.duration_us),
            largest: take(&mut case.largest),
            ending: shared(&mut self.endings, serde_json::to_vec(&case).ok(), case),
        }
    }
}

/// The first value that came with this key, if it is equal to `value`. Only the key's hash is kept.
fn shared<T: PartialEq>(known: &mut HashMap<u64, Arc<T>>, key: impl Hash, value: T) -> Arc<T> {
    match known.entry(known.hasher().hash_one(key)) {
        Entry::Occupied(first) if **first.get() == value => first.get().clone(),
        Entry::Occupied(_) => Arc::new(value),
        Entry::Vacant(place) => place.insert(Arc::new(value)).clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_share_an_ending_and_give_their_results_back_whole() {
        let result = |name: &str, test: &str, class: &str, error: f64| {
            let json = format!(
                r#"{{"suite":"neg","name":"{name}","test":"{test}","classes":{{"axis":{class}}},"index":3,"part":1,
                    "outcome":"pass","verdict":"ok","duration_us":7,"max_error":{error},"of_a_newer_runner":[1]}}"#
            );
            serde_json::from_str::<CaseResult>(&json).unwrap()
        };
        let results = [
            result("a", &test_name("a", 1), "1", 0.5),
            result("a", &test_name("a", 1), "1", 0.25),
            result("a", &test_name("a", 2), "1", 0.5),
            result("b", "", r#""1""#, 0.5),
        ];
        let mut maker = RowMaker::default();
        let rows = results.clone().map(|result| maker.row(result));
        assert_eq!(rows.each_ref().map(Row::case), results);
        assert!(rows.iter().all(|row| Arc::ptr_eq(&row.ending, &rows[0].ending)));
        assert!(Arc::ptr_eq(&rows[0].identity, &rows[1].identity));
    }
}
