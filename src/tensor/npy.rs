//! NumPy's `.npy` format, versions 1 to 3.
//!
//! The `npyz` crate would add a C dependency, which this program otherwise lacks: on desktop targets, its parser
//! of headers pulls in `stacker` and `psm`, which are built with a C compiler.

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::{ElementType, Tensor, element_count, float_bytes, shape_text};
use crate::util::text::excerpt;

/// The array in a `.npy` file. An error is written to follow the file's name.
pub fn read(bytes: &[u8]) -> Result<Tensor> {
    let (header, data) = split(bytes)?;
    let Header { descr, fortran_order, shape } = Header::parse(header)?;
    let dtype = Dtype::parse(descr)?;
    let size = element_count(&shape).and_then(|count| count.checked_mul(dtype.width));
    ensure!(
        size == Some(data.len()),
        "has {} bytes of data, which do not make a {} {}; save or copy it again",
        data.len(),
        dtype.element_type,
        shape_text(&shape)
    );
    let mut data = if fortran_order { to_row_major(data, &shape, dtype.width) } else { data.to_vec() };
    if dtype.big_endian {
        data.chunks_exact_mut(dtype.word).for_each(<[u8]>::reverse);
    }
    if dtype.element_type != ElementType::String {
        return Tensor::new(dtype.element_type, shape, data);
    }
    let strings: Option<Vec<Vec<u8>>> =
        data.chunks_exact(dtype.width).map(|padded| string(padded, dtype.word)).collect();
    Tensor::new_strings(shape, &strings.context("has a string that is not valid Unicode")?)
}

/// A `.npy` file of a tensor. A type that NumPy lacks is widened to one that it has.
pub fn write(tensor: &Tensor) -> Result<Vec<u8>> {
    use ElementType::*;
    let (element_type, bytes) = (tensor.element_type(), tensor.bytes().to_vec());
    let plain = |kind: char| format!("<{kind}{}", element_type.byte_size(1).unwrap_or(1));
    let (descr, data) = match element_type {
        Bool => (plain('b'), bytes),
        I2 | I4 | I8 | I16 | I32 | I64 => (plain('i'), bytes),
        U2 | U4 | U8 | U16 | U32 | U64 => (plain('u'), bytes),
        F16 | F32 | F64 => (plain('f'), bytes),
        Complex64 | Complex128 => (plain('c'), bytes),
        String => {
            let strings = tensor.strings();
            ensure!(
                !strings.iter().any(|string| string.ends_with(&[0])),
                "numpy drops the zero byte that a string ends in"
            );
            let width = strings.iter().map(|string| string.len()).max().unwrap_or(0);
            let padded = strings
                .iter()
                .flat_map(|string| string.iter().copied().chain(std::iter::repeat(0)).take(width));
            (format!("|S{width}"), padded.collect())
        }
        _ => ("<f4".into(), float_bytes(tensor.reals().into_iter(), F32)),
    };
    let shape = std::string::String::from_iter(tensor.shape().iter().map(|length| format!("{length},")));
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}\n");
    Ok([b"\x93NUMPY\x01\0", &u16::try_from(header.len())?.to_le_bytes()[..], header.as_bytes(), &data]
        .concat())
}

/// The header's text and the data.
fn split(bytes: &[u8]) -> Result<(&[u8], &[u8])> {
    let (length, rest) = match bytes.strip_prefix(b"\x93NUMPY") {
        Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => bail!("is not a .npy file of version 1 to 3; write it with numpy.save"),
    };
    rest.split_at_checked(length as usize).context("ends inside its header; copy it again")
}

struct Header<'a> {
    descr: &'a str,
    fortran_order: bool,
    shape: Vec<usize>,
}

impl<'a> Header<'a> {
    /// Reads a Python literal such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
    fn parse(header: &'a [u8]) -> Result<Self> {
        let text = std::str::from_utf8(header).unwrap_or_default();
        let value = |key: &str| {
            let after_key = text.split_once(key)?.1.strip_prefix(['\'', '"'])?;
            Some(after_key.trim_start().strip_prefix(':')?.trim_start())
        };
        ensure!(
            !value("descr").is_some_and(|descr| descr.starts_with('[')),
            "holds records; save one plain array for each field"
        );
        let parsed = || {
            let descr = value("descr")?.strip_prefix(['\'', '"'])?.split_once(['\'', '"'])?.0;
            let fortran_order = match value("fortran_order")? {
                order if order.starts_with("True") => true,
                order if order.starts_with("False") => false,
                _ => return None,
            };
            let dimensions = value("shape")?.strip_prefix('(')?.split_once(')')?.0.trim();
            // Python 2 wrote long integers as `3L`.
            let dimension = |text: &str| text.trim().trim_end_matches('L').parse().ok();
            let shape = dimensions.split_terminator(',').map(dimension).collect::<Option<_>>()?;
            Some(Self { descr, fortran_order, shape })
        };
        parsed().with_context(|| format!("has a header that cannot be read: {}", excerpt(header)))
    }
}

struct Dtype {
    element_type: ElementType,
    /// The bytes of one element.
    width: usize,
    /// The bytes of one number or character in it.
    word: usize,
    big_endian: bool,
}

