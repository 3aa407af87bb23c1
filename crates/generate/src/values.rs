//! Draws the values of an operand, by the case's class of values.

use anyhow::Result;
use half::{bf16, f16};
use tflite_model::tensor::{ElementType, Tensor};
use tflite_model::{GraphTensor, TensorType};

use super::domain::{ANY, Domain, Variety};
use super::elements::Elements;
use super::form::{integer_range, is_float};
use super::grid::Span;
use super::random::Random;
use super::scenario::Values;

/// In the classes with special values, this share of the elements is special.
const SPECIAL_SHARE: f64 = 0.15;

/// Ordinary integers are at most this large.
const ORDINARY_INTEGER: i128 = 100;

/// An operand whose values are to be drawn.
pub struct Operand<'a> {
    pub tensor_type: TensorType,
    pub is_quantized: bool,
    pub domain: Domain,
    /// The range of each group of elements, and how many elements in a row belong to one group.
    pub spans: &'a [Span],
    pub run: usize,
}

/// Values of a class for any tensor. Ordinary ones lie from `low` to `high`, and a quantized tensor counts as integers.
pub fn draw_tensor(
    class: Values,
    declared: &GraphTensor,
    shape: &[usize],
    (low, high): (f64, f64),
    seed: u64,
) -> Result<Tensor> {
    let operand = Operand {
        tensor_type: declared.tensor_type,
        is_quantized: false,
        domain: Domain { low, high, ..ANY },
        spans: &[Span { low, high }],
        run: 1,
    };
    operand.draw(class, shape.iter().product(), &mut Random::new(&[seed])).to_input(declared, shape, None)
}

