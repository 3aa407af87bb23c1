//! Compares whole values: kind, type and shape first, then the elements.

use super::checks::{Checks, Origin, Output};
use super::difference::{Difference, DifferenceKind, LargestError};
use super::rule::{Rule, Tolerance};
use super::scan::Scan;
use super::{bounded, whole};
use crate::tensor::{ElementType, Freedom, Quantization, Tensor, Value, shape_text};

/// A replacement for the built-in comparison of outputs.
pub trait Comparator: Send + Sync {
    /// `Err` holds the failure's text. Both values have the same type unless the case is typed otherwise,
    /// and the expected values of a quantized int8 or int16 output are real numbers.
    fn compare(&self, output: &str, got: &Value, expected: &Value) -> Result<(), String>;
}

/// The type in which a spec writes an output: real numbers for quantized int8 and int16, and else its own.
pub fn expected_type(got: ElementType, quantization: Option<Quantization>) -> ElementType {
    match got {
        ElementType::I8 | ElementType::I16 if quantization.is_some() => ElementType::F32,
        _ => got,
    }
}

/// Gathers what the outputs of one case show.
pub struct Comparison {
    rule: Rule,
    tolerance: Tolerance,
    /// The invoke whose outputs are being compared, counted from 1.
    pub invoke: Option<usize>,
    pub largest: LargestError,
    pub differences: Vec<Difference>,
}

impl Comparison {
    pub fn new(rule: Rule, tolerance: Tolerance) -> Self {
        Self { rule, tolerance, invoke: None, largest: LargestError::default(), differences: Vec::new() }
    }

    /// Checks kind, type, shape and elements. `output` is how the failure's text refers to it.
    pub fn values(
        &mut self,
        output: &str,
        got: &Value,
        expected: &Value,
        quantization: Option<Quantization>,
    ) {
        match (got, expected) {
            (Value::Tensor(got), Value::Tensor(expected)) => {
                self.tensors(output, got, expected, quantization)
            }
            (Value::Sequence(got), Value::Sequence(expected)) if got.len() == expected.len() => {
                for (i, (got, expected)) in got.iter().zip(expected).enumerate() {
                    self.values(&format!("{output}[{i}]"), got, expected, quantization);
                }
            }
            (Value::Optional(None), Value::Optional(None)) => {}
            // Runtimes hand a present optional over as its content.
            (Value::Optional(Some(got)), _) => self.values(output, got, expected, quantization),
            (_, Value::Optional(Some(expected))) => self.values(output, got, expected, quantization),
            _ => self.wrong_type(output, got, describe(expected)),
        }
    }

    /// A difference that the bounds allow and the case's tolerance does not is marked, for `diff` to look into.
    fn tensors(&mut self, output: &str, got: &Tensor, expected: &Tensor, quantization: Option<Quantization>) {
        let element_type = got.element_type();
        let bounds = expected.bounds().filter(|_| element_type == expected.element_type());
        let facts = Output { element_type, quantization, origin: Origin::SameModel, bounds };
        let checks = Checks::resolve(&self.rule, self.tolerance, facts);
        let (known, value) = (self.differences.len(), got.clone().into());
        if let Some((bounds, scale)) = checks.bounds
            && bounds.freedom != Freedom::Anything
            && self.shape(output, &value, expected.shape())
        {
            self.include(output, got, bounded::judge(got, expected, bounds, scale));
        }
        let is_within = self.differences.len() == known;
        let has_limits = checks.each_value.is_some() || checks.signal.is_some();
        if is_within && has_limits && self.shape(output, &value, expected.shape()) {
            self.by_limits(output, got, expected, quantization, &checks);
        }
        for difference in &mut self.differences[known..] {
            difference.within_bounds = checks.bounds.map(|_| is_within);
        }
    }

    /// Whether `got` has this shape; a difference is recorded if not.
    pub fn shape(&mut self, output: &str, got: &Value, expected: &[usize]) -> bool {
        let same = got.as_tensor().is_some_and(|tensor| tensor.shape() == expected);
        if !same {
            let form = format!("the shape {}", shape_text(expected));
            self.add(output, describe(got), Difference::of_form(DifferenceKind::Shape, form));
        }
        same
    }

    /// Checks type, element count and elements, but not the shape, which a spec gives apart or not at all.
    pub fn elements(
        &mut self,
        output: &str,
        got: &Tensor,
        expected: &Tensor,
        quantization: Option<Quantization>,
    ) {
        let origin = Origin::of_spec(self.tolerance);
        let facts = Output { element_type: got.element_type(), quantization, origin, bounds: None };
        self.by_limits(
            output,
            got,
            expected,
            quantization,
            &Checks::resolve(&self.rule, self.tolerance, facts),
        );
    }

    fn by_limits(
        &mut self,
        output: &str,
        got: &Tensor,
        expected: &Tensor,
        quantization: Option<Quantization>,
        checks: &Checks,
    ) {
        let (element_type, counts) = (got.element_type(), [got, expected].map(Tensor::element_count));
        let as_in_a_spec = expected_type(element_type, quantization.filter(|q| q.storage == element_type));
        if ![element_type, as_in_a_spec].contains(&expected.element_type()) {
            self.wrong_type(output, &got.clone().into(), format!("the type {}", expected.element_type()));
        } else if counts[0] != counts[1] {
            let summary = format!("has {} values, expected {}", counts[0], counts[1]);
            self.add(output, got.describe(), Difference::new(DifferenceKind::Shape, summary));
        } else if let Some(signal) = checks.signal {
            self.include(output, got, whole::judge(got, expected, signal, checks.each_value));
        } else if let Some(limit) = checks.each_value {
            self.include(output, got, Scan::new(got, expected, limit).run());
        }
    }

    /// `form` is what was expected, such as `a tensor`.
    pub fn wrong_type(&mut self, output: &str, got: &Value, form: String) {
        self.add(output, describe(got), Difference::of_form(DifferenceKind::Type, form));
    }

    /// Records what someone else has found wrong with an output or an input.
    pub fn differs(&mut self, port: &str, value: &Value, kind: DifferenceKind, how: String) {
        self.add(port, describe(value), Difference::new(kind, how));
    }

    fn include(
        &mut self,
        output: &str,
        got: &Tensor,
        (largest, difference): (LargestError, Option<Difference>),
    ) {
        self.largest.include(largest);
        if let Some(difference) = difference {
            self.add(output, got.describe(), difference);
        }
    }

    /// Spoilt memory comes first, so that it is never among the differences that are not shown.
    fn add(&mut self, port: &str, tensor: String, difference: Difference) {
        let place = match difference.kind.spoils_memory() {
            true => self.differences.partition_point(|earlier| earlier.kind.spoils_memory()),
            false => self.differences.len(),
        };
        self.differences
            .insert(place, Difference { invoke: self.invoke, output: port.into(), tensor, ..difference });
    }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Tensor(tensor) => tensor.describe(),
        Value::Sequence(items) => format!("a sequence of {}", items.len()),
        Value::Optional(Some(content)) => describe(content),
        Value::Optional(None) => "an empty optional".into(),
    }
}
