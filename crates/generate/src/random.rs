//! Random numbers that are the same on every machine.

/// Everything is derived from whole 64-bit draws, because the crate's ranges depend on the width of `usize`.
#[derive(Clone)]
pub struct Random(fastrand::Rng);

/// Turns a word into a part of a seed.
pub fn key(word: &str) -> u64 {
    farmhash::fingerprint64(word.as_bytes())
}

impl Random {
    pub fn new(keys: &[u64]) -> Self {
        let mix = |seed: u64, key: &u64| fastrand::Rng::with_seed(seed ^ key).u64(..);
        Self(fastrand::Rng::with_seed(keys.iter().fold(0, mix)))
    }

    pub fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    /// A number from `low` to `high`, with both ends.
    pub fn whole(&mut self, low: i128, high: i128) -> i128 {
        low + ((u128::from(self.bits()) * (high - low + 1).max(1) as u128) >> 64) as i128
    }

    /// A number from `low` to `high`, with both ends.
    pub fn between(&mut self, low: usize, high: usize) -> usize {
        self.whole(low as i128, high as i128) as usize
    }

    /// An index into `count` things, or 0 if there are none.
    pub fn below(&mut self, count: usize) -> usize {
        self.between(0, count.saturating_sub(1))
    }

    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        let share = (self.bits() >> 11) as f64 / (1u64 << 53) as f64;
        low * (1.0 - share) + high * share
    }

    /// A positive number for which each order of magnitude is equally likely.
    pub fn log_uniform(&mut self, low: f64, high: f64) -> f64 {
        libm::exp(self.uniform(libm::log(low), libm::log(high))).min(high)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform(0.0, 1.0) < probability
    }

    pub fn one_of<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    /// The numbers below `count`, in a random order.
    pub fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order = Vec::from_iter(0..count);
        (1..count).rev().for_each(|last| order.swap(last, self.between(0, last)));
        order
    }

    /// `count` different numbers below `limit`, in rising order.
    pub fn subset(&mut self, count: usize, limit: usize) -> Vec<usize> {
        let mut members = self.permutation(limit);
        members.truncate(count);
        members.sort_unstable();
        members
    }
}
