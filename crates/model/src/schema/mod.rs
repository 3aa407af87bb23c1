//! The declaration of the `.tflite` format: every enum value, union tag and field, each stated once.
//!
//! A field is `SLOT name: Type`, followed by `= default` unless that is zero or empty. To follow a newer
//! schema, add its lines here. `.ci/checks/schema.sh` compares these files with LiteRT's schema.

pub mod enums;
pub mod file;
mod macros;
mod nested;
pub mod ops;
pub mod options;
pub mod tensors;
