//! Rounding to whole numbers, for loops over many values. Plain x86-64 has no instruction for it, and a call is slow.

/// From this size on, every `f64` is whole.
const ALL_WHOLE: f64 = (1u64 << 52) as f64;

/// Rounds halves away from zero. A result of zero is positive.
#[inline]
pub fn round(x: f64) -> f64 {
    // With a full half, the sum would be rounded up for the largest number below one half.
    floor(x.abs() + (0.5 - f64::EPSILON / 4.0)).copysign(x) + 0.0
}

#[inline]
pub fn floor(x: f64) -> f64 {
    nearest(x) - if nearest(x) > x { 1.0 } else { 0.0 }
}

#[inline]
pub fn ceil(x: f64) -> f64 {
    nearest(x) + if nearest(x) < x { 1.0 } else { 0.0 }
}

/// The sum has no bits left for a fraction. Unlike a cast to an integer, this can become vector code.
#[inline]
fn nearest(x: f64) -> f64 {
    let shift = ALL_WHOLE.copysign(x);
    if x.abs() < ALL_WHOLE { x + shift - shift } else { x }
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_agrees_with_the_standard_library() {
        let sizes = [
            0.0,
            0.5,
            1.0,
            1.5,
            2.5,
            127.5,
            32767.5,
            super::ALL_WHOLE / 2.0,
            super::ALL_WHOLE,
            1e300,
            f64::INFINITY,
        ];
        for x in sizes.into_iter().flat_map(|x| [x.next_down(), x, x.next_up()]).flat_map(|x| [x, -x]) {
            assert_eq!(
                [super::round(x), super::floor(x), super::ceil(x)],
                [x.round(), x.floor(), x.ceil()],
                "{x}"
            );
        }
        assert!(super::round(f64::NAN).is_nan() && super::round(-0.3).is_sign_positive());
    }
}
