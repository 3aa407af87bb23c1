//! Forms that lie one step past a limit of an op. A kernel may refuse them, but it must not crash or be wrong.

use strum::{IntoStaticStr, VariantArray};
use tflite_model::TensorType;

use super::draw::Draw;
use super::role::{Contents, Groups, Scaling};

/// The key of the class that says which limit a case lies beyond.
pub const BEYOND: &str = "beyond";

#[derive(Clone, Copy, Debug, PartialEq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Beyond {
    /// More axes than the op's kernels are known to take.
    Axes,
    /// Operands of different shapes, where they usually have one.
    Broadcast,
    /// A tensor, or one channel of the weights, whose values are all as good as zero.
    DegenerateScale,
    /// An empty range, an empty part, or no indices.
    Empty,
    /// Indices or axes in an unusual place, order or layout.
    Indices,
    /// An empty list of axes, or a scalar where an axis is usual.
    NoAxes,
    /// No bias, in an op that usually has one.
    NoBias,
    /// A value of an option that the schema allows and models rarely have.
    Setting,
    /// Scales that differ, where they are usually shared.
    OwnScales,
    /// Rows of int4 or int2 that do not fill whole bytes.
    PackedRow,
    /// A result that is wider than the operands.
    ResultType,
    /// A type that only some kernels take.
    Type,
    /// A zero point in int16 values or in int8 weights, which are usually symmetric.
    ZeroPoint,
}

impl Draw {
    /// Whether this case is to lie beyond `limit`. An op gets such cases by asking, so it must ask whatever else it picks.
    pub fn is_beyond(&mut self, limit: Beyond) -> bool {
        if !self.limits.contains(&limit) {
            self.limits.push(limit);
        }
        let is_beyond = self.scenario.beyond == Some(limit);
        self.has_gone_beyond |= is_beyond;
        is_beyond
    }

    /// The limits on scales are the same for every op, so they are passed after it has been drawn.
    pub(super) fn go_beyond_scales(&mut self) {
        let is_drawn = |tensor: usize| self.roles[tensor].scaling == Scaling::FromValues;
        let sharing = Vec::from_iter((0..self.roles.len()).filter(
            |tensor| matches!(self.roles[*tensor].scaling, Scaling::SameAs(other) if is_drawn(other)),
        ));
        let has_drawn_scale = (0..self.roles.len()).any(is_drawn);
        let has_int16 = self.form.main == TensorType::Int16 && has_drawn_scale;
        if !sharing.is_empty() && self.is_beyond(Beyond::OwnScales) {
            for tensor in sharing {
                let role = &mut self.roles[tensor];
                let is_result = matches!(role.contents, Contents::Computed);
                role.scaling = if is_result { Scaling::Calibrated } else { Scaling::FromValues };
            }
        }
        let main = &self.subgraphs[0];
        let weights = main.ops.first().and_then(|op| op.weights()).filter(|weights| {
            let tensor = &main.tensors[*weights];
            tensor.tensor_type == TensorType::Int8
                && matches!(
                    self.roles[*weights].scaling.groups(),
                    Some(Groups::Whole | Groups::Channels { .. })
                )
        });
        if (has_int16 || weights.is_some()) && self.is_beyond(Beyond::ZeroPoint) {
            // The grids of int16 look at the scenario themselves.
            if let Some(weights) = weights.filter(|_| !has_int16) {
                self.roles[weights].scaling = Scaling::FromValues;
            }
        }
        if has_drawn_scale || weights.is_some() {
            self.is_beyond(Beyond::DegenerateScale);
        }
    }
}
