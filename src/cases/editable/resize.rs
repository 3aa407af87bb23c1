//! Changes one length in all the places that hold it.

use std::ops::Range;

use tflite_model::{GraphTensor, TensorType};

use super::subject::Subject;
use crate::tensor::{Tensor, integer_bytes, strings};

/// A list of integers that is no longer than this may be a shape, or the sizes of a slice.
const LONGEST_SHAPE: usize = 8;

/// With more places than this that could hold one length, not every combination of them is tried.
const MOST_COMBINED: usize = 6;

/// A place that holds a length.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Axis {
        source: usize,
        axis: usize,
    },
    /// An element of a list of sizes.
    Size {
        source: usize,
        position: usize,
    },
}

/// Which part of an axis is kept.
#[derive(Clone, Copy)]
pub enum End {
    Front,
    Back,
}

impl Place {
    pub fn all(subject: &Subject) -> Vec<Self> {
        let of_source = |source: usize| {
            let declared = subject.tensor(source);
            let is_list = matches!(
                (declared.tensor_type, &declared.shape[..]),
                (TensorType::Int32 | TensorType::Int64, [..=LONGEST_SHAPE])
            );
            let sizes = (0..if is_list { declared.shape[0] } else { 0 })
                .map(move |position| Self::Size { source, position });
            (0..declared.shape.len()).map(move |axis| Self::Axis { source, axis }).chain(sizes)
        };
        subject.sources().into_iter().flat_map(of_source).collect()
    }

    pub fn length(self, subject: &Subject) -> usize {
        match self {
            Self::Axis { source, axis } => subject.tensor(source).shape[axis],
            Self::Size { source, position } => subject
                .values(source)
                .first()
                .and_then(|list| list.integer(position).try_into().ok())
                .unwrap_or(0),
        }
    }
}

/// `first` and the fewest other places that must change with it, such as the depth of an image and of its filter.
/// Nothing here knows which those are for an op. The evaluator says whether a changed model is valid.
pub fn linked(subject: &Subject, first: Place) -> Vec<Place> {
    let length = first.length(subject);
    let is_multiple = |place: &Place| {
        *place != first && place.length(subject) > 0 && place.length(subject).is_multiple_of(length)
    };
    let mut others = Vec::from_iter(Place::all(subject).into_iter().filter(is_multiple));
    others.sort_by_key(|place| (place.length(subject), matches!(place, Place::Size { .. })));
    let few = others.len().min(MOST_COMBINED);
    let subset = |members: usize| {
        Vec::from_iter((0..few).filter(|bit| members >> bit & 1 == 1).map(|bit| others[bit]))
    };
    let mut choices = Vec::from_iter((0..1 << few).map(subset));
    choices.sort_by_key(Vec::len);
    let is_axis = |place: &&Place| matches!(place, Place::Axis { .. });
    let is_equal = |place: &&Place| place.length(subject) == length;
    let axes = others.iter().filter(is_axis);
    choices.extend([
        axes.clone().filter(is_equal).copied().collect(),
        axes.copied().collect(),
        others.clone(),
    ]);

    // A length of 1 is not tried, because it broadcasts, and so is valid even where the axes must change together.
    for other_length in [length - 1, length / 2, 2 * length].into_iter().filter(|length| *length > 1) {
        for places in choices.iter().map(|choice| [&[first], &choice[..]].concat()) {
            if resized(subject, &places, other_length, End::Front)
                .is_some_and(|mut changed| changed.evaluate().is_ok())
            {
                return places;
            }
        }
    }
    vec![first]
}

/// The first of `places` gets `length`, and the others change in proportion.
pub fn resized(subject: &Subject, places: &[Place], length: usize, end: End) -> Option<Subject> {
    let (mut result, unit) = (subject.clone(), places[0].length(subject));
    let new_length = |place: &Place| place.length(subject) / unit * length;
    // Sizes come first, since a list may then be cut short.
    for place in places {
        let Place::Size { source, position } = *place else { continue };
        let edit = |list: &Tensor| {
            let sizes = (0..list.element_count())
                .map(|at| if at == position { new_length(place) as i128 } else { list.integer(at) });
            Tensor::new(
                list.element_type(),
                list.shape().into(),
                integer_bytes(sizes, list.element_type().byte_size(1)?),
            )
            .ok()
        };
        result.set_values(source, result.values(source).iter().map(edit).collect::<Option<_>>()?);
    }
    for place in places {
        let Place::Axis { source, axis } = *place else { continue };
        resize_axis(&mut result, source, axis, new_length(place), end)?;
    }
    Some(result)
}

