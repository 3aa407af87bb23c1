//! Ops that combine the elements along some axes.

use super::prelude::*;

pub fn reduce(d: &mut Draw) {
    use BuiltinOp::*;
    let kind = if d.is_beyond(Beyond::Axes) {
        "two"
    } else if d.is_beyond(Beyond::Empty) {
        "nothing"
    } else if matches!(d.scenario.size, Size::VeryLong | Size::Huge) {
        "one"
    } else if d.scenario.size == Size::Special {
        "global_pool"
    } else {
        d.pick("axes", &["one", "one", "two", "spatial", "all", "repeated", "none"])
    };
    let (shape, axes) = match kind {
        "nothing" => (vec![d.few(), 0, d.width()], vec![1]),
        "global_pool" => (vec![d.few().min(2), 7, 7, d.random.between(33, 70)], vec![1, 2]),
        "spatial" if !d.scenario.size.is_long() => {
            let [batches, height, width, channels] = d.images();
            let most = if d.op == ReduceProd { 3 } else { usize::MAX };
            (vec![batches, height.min(most), width.min(most), channels], vec![1, 2])
        }
        "all" if d.op != ReduceProd && d.scenario.scales != Scales::Rounding => {
            let shape = d.shape(1..=4);
            (shape.clone(), Vec::from_iter(0..shape.len()))
        }
        "none" if d.scenario.values == Values::Ordinary => (d.shape(0..=4), Vec::new()),
        _ => with_reduced_axes(d, if kind == "two" { 2 } else { 1 }),
    };
    let terms = axes.iter().map(|axis| shape[*axis]).product();
    d.class("terms", terms);
    let domain = match d.op {
        Mean | Sum => ANY.summed(terms),
        ReduceProd => ANY.within(2.0).far_from_zero().multiplied(terms).leeway(1.5),
        _ => ANY,
    };
    let x = match d.op {
        // If true and false were equally likely, nearly every result would be the same.
        ReduceAll | ReduceAny => {
            let (count, usual) = (count(&shape), d.op == ReduceAll);
            let flip =
                move |random: &mut Random| i128::from(usual != random.chance(0.5 / terms.max(1) as f64));
            d.list_class("shape", &shape);
            d.custom("x", Bool, &shape, move |random| {
                Elements::Integers((0..count).map(|_| flip(random)).collect())
            })
        }
        _ => d.input(&shape, domain),
    };
    if let Some(kept) = (0..shape.len()).find(|axis| !axes.contains(axis)).filter(|_| d.form.main != Bool) {
        d.resizable(x, kept);
    }
    let from_end = if kind != "global_pool" && d.pick("negative axes", &[false, false, true]) {
        shape.len() as i64
    } else {
        0
    };
    let mut written = Vec::from_iter(axes.iter().map(|axis| *axis as i64 - from_end));
    if kind == "repeated" {
        written.push(axes[0] as i64);
    }
    d.list_class("axes", &written);
    let options = ReducerOptions {
        keep_dims: d.option("keep_dims", if kind == "global_pool" { &[true] } else { &[false, true] }),
    };
    let is_scalar = written.len() == 1 && d.pick("scalar axis", &[false, true]);
    let axes = d.parameter("axes", Int32, &[written.len()][usize::from(is_scalar)..], written);
    let y = if matches!(d.op, ReduceMax | ReduceMin) { d.output_like(x) } else { d.output() };
    d.apply_with(options, &[x, axes], &[y]);
}

/// A shape and `count` of its axes to reduce. The class of size applies either to the kept axes or to a reduced one.
pub fn with_reduced_axes(d: &mut Draw, count: usize) -> (Vec<usize>, Vec<usize>) {
    let size = d.scenario.size;
    let has_further_axes = d.is_beyond(Beyond::Axes);
    let is_in_reduced = match size {
        // A long product overflows or vanishes.
        _ if d.op == BuiltinOp::ReduceProd => false,
        Size::Long | Size::VeryLong => true,
        Size::Large | Size::Huge | Size::Model => false,
        _ if has_further_axes => false,
        _ => d.pick("stressed axis", &["kept", "kept", "reduced"]) == "reduced",
    };
    let mut shape = if is_in_reduced {
        d.short_axes(d.pick("rank", &[0, 1, 2, 3]), if size.is_long() { 2 } else { 8 })
    } else {
        d.shape(0..=3)
    };
    let axes = d.random.subset(count, shape.len() + count);
    for axis in &axes {
        let length = if is_in_reduced && *axis == axes[count - 1] {
            d.width()
        } else if size == Size::Ones {
            1
        } else {
            d.random.between(2, 3)
        };
        shape.insert(*axis, length);
    }
    (shape, axes)
}

pub fn cumsum(d: &mut Draw) {
    let options = CumsumOptions { exclusive: d.flag("exclusive"), reverse: d.flag("reverse") };
    let shape = d.shape(1..=4);
    let (axis, written) = d.axis(shape.len());
    let x = d.input(&shape, ANY.summed(shape[axis] + 20));
    d.resizable(x, axis);
    let (axis, y) = (d.parameter("axis", Int32, &[], vec![written.into()]), d.output());
    d.apply_with(options, &[x, axis], &[y]);
}
