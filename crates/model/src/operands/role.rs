//! The parts that an input can play in an op.

/// What an input of an op is. From `IndexAlongAxis` on, the roles are those of integers that steer the op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd)]
pub enum OperandRole {
    /// Numbers, booleans or strings that the op computes with or moves.
    Values,
    /// Values with the axes batch, row, column and channel.
    Image,
    /// Values that are taken as rows of channels.
    Rows,
    /// Values that the op is defined for only above zero.
    Positive,
    /// Values that the op divides by.
    Divisor,
    /// Weights in a layout that only this op has.
    Weights,
    /// Weights with the axes output channel, row, column and channel.
    Filter,
    /// Weights with one row for each unit of the result.
    UnitWeights,
    Bias,
    /// A variable that the op updates.
    State,
    /// Chooses between the op's other inputs.
    Condition,
    /// The handle of a variable or a hash table.
    Resource,
    /// It is handed to a subgraph, or decides whether that runs.
    Argument,
    /// Anything for which there is no role, such as a threshold or a seed.
    Other,

    /// Indices along the axis of input 0 that the op's options name.
    IndexAlongAxis,
    /// Indices along the first axis of the input at this position.
    RowOf(usize),
    /// Its last axis holds coordinates in input 0.
    InputCoordinates,
    /// Its last axis holds coordinates in the result.
    OutputCoordinates,
    /// Coordinates in the result. For a result of one axis, they need no axis of their own.
    SparseCoordinates,
    /// Indices along the axis that the op adds.
    Class,
    /// Indices along the result's first axis.
    Segment,
    /// The same in ascending order. The last one decides the length of that axis.
    SortedSegment,
    /// The length of the result's first axis.
    SegmentCount,
    /// The result's shape.
    OutputShape,
    /// The result's shape, which has as many elements as input 0.
    NewShape,
    /// The result's shape, to which input 0 can be broadcast.
    BroadcastShape,
    /// An order of the axes of input 0.
    Permutation,
    /// One or more axes of input 0.
    Axis,
    /// Axes of input 0, with none listed twice.
    DistinctAxes,
    /// The axis that is cut, whose length must suit the parts.
    SplitAxis,
    /// A length or a number of copies, which decides how large the result is.
    Size,
    /// How many elements are added at each end of each axis.
    Padding,
    /// How many elements are added or dropped at each end, where only some amounts suit the other inputs.
    Margins,
    /// Where a slice or a range begins.
    Start,
    /// Where a slice of input 0 ends, or how long it is.
    End,
    /// A stride, or the size of a block.
    Step,
    /// How many elements are picked along the last axis of input 0.
    PickCount,
    /// How much of each sequence is used.
    SequenceLengths,
}

impl OperandRole {
    pub fn is_weights(self) -> bool {
        matches!(self, Self::Weights | Self::Filter | Self::UnitWeights)
    }

    /// Whether it is integers that steer the op, such as indices, axes or paddings.
    pub fn steers(self) -> bool {
        self >= Self::IndexAlongAxis
    }

    /// What one step along each axis is called. The list is empty if the role has no fixed axes.
    pub fn axis_names(self) -> &'static [&'static str] {
        match self {
            Self::Image => &["batch", "row", "column", "channel"],
            Self::Rows => &["row", "channel"],
            Self::Filter => &["output channel", "filter row", "filter column", "channel"],
            Self::UnitWeights => &["unit", "channel"],
            _ => &[],
        }
    }
}
