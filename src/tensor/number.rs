//! One number from text: a fast path for upstream's nine decimals, and the general forms.

const BILLION: u64 = 1_000_000_000;

/// A number printed as `%.9f`, with at most six digits before the point.
#[derive(Clone, Copy)]
pub struct NineDecimals {
    negative: bool,
    billionths: u64,
}

impl NineDecimals {
    /// The number at the start of `text` if it has that form and a comma follows, and the rest.
    #[inline(always)]
    pub fn split(text: &[u8]) -> Option<(Self, &[u8])> {
        let window: &[u8; 24] = text.first_chunk()?;
        let negative = window[0] == b'-';
        let start = usize::from(negative);
        let word = |at: usize| Some(u64::from_le_bytes(*window.get(at..)?.first_chunk()?));

        // Signs and lengths are random in real data, so they are found without branching on them.
        let head = word(start)?;
        let length = (non_digits(head).trailing_zeros() / 8) as usize;
        if !(1..=6).contains(&length) {
            return None;
        }
        let point = start + length;
        let (fraction, last) = (word(point + 1)?, window[point + 9].wrapping_sub(b'0'));
        if window[point] != b'.' || non_digits(fraction) != 0 || last > 9 || window[point + 10] != b',' {
            return None;
        }
        let whole = eight_digits(head << (64 - 8 * length));
        let billionths = whole * BILLION + eight_digits(fraction) * 10 + u64::from(last);
        Some((Self { negative, billionths }, &text[point + 11..]))
    }

    /// Both operands are exact doubles, so the quotient is correctly rounded.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        let magnitude = self.billionths as i64 as f64 / BILLION as f64;
        f64::from_bits(magnitude.to_bits() | u64::from(self.negative) << 63)
    }

    /// `None` when the double lies halfway between two floats, where rounding twice could err.
    #[inline(always)]
    pub fn to_f32(self) -> Option<f32> {
        let double = self.to_f64();
        (double.to_bits() & 0x1fff_ffff != 0x1000_0000).then_some(double as f32)
    }

    #[inline(always)]
    pub fn to_integer(self) -> Option<i128> {
        let whole = (self.billionths / BILLION) as i64;
        self.billionths.is_multiple_of(BILLION).then_some(if self.negative { -whole } else { whole }.into())
    }
}

/// The top bit of each byte that is not a digit. Only the lowest such bit is reliable.
#[inline(always)]
fn non_digits(word: u64) -> u64 {
    (word.wrapping_add(0x4646_4646_4646_4646) | word.wrapping_sub(0x3030_3030_3030_3030))
        & 0x8080_8080_8080_8080
}

/// The value of eight digits, the first in the lowest byte: joins pairs, then fours, then both halves.
#[inline(always)]
fn eight_digits(word: u64) -> u64 {
    let pairs = (word & 0x0f0f_0f0f_0f0f_0f0f).wrapping_mul(10 << 8 | 1) >> 8;
    let fours = (pairs & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
    (fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32
}

pub fn real<F: fast_float2::FastFloat>(text: &[u8]) -> Option<F> {
    fast_float2::parse(text).ok()
}

/// `1.5-2j`, `(1+2j)`, `2j` or `1`.
pub fn complex<F: fast_float2::FastFloat + Default>(text: &[u8]) -> Option<[F; 2]> {
    let text = text.strip_prefix(b"(").and_then(|inner| inner.strip_suffix(b")")).unwrap_or(text);
    let (first, length) = fast_float2::parse_partial(text).ok()?;
    match &text[length..] {
        [] => Some([first, F::default()]),
        [b'j'] => Some([F::default(), first]),
        [imaginary @ .., b'j'] if matches!(imaginary[0], b'+' | b'-') => Some([first, real(imaginary)?]),
        _ => None,
    }
}

/// Any decimal form of a whole number, read exactly: a double would lose the low bits of an int64.
pub fn integer(text: &[u8]) -> Option<i128> {
    whole_part(text).and_then(|(whole, has_fraction)| (!has_fraction).then_some(whole))
}

/// Any decimal number, cut off at the point.
pub fn truncated(text: &[u8]) -> Option<i128> {
    whole_part(text).map(|(whole, _)| whole)
}

/// The digits before the point, and whether any after it is not zero.
fn whole_part(text: &[u8]) -> Option<(i128, bool)> {
    let text = std::str::from_utf8(text).ok()?;
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let unsigned = mantissa.strip_prefix(['+', '-']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    // The exponent moves the point, perhaps past either end of the digits.
    let mut places_left = whole.len() as i64 + i64::from(exponent);
    let (mut magnitude, mut has_fraction) = (0i128, false);
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = digit.to_digit(10)?;
        if places_left > 0 {
            magnitude = magnitude.checked_mul(10)?.checked_add(digit.into())?;
            places_left -= 1;
        } else {
            has_fraction |= digit != 0;
        }
    }
    if magnitude != 0 {
        magnitude = magnitude.checked_mul(10i128.checked_pow(places_left.try_into().ok()?)?)?;
    }
    Some((if mantissa.starts_with('-') { -magnitude } else { magnitude }, has_fraction))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    fn assert_agrees(token: &str) -> bool {
        let padded = format!("{token},{}", "0".repeat(24));
        let Some((fast, rest)) = NineDecimals::split(padded.as_bytes()) else { return false };
        let token = &padded.as_bytes()[..padded.len() - rest.len() - 1];
        assert_eq!(fast.to_f64().to_bits(), real::<f64>(token).unwrap().to_bits());
        if let Some(float) = fast.to_f32() {
            assert_eq!(float.to_bits(), real::<f32>(token).unwrap().to_bits());
        }
        assert_eq!(fast.to_integer(), integer(token));
        true
    }

    proptest! {
            #![proptest_config(seeded(4096))]

            #[test]
            fn the_fast_path_is_bit_identical(token in r"-?[0-9]{1,6}\.([0-9]{9}|[0-9]0{8})") {
                prop_assert!(assert_agrees(&token));
            }

            #[test]
            fn the_fast_path_takes_nothing_that_it_would_misread(token in r"[-+]?[0-9/:é]{0,8}[.,][0-9/:e]{8,10}") {
                assert_agrees(&token);
            }

            #[test]
            fn integers_are_exact(value: i64) {
                for text in [format!("{value}.000000000"), format!("{value}00e-2"), format!("{value:e}")] {
                    prop_assert_eq!(integer(text.as_bytes()), Some(value.into()));
                }
                prop_assert_eq!(integer(format!("{value}.000000001").as_bytes()), None);
    for text in [format!("{value}.999999999"), format!("{value}99e-2")] {
    prop_assert_eq!(truncated(text.as_bytes()), Some(value.into()));
    }
            }
        }

    #[test]
    fn a_double_halfway_between_floats_is_left_to_the_general_path() {
        let (number, _) = NineDecimals::split(b"524288.031250000,000000000").unwrap();
        assert_eq!(number.to_f32(), None);
    }

    #[test]
    fn non_numbers_are_refused() {
        for text in ["", "-", ".", "e5", "1e", "--1", "0x10", "1 2", "nan", "1e999", "1.5"] {
            assert_eq!(integer(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn complex_numbers_split_at_the_right_sign() {
        assert_eq!(complex::<f64>(b"1e-2-2.5e+1j"), Some([0.01, -25.0]));
        assert_eq!(complex::<f64>(b"-inf+infj"), Some([f64::NEG_INFINITY, f64::INFINITY]));
        assert_eq!(complex::<f64>(b"1+2"), None);
    }
}