impl Dtype {
    fn parse(descr: &str) -> Result<Self> {
        use ElementType::*;
        let unknown = || anyhow!("has the dtype {}, which no tensor has", excerpt(descr.as_bytes()));
        let code = descr.strip_prefix(['<', '>', '|', '=']).unwrap_or(descr);
        let (kind, size) = code.split_at_checked(1).ok_or_else(unknown)?;
        ensure!(kind != "O", "holds pickled objects, which are never loaded; save plain arrays");
        let size: usize = size.parse().map_err(|_| unknown())?;
        let element_type = match (kind, size) {
            ("b", 1) => Bool,
            ("i", 1) => I8,
            ("i", 2) => I16,
            ("i", 4) => I32,
            ("i", 8) => I64,
            ("u", 1) => U8,
            ("u", 2) => U16,
            ("u", 4) => U32,
            ("u", 8) => U64,
            ("f", 2) => F16,
            ("f", 4) => F32,
            ("f", 8) => F64,
            ("c", 8) => Complex64,
            ("c", 16) => Complex128,
            ("S" | "U", 1..) => String,
            _ => return Err(unknown()),
        };
        let (width, word) = match kind {
            "S" => (size, 1),
            "U" => (size.checked_mul(4).ok_or_else(unknown)?, 4),
            _ => (size, size / element_type.parts()),
        };
        Ok(Self { element_type, width, word, big_endian: descr.starts_with('>') })
    }
}

/// Reorders elements whose first index varies fastest.
fn to_row_major(data: &[u8], shape: &[usize], width: usize) -> Vec<u8> {
    // Dimensions of 1 move nothing, and a header can list any number of them.
    let shape: Vec<usize> = shape.iter().copied().filter(|dimension| *dimension != 1).collect();
    let mut ordered = Vec::with_capacity(data.len());
    for position in 0..data.len() / width {
        let (mut rest, mut source) = (position, 0);
        for dimension in shape.iter().rev() {
            source = source * dimension + rest % dimension;
            rest /= dimension;
        }
        ordered.extend(&data[source * width..][..width]);
    }
    ordered
}

/// Drops the padding, and turns UTF-32 into UTF-8.
fn string(padded: &[u8], word: usize) -> Option<Vec<u8>> {
    let length = padded.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let used = &padded[..length.next_multiple_of(word)];
    if word == 1 {
        return Some(used.to_vec());
    }
    let characters = used.as_chunks::<4>().0.iter().map(|code| char::from_u32(u32::from_le_bytes(*code)));
    characters.collect::<Option<String>>().map(String::into_bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    fn npy(descr: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let header =
            format!("{{'descr': {descr}, 'fortran_order': {fortran_order}, 'shape': ({shape}), }}\n");
        [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
    }

    #[test]
    fn fortran_order_and_big_endian_become_row_major_and_little_endian() {
        let data: Vec<u8> = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].iter().flat_map(|n| [0, *n]).collect();
        let tensor = read(&npy("'>u2'", "True", "2, 3, 1, 2", &data)).unwrap();
        assert_eq!(tensor.describe(), "uint16 2x3x1x2");
        assert_eq!(tensor.bytes(), (0..12).flat_map(u16::to_le_bytes).collect::<Vec<_>>());

        let complex = read(&npy("'>c8'", "False", "", [1f32, 2.0].map(f32::to_be_bytes).as_flattened()));
        assert_eq!(complex.unwrap().bytes(), [1f32, 2.0].map(f32::to_le_bytes).as_flattened());
    }

    #[test]
    fn strings_lose_only_their_padding() {
        let bytes = read(&npy("'|S3'", "False", "2,", b"a\0bc\0\0")).unwrap();
        assert_eq!(bytes.strings(), [b"a\0b".as_slice(), b"c"]);
        let unicode = read(&npy("'<U2'", "False", "1,", b"\xe9\0\0\0\0\0\0\0")).unwrap();
        assert_eq!(unicode.strings(), ["é".as_bytes()]);
    }

    #[test]
    fn what_is_not_a_whole_plain_array_is_refused() {
        for (file, words) in [
            (npy("'|O'", "False", "1,", b"\x80\x03"), "pickled"),
            (npy("[('a', '<f4')]", "False", "1,", &[0; 4]), "records"),
            (npy("'<f4'", "False", "4000000000,", &[0; 4]), "do not make"),
            (npy("'|S0'", "False", "1000000000,", &[]), "dtype"),
            (npy("'<f4'", "False", "-1,", &[]), "header"),
        ] {
            let error = read(&file).unwrap_err().to_string();
            assert!(error.contains(words), "{error}");
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn any_header_gives_a_tensor_or_an_error(
            descr in "'[<>|]?[biufcSUO][0-8]'",
            order in "True|False",
            shape in "([0-3], ){0,3}",
            data in prop::collection::vec(any::<u8>(), 0..9),
        ) {
            if let Ok(tensor) = read(&npy(&descr, &order, &shape, &data)) {
                prop_assert_eq!(tensor.shape().len(), shape.matches(',').count());
            }
        }
    }
}
