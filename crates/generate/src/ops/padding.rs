//! Ops that put elements around or between those of a tensor.

use super::prelude::*;

/// PAD and PADV2.
pub fn pad(d: &mut Draw) {
    let shape = d.shape_or_scalar(1..=5);
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let mut inputs = vec![x, paddings(d, &vec![3; shape.len()])];
    if d.op == BuiltinOp::PadV2 {
        let value = d.input_like(x, &[], ANY);
        inputs.push(d.mostly_constant("value", value));
    }
    let y = d.output_like(x);
    d.apply(&inputs, &[y]);
}

pub fn mirror_pad(d: &mut Draw) {
    d.rarely_empty();
    let (mode, shape) =
        (d.option("mode", &[MirrorPadMode::Reflect, MirrorPadMode::Symmetric]), d.shape(1..=5));
    let most = Vec::from_iter(
        shape.iter().map(|length| length.saturating_sub(usize::from(mode == MirrorPadMode::Reflect)).min(3)),
    );
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let (paddings, y) = (paddings(d, &most), d.output_like(x));
    d.apply_with(MirrorPadOptions { mode }, &[x, paddings], &[y]);
}

/// How much goes before and after each axis. Kernels have paths of their own for images that keep their channels.
fn paddings(d: &mut Draw, most: &[usize]) -> Id {
    let rank = most.len();
    let axes = match d.scenario.size {
        Size::Model if rank == 4 => vec![1, 2],
        Size::Large | Size::Huge | Size::Long | Size::VeryLong => d.random.subset(1, rank),
        _ => d.random.subset(3, rank),
    };
    let (most, index_type) = (most.to_vec(), d.index_type());
    d.varying_parameter("paddings", index_type, &[rank, 2], move |random| {
        (0..2 * rank)
            .map(|at| if axes.contains(&(at / 2)) { random.between(0, most[at / 2]) as i64 } else { 0 })
            .collect()
    })
}

pub fn dilate(d: &mut Draw) {
    d.rarely_empty();
    let shape = d.shape(1..=5);
    let dilations = d.stretch_factors(&shape);
    d.list_class("dilations", &dilations);
    let x = d.input(&shape, ANY);
    d.resizable(x, 0);
    let (dilations, value, y) = (d.sizes("dilations", Int32, &dilations), d.input(&[], ANY), d.output());
    d.mostly_constant("value", value);
    d.apply(&[x, dilations, value], &[y]);
}
