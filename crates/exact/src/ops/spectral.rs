//! Complex numbers and the Fourier transform.

use std::f64::consts::TAU;

use super::prelude::*;
use crate::rounding::units_for_sum;

pub const REAL: Definition = Definition::one(real, Steps::NONE);

fn real(node: &Node) -> Result<Array> {
    node.input(0)?.map(|[real, _]: [Real; 2]| real)
}

pub const IMAG: Definition = Definition::one(imag, Steps::NONE);

fn imag(node: &Node) -> Result<Array> {
    node.input(0)?.map(|[_, imaginary]: [Real; 2]| imaginary)
}

pub const COMPLEX_ABS: Definition = Definition::one(complex_abs, Steps::NONE);

fn complex_abs(node: &Node) -> Result<Array> {
    node.input(0)?.map(|[a, b]: [Real; 2]| {
        node.float.round(4.0, Real { value: libm::hypot(a.value, b.value), bound: a.bound + b.bound })
    })
}

pub const RFFT_2D: Definition = Definition::one(rfft_2d, Steps::NONE);

/// The transform of the last two axes, after they are cut or padded to the lengths in input 1. Half of the last
/// axis is left out, since it mirrors the other half.
fn rfft_2d(node: &Node) -> Result<Array> {
    let x = node.input(0)?;
    let (batches, _) = x
        .shape
        .split_last_chunk::<2>()
        .ok_or_else(|| Error::invalid("its input must have at least 2 axes"))?;
    let [height @ (1..), width @ (1..)] = node.sizes(1)?[..] else {
        return Err(Error::invalid("its lengths must be two positive numbers"));
    };
    let x = node.pick(x, &[batches, &[height, width]].concat(), None, &|_, at| at)?;
    node.budget.spend(&[x.len(), height + width, 4])?;
    let (across, down, columns) = (Fourier::new(width), Fourier::new(height), width / 2 + 1);
    let mut spectrum = Vec::new();
    for image in x.reals()?.chunks(height * width) {
        // Every term of every sum is one element, turned by some angle.
        let (magnitude, moved) =
            image.iter().fold((0.0, 0.0), |(size, bound), x| (size + x.size(), bound + x.bound));
        let bound = moved + node.float.error(units_for_sum(image.len(), 0), magnitude);
        let row_spectrum = |row: &[Real]| {
            Vec::from_iter(
                (0..columns).map(|frequency| across.at(frequency, row.iter().map(|x| [x.value, 0.0]))),
            )
        };
        let rows = Vec::from_iter(image.chunks(width).map(row_spectrum));
        for at in 0..height * columns {
            spectrum.push(
                down.at(at / columns, rows.iter().map(|row| row[at % columns]))
                    .map(|value| Real { value, bound }),
            );
        }
    }
    Ok(Array::new(&[batches, &[height, columns]].concat(), spectrum))
}

/// The transform of one length. It holds e^(-2πik/n) for each k.
pub struct Fourier(Vec<[f64; 2]>);

impl Fourier {
    pub fn new(length: usize) -> Self {
        // A quarter turn has parts that are exactly zero, which the rounded angle misses.
        let snap = |part: f64| if part.abs() < 1e-15 { 0.0 } else { part };
        let angles = (0..length).map(|k| -TAU * k as f64 / length as f64);
        Self(angles.map(|angle| [libm::cos(angle), libm::sin(angle)].map(snap)).collect())
    }

    pub fn at(&self, frequency: usize, signal: impl Iterator<Item = [f64; 2]>) -> [f64; 2] {
        let (mut sum, mut turn) = ([0.0; 2], 0);
        for [a, b] in signal {
            let [cos, sin] = self.0[turn];
            sum = [sum[0] + a * cos - b * sin, sum[1] + a * sin + b * cos];
            turn = (turn + frequency) % self.0.len();
        }
        sum
    }
}
