//! Tensors as specs write them: comma-separated numbers, or the hex of a string buffer.

use anyhow::{Context, Result, anyhow, bail};
use half::{bf16, f16};

use super::number::{self, NineDecimals};
use super::{ElementType, Tensor, minifloat, strings};
use crate::util::text::excerpt;

/// Reads `text` as a flat tensor of `element_type`, or says which value is not one.
pub fn decode(text: &[u8], element_type: ElementType) -> Result<Tensor> {
    decode_with(text, element_type, number::integer)
}

/// As [`decode`], but a fraction in an integer tensor is cut off at the point. Upstream's generator writes
/// such inputs, and its reader does the same.
pub fn decode_input(text: &[u8], element_type: ElementType) -> Result<Tensor> {
    decode_with(text, element_type, number::truncated)
}

type ReadInteger = fn(&[u8]) -> Option<i128>;

fn decode_with(text: &[u8], element_type: ElementType, integer: ReadInteger) -> Result<Tensor> {
    use ElementType::*;
    let text = text.trim_ascii();
    let count = if text.is_empty() { 0 } else { memchr::memchr_iter(b',', text).count() + 1 };
    let list = List { text, count, element_type, integer };
    let data = match element_type {
        F32 => list.read(|n| n.to_f32().map(f32::to_le_bytes), |t| number::real(t).map(f32::to_le_bytes)),
        F64 => list.read(|n| Some(n.to_f64().to_le_bytes()), |t| number::real(t).map(f64::to_le_bytes)),
        F16 => list.read(|_| None, |t| number::real(t).map(|real| f16::from_f64(real).to_le_bytes())),
        BF16 => list.read(|_| None, |t| number::real(t).map(|real| bf16::from_f64(real).to_le_bytes())),
        Complex64 => list.read::<8>(|_| None, |t| joined(&number::complex(t)?.map(f32::to_le_bytes))),
        Complex128 => list.read::<16>(|_| None, |t| joined(&number::complex(t)?.map(f64::to_le_bytes))),
        F8E4M3Fn | F8E4M3Fnuz | F8E5M2 | F8E5M2Fnuz | F8E8M0 | F4E2M1 => {
            list.read(|_| None, |t| minifloat::code(element_type, number::real(t)?).map(|code| [code]))
        }
        I8 | U8 | I4 | U4 | I2 | U2 | Bool => list.read_integers::<1>(),
        I16 | U16 => list.read_integers::<2>(),
        I32 | U32 => list.read_integers::<4>(),
        I64 | U64 => list.read_integers::<8>(),
        String => return decode_strings(text),
        other => bail!("values of {other} cannot be read from text"),
    }?;
    Tensor::new(element_type, vec![count], data)
}

fn joined<const PART: usize, const N: usize>(parts: &[[u8; PART]]) -> Option<[u8; N]> {
    parts.as_flattened().try_into().ok()
}

fn decode_strings(text: &[u8]) -> Result<Tensor> {
    let buffer = hex::decode(text).map_err(|error| anyhow!("{} is not hex: {error}", excerpt(text)))?;
    let strings = strings::unpack(&buffer)
        .with_context(|| format!("{} is not a string buffer: its offsets do not fit it", excerpt(text)))?;
    Tensor::new_strings(vec![strings.len()], &strings)
}

/// A shape such as `1,3`; nothing at all for a scalar.
pub fn decode_shape(text: &[u8]) -> Result<Vec<usize>> {
    if text.trim_ascii().is_empty() {
        return Ok(Vec::new());
    }
    let dimension =
        |token: &[u8]| usize::try_from(i32::try_from(number::integer(token.trim_ascii())?).ok()?).ok();
    let shape: Option<Vec<usize>> = text.split(|byte| *byte == b',').map(dimension).collect();
    shape.with_context(|| format!("{} is not a shape", excerpt(text)))
}

