//! Simpler values.

use anyhow::Result;
use tflite_model::{BuiltinOp, TensorType};

use super::float_kind::{FloatKind, is_float};
use super::need::Need;
use super::search::{Search, Trial};
use crate::cases::editable::Subject;
use crate::tensor::{ElementType, Tensor, float_bytes, integer_bytes};

/// Each element of a list of integers up to this long is simplified by itself.
const LONGEST_LIST: usize = 12;

pub fn shrink(search: &mut Search) -> Result<()> {
    if search.symptom.is_biased() {
        return Ok(());
    }
    search.attempt_without(Need::ResultsOutOfRange, with_wider_outputs(&search.best))?;
    search.attempt_without(Need::WeightsAsInput, with_constant_weights(&search.best))?;
    search.attempt_without(Need::LargeIntegers, with_small_integers(&search.best))?;
    // The scales of blockwise weights are a source that no op reads.
    for source in search
        .best
        .sources()
        .into_iter()
        .filter(|source| search.best.reader(*source).is_some())
        .collect::<Vec<_>>()
    {
        match search.best.values(source).first() {
            Some(first) if is_float(first) => shrink_floats(search, source)?,
            Some(first) if first.element_type() != ElementType::String => {
                shrink_integers(search, source, first)?
            }
            _ => {}
        }
    }
    Ok(())
}

/// Tries the candidates in order, until one still fails or equals the present case. Returns whether one did.
fn settle_for_one_of(
    search: &mut Search,
    candidates: impl IntoIterator<Item = Option<Subject>>,
) -> Result<bool> {
    for candidate in candidates {
        if candidate.as_ref() == Some(&search.best) || search.attempt(candidate)? == Trial::Fails {
            return Ok(true);
        }
    }
    Ok(false)
}

fn shrink_floats(search: &mut Search, source: usize) -> Result<()> {
    let ones = with_floats(&search.best, source, &|_, _| 1.0);
    let counting = with_floats(&search.best, source, &|at, _| (at % 7 + 1) as f64);
    if settle_for_one_of(search, [ones, counting])? {
        return Ok(());
    }
    let needs_before = search.needs.len();
    for kind in FloatKind::ALL {
        let candidate = with_floats(&search.best, source, &|_, x| kind.remove(x).unwrap_or(x));
        // Rounding changes every value, so it says little once something else is known to matter.
        match kind == FloatKind::Fraction && search.needs.len() > needs_before {
            true => search.attempt(candidate)?,
            false => search.attempt_without(Need::Values(kind), candidate)?,
        };
    }
    let rounded = |digits: usize| {
        with_floats(&search.best, source, &|_, x| format!("{x:.digits$e}").parse().unwrap_or(x))
    };
    settle_for_one_of(search, [rounded(0), rounded(2)]).map(drop)
}

fn shrink_integers(search: &mut Search, source: usize, first: &Tensor) -> Result<()> {
    if search.best.tensor(source).quantization.as_ref().is_some_and(|parameters| !parameters.scale.is_empty())
    {
        // A value that the case had is one for which the op is defined.
        let flat = (first.element_count() > 0)
            .then(|| with_integers(&search.best, source, &|_, _| first.integer(0)));
        return search.attempt(flat.flatten()).map(drop);
    }
    let all = [0, 1].map(|simple| with_integers(&search.best, source, &|_, _| simple));
    if settle_for_one_of(search, all)? || first.element_count() > LONGEST_LIST {
        return Ok(());
    }
    for position in 0..first.element_count() {
        let one = [0, 1].map(|simple| {
            with_integers(&search.best, source, &|at, x| if at == position { simple } else { x })
        });
        settle_for_one_of(search, one)?;
    }
    Ok(())
}

/// `edit` is given each number, and a count that also goes up from one invoke to the next.
fn with_floats(subject: &Subject, source: usize, edit: &dyn Fn(usize, f64) -> f64) -> Option<Subject> {
    with_bytes(subject, source, &|invoke, old| {
        Some(float_bytes((invoke..).zip(old.reals()).map(|(at, x)| edit(at, x)), old.element_type()))
    })
}

fn with_integers(subject: &Subject, source: usize, edit: &dyn Fn(usize, i128) -> i128) -> Option<Subject> {
    with_bytes(subject, source, &|_, old| {
        Some(integer_bytes(
            (0..old.element_count()).map(|at| edit(at, old.integer(at))),
            old.element_type().byte_size(1)?,
        ))
    })
}

fn with_bytes(
    subject: &Subject,
    source: usize,
    edit: &dyn Fn(usize, &Tensor) -> Option<Vec<u8>>,
) -> Option<Subject> {
    let edited = |(invoke, old): (usize, &Tensor)| {
        Tensor::new(old.element_type(), old.shape().into(), edit(invoke, old)?).ok()
    };
    let mut simpler = subject.clone();
    simpler.set_values(source, subject.values(source).iter().enumerate().map(edited).collect::<Option<_>>()?);
    Some(simpler)
}

/// Plain integers keep only their low bits, if any is too large for a float32 to hold.
pub fn with_small_integers(subject: &Subject) -> Option<Subject> {
    const LARGEST: f64 = (1 << f32::MANTISSA_DIGITS) as f64;
    let is_large = |source: &usize| {
        let mut integers = subject
            .values(*source)
            .into_iter()
            .filter(|values| values.element_type().integer_range().is_some());
        subject.tensor(*source).quantization.is_none()
            && integers.any(|values| values.reals().iter().any(|value| value.abs() > LARGEST))
    };
    let large = Some(Vec::from_iter(subject.sources().into_iter().filter(is_large)))
        .filter(|large| !large.is_empty())?;
    large
        .into_iter()
        .try_fold(subject.clone(), |smaller, source| with_integers(&smaller, source, &|_, x| x % (1 << 12)))
}

/// Weights that are an input become a constant, as they are in most models. They keep their first values.
pub fn with_constant_weights(subject: &Subject) -> Option<Subject> {
    let weights = subject
        .ops()
        .iter()
        .filter_map(|op| op.weights())
        .find(|weights| subject.position(*weights).is_some())?;
    let (position, mut fixed) = (subject.position(weights)?, subject.clone());
    let first = Some(subject.inputs[0][position].clone()).filter(|first| first.element_count() > 0)?;
    fixed.remove_input(position);
    fixed.set_values(weights, vec![first]);
    Some(fixed)
}

/// A quantized output gets a scale that holds its results, if they lie far outside its range.
pub fn with_wider_outputs(subject: &Subject) -> Option<Subject> {
    // LOG_SOFTMAX prescribes a scale that does not hold all of its results.
    let op = subject.ops().last().filter(|op| op.code != BuiltinOp::LogSoftmax)?;
    let output = *op.outputs.first()?;
    let quantization = subject.tensor(output).per_tensor_quantization()?;
    let mut floats = subject.clone();
    let tensor = &mut floats.graph.main_mut().tensors[output];
    (tensor.tensor_type, tensor.quantization) = (TensorType::Float32, None);
    let results = floats
        .exact_values(output)?
        .iter()
        .flat_map(|tensor| tensor.reals())
        .map(f64::abs)
        .fold(0.0, f64::max);
    let (least, greatest) = quantization.storage.integer_range()?;
    let excess = Some(results / f64::from(quantization.scale) / (greatest - least) as f64)
        .filter(|excess| (2.0..1e30).contains(excess))?;
    let mut wider = subject.clone();
    wider.graph.main_mut().tensors[output].quantization.as_mut()?.scale[0] *= 2.0 * excess as f32;
    Some(wider)
}
