//! Shapes that belong to the case's class of size.

use std::ops::RangeInclusive;

use super::beyond::Beyond;
use super::draw::Draw;
use super::scenario::Size;
use super::shape::{count, with_new_axis};

/// How many elements a vector register or a tile holds.
const VECTOR_WIDTHS: [usize; 6] = [4, 8, 16, 32, 64, 128];

/// A large case has at least this many results.
const LARGE: usize = 4096;

/// A huge case has at least this many, which is more than 14 bits can count.
const HUGE: usize = 17_000;

/// Feature maps of image models, and token sequences of language models.
const MODEL_SHAPES: [[usize; 4]; 6] =
    [[1, 7, 7, 96], [1, 14, 14, 24], [1, 10, 10, 32], [1, 4, 16, 64], [1, 1, 8, 384], [1, 1, 1, 1001]];

impl Draw {
    /// The length of the axis that the class is about.
    pub fn width(&mut self) -> usize {
        let random = &mut self.random;
        match self.scenario.size {
            Size::Small | Size::Resized | Size::Special => random.between(2, 7),
            Size::Ones => 1,
            Size::Empty => 0,
            Size::BelowVector => random.one_of(&VECTOR_WIDTHS) - 1,
            Size::AtVector => random.one_of(&VECTOR_WIDTHS),
            Size::AboveVector => random.one_of(&VECTOR_WIDTHS) + 1,
            Size::Tail => 8 * random.between(2, 9) + random.between(1, 7),
            Size::Large => random.between(64, 80),
            Size::Huge => random.between(131, 150),
            Size::Long => random.between(1030, 1500),
            // From here, a sum of large int16 values no longer fits in 32 bits.
            Size::VeryLong => random.between(72_000, 75_000),
            Size::Model => random.one_of(&[32, 64, 96, 128]),
        }
    }

    /// The length of an axis that the class is not about.
    pub fn few(&mut self) -> usize {
        match self.scenario.size {
            Size::Ones => self.random.one_of(&[1, 1, 1, 2]),
            Size::Long => self.random.between(1, 2),
            Size::VeryLong => 1,
            _ => self.random.one_of(&[1, 2, 2, 3, 3, 4, 5]),
        }
    }

    /// `rank` short axes, with at most `most` elements in all.
    pub fn short_axes(&mut self, rank: usize, most: usize) -> Vec<usize> {
        let mut axes = Vec::from_iter((0..rank).map(|_| self.few()));
        while count(&axes) > most {
            let axis = self.random.below(rank);
            axes[axis] = axes[axis].div_ceil(2);
        }
        axes
    }

    /// The least number of results that the class of size asks for.
    pub fn least_count(&self) -> usize {
        match self.scenario.size {
            Size::Large => LARGE,
            Size::Huge => HUGE,
            _ => 0,
        }
    }

    /// A shape with one of the given numbers of axes, or with more in a case that lies beyond that limit.
    pub fn shape(&mut self, ranks: RangeInclusive<usize>) -> Vec<usize> {
        if ranks.start() < ranks.end() && self.is_beyond(Beyond::Axes) {
            let rank = ranks.end() + self.pick("further axes", &[1, 1, 2, 4]);
            // Kernels merge axes of one element, and so would never meet the limit.
            let mut shape = vec![2; rank];
            shape[self.random.below(rank)] = 3;
            shape[rank - 1] = if rank < 7 { self.width().min(11) } else { 2 };
            return shape;
        }
        self.shape_within(ranks)
    }

    /// As [`shape`](Self::shape), for an op that has a meaning for a scalar too.
    pub fn shape_or_scalar(&mut self, ranks: RangeInclusive<usize>) -> Vec<usize> {
        if self.is_beyond(Beyond::NoAxes) { Vec::new() } else { self.shape(ranks) }
    }

