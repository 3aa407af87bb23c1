//! What a case must have in order to fail.

use super::operands::AxisName;
use super::subject::Subject;
use super::values::FloatKind;
use super::{broadcasts, options, values};
use crate::model::BuiltinOp;
use crate::util::text::counted;

#[derive(Clone, PartialEq)]
pub enum Need {
    /// More than this many of something, such as channels.
    MoreThan(usize, AxisName),
    Rank(usize),
    Empty,
    Broadcast,
    /// An option that is not at its simplest, and that in words.
    Option(BuiltinOp, &'static str, String),
    Values(FloatKind),
    ResultsOutOfRange,
    WeightsAsInput,
    SecondInvoke,
    Resize,
    InnerOutput,
}

impl Need {
    /// Whether another case has it too. Axes are hard to match between cases, so sizes count only roughly.
    pub fn is_met_by(&self, subject: &Subject) -> bool {
        match self {
            Self::MoreThan(length, _) => {
                subject.shapes().any(|shape| shape.iter().product::<usize>() > *length)
            }
            Self::Rank(rank) => subject.shapes().any(|shape| shape.len() >= *rank),
            Self::Empty => subject.shapes().any(|shape| shape.contains(&0)),
            Self::Broadcast => broadcasts::with_equal_shapes(subject).is_some(),
            Self::Option(code, name, _) => {
                subject.ops().iter().any(|op| op.code == *code && options::is_set(op, name))
            }
            Self::Values(own) => subject.sources().iter().any(|source| own.is_in(subject, *source)),
            Self::ResultsOutOfRange => values::with_wider_outputs(subject).is_some(),
            Self::WeightsAsInput => values::with_constant_weights(subject).is_some(),
            Self::SecondInvoke => subject.inputs.len() > 1,
            Self::Resize => is_resized(subject),
            Self::InnerOutput => {
                subject.graph.main().outputs.iter().any(|output| subject.reader(*output).is_some())
            }
        }
    }

    fn words(&self) -> String {
        match self {
            Self::MoreThan(length, AxisName { noun, place }) => {
                format!("more than {}{place}", counted(*length, noun))
            }
            Self::Rank(rank) => format!("at least {rank} axes"),
            Self::Empty => "an empty tensor".into(),
            Self::Broadcast => "broadcasting".into(),
            Self::Option(.., words) => words.clone(),
            Self::Values(own) => own.words().into(),
            Self::ResultsOutOfRange => "results far outside the output's range".into(),
            Self::WeightsAsInput => "weights that are an input".into(),
            Self::SecondInvoke => "more than 1 invoke".into(),
            Self::Resize => "a resize between invokes".into(),
            Self::InnerOutput => "an inner tensor that is also an output".into(),
        }
    }
}

pub fn is_resized(subject: &Subject) -> bool {
    subject.inputs.windows(2).any(|pair| pair[0].iter().zip(&pair[1]).any(|(a, b)| a.shape() != b.shape()))
}

/// Each phrase once.
pub fn in_words(needs: &[Need]) -> Vec<String> {
    let mut phrases = Vec::new();
    for phrase in needs.iter().map(Need::words) {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases
}
