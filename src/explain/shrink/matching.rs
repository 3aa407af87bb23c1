//! Tells whether another case meets the conditions that trigger a failure.

use super::need::Need;
use super::{broadcasts, forms, options, values};
use crate::cases::editable::Subject;

impl Need {
    /// Whether another case has it too. Axes are hard to match between cases, so sizes count only roughly.
    pub fn is_met_by(&self, subject: &Subject) -> bool {
        match self {
            Self::MoreThan(length, ..) => {
                subject.shapes().any(|shape| shape.iter().product::<usize>() > *length)
            }
            Self::Groups => forms::without_groups(subject).is_some(),
            Self::Int64(_) => !forms::wide_parameters(subject).is_empty(),
            Self::LargeIntegers => values::with_small_integers(subject).is_some(),
            Self::Rank(rank) => subject.shapes().any(|shape| shape.len() >= *rank),
            Self::Empty => subject.shapes().any(|shape| shape.contains(&0)),
            Self::Broadcast => broadcasts::with_equal_shapes(subject).is_some(),
            Self::Option(code, name, _) => {
                subject.ops().iter().any(|op| op.code == *code && options::is_set(op, name))
            }
            Self::Values(kind) => subject.sources().iter().any(|source| kind.is_in(subject, *source)),
            Self::ResultsOutOfRange => values::with_wider_outputs(subject).is_some(),
            Self::WeightsAsInput => values::with_constant_weights(subject).is_some(),
            Self::SecondInvoke => subject.inputs.len() > 1,
            Self::Resize => subject.is_resized(),
            Self::Threads => subject.graph.threads() > 1,
            Self::InnerOutput => {
                subject.graph.main().outputs.iter().any(|output| subject.reader(*output).is_some())
            }
        }
    }
}
