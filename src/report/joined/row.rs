//! One result, in little memory. A report may have hundreds of thousands, and most of them end alike.

use std::hash::BuildHasher;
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
    /// By their JSON.
    endings: HashMap<Vec<u8>, Arc<CaseResult>>,
    /// By the hash of their names.
    identities: HashMap<u64, Arc<Identity>>,
    classes: SharedClasses,
}

impl RowMaker {
    pub fn row(&mut self, mut case: CaseResult) -> Row {
        Row {
            column: 0,
            part: case.part.take(),
            index: take(&mut case.index),
            identity: self.identity(take(&mut case.name), take(&mut case.test), &take(&mut case.classes)),
            duration_us: take(&mut case.duration_us),
            largest: take(&mut case.largest),
            ending: self.ending(case),
        }
    }

    fn identity(&mut self, name: String, test: String, classes: &Classes) -> Arc<Identity> {
        let hash = self.identities.hasher().hash_one(&name);
        let test = (test != test_name(&name, 1)).then(|| test.into());
        let identity = Arc::new(Identity { name: name.into(), test, classes: self.classes.copy_of(classes) });
        let known = self.identities.entry(hash).or_insert_with(|| identity.clone());
        if *known == identity { known.clone() } else { identity }
    }

    fn ending(&mut self, case: CaseResult) -> Arc<CaseResult> {
        // Wrong values hardly ever repeat.
        match serde_json::to_vec(&case).ok().filter(|_| case.differences.is_empty()) {
            Some(json) => self.endings.entry(json).or_insert_with(|| Arc::new(case)).clone(),
            None => Arc::new(case),
        }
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
