//! Documents made from whole results. Each escapes the text that comes from cases and devices.

mod csv;
mod html;
mod junit;
mod markdown;
mod numbers;
mod overview;
mod patterns;
mod sheet;
mod upgrade;

pub use self::csv::write_csv;
pub use self::html::write_html;
pub use self::junit::{JunitFile, write_junit};
pub use self::markdown::write_markdown;
pub use self::sheet::{write_sheet_as_csv, write_sheet_as_markdown};
