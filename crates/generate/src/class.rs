//! The classes of a case: the choices that were made in drawing it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tflite_model::*;

/// One choice, such as `type=int8` or `shape=[2,3]`. It prints as it stands in a case's name.
#[derive(Clone, Debug, PartialEq)]
pub struct Class {
    /// [`ClassKey`](crate::ClassKey) says which keys there are.
    pub key: &'static str,
    /// What was chosen.
    pub value: ClassValue,
}

/// The value of a class. With serde it is a plain boolean, number, string or list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ClassValue {
    /// As in `keep_dims=true`.
    Flag(bool),
    /// As in `axis=-1`.
    Integer(i64),
    /// As in `beta=0.5`.
    Real(f64),
    /// As in `size=tail`. It is always in lower case.
    Word(String),
    /// As in `shape=[2,3]` or `ops=[add,relu]`.
    List(Vec<ClassValue>),
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

impl fmt::Display for ClassValue {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(f),
            Self::Integer(integer) => integer.fmt(f),
            Self::Real(real) => real.fmt(f),
            Self::Word(word) => word.fmt(f),
            Self::List(items) => {
                f.write_str("[")?;
                for (position, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", if position > 0 { "," } else { "" })?;
                }
                f.write_str("]")
            }
        }
    }
}

impl From<bool> for ClassValue {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<f64> for ClassValue {
    fn from(real: f64) -> Self {
        Self::Real(real)
    }
}

/// It goes by way of the decimal form, so that 0.1 stays 0.1 and does not become 0.10000000149.
impl From<f32> for ClassValue {
    fn from(real: f32) -> Self {
        Self::Real(real.to_string().parse().unwrap_or(real.into()))
    }
}

impl<T: Into<ClassValue> + Clone> From<&[T]> for ClassValue {
    fn from(items: &[T]) -> Self {
        Self::List(items.iter().cloned().map(Into::into).collect())
    }
}

macro_rules! from_integers {
    ($($integer:ty),*) => {$(
        impl From<$integer> for ClassValue {
            fn from(integer: $integer) -> Self {
                Self::Integer(integer as i64)
            }
        }
    )*};
}
from_integers!(i32, i64, usize);

macro_rules! from_words {
    ($($word:ty),*) => {$(
        impl From<$word> for ClassValue {
            fn from(word: $word) -> Self {
                Self::Word(word.to_string().to_lowercase())
            }
        }
    )*};
}
from_words!(&str, String, BuiltinOp, TensorType, Activation, Padding, MirrorPadMode);
from_words!(CombinerType, LshProjectionType, ReduceWindowFunction, RngAlgorithm);
