//! ONNX's backend test folders.

mod download;

pub use download::{Curl, Download};

use super::Suite;
use super::discover::Found;

pub(super) fn find(_found: &Found) -> Vec<Box<dyn Suite>> {
    Vec::new()
}
