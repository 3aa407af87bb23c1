//! The StableHLO ops that have kernels.

use super::control_flow::subgraph_of;
use super::pooling::over_every_axis;
use super::prelude::*;
use crate::form::integer_range;

/// StableHLO never broadcasts.
pub fn elementwise(d: &mut Draw) {
    let shape = d.shape_or_scalar(1..=5);
    let domain = domain_for(d.op, 2);
    let a = d.input(&shape, domain);
    let b = match d.op {
        BuiltinOp::StablehloShiftLeft => {
            d.integers("shift", d.form.main, &shape, 0, bits(d.form.main) as i64 - 1)
        }
        _ => d.input(&shape, domain),
    };
    if d.op != BuiltinOp::StablehloShiftLeft {
        [a, b].into_iter().for_each(|operand| d.resizable(operand, 0));
    }
    let y = d.output();
    d.apply(&[a, b], &[y]);
}

fn domain_for(combiner: BuiltinOp, terms: usize) -> Domain {
    match combiner {
        BuiltinOp::StablehloAdd => ANY.summed(terms),
        BuiltinOp::StablehloMultiply => ANY.within(2.0).multiplied(terms),
        _ => ANY,
    }
}

pub fn pad(d: &mut Draw) {
    d.rarely_empty();
    let shape = d.shape(1..=5);
    let (is_cropped, has_interior) = (d.flag("cropped"), d.flag("interior"));
    let mut lists = [(); 3].map(|()| vec![0; shape.len()]);
    for axis in d.random.subset(if count(&shape) > 1000 { 1 } else { 2 }, shape.len()) {
        let least = if is_cropped && shape[axis] > 2 { -1 } else { 0 };
        (lists[0][axis], lists[1][axis]) = (d.random.whole(least, 2) as i64, d.random.whole(least, 2) as i64);
        lists[2][axis] = if has_interior { d.random.whole(1, 2) as i64 } else { 0 };
    }
    let [edge_padding_low, edge_padding_high, interior_padding] = lists;
    let (inputs, y) = ([d.input(&shape, ANY), d.input(&[], ANY)], d.output());
    d.resizable(inputs[0], 0);
    d.apply_with(
        StablehloPadOptions { edge_padding_low, edge_padding_high, interior_padding },
        &inputs,
        &[y],
    );
}

const COMBINERS: [BuiltinOp; 4] = [
    BuiltinOp::StablehloAdd,
    BuiltinOp::StablehloMultiply,
    BuiltinOp::StablehloMaximum,
    BuiltinOp::StablehloMinimum,
];

pub fn reduce_window(d: &mut Draw) {
    let combiner = d.option("body", &COMBINERS);
    let (shape, [size, strides, dilations]) = over_every_axis(d);
    let (mut base_dilations, mut padding) = (vec![1; shape.len()], vec![0; 2 * shape.len()]);
    let axis = d.random.below(shape.len());
    base_dilations[axis] = d.option("base_dilation", &[1, 1, 2]);
    if d.flag("padded") {
        padding[2 * axis..][..2].copy_from_slice(&[1, 2]);
    }
    let x = d.input(&shape, domain_for(combiner, count(&size)).finite());
    // The specification leaves it open how often the initial value is taken in, so it must change nothing.
    let neutral = match combiner {
        BuiltinOp::StablehloAdd => 0.0,
        BuiltinOp::StablehloMultiply => 1.0,
        BuiltinOp::StablehloMaximum => f64::NEG_INFINITY,
        _ => f64::INFINITY,
    };
    let neutral = if is_float(d.form.main) {
        Elements::Reals(vec![neutral])
    } else {
        let (least, greatest) = integer_range(d.form.main);
        Elements::Integers(vec![(neutral as i128).clamp(least, greatest)])
    };
    let initial = d.custom("initial", d.form.main, &[], move |_| neutral.clone());
    let options = StablehloReduceWindowOptions {
        window_dimensions: signed(&size),
        window_strides: signed(&strides),
        base_dilations,
        window_dilations: signed(&dilations),
        padding,
        body_subgraph_index: d.add_subgraph(subgraph_of(combiner, d.form.main, &[])),
    };
    let y = d.output();
    d.apply_with(options, &[x, initial], &[y]);
}