impl Operand<'_> {
    pub fn draw(&self, class: Values, count: usize, random: &mut Random) -> Elements {
        let class = match (self.domain.variety, class) {
            (Variety::Coarse, Values::Ordinary) => Values::Ties,
            (Variety::Finite, Values::Nan | Values::Infinity) => Values::Ordinary,
            (Variety::Tame, class) if class != Values::OneSign => Values::Ordinary,
            _ => class,
        };
        let (is_negative, is_flat) = (self.domain.low < 0.0 && random.chance(0.5), class == Values::Flat);
        if self.tensor_type == TensorType::String {
            return Elements::Strings(repeat(count, is_flat, |_| word(class, random)));
        } else if !self.is_quantized && !is_float(self.tensor_type) {
            let range = self.integer_range();
            return Elements::Integers(repeat(count, is_flat, |_| {
                self.integer(class, range, is_negative, random)
            }));
        }
        let count = count
            * if matches!(self.tensor_type, TensorType::Complex64 | TensorType::Complex128) { 2 } else { 1 };
        let largest = self.domain.largest(self.float_limits()[2]);
        let mut reals = match self.spans {
            [span] if class == Values::Ordinary && self.domain.gap == 0.0 => {
                repeat(count, false, |_| random.uniform(span.low, span.high))
            }
            spans => repeat(count, is_flat, |at| {
                self.real(class, spans[at / self.run % spans.len()], largest, is_negative, random)
            }),
        };
        // Chance alone would leave a small tensor without the value that its class is named for.
        if count > 0 && matches!(class, Values::Nan | Values::Infinity) {
            let infinity = if is_negative { f64::NEG_INFINITY } else { f64::INFINITY };
            reals[random.below(count)] = if class == Values::Nan { f64::NAN } else { infinity };
        }
        Elements::Reals(reals)
    }

    fn real(&self, class: Values, span: Span, largest: f64, is_negative: bool, random: &mut Random) -> f64 {
        let Domain { low, gap, .. } = self.domain;
        let sign = |random: &mut Random| if low < 0.0 && random.chance(0.5) { -1.0 } else { 1.0 };
        let value = match class {
            Values::OneSign => random.uniform(0.92, 1.0) * if is_negative { span.low } else { span.high },
            Values::Ties => {
                // Halves where they suit the range, since those are ties for ROUND too.
                let step = if (2.0..32.0).contains(&span.size()) { 0.5 } else { span.size() / 8.0 };
                (step * random.whole(-5, 5) as f64).clamp(span.low, span.high)
            }
            Values::Spread => return sign(random) * random.log_uniform(1e-6, largest.min(1e6)),
            Values::Large if random.chance(0.5) => sign(random) * largest * random.uniform(0.99, 1.0),
            Values::Large => sign(random) * random.log_uniform(span.high.min(largest), largest),
            // Some results are NaN or infinite because an input is outside the domain.
            Values::Nan if random.chance(SPECIAL_SHARE) => return random.one_of(&[f64::NAN, f64::NAN, -1.0]),
            Values::Infinity if random.chance(SPECIAL_SHARE) => {
                return random.one_of(&[f64::INFINITY, f64::NEG_INFINITY, 0.0]);
            }
            Values::Extremes if self.is_quantized => 1.1 * random.one_of(&[span.low, span.high, 0.0]),
            Values::Extremes if random.chance(2.0 * SPECIAL_SHARE) => {
                let [denormal, normal, _] = self.float_limits();
                let sizes = [largest, normal, denormal, 0.0];
                return sign(random) * random.one_of(&sizes[..if gap > 0.0 { 2 } else { 4 }]);
            }
            _ => random.uniform(span.low, span.high),
        };
        match gap * span.size() {
            gap if value.abs() < gap => (gap + value.abs()).copysign(if low < 0.0 { value } else { 1.0 }),
            _ => value,
        }
    }

    fn float_limits(&self) -> [f64; 3] {
        float_limits(self.tensor_type.element_type().unwrap_or(ElementType::F32))
    }

    fn integer_range(&self) -> (i128, i128) {
        let (least, greatest) = integer_range(self.tensor_type);
        let least = if self.domain.low < 0.0 { least } else { 0 };
        match self.domain.largest(greatest as f64) {
            largest if largest < greatest as f64 && greatest > 1 => {
                // An `f64` may round a 64-bit limit up.
                let largest = ((largest * (1.0 - 1e-12)) as i128).max(1);
                (least.max(-largest), largest)
            }
            _ => (least, greatest),
        }
    }

    fn integer(
        &self,
        class: Values,
        (least, greatest): (i128, i128),
        is_negative: bool,
        random: &mut Random,
    ) -> i128 {
        let within = |size: i128, random: &mut Random| random.whole(least.max(-size), greatest.min(size));
        let value = match class {
            Values::OneSign if is_negative && least < 0 => random.whole(least, least - least / 12),
            Values::OneSign => random.whole(greatest - greatest / 12, greatest),
            Values::Ties => within(2, random),
            Values::Spread => within(greatest >> random.below(greatest.ilog2() as usize + 1), random),
            Values::Large => random.whole(least, greatest),
            Values::Extremes => {
                random.one_of(&[least, least + 1, -1, 0, 1, greatest - 1, greatest]).max(least)
            }
            _ if greatest <= u8::MAX.into() => random.whole(least, greatest),
            _ => within(ORDINARY_INTEGER, random),
        };
        if value == 0 && self.domain.gap > 0.0 { 1 } else { value }
    }
}

/// The type's least denormal, least normal and greatest number.
pub fn float_limits(element_type: ElementType) -> [f64; 3] {
    match element_type {
        ElementType::F16 => [f16::MIN_POSITIVE_SUBNORMAL, f16::MIN_POSITIVE, f16::MAX].map(f16::to_f64_const),
        ElementType::BF16 => {
            [bf16::MIN_POSITIVE_SUBNORMAL, bf16::MIN_POSITIVE, bf16::MAX].map(bf16::to_f64_const)
        }
        double if double.is_double() => [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX],
        _ => [f32::from_bits(1), f32::MIN_POSITIVE, f32::MAX].map(f64::from),
    }
}

/// `count` draws, or one draw `count` times.
fn repeat<T: Clone>(count: usize, is_flat: bool, mut draw: impl FnMut(usize) -> T) -> Vec<T> {
    if is_flat && count > 0 { vec![draw(0); count] } else { (0..count).map(draw).collect() }
}

fn word(class: Values, random: &mut Random) -> Vec<u8> {
    let (alphabet, longest): (&[u8], usize) = match class {
        Values::Ties => (b"ab", 2),
        Values::Extremes => (b"\0\n \"\x7f\x80\xff", 4),
        Values::Large => (b"abcdefgh", 300),
        _ => (b"abcdefghijklmnopqrstuvwxyz", 6),
    };
    (0..random.between(0, longest)).map(|_| random.one_of(alphabet)).collect()
}
