//! Limits on memory and work. A model is untrusted, and must not hang the run or exhaust its memory.

use std::cell::Cell;

use tflite_model::tensor::shape_text;

use super::{Error, Result};

const MOST_AXES: usize = 32;
/// Making, rounding and storing one element costs about as much as this many multiplications.
const WORK_PER_ELEMENT: u64 = 32;
/// The tensors that exist at one time may hold this many times as much as the largest one may.
const TENSORS_AT_ONCE: u64 = 3;

/// What one invoke may use. The limits grow with the size of the model's file and of its inputs.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// In one tensor.
    pub elements: u64,
    /// Counted in multiplications.
    pub work: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { elements: 1 << 23, work: 1 << 33 }
    }
}

impl Limits {
    /// A large model is allowed more, since its file shows that it really is large.
    pub fn for_data_of(self, bytes: usize) -> Self {
        Self {
            elements: (self.elements + 2 * bytes as u64).min(1 << 27),
            work: self.work + 2048 * bytes as u64,
        }
    }
}

pub struct Budget {
    limits: Limits,
    spent: Cell<u64>,
    /// How many elements the living tensors have.
    pub held: Cell<u64>,
}

impl Budget {
    pub fn new(limits: Limits) -> Self {
        Self { limits, spent: Cell::new(0), held: Cell::new(0) }
    }

    /// Pays for an array of this shape, before it is made.
    pub fn admit(&self, shape: &[usize]) -> Result<()> {
        // An empty axis counts as 1, since loops still run over the other axes.
        let elements = shape.iter().fold(1u64, |count, length| count.saturating_mul(*length.max(&1) as u64));
        if shape.len() > MOST_AXES || elements > self.limits.elements {
            let shape = shape_text(&shape[..shape.len().min(MOST_AXES)]);
            return Err(Error::unsupported(format!("a tensor of {shape} is too large to evaluate")));
        }
        self.spend(&[elements as usize, WORK_PER_ELEMENT as usize])
    }

    /// Pays for the product of `factors` multiplications, before they are done.
    pub fn spend(&self, factors: &[usize]) -> Result<()> {
        let work = factors.iter().fold(1u64, |work, factor| work.saturating_mul(*factor.max(&1) as u64));
        self.spent.set(self.spent.get().saturating_add(work));
        if self.spent.get() > self.limits.work {
            return Err(Error::unsupported("the model takes too long to evaluate, or never ends"));
        }
        Ok(())
    }

    pub fn hold(&self, elements: usize) -> Result<()> {
        self.held.set(self.held.get() + elements as u64);
        self.check_room(self.held.get())
    }

    pub fn check_room(&self, elements: u64) -> Result<()> {
        if elements > TENSORS_AT_ONCE * self.limits.elements {
            return Err(Error::unsupported("the model needs too much memory to evaluate"));
        }
        Ok(())
    }

    pub fn release(&self, elements: usize) {
        self.held.set(self.held.get().saturating_sub(elements as u64));
    }
}
