//! ONNX's backend test folders. Every build finds them; reading one takes the `onnx` feature.
#![cfg_attr(not(feature = "onnx"), allow(dead_code, reason = "only the readers use some of this"))]

mod cache;
mod download;
mod folder;
mod index;
#[cfg(feature = "onnx")]
mod read;
mod settings;

pub use download::{Curl, Download};
pub(super) use index::find;
#[cfg(fuzzing)]
pub use read::read_as_every_format;

/// What a build without the feature says to an ONNX case.
#[cfg(not(feature = "onnx"))]
pub const LEFT_OUT: &str =
    "this runner was built without ONNX support; build it with `--features onnx` to run ONNX cases";
