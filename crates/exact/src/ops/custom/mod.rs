//! The custom ops that stock libraries register.

mod audio;
mod detection;

use std::collections::BTreeMap;

use super::prelude::*;

pub fn find(name: &str) -> Option<Definition> {
    Some(match name {
        "AudioSpectrogram" => audio::SPECTROGRAM,
        "Mfcc" => audio::MFCC,
        "NumericVerify" => NUMERIC_VERIFY,
        "TFLite_Detection_PostProcess" => detection::POST_PROCESS,
        _ => return None,
    })
}

const NUMERIC_VERIFY: Definition = Definition::one(numeric_verify, Steps::NONE);

/// How far each quantized value is from the float that it stands for. The quantization debugger adds this op.
fn numeric_verify(node: &Node) -> Result<Array> {
    let (quantized, floats) = (&super::conversion::dequantize(node)?, node.input(1)?);
    require!(quantized.shape == floats.shape, "its inputs differ in shape");
    node.zip(quantized, floats, |a: Real, b: Real| node.float.round(1.0, a - b))
}

/// A custom op's options. One that is left out is zero, as in the kernels.
struct Attributes<'a>(BTreeMap<&'a str, Attribute>);

impl<'a> Attributes<'a> {
    fn of(node: &Node<'a>) -> Result<Self> {
        node.budget.spend(&[node.op.custom_options.len(), 256])?;
        node.op.attributes().map(Self).ok_or_else(|| Error::invalid("its options are damaged"))
    }

    fn get(&self, name: &str) -> Option<f64> {
        Some(match *self.0.get(name)? {
            Attribute::Flag(flag) => flag.into(),
            Attribute::Number(number) => number,
        })
    }

    fn count(&self, name: &str) -> Result<usize> {
        self.count_or(name, 0)
    }

    fn count_or(&self, name: &str, default: usize) -> Result<usize> {
        self.get(name).map_or(Ok(default), |number| shape::size(number as i64))
    }

    /// Kernels read it as a float32.
    fn real(&self, name: &str) -> f64 {
        (self.get(name).unwrap_or_default() as f32).into()
    }

    fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(|number| number != 0.0)
    }
}
