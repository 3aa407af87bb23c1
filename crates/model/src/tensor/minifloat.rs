//! Floats of eight bits and fewer.

use half::f16;

use super::ElementType::{self, *};

/// The number that a code stands for. NaN if the type is not one of these.
pub fn value(element_type: ElementType, code: u8) -> f64 {
    match element_type {
        F8E4M3Fn if code & 0x7f != 0x7f => finite(code, 4, 3, 7),
        F8E4M3Fnuz if code != 0x80 => finite(code, 4, 3, 8),
        F8E5M2 => f16::from_bits(u16::from(code) << 8).into(),
        F8E5M2Fnuz if code != 0x80 => finite(code, 5, 2, 16),
        F8E8M0 if code != 0xff => 2f64.powi(i32::from(code) - 127),
        F4E2M1 => finite(code, 2, 1, 1),
        _ => f64::NAN,
    }
}

/// The code of a number that the type holds exactly, as far as an `f32` tells.
pub fn code(element_type: ElementType, real: f32) -> Option<u8> {
    (0..=u8::MAX).find(|code| {
        let held = value(element_type, *code) as f32;
        held == real || (held.is_nan() && real.is_nan())
    })
}

fn finite(code: u8, exponent_bits: u32, fraction_bits: u32, bias: i32) -> f64 {
    let fraction = f64::from(code % (1 << fraction_bits)) / f64::from(1 << fraction_bits);
    let magnitude = match i32::from(code >> fraction_bits) % (1 << exponent_bits) {
        0 => fraction * 2f64.powi(1 - bias),
        exponent => (1.0 + fraction) * 2f64.powi(exponent - bias),
    };
    if (code >> (exponent_bits + fraction_bits)) & 1 == 1 { -magnitude } else { magnitude }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_the_range_and_the_nans_that_onnx_defines() {
        for (element_type, least_positive, greatest, nans) in [
            (F8E4M3Fn, 2f64.powi(-9), 448.0, 2),
            (F8E4M3Fnuz, 2f64.powi(-10), 240.0, 1),
            (F8E5M2, 2f64.powi(-16), f64::INFINITY, 6),
            (F8E5M2Fnuz, 2f64.powi(-17), 57344.0, 1),
            (F8E8M0, 2f64.powi(-127), 2f64.powi(127), 1),
            (F4E2M1, 0.5, 6.0, 0),
        ] {
            let all = (0..=u8::MAX).map(|code| value(element_type, code));
            let positive = all.clone().filter(|real| *real > 0.0);
            assert_eq!(positive.clone().reduce(f64::min), Some(least_positive), "{element_type}");
            assert_eq!(positive.reduce(f64::max), Some(greatest), "{element_type}");
            assert_eq!(all.filter(|real| real.is_nan()).count(), nans, "{element_type}");
        }
        assert_eq!((code(F4E2M1, -1.5), code(F8E4M3Fn, -1.0)), (Some(0b1011), Some(0xb8)));
        assert_eq!(code(F4E2M1, 5.0), None);
    }
}