/// Slices of an operand, which start where a list of indices says.
struct Slices {
    operand: Vec<usize>,
    size: Vec<usize>,
    /// The axes for which the indices give a start. The first of them is dropped from each slice.
    indexed: Vec<usize>,
    /// The shape of all slices together, with their count first.
    stacked: Vec<usize>,
    /// Each start is a single number, and the indices have no axis for its coordinates.
    has_bare_starts: bool,
}

impl Slices {
    fn draw(d: &mut Draw) -> Self {
        d.never(Size::Empty);
        let stacked = d.shape(1..=4);
        let dropped = d.random.below(stacked.len());
        let size = with_new_axis(&stacked[1..], dropped, 1);
        let mut indexed = vec![dropped];
        let has_bare_starts = d.is_beyond(Beyond::Indices);
        if size.len() > 1 && !has_bare_starts && d.flag("two_coordinates") {
            indexed.push((dropped + 1) % size.len());
        }
        let mut operand = size.clone();
        indexed.iter().for_each(|axis| operand[*axis] += d.random.between(1, 3));
        // The result of a scatter is as large as its operand.
        operand[dropped] = operand[dropped].max(d.least_count().div_ceil(count(&size)));
        Self { operand, size, indexed, stacked, has_bare_starts }
    }

    /// Starts that may lie up to `margin` outside the operand.
    fn starts(&self, d: &mut Draw, margin: i128) -> Id {
        let lasts =
            Vec::from_iter(self.indexed.iter().map(|axis| (self.operand[*axis] - self.size[*axis]) as i128));
        let (shape, index_type) = ([self.stacked[0], lasts.len()], d.index_type());
        d.varying_parameter(
            "starts",
            index_type,
            &shape[..if self.has_bare_starts { 1 } else { 2 }],
            move |random| {
                lasts
                    .iter()
                    .cycle()
                    .take(count(&shape))
                    .map(|last| random.whole(-margin, last + margin) as i64)
                    .collect()
            },
        )
    }

    fn window_axes(&self) -> Vec<i64> {
        (1..self.stacked.len() as i64).collect()
    }
}

pub fn gather(d: &mut Draw) {
    let (slices, margin) = (Slices::draw(d), 2 * i128::from(d.flag("clamped")));
    let (inputs, y) = ([d.input(&slices.operand, ANY), slices.starts(d, margin)], d.output());
    let options = StablehloGatherOptions {
        offset_dims: slices.window_axes(),
        collapsed_slice_dims: signed(&slices.indexed[..1]),
        start_index_map: signed(&slices.indexed),
        index_vector_dim: 1,
        slice_sizes: signed(&slices.size),
        indices_are_sorted: false,
    };
    d.apply_with(options, &inputs, &[y]);
}

pub fn scatter(d: &mut Draw) {
    let slices = Slices::draw(d);
    // A long product would overflow or vanish.
    let combiner = d.option("body", if slices.stacked[0] > 8 { &COMBINERS[..1] } else { &COMBINERS });
    let domain = domain_for(combiner, slices.stacked[0] + 1).finite();
    // Updates that lie outside the operand are dropped.
    let margin = 2 * i128::from(slices.indexed.len() == 1 && d.flag("dropped_rows"));
    let inputs =
        [d.input(&slices.operand, domain), slices.starts(d, margin), d.input(&slices.stacked, domain)];
    let options = StablehloScatterOptions {
        update_window_dims: slices.window_axes(),
        inserted_window_dims: signed(&slices.indexed[..1]),
        scatter_dims_to_operand_dims: signed(&slices.indexed),
        index_vector_dim: 1,
        update_computation_subgraph_index: d.add_subgraph(subgraph_of(combiner, d.form.main, &[])),
        ..Default::default()
    };
    let y = d.output();
    d.apply_with(options, &inputs, &[y]);
}
