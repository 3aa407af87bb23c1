//! How the values of a model's input are laid out. Noise alone hides faults, since it averages out in the first layers.

/// The trials of a model go through these in turn.
#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Pattern {
    /// Each value is drawn by itself.
    Noise,
    /// Neighbours are alike, as in a picture.
    Smooth,
    /// Only the least and the greatest value.
    Ends,
}

const WAVES: usize = 3;
/// An axis up to this long holds channels, which differ only a little.
const MOST_CHANNELS: usize = 4;
/// Over 1, the brightest and the darkest places are clipped, as in a photograph.
const CONTRAST: f64 = 1.4;

impl Pattern {
    /// How many there are.
    pub const COUNT: usize = 3;

    /// Seed 1 has noise.
    pub fn for_seed(seed: u64) -> Self {
        [Self::Ends, Self::Noise, Self::Smooth][(seed % Self::COUNT as u64) as usize]
    }
}

/// A sum of waves, each finer and fainter than the one before. It uses no function that CPUs may round differently.
pub struct Waves {
    shape: Vec<usize>,
    /// For each wave, its phase and how many turns it makes from one element to the next along each axis.
    waves: [(f64, Vec<f64>); WAVES],
}

impl Waves {
    /// `share` draws a number from 0 to 1.
    pub fn new(shape: &[usize], mut share: impl FnMut() -> f64) -> Self {
        let waves = std::array::from_fn(|wave| {
            let turns = |length: &usize| match *length {
                ..=MOST_CHANNELS => 0.1 * share(),
                length => (share() - 0.5) * (4 << (2 * wave)) as f64 / length as f64,
            };
            let turns = shape.iter().map(turns).collect();
            (share(), turns)
        });
        Self { shape: shape.into(), waves }
    }

    /// The height of an element, from 0 to 1.
    pub fn at(&self, position: usize) -> f64 {
        let height = |(wave, (phase, turns)): (usize, &(f64, Vec<f64>))| {
            let (mut rest, mut angle) = (position, *phase);
            for (length, turns) in self.shape.iter().zip(turns).rev() {
                angle += (rest % length) as f64 * turns;
                rest /= length;
            }
            let slope = (2.0 * angle.rem_euclid(1.0) - 1.0).abs();
            (slope * slope * (3.0 - 2.0 * slope) - 0.5) / (2 << wave) as f64
        };
        (0.5 + CONTRAST * self.waves.iter().enumerate().map(height).sum::<f64>()).clamp(0.0, 1.0)
    }
}
