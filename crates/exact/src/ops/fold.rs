//! Combines many elements into each element of a result. Reductions, pools and scatters differ only in which
//! elements go where.

use super::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Combiner {
    Sum,
    /// For integers, it is rounded towards zero.
    Mean,
    Product,
    /// For booleans, this is "any".
    Max,
    /// For booleans, this is "all".
    Min,
    /// The last element wins.
    Replace,
}

pub struct Fold<'a> {
    node: &'a Node<'a>,
    combiner: Combiner,
    shape: Vec<usize>,
    /// `holds_ints` says which of these two is used. Each integer comes with the count of its terms.
    reals: Vec<RealTotal>,
    ints: Vec<(Int, usize)>,
    holds_ints: bool,
}

#[derive(Clone, Copy)]
pub struct RealTotal {
    total: Real,
    /// The sum of the sizes of the terms. For a product, the sum of the logarithms of its factors above 1.
    magnitude: f64,
    last: f64,
    /// How many terms were the same as the one before, as they are in a flat part of a picture. Zeros add no error.
    repeats: usize,
    count: usize,
}

impl RealTotal {
    pub fn new(combiner: Combiner) -> Self {
        let identity = match combiner {
            Combiner::Product => 1.0,
            Combiner::Max => f64::NEG_INFINITY,
            Combiner::Min => f64::INFINITY,
            _ => 0.0,
        };
        Self { total: Real::exact(identity), magnitude: 0.0, last: 0.0, repeats: 0, count: 0 }
    }

    #[inline]
    pub fn include(&mut self, combiner: Combiner, x: Real) {
        self.total = match combiner {
            Combiner::Sum | Combiner::Mean => self.total + x,
            Combiner::Product => self.total * x,
            Combiner::Max => self.total.max(x),
            Combiner::Min => self.total.min(x),
            Combiner::Replace => x,
        };
        self.magnitude += match combiner {
            Combiner::Product => libm::log((x.size() + x.bound).max(1.0)),
            _ => x.size() + x.bound,
        };
        self.repeats += usize::from(x.value == self.last && x.value != 0.0);
        self.last = x.value;
        self.count += 1;
    }

    pub fn finish(self, node: &Node, combiner: Combiner) -> Real {
        let units = node.units_for_sum(self.count, self.repeats + 1);
        let drift =
            || self.total.size() * node.drift_of_sum(self.count, || self.total.size() / self.magnitude);
        let sum = || self.total.widened(node.float.error(units, self.magnitude) + drift());
        match combiner {
            Combiner::Sum => sum(),
            // The quotient may be flushed to zero too.
            Combiner::Mean => node.float.round(0.0, sum() / Real::exact(self.count as f64)),
            Combiner::Product => {
                // The small factors may come first and be flushed to zero, before the large ones make up for them.
                let flushed = (node.float.tiny * libm::exp(self.magnitude)).min(self.total.size());
                node.float.round(self.count.max(16) as f64, self.total).widened(flushed)
            }
            _ => self.total,
        }
    }
}

/// The sum or the mean of real numbers, with its rounding error.
pub fn total(node: &Node, combiner: Combiner, terms: impl IntoIterator<Item = Real>) -> Real {
    let mut total = RealTotal::new(combiner);
    terms.into_iter().for_each(|term| total.include(combiner, term));
    total.finish(node, combiner)
}

impl<'a> Fold<'a> {
    /// Its elements are integers if those of the op's result are.
    pub fn new(node: &'a Node<'a>, combiner: Combiner, shape: &[usize]) -> Result<Self> {
        node.budget.admit(shape)?;
        let (output, count) = (node.output_storage()?, shape::count(shape));
        let holds_ints = output.holds_plain_integers();
        let mut fold =
            Self { node, combiner, shape: shape.into(), reals: Vec::new(), ints: Vec::new(), holds_ints };
        if holds_ints {
            let (least, greatest) = output.integer_range()?;
            let identity = match combiner {
                Combiner::Product => 1,
                Combiner::Max => least,
                Combiner::Min => greatest,
                _ => 0,
            };
            fold.ints = vec![(Int::exact(identity), 0); count];
        } else {
            fold.reals = vec![RealTotal::new(combiner); count];
        }
        Ok(fold)
    }

    /// Starts from `initial`, which is one value or has the result's shape.
    pub fn starting_at(mut self, initial: &Array) -> Result<Self> {
        let initial = if initial.len() == 1 { &initial.reshaped(&[])? } else { initial };
        let initial = self.node.broadcast(initial, &self.shape)?;
        self.include(&initial, (0..initial.len()).map(|at| (at, at)))?;
        Ok(self)
    }

    /// Each move is a position in `x`, and the position in the result that it is combined into.
    pub fn include(&mut self, x: &Array, moves: impl IntoIterator<Item = (usize, usize)>) -> Result<()> {
        let misfit = || Error::invalid("the shapes of its operands do not agree");
        if !self.holds_ints {
            let x = x.reals()?;
            for (from, to) in moves {
                self.reals
                    .get_mut(to)
                    .ok_or_else(misfit)?
                    .include(self.combiner, *x.get(from).ok_or_else(misfit)?);
            }
            return Ok(());
        }
        let x = x.ints()?;
        for (from, to) in moves {
            let ((total, count), x) = self.ints.get_mut(to).zip(x.get(from)).ok_or_else(misfit)?;
            let value = match self.combiner {
                Combiner::Sum | Combiner::Mean => total.value + x.value,
                Combiner::Product => total.value.wrapping_mul(x.value),
                Combiner::Max => total.value.max(x.value),
                Combiner::Min => total.value.min(x.value),
                Combiner::Replace => x.value,
            };
            (*total, *count) = (Int::from_operands(value, &[*total, *x]), *count + 1);
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Array> {
        if !self.holds_ints {
            return Ok(Array::new(
                &self.shape,
                self.reals.iter().map(|total| total.finish(self.node, self.combiner)),
            ));
        }
        let divisor = |count: usize| if self.combiner == Combiner::Mean { count.max(1) as i128 } else { 1 };
        Ok(Array::new(
            &self.shape,
            self.ints.iter().map(|(total, count)| Int { value: total.value / divisor(*count), ..*total }),
        ))
    }
}
