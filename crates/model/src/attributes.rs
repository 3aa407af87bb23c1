//! Reads a custom op's options, which are a map in the FlexBuffers format. That format's own crate panics on damaged bytes.

use std::collections::BTreeMap;

use crate::Op;

const INTEGER: u8 = 1;
const UNSIGNED: u8 = 2;
const FLOAT: u8 = 3;
/// The three kinds of number have a second code, this much higher, for a value that an offset leads to.
const INDIRECT: u8 = 5;
const MAP: u8 = 9;
const FLAG: u8 = 26;
/// Keys may overlap, so without this a small map could take long to read.
const LONGEST_KEY: usize = 256;

/// The value of one of a custom op's options.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Attribute {
    Flag(bool),
    Number(f64),
}

impl Op {
    /// Those of a custom op's options that are numbers or flags. `None` if its options are not a sound map.
    pub fn attributes(&self) -> Option<BTreeMap<&str, Attribute>> {
        let buffer = Buffer(&self.custom_options);
        let (before, &[root_type, root_width]) = buffer.0.split_last_chunk()?;
        let root = before.len().checked_sub(root_width.into()).filter(|_| root_type >> 2 == MAP)?;
        // A map's values follow three numbers: the offset to its keys, their width, and its length.
        let (values, width) = (buffer.follow(root, root_width.into())?, width_in(root_type));
        let keys = buffer.follow(values.checked_sub(3 * width)?, width)?;
        let (key_width, length) =
            (buffer.size(values - 2 * width, width)?, buffer.size(values - width, width)?);
        let types = buffer.0.get(values.checked_add(length.checked_mul(width)?)?..)?.get(..length)?;

        let mut attributes = BTreeMap::new();
        for (entry, packed_type) in types.iter().enumerate() {
            let key = buffer.follow(keys.checked_add(entry.checked_mul(key_width)?)?, key_width)?;
            let (kind, at) = (packed_type >> 2, values + entry * width);
            let value = match kind {
                FLAG => Attribute::Flag(buffer.bits(at, width)? != 0),
                INTEGER..=FLOAT => Attribute::Number(buffer.number(kind, at, width)?),
                _ if (INTEGER + INDIRECT..=FLOAT + INDIRECT).contains(&kind) => Attribute::Number(
                    buffer.number(kind - INDIRECT, buffer.follow(at, width)?, width_in(*packed_type))?,
                ),
                _ => continue,
            };
            attributes.insert(buffer.key(key)?, value);
        }
        Some(attributes)
    }
}

/// A packed type has its kind in the high six bits, and the logarithm of its width in the other two.
fn width_in(packed_type: u8) -> usize {
    1 << (packed_type & 3)
}

#[derive(Clone, Copy)]
struct Buffer<'a>(&'a [u8]);

impl<'a> Buffer<'a> {
    fn bits(self, at: usize, width: usize) -> Option<u64> {
        let bytes = self.0.get(at..)?.get(..width).filter(|_| matches!(width, 1 | 2 | 4 | 8))?;
        Some(bytes.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte)))
    }

    fn size(self, at: usize, width: usize) -> Option<usize> {
        self.bits(at, width)?.try_into().ok()
    }

    /// Offsets lead backwards.
    fn follow(self, at: usize, width: usize) -> Option<usize> {
        at.checked_sub(self.size(at, width)?)
    }

    fn number(self, kind: u8, at: usize, width: usize) -> Option<f64> {
        let (bits, unused) = (self.bits(at, width)?, 64 - 8 * width);
        match (kind, width) {
            (INTEGER, _) => Some(((bits << unused).cast_signed() >> unused) as f64),
            (UNSIGNED, _) => Some(bits as f64),
            (_, 4) => Some(f32::from_bits(bits as u32).into()),
            (_, 8) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    fn key(self, at: usize) -> Option<&'a str> {
        let rest = self.0.get(at..)?;
        str::from_utf8(&rest[..rest.iter().take(LONGEST_KEY).position(|byte| *byte == 0)?]).ok()
    }
}

#[cfg(test)]
mod tests {
    use super::Attribute::{Flag, Number};
    use super::*;

    fn options(largest: u64) -> Vec<u8> {
        let mut builder = flexbuffers::Builder::default();
        let mut map = builder.start_map();
        map.push("flag", true);
        map.push("far", flexbuffers::IndirectFloat(0.25));
        map.push("largest", largest);
        map.push("negative", -3);
        map.push("text", "is left out");
        if largest > 1 << 16 {
            map.push("real", 0.5f32);
        }
        map.end_map();
        builder.take_buffer()
    }

    #[test]
    fn numbers_and_flags_are_read_at_every_width() {
        for largest in [7, 1 << 9, 1 << 20, 1 << 40] {
            let mut expected = BTreeMap::from([
                ("flag", Flag(true)),
                ("far", Number(0.25)),
                ("largest", Number(largest as f64)),
                ("negative", Number(-3.0)),
            ]);
            expected.extend((largest > 1 << 16).then_some(("real", Number(0.5))));
            assert_eq!(Op::custom("", options(largest)).attributes(), Some(expected));
        }
    }

    #[test]
    fn damaged_options_are_refused_and_never_panic() {
        let (whole, mut refused) = (options(1 << 20), 0);
        for (at, byte) in (0..whole.len()).flat_map(|at| (0..=u8::MAX).map(move |byte| (at, byte))) {
            let mut damaged = whole.clone();
            damaged[at] = byte;
            refused += usize::from(Op::custom("", damaged).attributes().is_none());
        }
        assert!(refused > 1000, "{refused}");
        assert!(
            (1..=whole.len()).all(|start| Op::custom("", whole[start..].to_vec()).attributes().is_none())
        );
    }
}
