//! Errors as a document shows them.

/// A share of an allowed error. One that is not zero never reads as zero, and one over its limit never as 100%.
pub fn percent(share: f64) -> String {
    match 100.0 * share {
        0.0 => "0%".into(),
        ..1.0 => "under 1%".into(),
        percent @ ..=100.0 => format!("{percent:.0}%"),
        percent @ ..1e4 => format!("{}%", percent.ceil()),
        _ => "over 10,000%".into(),
    }
}

pub fn short(number: f64) -> String {
    if number == 0.0 { "0".into() } else { format!("{number:.1e}") }
}
