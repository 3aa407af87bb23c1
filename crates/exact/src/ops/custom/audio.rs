//! The features of sound that speech models compute first.

use std::f64::consts::{PI, TAU};

use super::Attributes;
use crate::ops::prelude::*;
use crate::ops::spectral::Fourier;
use crate::rounding::units_for_sum;

/// A quieter band counts as this loud, so that it has a logarithm.
const QUIETEST_BAND: f64 = 1e-12;

pub const SPECTROGRAM: Definition = Definition::one(spectrogram, Steps::NONE);

/// The input is samples, then channels. The result is channels, frames, then frequencies. Each frame gets a Hann
/// window, and is padded to a power of two.
fn spectrogram(node: &Node) -> Result<Array> {
    let (sound, options) = (node.input(0)?, Attributes::of(node)?);
    let ([samples, channels], window, stride) =
        (sound.dims()?, options.count("window_size")?, options.count("stride")?);
    require!(window >= 2 && stride >= 1, "its window or its stride is too small");
    let (length, is_squared) = (window.next_power_of_two(), options.is_set("magnitude_squared"));
    let frames = samples.checked_sub(window).map_or(0, |spare| spare / stride + 1);
    let shape = [channels, frames, length / 2 + 1];
    node.budget.admit(&shape)?;
    node.budget.spend(&[shape::count(&shape), window, 4])?;

    let hann = Vec::from_iter((0..window).map(|at| 0.5 - 0.5 * libm::cos(TAU * at as f64 / window as f64)));
    let (fourier, sound, mut spectra) = (Fourier::new(length), sound.reals()?, Vec::new());
    for (channel, frame) in (0..channels * frames).map(|at| (at / frames, at % frames)) {
        let sample = |at: usize| sound[(frame * stride + at) * channels + channel] * Real::exact(hann[at]);
        let frame = Vec::from_iter((0..window).map(sample));
        let (size, moved) =
            frame.iter().fold((0.0, 0.0), |(size, bound), x| (size + x.size(), bound + x.bound));
        let bound = moved + node.float.error(units_for_sum(window, 0), size);
        spectra.extend((0..shape[2]).map(|frequency| {
            let [real, imaginary] = fourier.at(frequency, frame.iter().map(|x| [x.value, 0.0]));
            let magnitude = Real { value: libm::hypot(real, imaginary), bound };
            node.float.round(2.0, if is_squared { magnitude * magnitude } else { magnitude })
        }));
    }
    Ok(Array::new(&shape, spectra))
}

pub const MFCC: Definition = Definition::one(mfcc, Steps::NONE);

/// The inputs are a squared spectrogram and the sample rate. Each frame becomes the cosine transform of the logarithms
/// of its mel bands.
fn mfcc(node: &Node) -> Result<Array> {
    let (spectra, options) = (node.input(0)?, Attributes::of(node)?);
    let [channels, frames, frequencies] = spectra.dims()?;
    let (bands, coefficients) =
        (options.count("filterbank_channel_count")?, options.count("dct_coefficient_count")?);
    require!((1..=bands).contains(&coefficients), "it needs from one coefficient to one for each band");
    node.budget.admit(&[bands])?;
    node.budget.spend(&[channels, frames, frequencies + bands * coefficients, 32])?;
    let shares = mel_shares(&options, frequencies, node.index(1)? as f64, bands)?;

    let mut results = Vec::new();
    for frame in spectra.reals()?.chunks(frequencies) {
        // The first and the last of these take what falls outside the bands.
        let mut loudness = vec![Real::ZERO; bands + 2];
        for Share { frequency, band, above } in &shares {
            let power = frame[*frequency];
            let magnitude = power.monotone(|x| if power.value < 0.0 { f64::NAN } else { x.max(0.0).sqrt() });
            loudness[*band] = loudness[*band] + magnitude * Real::exact(1.0 - above);
            loudness[band + 1] = loudness[band + 1] + magnitude * Real::exact(*above);
        }
        let logarithm =
            |band: &Real| band.max(Real::exact(QUIETEST_BAND)).monotone(|x| libm::log(x.max(QUIETEST_BAND)));
        let logarithms = Vec::from_iter(loudness[1..=bands].iter().map(logarithm));
        results.extend((0..coefficients).map(|coefficient| {
            let term = |(band, logarithm): (usize, &Real)| {
                let angle = PI * coefficient as f64 * (band as f64 + 0.5) / bands as f64;
                node.float
                    .round(4.0, *logarithm * Real::exact((2.0 / bands as f64).sqrt() * libm::cos(angle)))
            };
            logarithms.iter().enumerate().map(term).fold(Real::ZERO, |sum, term| sum + term)
        }));
    }
    Ok(Array::new(&[channels, frames, coefficients], results))
}

/// A frequency lies between the centres of two bands. The upper one gets the share `above`, and `band` the rest.
struct Share {
    frequency: usize,
    band: usize,
    above: f64,
}

/// The centres are evenly spaced on the mel scale. The lower limit is the centre of band 0, which is not in the result.
fn mel_shares(options: &Attributes, frequencies: usize, rate: f64, bands: usize) -> Result<Vec<Share>> {
    let [low, high] = [options.count("lower_frequency_limit")?, options.count("upper_frequency_limit")?]
        .map(|hertz| hertz as f64);
    require!(frequencies >= 2 && rate > 0.0 && low < high, "its frequencies make no range");
    let hertz_each = rate / 2.0 / (frequencies - 1) as f64;
    let (first, last) = ((low / hertz_each + 1.5) as usize, (high / hertz_each) as usize);
    require!(last < frequencies, "its upper frequency is over half of the sample rate");
    let mel = |hertz: f64| libm::log1p(hertz / 700.0);
    let share = |frequency: usize| {
        let place =
            (mel(frequency as f64 * hertz_each) - mel(low)) / (mel(high) - mel(low)) * (bands + 1) as f64;
        let band = (place as usize).min(bands);
        Share { frequency, band, above: place - band as f64 }
    };
    Ok((first..=last).map(share).collect())
}