    /// The same for an operand that has no meaning with more axes.
    pub fn shape_within(&mut self, ranks: RangeInclusive<usize>) -> Vec<usize> {
        let (size, most_axes) = (self.scenario.size, *ranks.end());
        let rank = match size {
            Size::Ones if self.pick("fewest axes", &[false, true]) => *ranks.start(),
            Size::Model => 4.clamp(*ranks.start(), most_axes),
            Size::Small | Size::Ones => self.pick("rank", &Vec::from_iter(ranks)),
            _ => self.pick("rank", &Vec::from_iter(ranks)).max(1),
        };
        if rank == 0 {
            return Vec::new();
        }
        if size == Size::Model {
            let shape = self.random.one_of(&MODEL_SHAPES);
            let (merged, kept) = shape.split_at(5 - rank.min(4));
            return [&vec![1; rank.saturating_sub(4)][..], &[count(merged)], kept].concat();
        }
        let most = if size.is_long() {
            2
        } else if size.is_about_vectors() {
            6
        } else if size.is_large() {
            16
        } else {
            48
        };
        let others = self.short_axes(rank - 1, most);
        // Kernels vectorize the last axis, but any axis can be empty or long.
        let axis = if size == Size::Empty || size.is_long() { self.random.below(rank) } else { rank - 1 };
        let mut shape = with_new_axis(&others, axis, self.width());
        if size.is_large() {
            let axis = self.random.below(rank - 1);
            shape[axis] *= self.least_count().div_ceil(count(&shape));
        }
        shape
    }

    /// Makes a case of the class `empty` lie beyond a limit, for an op that few kernels can give an empty tensor.
    pub fn rarely_empty(&mut self) {
        self.never(Size::Empty);
        if self.is_beyond(Beyond::Empty) {
            self.scenario.size = Size::Empty;
        }
    }

    /// A batch of images, as batch, height, width and channels.
    pub fn images(&mut self) -> [usize; 4] {
        let (batches, height) = (self.few().min(3), self.few());
        let width = if self.scenario.size == Size::Ones { 1 } else { height + self.random.between(1, 2) };
        match self.scenario.size {
            Size::Empty => [0, height, width, self.few()],
            Size::Large if batches > 1 => [2, 7, 10, self.random.between(30, 33)],
            Size::Large => [1, 11, 13, self.random.between(29, 33)],
            Size::Huge if batches > 1 => [self.random.between(2, 5), 14, 19, self.random.between(32, 35)],
            Size::Huge => [1, 28, 27, self.random.between(23, 33)],
            Size::Long | Size::VeryLong => [1, 1, self.width(), self.few()],
            Size::Model => self.random.one_of(&MODEL_SHAPES[..3]),
            // Kernels vectorize along a row too.
            size if size.is_about_vectors() && self.pick("wide rows", &[false, false, false, true]) => {
                [batches.min(2), height.min(2), self.width(), self.few()]
            }
            size if size.is_about_vectors() => [batches.min(2), height.min(2), width.min(3), self.width()],
            _ => [batches, height, width, self.width()],
        }
    }

    /// One of `rank` axes, and how the model writes it: half of the time it counts from the end.
    pub fn axis(&mut self, rank: usize) -> (usize, i32) {
        let axis = match self.pick("axis", &["first", "last", "any", "any"]) {
            "first" => 0,
            "last" => rank - 1,
            _ => self.random.below(rank),
        };
        (axis, self.written_axis(axis, rank))
    }

    pub fn written_axis(&mut self, axis: usize, rank: usize) -> i32 {
        let written = axis as i32 - if self.pick("negative axis", &[false, true]) { rank as i32 } else { 0 };
        self.class("axis", written);
        written
    }

    /// A factor for each axis of `shape`. It is 2 or 3 for up to two axes, and 1 for the others.
    pub fn stretch_factors(&mut self, shape: &[usize]) -> Vec<usize> {
        let mut factors = vec![1; shape.len()];
        for axis in self.random.subset(if count(shape) > 1000 { 1 } else { 2 }, shape.len()) {
            factors[axis] = self.random.between(2, 3);
        }
        factors
    }

    /// A shape that broadcasts to `shape`: some axes have one element, and some leading ones are missing.
    pub fn broadcast_from(&mut self, shape: &[usize]) -> Vec<usize> {
        let kept = &shape[self.random.below(shape.len())..];
        kept.iter().map(|length| if self.random.chance(0.5) { 1 } else { *length }).collect()
    }
}
