//! The classes that every op goes through: sizes, values and scales.

use strum::IntoStaticStr;

use super::beyond::Beyond;
use super::form::{Form, is_float};

/// One class on each of the three axes. Most scenarios are unusual on one axis only.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scenario {
    pub size: Size,
    pub values: Values,
    pub scales: Scales,
    /// It runs on several threads.
    pub is_threaded: bool,
    /// Every operand is a constant, so a runtime may compute the op while it prepares it.
    pub is_folded: bool,
    pub beyond: Option<Beyond>,
}

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Size {
    Small,
    /// Most axes have one element, or there is no axis.
    Ones,
    /// One axis has no element.
    Empty,
    /// An axis is one short of a vector's width.
    BelowVector,
    AtVector,
    AboveVector,
    /// An axis fills several vectors and leaves some elements over.
    Tail,
    /// There are thousands of results, so that work is cut into tiles or shared between threads.
    Large,
    /// There are tens of thousands of values and of results, as in a real model.
    Huge,
    /// One axis has thousands of elements.
    Long,
    /// One axis has more elements than 16 bits can count.
    VeryLong,
    /// Shapes and options are those of well-known models.
    Model,
    /// Shapes for which kernels have code of their own, such as very few channels.
    Special,
    /// An axis changes between invokes.
    Resized,
}

/// A class of values.
#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Values {
    /// They are spread evenly over a modest range.
    Ordinary,
    /// All are near one end of their range, so that sums grow as fast as they can.
    OneSign,
    /// All elements of a tensor are equal.
    Flat,
    /// A few whole numbers and halves, so that many are equal.
    Ties,
    /// Tiny beside huge.
    Spread,
    /// As large as the op allows.
    Large,
    /// Some are NaN, or lie outside the op's domain.
    Nan,
    /// Some are infinite, or zero.
    Infinity,
    /// The ends of the type, zeros of both signs, and denormals.
    Extremes,
}

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Scales {
    /// As a converter picks them, from the values that it saw.
    Calibrated,
    Tiny,
    Huge,
    PowerOfTwo,
    /// The inputs and the outputs share one scale and zero point.
    Equal,
    /// Many results lie outside the output's range.
    Saturating,
    /// The output's range is hundreds of times too narrow.
    Narrow,
    /// Thousands of results inside the range, which show whether rounding leans to one side.
    Rounding,
}

impl Scenario {
    pub fn plain(size: Size) -> Self {
        Self {
            size,
            values: Values::Ordinary,
            scales: Scales::Calibrated,
            is_threaded: false,
            is_folded: false,
            beyond: None,
        }
    }

    /// Further rounds are there for an op's options, which need no large tensors.
    pub fn cheaper(self) -> Self {
        match (self.size, self.values) {
            (Size::Large | Size::Huge, _) | (Size::Long, Values::Ordinary) | (Size::VeryLong, _) => {
                Self { size: Size::Small, scales: Scales::Calibrated, ..self }
            }
            _ => self,
        }
    }

    /// The next class of size down, for a machine with little memory.
    pub fn smaller(self) -> Option<Self> {
        let size = match self.size {
            Size::VeryLong => Size::Long,
            Size::Huge => Size::Large,
            Size::Long | Size::Large | Size::Model => Size::Tail,
            Size::Tail | Size::BelowVector | Size::AtVector | Size::AboveVector | Size::Special => {
                Size::Small
            }
            Size::Small | Size::Ones | Size::Empty | Size::Resized => return None,
        };
        // A few results cannot show whether rounding leans to one side.
        let scales = if self.scales == Scales::Rounding { Scales::Calibrated } else { self.scales };
        Some(Self { size, scales, ..self })
    }
}

impl Size {
    pub fn is_long(self) -> bool {
        matches!(self, Self::Long | Self::VeryLong)
    }

    pub fn is_large(self) -> bool {
        matches!(self, Self::Large | Self::Huge)
    }

    pub fn is_about_vectors(self) -> bool {
        matches!(self, Self::BelowVector | Self::AtVector | Self::AboveVector | Self::Tail)
    }
}

/// A rare form gets this many scenarios, so the first ones differ most.
const SCENARIOS_OF_RARE_FORM: usize = 4;

/// The scenarios that a form goes through in one round.
pub fn scenarios(form: Form) -> Vec<Scenario> {
    use Size::*;
    let plain = Scenario::plain;
    let values = |size, values| Scenario { values, ..plain(size) };
    let scales = |size, scales| Scenario { scales, ..plain(size) };

    let sizes = [
        Small,
        Tail,
        Large,
        Resized,
        Ones,
        BelowVector,
        AtVector,
        AboveVector,
        Small,
        Long,
        Model,
        Empty,
        Tail,
    ];
    let mut list = Vec::from(sizes.map(plain));
    list.extend([values(Long, Values::OneSign), values(Tail, Values::Flat), values(Tail, Values::Ties)]);
    list.push(values(Tail, Values::Extremes));
    if form.is_quantized {
        use Scales::*;
        list.extend([Tiny, Huge, PowerOfTwo, Equal, Saturating, Narrow].map(|class| scales(Tail, class)));
        list.push(scales(Large, Rounding));
    } else {
        list.extend([values(Small, Values::OneSign), values(Small, Values::Ties)]);
        list.extend([values(Tail, Values::Spread), values(Tail, Values::Large)]);
    }
    // A hybrid kernel rounds its input to integers, which have neither of these.
    if is_float(form.main) && !form.is_hybrid() {
        list.extend([values(Tail, Values::Nan), values(Tail, Values::Infinity)]);
    }
    // Work is shared between threads only where there is much of it, or else by a count that may exceed its parts.
    list.extend([Huge, Tail, Small].map(|size| Scenario { is_threaded: true, ..plain(size) }));
    list.iter_mut().for_each(|scenario| scenario.is_threaded |= scenario.size == Model);
    if form.is_rare {
        list.truncate(SCENARIOS_OF_RARE_FORM);
    }
    list
}

pub fn folded() -> Scenario {
    Scenario { is_folded: true, ..Scenario::plain(Size::Small) }
}

/// The scenarios of a form that lie beyond one of its op's limits.
pub fn beyond(limit: Beyond) -> Vec<Scenario> {
    let sizes: &[Size] = match limit {
        Beyond::Type | Beyond::OwnScales | Beyond::ZeroPoint | Beyond::DegenerateScale => &[Size::Tail],
        Beyond::NoAxes | Beyond::ResultType => &[Size::Small],
        _ => &[Size::Small, Size::Tail],
    };
    sizes.iter().map(|size| Scenario { beyond: Some(limit), ..Scenario::plain(*size) }).collect()
}

/// This scenario is costly, so only some forms get it.
pub fn very_long(values: Values) -> Scenario {
    Scenario { values, ..Scenario::plain(Size::VeryLong) }
}
