//! What sets a case apart from an ordinary model on ordinary data.

use tflite_generate::ClassValue;

use super::Classes;

/// A failure that needs one of these has the severity `edge`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    EmptyTensor,
    Nan,
    Infinity,
    ExtremeValues,
    ExtremeScale,
    UnusualForm,
}

impl Edge {
    /// `None` for an ordinary case.
    pub fn of(classes: &Classes) -> Option<Self> {
        let word = |key| match classes.get(key) {
            Some(ClassValue::Word(word)) => word.as_str(),
            _ => "",
        };
        match (word("size"), word("values"), word("scales")) {
            ("empty", ..) => Some(Self::EmptyTensor),
            (_, "nan", _) => Some(Self::Nan),
            (_, "infinity", _) => Some(Self::Infinity),
            (_, "extremes" | "large" | "spread", _) => Some(Self::ExtremeValues),
            (.., "tiny" | "huge" | "narrow") => Some(Self::ExtremeScale),
            // Converters write these few, though many kernels refuse them.
            _ if ["", "axes", "no_bias", "packed_row"].contains(&word(tflite_generate::BEYOND)) => None,
            _ => Some(Self::UnusualForm),
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::EmptyTensor => "an empty tensor",
            Self::Nan => "a NaN",
            Self::Infinity => "an infinity",
            Self::ExtremeValues => "extreme values",
            Self::ExtremeScale => "an extreme scale",
            Self::UnusualForm => "an unusual form",
        }
    }
}
