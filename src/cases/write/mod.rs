//! Writes cases in upstream's format.

mod spec_text;
mod suite_zip;

pub use spec_text::{as_saved, port_position, values_text};
pub use suite_zip::SuiteZip;
