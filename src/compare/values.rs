//! Compares whole values: kind, type and shape first, then the elements.

use super::difference::{Difference, LargestError};
use super::rule::{Mode, Origin, Rule, Slack, Tolerance};
use super::scan::Scan;
use super::{bounded, whole};
use crate::tensor::{Bounds, ElementType, Freedom, Quantization, Tensor, Value, shape_text};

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
    pub largest: LargestError,
    pub differences: Vec<Difference>,
}

impl Comparison {
    pub fn new(rule: Rule, tolerance: Tolerance) -> Self {
        Self { rule, tolerance, largest: LargestError::default(), differences: Vec::new() }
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
            (Value::Tensor(tensor), Value::Tensor(expected)) => {
                let is_replaced = self.rule.replaces_bounds(tensor.element_type(), quantization.is_some());
                match expected
                    .bounds()
                    .filter(|_| !is_replaced && tensor.element_type() == expected.element_type())
                {
                    Some(bounds) => self.within_bounds(output, tensor, expected, bounds, quantization),
                    None => self.tensors(output, tensor, expected, quantization),
                }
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
            _ => self.differs(output, got, format!("expected {}", describe(expected))),
        }
    }

    fn tensors(&mut self, output: &str, got: &Tensor, expected: &Tensor, quantization: Option<Quantization>) {
        if self.shape(output, &got.clone().into(), expected.shape()) {
            self.elements_from(Origin::SameModel, output, got, expected, quantization);
        }
    }

    /// Bounds grow along a graph until they allow anything. So the case's ordinary rule is applied too, and a
    /// difference that only it finds is marked, for `diff` to look into op by op.
    fn within_bounds(
        &mut self,
        output: &str,
        got: &Tensor,
        expected: &Tensor,
        bounds: &Bounds,
        quantization: Option<Quantization>,
    ) {
        let known = self.differences.len();
        if bounds.freedom != Freedom::Anything && self.shape(output, &got.clone().into(), expected.shape()) {
            let (largest, difference) =
                bounded::judge(got, expected, bounds, self.rule.bound_scale.unwrap_or(1.0));
            self.largest.include(largest);
            self.differences.extend(difference.map(|difference| Difference {
                output: output.into(),
                tensor: got.describe(),
                ..difference
            }));
        }
        let is_within = self.differences.len() == known;
        if is_within && self.tolerance != Tolerance::Bounds && !matches!(bounds.freedom, Freedom::Random(_)) {
            self.tensors(output, got, expected, quantization);
        }
        self.differences[known..]
            .iter_mut()
            .for_each(|difference| difference.within_bounds = Some(is_within));
    }

    /// Whether `got` has this shape; a difference is recorded if not.
    pub fn shape(&mut self, output: &str, got: &Value, expected: &[usize]) -> bool {
        let same = got.as_tensor().is_some_and(|tensor| tensor.shape() == expected);
        if !same {
            self.differs(output, got, format!("expected the shape {}", shape_text(expected)));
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
        let origin = if self.tolerance.is_for_models() { Origin::SameModel } else { Origin::OpSuite };
        self.elements_from(origin, output, got, expected, quantization);
    }

    fn elements_from(
        &mut self,
        origin: Origin,
        output: &str,
        got: &Tensor,
        expected: &Tensor,
        quantization: Option<Quantization>,
    ) {
        let element_type = got.element_type();
        let quantization =
            quantization.filter(|q| element_type == q.storage || element_type == ElementType::F32);
        let difference = if ![element_type, expected_type(element_type, quantization)]
            .contains(&expected.element_type())
        {
            Some(summary(format!("expected the type {}", expected.element_type())))
        } else if got.element_count() != expected.element_count() {
            Some(summary(format!(
                "has {} values, expected {}",
                got.element_count(),
                expected.element_count()
            )))
        } else {
            let slack = self.rule.slack(self.tolerance, origin, element_type, quantization);
            let is_float = element_type.integer_range().is_none() && !matches!(slack, Slack::Steps { .. });
            let share_of_largest = self.rule.share_of_largest().filter(|_| is_float);
            let strict = self.rule.mode == Mode::Strict;
            let scan = Scan { got, expected, slack, strict, share_of_largest };
            let (largest, difference) = whole::judge(&self.rule, self.tolerance, scan);
            self.largest.include(largest);
            difference
        };
        let named = |difference| Difference { output: output.into(), tensor: got.describe(), ..difference };
        self.differences.extend(difference.map(named));
    }

    /// Records a write to memory that the invoke had to leave alone. These come first, so that no cut drops them.
    pub fn trespass(&mut self, port: &str, value: &Value, how: String) {
        let difference =
            Difference { output: port.into(), tensor: describe(value), trespass: true, ..summary(how) };
        self.differences.insert(self.differences.partition_point(|earlier| earlier.trespass), difference);
    }

    pub fn differs(&mut self, output: &str, got: &Value, how: String) {
        self.differences.push(Difference { output: output.into(), tensor: describe(got), ..summary(how) });
    }
}

fn summary(summary: String) -> Difference {
    Difference { summary, ..Difference::default() }
}

fn describe(value: &Value) -> String {
    match value {
        Value::Tensor(tensor) => tensor.describe(),
        Value::Sequence(items) => format!("a sequence of {}", items.len()),
        Value::Optional(Some(content)) => describe(content),
        Value::Optional(None) => "an empty optional".into(),
    }
}
