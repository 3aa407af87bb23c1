//! The conditions that trigger a failure.

use tflite_model::BuiltinOp;

use super::float_kind::FloatKind;
use super::operands::AxisName;
use crate::util::text::counted;

#[derive(Clone, Debug, PartialEq)]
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
    /// What it is without its words, for the id of a cause.
    pub fn key(&self) -> String {
        match self {
            Self::Option(op, name, _) => format!("{op} {name}"),
            other => format!("{other:?}"),
        }
    }

    fn words(&self) -> String {
        match self {
            Self::MoreThan(length, AxisName::Of(noun)) => format!("more than {}", counted(*length, noun)),
            Self::MoreThan(length, AxisName::Only) => format!("more than {}", counted(*length, "element")),
            Self::MoreThan(length, AxisName::Numbered { axis, tensor }) => {
                format!("more than {} along axis {axis} of {tensor:.40}", counted(*length, "element"))
            }
            Self::Rank(rank) => format!("at least {rank} axes"),
            Self::Empty => "an empty tensor".into(),
            Self::Broadcast => "broadcasting".into(),
            Self::Option(.., words) => words.clone(),
            Self::Values(kind) => kind.words().into(),
            Self::ResultsOutOfRange => "results far outside the output's range".into(),
            Self::WeightsAsInput => "weights that are an input".into(),
            Self::SecondInvoke => "more than 1 invoke".into(),
            Self::Resize => "a resize between invokes".into(),
            Self::InnerOutput => "an inner tensor that is also an output".into(),
        }
    }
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
