//! Ops that find elements.

use super::prelude::*;
use super::reduction::with_reduced_axes;

/// ARG_MAX and ARG_MIN.
pub fn arg_extreme(d: &mut Draw) {
    d.never(Size::Empty);
    let (shape, axes) = with_reduced_axes(d, 1);
    let (x, written) = (d.input(&shape, ANY.finite()), d.written_axis(axes[0], shape.len()));
    d.resizable(x, axes[0]);
    let (axis_type, axis_shape) = (d.index_type(), d.pick("axis shape", &[&[][..], &[1]]));
    let output_type = d.option("to", &[Int32, Int64]);
    let (axis, y) =
        (d.parameter("axis", axis_type, axis_shape, vec![written.into()]), d.output_of(output_type));
    match d.op {
        BuiltinOp::ArgMax => d.apply_with(ArgMaxOptions { output_type }, &[x, axis], &[y]),
        _ => d.apply_with(ArgMinOptions { output_type }, &[x, axis], &[y]),
    }
}

pub fn top_k(d: &mut Draw) {
    let mut shape = d.shape(1..=4);
    let last = shape.len() - 1;
    let kinds = ["most", "most", "all", "one"];
    let kind = d.option("k", if d.scenario.size == Size::Huge { &kinds[..3] } else { &kinds });
    let k = if d.is_beyond(Beyond::Empty) {
        0
    } else {
        shape[last].min(if kind == "one" { 1 } else { d.least_count().max(3000) })
    };
    if kind == "most" {
        shape[last] += d.random.between(1, 9);
    }
    let x = d.input(&shape, ANY.finite());
    d.resizable(x, last);
    let index_type =
        d.option("indices", if shape[last] < 30_000 { &[Int32, Int32, Int16] } else { &[Int32] });
    let k = d.parameter(
        "k",
        if k < 30_000 { d.pick("type of k", &[Int32, Int32, Int16]) } else { Int32 },
        &[],
        vec![k as i64],
    );
    let outputs = [d.output_like(x), d.output_of(index_type)];
    d.apply(&[x, k], &outputs);
}

pub fn unique(d: &mut Draw) {
    let (shape, domain) = (d.shape(1..=1), if d.flag("coarse") { ANY.coarse() } else { ANY });
    let x = d.input(
        &shape,
        if matches!(d.scenario.values, Values::Nan | Values::Extremes) { ANY.tame() } else { domain },
    );
    d.resizable(x, 0);
    let idx_out_type = d.index_type();
    let outputs = [d.output(), d.output_of(idx_out_type)];
    d.apply_with(UniqueOptions { idx_out_type }, &[x], &outputs);
}

pub fn where_true(d: &mut Draw) {
    let shape = d.shape_or_scalar(1..=5);
    let (x, y) = (d.input(&shape, ANY.coarse()), d.output_of(Int64));
    d.resizable(x, 0);
    d.apply(&[x], &[y]);
}

pub fn non_max_suppression(d: &mut Draw) {
    d.never_long();
    let candidates = d.width();
    let most = match d.option("limit", &["few", "all", "more"]) {
        _ if d.is_beyond(Beyond::Empty) => 0,
        "few" => candidates.div_ceil(4),
        "all" => candidates,
        _ => candidates + 3,
    };
    let is_flipped = d.flag("flipped");
    let corners = move |random: &mut Random| {
        let [y, x, height, width] = [1.0, 1.0, 0.8, 0.8].map(|most| random.uniform(0.2, most));
        if is_flipped && random.chance(0.5) {
            [y + height, x + width, y, x]
        } else {
            [y, x, y + height, x + width]
        }
    };
    let boxes = d.custom("boxes", d.form.main, &[candidates, 4], move |random| {
        Elements::Reals((0..candidates).flat_map(|_| corners(random)).collect())
    });
    // Equal scores would leave the order open, so they are evenly spaced, whatever the class of values.
    let scores = d.custom("scores", d.form.main, &[candidates], move |random| {
        Elements::Reals(
            random
                .permutation(candidates)
                .into_iter()
                .map(|rank| (rank as f64 + 0.37) / candidates as f64)
                .collect(),
        )
    });
    d.class("boxes", candidates);
    let mut inputs = vec![boxes, scores, d.parameter("most", Int32, &[], vec![most as i64])];
    // Soft suppression needs no limit on the overlap.
    let sigma = (d.op == BuiltinOp::NonMaxSuppressionV5).then(|| d.option("sigma", &[0.0, 0.0, 0.5, 0.1]));
    let overlaps: &[f64] = if sigma > Some(0.0) { &[1.0, 1.0, 1.0, 0.5] } else { &[0.5, 0.2, 0.8] };
    let mut thresholds = vec![d.option("overlap", overlaps), d.option("score", &[0.0, 0.3, 0.6])];
    let mut outputs = vec![d.output_of(Int32)];
    if let Some(sigma) = sigma {
        thresholds.push(sigma);
        outputs.push(d.output());
    }
    for threshold in thresholds {
        let tensor = d.custom("threshold", Float32, &[], move |_| Elements::Reals(vec![threshold]));
        inputs.push(d.mostly_constant("parameters", tensor));
    }
    outputs.push(d.output_of(Int32));
    d.apply(&inputs, &outputs);
}
