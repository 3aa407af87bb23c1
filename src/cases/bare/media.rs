//! Fits a picture or a sound to an input of a model.

use std::io::Cursor;

use anyhow::{Context, Result, anyhow, bail};
use image::imageops::FilterType;
use image::{DynamicImage, ImageDecoder, ImageReader};

use crate::cases::budget::Budget;
use crate::tensor::{element_count, shape_text};

#[derive(Clone)]
pub enum Media {
    Picture(DynamicImage),
    /// Its samples lie from −1 to 1, and its channels are mixed into one.
    Sound {
        samples: Vec<f32>,
        rate: u32,
    },
}

/// Which axes of an input hold a picture. The axes before them hold copies of it.
struct Layout {
    height: usize,
    width: usize,
    channels: Option<usize>,
}

impl Layout {
    fn of(shape: &[usize]) -> Option<Self> {
        let rank = shape.len();
        match shape {
            [.., _, _, 1 | 3 | 4] => {
                Some(Self { height: rank - 3, width: rank - 2, channels: Some(rank - 1) })
            }
            [.., 1 | 3 | 4, _, _] => {
                Some(Self { height: rank - 2, width: rank - 1, channels: Some(rank - 3) })
            }
            [(2..), (2..)] => Some(Self { height: 0, width: 1, channels: None }),
            _ => None,
        }
    }
}

impl Media {
    /// It is turned upright, as a viewer would show it.
    pub fn picture(bytes: &[u8], budget: &mut Budget) -> Result<Self> {
        let damaged = |why| anyhow!("{why}; save it again as PNG or JPEG");
        let reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
        let mut decoder = reader.into_decoder().map_err(damaged)?;
        budget.spend(decoder.total_bytes(), "the pictures of --input")?;
        let orientation = decoder.orientation().map_err(damaged)?;
        let mut picture = DynamicImage::from_decoder(decoder).map_err(damaged)?;
        picture.apply_orientation(orientation);
        Ok(Self::Picture(picture))
    }

    pub fn sound(bytes: &[u8]) -> Result<Self> {
        let mut reader = hound::WavReader::new(bytes)?;
        let spec = reader.spec();
        let full_scale = 2f32.powi(i32::from(spec.bits_per_sample) - 1);
        let all: Vec<f32> = match spec.sample_format {
            hound::SampleFormat::Float => reader.samples().collect::<Result<_, _>>()?,
            hound::SampleFormat::Int => reader
                .samples()
                .map(|sample| sample.map(|whole: i32| whole as f32 / full_scale))
                .collect::<Result<_, _>>()?,
        };
        let mixed =
            all.chunks(spec.channels.into()).map(|frame| frame.iter().sum::<f32>() / frame.len() as f32);
        Ok(Self::Sound { samples: mixed.collect(), rate: spec.sample_rate })
    }

    /// Whether an input with this shape may be meant for it.
    pub fn suits(&self, shape: &[usize]) -> bool {
        match self {
            Self::Picture(_) => Layout::of(shape).is_some(),
            Self::Sound { .. } => {
                shape.iter().filter(|length| **length > 1).count() <= 1 && !shape.is_empty()
            }
        }
    }

    /// Along the `open` axes, the input takes the size of the picture or the sound.
    pub fn shape_for(&self, shape: &[usize], open: &[usize]) -> Result<Vec<usize>> {
        let own_lengths = match (self, Layout::of(shape)) {
            (Self::Picture(picture), Some(layout)) => {
                vec![(layout.height, picture.height() as usize), (layout.width, picture.width() as usize)]
            }
            (Self::Sound { samples, .. }, _) if self.suits(shape) => {
                let time = open.last().filter(|_| element_count(shape) == Some(1));
                Vec::from_iter(time.map(|axis| (*axis, samples.len())))
            }
            (Self::Picture(_), None) => bail!("the input is {}, which holds no picture", shape_text(shape)),
            (Self::Sound { .. }, _) => {
                bail!(
                    "the input is {}, and not a row of samples; give the sound's features as an .npy",
                    shape_text(shape)
                )
            }
        };
        let mut fitted = shape.to_vec();
        own_lengths
            .into_iter()
            .filter(|(axis, _)| open.contains(axis))
            .for_each(|(axis, length)| fitted[axis] = length);
        Ok(fitted)
    }

    /// A number from 0 to 1 for each element, and words for what was done. `shape` is from [`shape_for`](Self::shape_for).
    pub fn fitted(&self, shape: &[usize]) -> Result<(Vec<f64>, String)> {
        let count = element_count(shape).context("the shape overflows")?;
        let picture = match self {
            Self::Picture(picture) => picture,
            Self::Sound { samples, rate } => {
                let padded = samples.iter().copied().chain(std::iter::repeat(0.0)).take(count);
                let how = format!(
                    "the sound was mixed to mono at its own {rate} Hz, and cut or padded to {count} samples"
                );
                return Ok((
                    padded.map(|sample| (f64::from(sample).clamp(-1.0, 1.0) + 1.0) / 2.0).collect(),
                    how,
                ));
            }
        };
        let layout = Layout::of(shape).context("the input holds no picture")?;
        let (height, width, channels) =
            (shape[layout.height], shape[layout.width], layout.channels.map_or(1, |axis| shape[axis]));
        let resized = picture.resize_exact(width.try_into()?, height.try_into()?, FilterType::Triangle);
        let (pixels, colours) = match channels {
            1 => (resized.to_luma32f().into_raw(), "grey"),
            3 => (resized.to_rgb32f().into_raw(), "RGB"),
            _ => (resized.to_rgba32f().into_raw(), "RGBA"),
        };
        let is_planar = layout.channels.is_some_and(|axis| axis < layout.height);
        let share = |at: usize| {
            let (at, plane) = (at % pixels.len(), height * width);
            f64::from(pixels[if is_planar { at % plane * channels + at / plane } else { at }])
        };
        Ok((
            (0..count).map(share).collect(),
            format!("the picture was stretched to {width} by {height} pixels of {colours}"),
        ))
    }
}
