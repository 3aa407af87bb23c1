//! What a comparison found, as data for reports and as text for people.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How one output differs from what was expected.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Difference {
    /// Which output, such as `output "Add"`.
    pub output: String,
    /// Its type and shape.
    pub tensor: String,
    /// One line on what is wrong.
    pub summary: String,
    /// `diff` and `allowed` count quantization steps.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_steps: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub worst: Vec<WrongValue>,
    /// The largest error in each of up to 64 equal stretches of the output; `null` where it is not finite.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub profile: Vec<Option<f32>>,
}

/// Values are text, since JSON has no NaN and no 64-bit integers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WrongValue {
    pub index: String,
    pub got: String,
    pub expected: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed: Option<f64>,
}

/// The largest finite error among the values compared, whether or not it was allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LargestError {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error: Option<f64>,
    /// Over the quantized outputs alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_error_steps: Option<f64>,
}

impl LargestError {
    pub fn include(&mut self, other: Self) {
        let larger = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(f64::max);
        self.max_error = larger(self.max_error, other.max_error);
        self.max_error_steps = larger(self.max_error_steps, other.max_error_steps);
    }
}

/// Four significant digits, which is all that a size of error needs.
fn brief(number: f64) -> String {
    let rounded: f64 = format!("{number:.3e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-4..1e9).contains(&rounded) {
        format!("{rounded}")
    } else {
        format!("{rounded:e}")
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, {}: {}", self.output, self.tensor, self.summary)?;
        if self.worst.is_empty() {
            return Ok(());
        }
        let unit = if self.in_steps { " steps" } else { "" };
        let amount = |number: Option<f64>| number.map(|number| brief(number) + unit).unwrap_or_default();
        let mut rows = vec![["index", "got", "expected", "diff", "allowed"].map(String::from)];
        rows.extend(self.worst.iter().map(|wrong| {
            [
                wrong.index.clone(),
                wrong.got.clone(),
                wrong.expected.clone(),
                amount(wrong.diff),
                amount(wrong.allowed),
            ]
        }));
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0) + 3;
        for row in &rows {
            let cells = row.iter().enumerate().map(|(column, cell)| format!("{cell:<0$}", width(column)));
            write!(f, "\n  {}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
