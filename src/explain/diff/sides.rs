//! The two sides of a `diff`, and the words that tell them apart.

use std::borrow::Cow;

use crate::backend::RuntimeInfo;
use crate::outcome::Outcome;
use crate::report::WrongSide;
use crate::util::text::printable;
use crate::worker::{Executor, Observation, Problem};

pub struct Sides<'a> {
    pub tested: &'a mut dyn Executor,
    pub reference: &'a mut dyn Executor,
}

impl Sides<'_> {
    /// The shortest words that tell the side under test from the reference side.
    fn short_names(&self) -> Option<[Cow<'_, str>; 2]> {
        let both = |word: fn(&RuntimeInfo) -> &String| {
            Some([self.tested.info(), self.reference.info()].map(|side| printable(word(side))))
                .filter(|[a, b]| a != b)
        };
        both(|info| info.delegate.as_ref().unwrap_or(&info.kernels)).or_else(|| both(|info| &info.version))
    }

    /// The same, as the subject of a sentence.
    pub(super) fn names(&self) -> [Cow<'_, str>; 2] {
        self.short_names().unwrap_or(["the side under test", "the reference side"].map(Cow::from))
    }

    /// Rewrites what `seen` says of wrong values, with the sides' names in place of "got" and "expected".
    pub(super) fn name_in(&self, seen: &mut Observation) {
        let [tested, reference] = self.short_names().unwrap_or(["tested", "baseline"].map(Cow::from));
        seen.name_sides(&tested, &reference);
    }

    /// The first line of a finding in which the side under test ended in `outcome`.
    pub fn headline(&self, outcome: Outcome, wrong_side: Option<WrongSide>) -> String {
        let [tested, reference] = [self.tested.info(), self.reference.info()];
        if outcome != Outcome::Mismatch {
            return format!(
                "it ends in {outcome} on one side ({tested}), and runs on the other ({reference})"
            );
        }
        let [tested_name, reference_name] = self.names();
        let culprit = match wrong_side.unwrap_or(WrongSide::Unknown) {
            WrongSide::Tested => format!("and {tested_name} is wrong"),
            WrongSide::Reference => format!("and {reference_name} is wrong"),
            WrongSide::Both => "and both are wrong".into(),
            WrongSide::Neither => "though both are within the exact bounds".into(),
            WrongSide::Unknown => "and either may be at fault".into(),
        };
        format!("the sides differ, {culprit}: ({tested}) and ({reference})")
    }

    /// What to report of a case that failed on the reference side. A refusal only means that the case cannot be
    /// compared, but a crash, a hang or a write to the wrong memory is a fault on either side.
    pub fn blame_reference(&self, seen: Observation) -> Observation {
        let (outcome, message, side) = (seen.outcome(), seen.message(), self.reference.info());
        let (outcome, message) = match outcome {
            Outcome::Invalid => (outcome, message),
            _ if outcome.is_malfunction() => {
                (outcome, format!("it ends in {outcome} on the reference side ({side}): {message}"))
            }
            _ => (Outcome::Skipped, format!("the reference side cannot run it ({outcome}): {message}")),
        };
        let problems = vec![Problem { phase: seen.phase(), ..Problem::new(outcome, message) }];
        Observation { problems, delegation: None, ..seen }
    }
}
