//! The numbers by which ONNX's files name element types.

use super::ElementType::{self, *};

/// From 1 on.
#[rustfmt::skip]
const IN_ORDER: [ElementType; 26] = [
    F32, U8, I8, U16, I16, I32, I64, String, Bool, F16, F64, U32, U64, Complex64, Complex128, BF16,
    F8E4M3Fn, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, U4, I4, F4E2M1, F8E8M0, U2, I2,
];

pub fn element_type(code: i32) -> Option<ElementType> {
    IN_ORDER.get(usize::try_from(code).ok()?.checked_sub(1)?).copied()
}

/// 0, which is "undefined", for a type that ONNX lacks.
pub fn code(element_type: ElementType) -> i32 {
    IN_ORDER.iter().position(|known| *known == element_type).map_or(0, |position| position as i32 + 1)
}
