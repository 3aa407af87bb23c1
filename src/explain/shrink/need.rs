//! The conditions that trigger a failure.

use tflite_model::BuiltinOp;

use super::float_kind::FloatKind;
use super::operands::AxisName;
use crate::util::text::counted;

#[derive(Clone, Debug, PartialEq)]
pub enum Need {
    /// More than this many of something, such as channels, in the tensor of this name.
    MoreThan(usize, AxisName, String),
    Groups,
    /// The operand of this name, which could also be int32.
    Int64(String),
    /// Integers that a float32 cannot hold.
    LargeIntegers,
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
    Threads,
}

impl Need {
    /// What it is without its words, for the id of a cause.
    pub fn key(&self) -> String {
        match self {
            Self::Option(op, name, _) => format!("{op} {name}"),
            Self::MoreThan(length, axis, _) => format!("{length} {axis:?}"),
            other => format!("{other:?}"),
        }
    }

    /// It says whose axis it means, wherever one of the `others` could be mistaken for it.
    fn words(&self, others: &[Self]) -> String {
        match self {
            Self::MoreThan(length, AxisName::Numbered(axis), tensor) => {
                format!("more than {} along axis {axis} of {tensor:.40}", counted(*length, "element"))
            }
            Self::MoreThan(length, name, tensor) => {
                let noun = if let AxisName::Of(noun) = name { noun } else { "element" };
                let is_alike = |other: &Self| matches!(other, Self::MoreThan(more, axis, _) if (more, axis) != (length, name) && (axis == name || *name == AxisName::Only));
                let whose =
                    if others.iter().any(is_alike) { format!(" in {tensor:.40}") } else { String::new() };
                format!("more than {}{whose}", counted(*length, noun))
            }
            Self::Groups => "groups".into(),
            Self::Int64(operand) => format!("int64 {operand:.40}"),
            Self::LargeIntegers => "integers above 2^24".into(),
            Self::Rank(rank) => format!("at least {rank} axes"),
            Self::Empty => "an empty tensor".into(),
            Self::Broadcast => "broadcasting".into(),
            Self::Option(.., words) => words.clone(),
            Self::Values(kind) => kind.words().into(),
            Self::ResultsOutOfRange => "results far outside the output's range".into(),
            Self::WeightsAsInput => "weights that are an input".into(),
            Self::SecondInvoke => "more than 1 invoke".into(),
            Self::Resize => "a resize between invokes".into(),
            Self::Threads => "more than 1 thread".into(),
            Self::InnerOutput => "an inner tensor that is also an output".into(),
        }
    }
}

/// Each phrase once.
pub fn in_words(needs: &[Need]) -> Vec<String> {
    let mut phrases = Vec::new();
    for phrase in needs.iter().map(|need| need.words(needs)) {
        if !phrases.contains(&phrase) {
            phrases.push(phrase);
        }
    }
    phrases
}