fn resize_axis(subject: &mut Subject, source: usize, axis: usize, length: usize, end: End) -> Option<()> {
    let declared = subject.tensor(source).clone();
    if let Some(position) = subject.position(source) {
        for invoke in &mut subject.inputs {
            let old = &invoke[position];
            // An axis that grows between invokes still does.
            let length = (old.shape().get(axis)? + length).checked_sub(declared.shape[axis])?;
            let (shape, kept) = cut(old.shape(), axis, length, end);
            invoke[position] =
                Tensor::new(old.element_type(), shape, gather(&declared, old.bytes(), &kept)?).ok()?;
        }
    }
    let (shape, kept) = cut(&declared.shape, axis, length, end);
    // Kernels take the rows of a packed tensor to be whole bytes.
    let per_byte = declared.packed_bits().map_or(1, |bits| 8 / bits);
    let has_whole_rows = |shape: &[usize]| shape.last().is_none_or(|row| row.is_multiple_of(per_byte));
    if declared.sparsity.is_some() || (has_whole_rows(&declared.shape) && !has_whole_rows(&shape)) {
        return None;
    }
    let tensor = &mut subject.graph.main_mut().tensors[source];
    (tensor.shape, tensor.shape_signature) = (shape, Vec::new());
    if let Some(data) = &declared.data {
        tensor.data = Some(gather(&declared, data, &kept)?.into());
    }
    if let Some(parameters) = tensor
        .quantization
        .as_mut()
        .filter(|parameters| parameters.scale.len() > 1 && parameters.quantized_dimension == axis as i32)
    {
        let channels = Vec::from_iter(cut(&[parameters.scale.len()], 0, length, end).1.into_iter().flatten());
        parameters.scale = channels.iter().map(|channel| parameters.scale[*channel]).collect();
        parameters.zero_point =
            channels.iter().filter_map(|channel| parameters.zero_point.get(*channel).copied()).collect();
    }
    Some(())
}

/// The new shape, and the old positions of its elements. An axis that grows repeats itself. Weights may be huge, so the
/// positions come in runs.
fn cut(shape: &[usize], axis: usize, length: usize, end: End) -> (Vec<usize>, Vec<Range<usize>>) {
    let (outer, old, inner) =
        (shape[..axis].iter().product::<usize>(), shape[axis], shape[axis + 1..].iter().product::<usize>());
    let start = if let End::Back = end { old.saturating_sub(length) } else { 0 };
    let mut runs: Vec<Range<usize>> = Vec::new();
    for row in
        (0..outer).flat_map(|block| (0..length).map(move |row| block * old + (start + row) % old.max(1)))
    {
        match runs.last_mut() {
            Some(run) if run.end == row * inner => run.end += inner,
            _ => runs.push(row * inner..(row + 1) * inner),
        }
    }
    ([&shape[..axis], &[length], &shape[axis + 1..]].concat(), runs)
}

/// The bytes of the elements at these positions.
fn gather(declared: &GraphTensor, bytes: &[u8], runs: &[Range<usize>]) -> Option<Vec<u8>> {
    let positions = runs.iter().cloned().flatten();
    if let Some(bits) = declared.packed_bits() {
        let element = |at: usize| Some(bytes.get(at * bits / 8)? >> (at * bits % 8) & ((1 << bits) - 1));
        let elements = positions.map(element).collect::<Option<Vec<u8>>>()?;
        let byte = |group: &[u8]| group.iter().rev().fold(0, |byte: u8, element| byte << bits | element);
        return Some(elements.chunks(8 / bits).map(byte).collect());
    }
    let Some(width) = declared.element_type()?.byte_size(1) else {
        let words = strings::unpack(bytes)?;
        return Some(strings::pack(&positions.map(|at| words.get(at).copied()).collect::<Option<Vec<_>>>()?));
    };
    Some(
        runs.iter()
            .map(|run| bytes.get(run.start * width..run.end * width))
            .collect::<Option<Vec<_>>>()?
            .concat(),
    )
}
