//! Shapes, and the bytes that hold a tensor's numbers.

use half::{bf16, f16};

use super::ElementType;

/// How many elements a shape has. `None` on overflow.
#[inline]
pub fn element_count(shape: &[usize]) -> Option<usize> {
    if shape.contains(&0) {
        return Some(0);
    }
    shape.iter().try_fold(1usize, |count, dimension| count.checked_mul(*dimension))
}

/// `1x3x4x3`, or `scalar`.
pub fn shape_text(shape: &[usize]) -> String {
    if shape.is_empty() {
        return "scalar".into();
    }
    shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x")
}

/// The lowest `width` bytes of each integer, as a tensor stores them.
pub fn integer_bytes(integers: impl Iterator<Item = i128>, width: usize) -> Vec<u8> {
    match width {
        1 => integers.map(|integer| integer as u8).collect(),
        2 => Vec::from_iter(integers.map(|integer| (integer as u16).to_le_bytes())).into_flattened(),
        4 => Vec::from_iter(integers.map(|integer| (integer as u32).to_le_bytes())).into_flattened(),
        _ => Vec::from_iter(integers.map(|integer| (integer as u64).to_le_bytes())).into_flattened(),
    }
}

/// Each number as the nearest of a float type.
pub fn float_bytes(numbers: impl Iterator<Item = f64>, element_type: ElementType) -> Vec<u8> {
    match element_type {
        ElementType::F16 => {
            Vec::from_iter(numbers.map(|number| f16::from_f64_const(number).to_le_bytes())).into_flattened()
        }
        ElementType::BF16 => {
            Vec::from_iter(numbers.map(|number| bf16::from_f64_const(number).to_le_bytes())).into_flattened()
        }
        _ if element_type.is_double() => Vec::from_iter(numbers.map(f64::to_le_bytes)).into_flattened(),
        _ => Vec::from_iter(numbers.map(|number| (number as f32).to_le_bytes())).into_flattened(),
    }
}
