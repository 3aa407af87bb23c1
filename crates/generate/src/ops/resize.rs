//! Resizes of images.

use super::prelude::*;

pub fn resize(d: &mut Draw) {
    d.never(Size::VeryLong);
    // Kernels have code of their own for enlarging by a whole factor, with channels that fill their vectors.
    let is_special = d.scenario.size == Size::Special;
    let corners =
        d.option("corners", if is_special { &["half_pixel"] } else { &["default", "aligned", "half_pixel"] });
    let (align_corners, half_pixel_centers) = (corners == "aligned", corners == "half_pixel");
    let [batches, rows, columns, channels] =
        if is_special { [d.few().min(2), 6, 9, d.pick("channels", &[8, 16])] } else { d.images() };
    let ratio = d.option(
        "ratio",
        if is_special { &["8", "2", "4"] } else { &["2", "2", "4", "8", "half", "3", "up", "down"] },
    );
    // With aligned corners, the ratio is that of the gaps between the pixels.
    let extra = usize::from(align_corners);
    let times = |factor: usize, length: usize| {
        (length.div_ceil(factor) + extra, length.next_multiple_of(factor) + extra)
    };
    let [(height, rows), (width, columns)] = [rows, columns].map(|length| match ratio {
        "2" => times(2, length),
        "3" => times(3, length),
        "4" => times(4, length),
        "8" => times(8, 3 * length),
        "half" => (2 * length + extra, length + extra),
        "up" => (d.random.between(length.div_ceil(3), length), length + 1),
        _ => (d.random.between(length + 1, 2 * length + 1), length),
    });
    let x = d.input(&[batches, height, width, channels], ANY.summed(4).finite());
    let axis = if matches!(ratio, "up" | "down") { d.random.below(4) } else { d.random.one_of(&[0, 3]) };
    d.resizable(x, axis);
    d.list_class("to", &[rows, columns]);
    let (size, y) = (d.sizes("size", Int32, &[rows, columns]), d.output_like(x));
    if d.op == BuiltinOp::ResizeBilinear {
        d.apply_with(
            ResizeBilinearOptions { align_corners, half_pixel_centers, ..Default::default() },
            &[x, size],
            &[y],
        );
    } else {
        d.apply_with(ResizeNearestNeighborOptions { align_corners, half_pixel_centers }, &[x, size], &[y]);
    }
}
