//! The one field that this program adds to specs. Upstream's parser ignores it.

use crate::compare::Tolerance;

pub const FIELD: &str = "tolerance";

/// Version 2 says that the case is generated, and that each output has its bounds.
pub const OF_GENERATED_CASE: &str = "version=2";

/// The field's value. `None` for the rules that a case has without it.
pub fn text(tolerance: Tolerance) -> Option<String> {
    let Tolerance::Model { min_snr_db, floor } = tolerance else { return None };
    Some(format!("version=1,min_snr_db={min_snr_db},floor={floor}"))
}

/// An error is written to follow the field's name.
pub fn parse(text: &str) -> Result<Tolerance, &'static str> {
    let number = |name: &str| {
        let value = text.split(',').find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))?;
        value.parse::<f64>().ok().filter(|number| number.is_finite() && *number >= 0.0)
    };
    match (number("version"), number("min_snr_db"), number("floor")) {
        (Some(1.0), Some(min_snr_db), Some(floor)) => Ok(Tolerance::Model { min_snr_db, floor }),
        (Some(2.0), None, None) => Ok(Tolerance::Bounds),
        (Some(version), ..) if version > 1.0 => Err("is from a newer runner; update this one"),
        _ => Err("must be like \"version=1,min_snr_db=55,floor=0.00001\""),
    }
}
