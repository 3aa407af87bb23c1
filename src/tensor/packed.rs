//! ONNX's layout, in which 4-bit and 2-bit elements share a byte, the first in the lowest bits.

use std::borrow::Cow;

use anyhow::{Context, Result};
use bytes::Bytes;

use super::ElementType::{self, F4E2M1, I2, I4, U2, U4};
use super::{Tensor, element_count, shape_text};

/// The bits of an element that shares its byte.
pub fn shared_bits(element_type: ElementType) -> Option<usize> {
    match element_type {
        I4 | U4 | F4E2M1 => Some(4),
        I2 | U2 => Some(2),
        _ => None,
    }
}

/// The bytes that `count` elements take. `None` for strings, and on overflow.
pub fn size(element_type: ElementType, count: usize) -> Option<usize> {
    shared_bits(element_type).map_or(element_type.byte_size(count), |bits| Some(count.div_ceil(8 / bits)))
}

pub fn unpack(element_type: ElementType, shape: Vec<usize>, data: Bytes) -> Result<Tensor> {
    let Some(bits) = shared_bits(element_type) else { return Tensor::new(element_type, shape, data) };
    let count = element_count(&shape).filter(|count| size(element_type, *count) == Some(data.len()));
    let count = count.with_context(|| {
        format!("{} bytes do not make a {element_type} {}", data.len(), shape_text(&shape))
    })?;
    let (per_byte, spare) = (8 / bits, 8 - bits);
    let element = |index: usize| {
        let at_top = data[index / per_byte] << (spare - index % per_byte * bits);
        if matches!(element_type, I4 | I2) { (at_top as i8 >> spare) as u8 } else { at_top >> spare }
    };
    Tensor::new(element_type, shape, (0..count).map(element).collect::<Vec<u8>>())
}

pub fn pack(tensor: &Tensor) -> Cow<'_, [u8]> {
    let Some(bits) = shared_bits(tensor.element_type()) else { return tensor.bytes().into() };
    let join = |elements: &[u8]| elements.iter().rfold(0, |byte, next| (byte << bits) | (next % (1 << bits)));
    tensor.bytes().chunks(8 / bits).map(join).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_are_extended_and_padding_is_ignored() {
        let int4 = unpack(I4, vec![3], vec![0x87, 0x5f].into()).unwrap();
        assert_eq!([0, 1, 2].map(|index| int4.integer(index)), [7, -8, -1]);
        assert_eq!(*pack(&int4), [0x87, 0x0f]);

        let uint2 = unpack(U2, vec![5], vec![0b1110_0100, 0b10].into()).unwrap();
        assert_eq!(uint2.bytes(), [0, 1, 2, 3, 2]);
        assert_eq!(*pack(&uint2), [0b1110_0100, 0b10]);
        assert!(unpack(U2, vec![5], vec![0].into()).is_err());
    }
}
