//! The user's own value for one input, and how it is fitted to that input.

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use tflite_generate::{input_range, spread_over};
use tflite_model::GraphTensor;

use super::media::Media;
use crate::cases::write::values_text;
use crate::tensor::{ElementType, Quantization, Tensor, element_count, integer_bytes, shape_text, text};

#[derive(Clone)]
pub struct Array {
    /// Its key in an `.npz`, or its file's name.
    pub name: String,
    /// A key must name an input. A file's name, or a key that NumPy made up, need not.
    pub is_keyed: bool,
    pub content: Content,
}

#[derive(Clone)]
pub enum Content {
    Typed(Tensor),
    /// The bytes of a tensor, with no type or shape.
    Raw(Bytes),
    Media(Media),
}

impl Array {
    /// The shape that it gives to an input of `shape`, whose `open` axes may have any length. A batch axis may be missing.
    pub fn shape_for(&self, shape: &[usize], open: &[usize]) -> Result<Vec<usize>> {
        match &self.content {
            Content::Media(media) => media.shape_for(shape, open),
            Content::Typed(given) if given.shape().len() == shape.len() => Ok(given.shape().into()),
            Content::Typed(given) if element_count(shape) != Some(given.element_count()) => {
                let [given, shape] = [given.shape(), shape].map(shape_text);
                bail!("it is {given}, and the input is {shape}; --input_shape changes that");
            }
            Content::Typed(_) | Content::Raw(_) => Ok(shape.into()),
        }
    }

    /// In the input's type. A picture or a sound is spread over `range`, and comes with a sentence that says how.
    pub fn converted(
        &self,
        input: &GraphTensor,
        shape: &[usize],
        range: Option<(f64, f64)>,
    ) -> Result<(Tensor, Option<String>)> {
        let element_type = input.element_type().context("no array fits the input's type")?;
        match &self.content {
            Content::Typed(given) => Ok((retyped(given, input, element_type, shape)?, None)),
            Content::Raw(bytes) => {
                let wanted = element_count(shape).and_then(|count| element_type.byte_size(count));
                let (given, shown) = (bytes.len(), shape_text(shape));
                ensure!(
                    wanted.is_none_or(|wanted| wanted == given),
                    "it has {given} bytes, and {element_type} {shown} takes {}; --input_shape changes that. A file that is not NumPy's, PNG, JPEG or WAV is read as a raw tensor",
                    wanted.unwrap_or_default()
                );
                Ok((Tensor::new(element_type, shape.into(), bytes.clone())?, None))
            }
            Content::Media(media) => {
                let is_wide =
                    element_type.integer_range().is_some_and(|(_, greatest)| greatest > u16::MAX.into());
                let usual =
                    if matches!(media, Media::Picture(_)) { (0.0, 255.0) } else { (-32768.0, 32767.0) };
                let (low, high) = input_range(element_type, range.or(is_wide.then_some(usual)))?;
                let (shares, how) = media.fitted(shape)?;
                let how = format!("{how}, with values from {low} to {high}; --input_range changes those");
                Ok((Tensor(spread_over(Some((low, high)), element_type, shape, &shares)?), Some(how)))
            }
        }
    }
}

/// Real numbers for a quantized input are quantized.
fn retyped(
    given: &Tensor,
    input: &GraphTensor,
    element_type: ElementType,
    shape: &[usize],
) -> Result<Tensor> {
    let is_real = given.element_type().integer_range().is_none();
    let converted = match input.per_tensor_quantization().filter(|_| is_real) {
        _ if given.element_type() == element_type => Ok(given.clone()),
        Some(quantization) if element_type.integer_range().is_some() => quantized(given, quantization),
        _ => text::decode(values_text(given, None).as_bytes(), element_type),
    };
    let shaped = converted.and_then(|flat| flat.reshaped(shape.into()));
    shaped.with_context(|| format!("it is {}, and the input is {element_type}", given.element_type()))
}

fn quantized(reals: &Tensor, quantization: Quantization) -> Result<Tensor> {
    let Quantization { storage, scale, zero_point, .. } = quantization;
    let (least, greatest) = storage.integer_range().unwrap_or_default();
    let real = |index| {
        let mut real = [0.0];
        reals.read_reals(index, &mut real);
        real[0]
    };
    let all = || (0..reals.element_count()).map(real);
    ensure!(!all().any(f64::is_nan), "a NaN cannot be quantized");
    let raw =
        |real: f64| (((real / f64::from(scale)).round() + zero_point as f64) as i128).clamp(least, greatest);
    Tensor::new(
        storage,
        reals.shape().into(),
        integer_bytes(all().map(raw), storage.byte_size(1).unwrap_or(1)),
    )
}
