//! The custom ops that stock libraries register.

mod audio;
mod detection;

use flexbuffers::{MapReader, Reader};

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

/// A custom op's options, which are a map in the FlexBuffers format.
struct Attributes<'a>(MapReader<&'a [u8]>);

impl<'a> Attributes<'a> {
    fn of(node: &Node<'a>) -> Result<Self> {
        let map = Reader::get_root(&node.op.custom_options[..]).and_then(|root| root.get_map());
        map.map(Self).map_err(|_| Error::invalid("its options are damaged"))
    }

    fn get(&self, name: &str) -> Option<Reader<&'a [u8]>> {
        self.0.index(name).ok()
    }

    fn count(&self, name: &str) -> Result<usize> {
        self.count_or(name, 0)
    }

    fn count_or(&self, name: &str, default: usize) -> Result<usize> {
        self.get(name).map_or(Ok(default), |value| shape::size(value.as_i32()))
    }

    fn real(&self, name: &str) -> f64 {
        self.get(name).map_or(0.0, |value| value.as_f32().into())
    }

    fn is_set(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value.as_bool())
    }
}
