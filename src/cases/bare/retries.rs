//! Other inputs to try on a model that refuses the usual ones. The runtime is the judge of which work.

use super::inputs::{Input, Seeded};
use super::roles::Role;
use crate::tensor::{element_count, shape_text};

/// Among them are the usual sides of images, and a second of sound.
const LENGTHS: [usize; 13] = [1, 2, 3, 4, 8, 32, 128, 224, 256, 512, 1024, 4096, 16_000];
/// For all the inputs that are made longer, together.
const MOST_ELEMENTS: usize = 1 << 23;

#[derive(Clone, Copy, PartialEq)]
enum Numbers {
    Usual,
    /// As RSQRT and LOG need them, and a divisor or a count.
    Positive,
    /// As any index or axis may be.
    ZeroIntegers,
}

/// Each set of inputs, from the smallest on, with words for how it differs from the usual one.
pub fn other_inputs(usual: &[Input]) -> impl Iterator<Item = (Vec<Input>, String)> {
    let seeded = || usual.iter().filter_map(Input::seeded);
    let is_batch = |input: &Seeded, axis: usize| axis == 0 && input.shape.len() > 1;
    // A larger batch rarely helps, so it stays at 1 if there is any other axis to lengthen.
    let keeps_batch = seeded().any(|input| input.open_axes.iter().any(|axis| !is_batch(input, *axis)));
    let lengths =
        &LENGTHS[..if seeded().any(|input| !input.open_axes.is_empty()) { LENGTHS.len() } else { 1 }];
    let choices = lengths.iter().flat_map(|length| {
        [Numbers::Usual, Numbers::Positive, Numbers::ZeroIntegers].map(|numbers| (*length, numbers))
    });
    choices.skip(1).filter_map(move |(length, numbers)| {
        let (mut inputs, mut changes) = (usual.to_vec(), Vec::new());
        let (mut has_other_numbers, mut room) = (false, MOST_ELEMENTS);
        for input in &mut inputs {
            let Input::Seeded(input) = input else { continue };
            let before = input.shape.clone();
            for axis in input.open_axes.clone() {
                if !(keeps_batch && is_batch(input, axis)) {
                    input.shape[axis] = length.max(before[axis]);
                }
            }
            if input.shape != before {
                room = room.checked_sub(element_count(&input.shape)?)?;
                changes.push(format!("{:?} as {}", input.name, shape_text(&input.shape)));
            }
            if let Some(range @ (low, high)) = numbers.range_for(input) {
                (input.role, has_other_numbers) = (Role::Data(Some(range)), true);
                changes.push(format!("{:?} from {low} to {high}", input.name));
            }
        }
        (has_other_numbers || (numbers == Numbers::Usual && !changes.is_empty()))
            .then(|| (inputs, changes.join(", ")))
    })
}

impl Numbers {
    fn range_for(self, input: &Seeded) -> Option<(f64, f64)> {
        let is_plain_integer = input.element_type.integer_range().is_some()
            && input.declared.per_tensor_quantization().is_none();
        match self {
            _ if input.role != Role::Data(None) => None,
            Self::Positive if is_plain_integer => Some((1.0, 1.0)),
            Self::Positive => Role::positive(&input.declared),
            Self::ZeroIntegers if is_plain_integer => Some((0.0, 0.0)),
            _ => None,
        }
    }
}

/// What the user can do when no inputs work.
pub fn advice(inputs: &[Input]) -> Option<String> {
    let seeded = Vec::from_iter(inputs.iter().filter_map(Input::seeded));
    let open = seeded.iter().filter(|input| !input.open_axes.is_empty()).map(|input| {
        let length = |(axis, length): (usize, &usize)| {
            if input.open_axes.contains(&axis) { "N".into() } else { length.to_string() }
        };
        let shape = Vec::from_iter(input.shape.iter().enumerate().map(length)).join(",");
        format!("--input_shape={}={shape} gives a shape, ", input.name)
    });
    (!seeded.is_empty()).then(|| {
        format!(
            "no inputs that work were found; {}--input_range=NAME=LOW,HIGH gives a range, and --input=FILE gives your own values",
            String::from_iter(open)
        )
    })
}
