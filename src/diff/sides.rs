//! The two sides of a `diff`, and the words that tell them apart.

use std::borrow::Cow;

use super::blame::{Blame, WrongSide};
use crate::backend::RuntimeInfo;
use crate::exec::{Executor, Observation, Problem};
use crate::outcome::Outcome;
use crate::util::text::printable;

pub struct Sides<'a> {
    pub tested: &'a mut dyn Executor,
    pub baseline: &'a mut dyn Executor,
}

impl Sides<'_> {
    /// The shortest words that tell the side under test from the baseline side.
    fn short_names(&self) -> Option<[Cow<'_, str>; 2]> {
        let both = |word: fn(&RuntimeInfo) -> &String| {
            Some([self.tested.info(), self.baseline.info()].map(|side| printable(word(side))))
                .filter(|[a, b]| a != b)
        };
        both(|info| info.delegate.as_ref().unwrap_or(&info.kernels)).or_else(|| both(|info| &info.version))
    }

    /// The same, as the subject of a sentence.
    pub(super) fn names(&self) -> [Cow<'_, str>; 2] {
        self.short_names().unwrap_or(["the side under test", "the baseline side"].map(Cow::from))
    }

    /// Rewrites what `seen` says of wrong values, with the sides' names in place of "got" and "expected".
    pub(super) fn name_in(&self, seen: &mut Observation) {
        let [tested, baseline] = self.short_names().unwrap_or(["tested", "baseline"].map(Cow::from));
        for Problem { message, .. } in &mut seen.problems {
            for difference in &seen.differences {
                *message =
                    message.replacen(&difference.to_string(), &difference.between(&tested, &baseline), 1);
            }
        }
    }

    /// The first line of a finding in which the side under test ended in `outcome`.
    pub fn headline(&self, outcome: Outcome, blame: Option<&Blame>) -> String {
        let [tested, baseline] = [self.tested.info(), self.baseline.info()];
        if outcome != Outcome::Mismatch {
            return format!(
                "it ends in {outcome} on one side ({tested}), and runs on the other ({baseline})"
            );
        }
        let [tested_name, baseline_name] = self.names();
        let culprit = match blame.map_or(WrongSide::Unknown, |blame| blame.wrong_side) {
            WrongSide::Tested => format!("and {tested_name} is wrong"),
            WrongSide::Baseline => format!("and {baseline_name} is wrong"),
            WrongSide::Both => "and both are wrong".into(),
            WrongSide::Neither => "though both are within the exact bounds".into(),
            WrongSide::Unknown => "and either may be at fault".into(),
        };
        format!("the sides differ, {culprit}: ({tested}) and ({baseline})")
    }

    /// What to report of a case that failed on the baseline side. A refusal only means that the case cannot be
    /// compared, but a crash, a hang or a write to the wrong memory is a fault on either side.
    pub fn blame_baseline(&self, seen: Observation) -> Observation {
        let (outcome, message, side) = (seen.outcome(), seen.message(), self.baseline.info());
        let (outcome, message) = match outcome {
            Outcome::Invalid => (outcome, message),
            Outcome::Crash | Outcome::Timeout | Outcome::Mismatch => {
                (outcome, format!("it ends in {outcome} on the baseline side ({side}): {message}"))
            }
            _ => (Outcome::Skipped, format!("the baseline side cannot run it ({outcome}): {message}")),
        };
        let problems = vec![Problem { phase: seen.phase(), ..Problem::new(outcome, message) }];
        Observation { problems, delegation: None, ..seen }
    }
}
