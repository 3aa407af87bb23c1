//! Assertions for kernel authors. The macros are the public part; the functions are what they expand to.
#![allow(missing_docs, reason = "the functions are hidden, and their macros are documented")]

mod elements;
mod error;
mod golden;
mod macros;
mod message;
mod numeric;
mod operand;
mod pairing;
mod text;
mod tree;

pub use error::AssertionError;
pub use operand::Operand;

/// Reachable only so that the macros can expand in other crates.
pub mod expansion {
    pub use super::error::{conclude, with_message};
    pub use super::golden::{IgnoredFields, matches_file};
    pub use super::message::message_equal;
    pub use super::numeric::{
        Closeness, ClosenessByType, all_close, all_close_by_type, all_equal, near, norm_near, shape_equal,
    };
    pub use super::text::{AsCause, error_matches, error_satisfies, starts_with};
}
