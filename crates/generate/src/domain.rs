//! The values for which an op is defined.

/// Where an operand's values may lie. The case's class of values decides where in there they do.
#[derive(Clone, Copy, Debug)]
pub struct Domain {
    /// The range of ordinary floats. If `low` is 0, no value is negative.
    pub low: f64,
    pub high: f64,
    /// Values stay this share of their range away from zero.
    pub gap: f64,
    /// No value is larger than this.
    pub limit: f64,
    /// A sum of this many products, each of this many values, must fit in the type.
    pub terms: f64,
    pub factors: f64,
    /// The largest factor by which the range is shrunk for tiny scales, or stretched for huge ones.
    pub leeway: f64,
    pub variety: Variety,
}

/// Which classes of values an operand can have. In any other class it gets ordinary values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variety {
    All,
    /// Every class of values. Ordinary ones are drawn as ties, so that a comparison is often given equal values.
    Coarse,
    /// All but NaN and infinity, for which the op has no meaning.
    Finite,
    /// Only ordinary values, or those of one sign. That suits weights and biases.
    Tame,
}

/// Wide enough to reach both ends of RELU6.
pub const ANY: Domain = Domain {
    low: -10.0,
    high: 10.0,
    gap: 0.0,
    limit: f64::INFINITY,
    terms: 1.0,
    factors: 1.0,
    leeway: 1e5,
    variety: Variety::All,
};

pub const NON_NEGATIVE: Domain = Domain { low: 0.0, ..ANY };
pub const POSITIVE: Domain = NON_NEGATIVE.without_zero();

impl Domain {
    /// Ordinary values are at most this large.
    pub const fn within(self, size: f64) -> Self {
        Self { low: if self.low < 0.0 { -size } else { 0.0 }, high: size, ..self }
    }

    pub const fn up_to(self, limit: f64) -> Self {
        Self { limit, ..self }
    }

    /// The gap is several steps of int8, so that no value is quantized to zero.
    pub const fn without_zero(self) -> Self {
        Self { gap: 0.04, ..self }
    }

    pub const fn far_from_zero(self) -> Self {
        Self { gap: 0.3, ..self }
    }

    /// Values stay so small that a sum of `terms` of them cannot overflow.
    pub const fn summed(self, terms: usize) -> Self {
        Self { terms: terms as f64, ..self }
    }

    /// Values stay so small that a product of `factors` of them cannot overflow.
    pub const fn multiplied(self, factors: usize) -> Self {
        Self { factors: factors as f64, ..self }
    }

    pub const fn leeway(self, leeway: f64) -> Self {
        Self { leeway, ..self }
    }

    pub const fn coarse(self) -> Self {
        Self { variety: Variety::Coarse, ..self }
    }

    pub const fn finite(self) -> Self {
        Self { variety: Variety::Finite, ..self }
    }

    pub const fn tame(self) -> Self {
        Self { variety: Variety::Tame, ..self }
    }

    /// The largest value that cannot overflow a type whose values end at `greatest`.
    pub fn largest(self, greatest: f64) -> f64 {
        let share = greatest / self.terms.max(1.0);
        self.limit.min(if self.factors > 1.0 { 0.999 * libm::pow(share, 1.0 / self.factors) } else { share })
    }
}