struct List<'a> {
    text: &'a [u8],
    count: usize,
    element_type: ElementType,
    integer: ReadInteger,
}

impl List<'_> {
    fn read<const N: usize>(
        &self,
        fast: impl Fn(NineDecimals) -> Option<[u8; N]>,
        general: impl Fn(&[u8]) -> Option<[u8; N]>,
    ) -> Result<Vec<u8>> {
        let mut elements: Vec<[u8; N]> = Vec::new();
        elements.try_reserve_exact(self.count).map_err(|_| anyhow!("no memory for {} values", self.count))?;
        let mut rest = self.text;
        for position in 0..self.count {
            if let Some((number, after)) = NineDecimals::split(rest)
                && let Some(element) = fast(number)
            {
                elements.push(element);
                rest = after;
                continue;
            }
            let end = memchr::memchr(b',', rest).unwrap_or(rest.len());
            let token = rest[..end].trim_ascii();
            elements.push(general(token).with_context(|| {
                format!("value {position}, {}, is not a valid {}", excerpt(token), self.element_type)
            })?);
            rest = rest.get(end + 1..).unwrap_or_default();
        }
        Ok(elements.into_flattened())
    }

    fn read_integers<const N: usize>(&self) -> Result<Vec<u8>> {
        let (least, greatest) = self.element_type.integer_range().unwrap_or_default();
        let narrow = |value: i128| {
            value.to_le_bytes().first_chunk::<N>().copied().filter(|_| (least..=greatest).contains(&value))
        };
        let is_bool = self.element_type == ElementType::Bool;
        self.read(
            |number| narrow(number.to_integer()?),
            |token| match token {
                b"true" | b"True" if is_bool => narrow(1),
                b"false" | b"False" if is_bool => narrow(0),
                _ => narrow((self.integer)(token)?),
            },
        )
    }
}

/// The shortest text that reads back as the same `f32`, or the same `f64` if `double`.
pub fn real_text(real: f64, double: bool) -> String {
    match real {
        _ if real.is_nan() => "nan".into(),
        _ if double => format!("{real:?}"),
        _ => format!("{:?}", real as f32),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn floats_read_as_the_standard_library_reads_them(values in prop::collection::vec(-2e6..2e6f64, 0..20)) {
            let tokens: Vec<String> = values.iter().map(|value| format!("{value:.9}")).collect();
            let want: Vec<u8> = tokens.iter().flat_map(|t| t.parse::<f32>().unwrap().to_le_bytes()).collect();
            let tensor = decode(tokens.join(",").as_bytes(), ElementType::F32).unwrap();
            prop_assert_eq!(tensor.bytes(), want);
        }

        #[test]
        fn any_text_gives_a_tensor_of_its_length_or_an_error(
            text in "[-+0-9.,ejnaif() ]{0,60}",
            element_type in prop::sample::select(ElementType::ALL),
        ) {
            if let Ok(tensor) = decode(text.as_bytes(), element_type)
                && element_type != ElementType::String
                && !text.trim().is_empty()
            {
                prop_assert_eq!(tensor.element_count(), text.split(',').count());
            }
        }
    }

    #[test]
    fn a_value_that_the_type_cannot_hold_is_named() {
        let error = decode(b"1,256", ElementType::U8).unwrap_err();
        assert_eq!(error.to_string(), "value 1, \"256\", is not a valid uint8");
        for (text, element_type) in
            [("2", ElementType::Bool), ("0.5", ElementType::I32), ("1,,2", ElementType::F32)]
        {
            assert!(decode(text.as_bytes(), element_type).is_err(), "{text}");
        }
    }

    #[test]
    fn strings_keep_every_byte() {
        let tensor = decode(b"02000000100000001300000014000000610062ff", ElementType::String).unwrap();
        assert_eq!(tensor.strings(), [b"a\0b".as_slice(), b"\xff"]);
        assert!(decode(b"ffffff7f10000000", ElementType::String).is_err());
    }
}
