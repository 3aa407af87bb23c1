//! Resizing images. Input 1 is the new height and width.

use super::prelude::*;

pub const BILINEAR: Definition = Definition::one(bilinear, Steps::ONE);

fn bilinear(node: &Node) -> Result<Array> {
    let ResizeBilinearOptions { align_corners, half_pixel_centers, .. } = node.options();
    let (x, shape) = (node.input(0)?, resized_shape(node)?);
    let ([_, height, width, channels], pixels) = (x.dims()?, x.reals()?);
    // For each new coordinate, the two old ones around it and their weights.
    let neighbours = |old: usize, new: usize| {
        let (numerator, denominator) = ratio(old, new, align_corners);
        let offset = if half_pixel_centers { 0.5 } else { 0.0 };
        Vec::from_iter((0..new).map(|at| {
            let source = ((at as f64 + offset) * numerator as f64 / denominator as f64 - offset)
                .clamp(0.0, (old - 1) as f64);
            let share = source - libm::floor(source);
            [(source as usize, 1.0 - share), (libm::ceil(source) as usize, share)]
        }))
    };
    let (rows, columns) = (neighbours(height, shape[1]), neighbours(width, shape[2]));
    // Kernels compute coordinates in floats, so their error grows with the image.
    let largest = pixels.iter().map(|pixel| pixel.size()).fold(0.0, f64::max);
    let error = node.float.error(4.0 * height.max(width) as f64, largest);
    let mut resized = Vec::with_capacity(shape::count(&shape));
    for (batch, rows) in (0..shape[0]).flat_map(|batch| rows.iter().map(move |rows| (batch, rows))) {
        for columns in &columns {
            resized.extend((0..channels).map(|channel| {
                let mut sum = Real::ZERO.widened(error);
                for (row, row_weight) in rows {
                    for (column, column_weight) in columns {
                        sum = sum
                            + pixels[((batch * height + row) * width + column) * channels + channel]
                                * Real::exact(row_weight * column_weight);
                    }
                }
                sum
            }));
        }
    }
    Ok(Array::new(&shape, resized))
}

pub const NEAREST_NEIGHBOR: Definition = Definition::one(nearest_neighbor, Steps::NONE);

fn nearest_neighbor(node: &Node) -> Result<Array> {
    let ResizeNearestNeighborOptions { align_corners, half_pixel_centers } = node.options();
    let (x, shape) = (node.input(0)?, resized_shape(node)?);
    // A coordinate that is on the boundary of two pixels may go to either, unless floats hold the ratio exactly.
    let resized = |nudges: [f64; 2]| {
        node.pick(x, &shape, None, &|axis, at| {
            let (1 | 2) = axis else { return at };
            let (numerator, denominator) = ratio(x.shape[axis], shape[axis], align_corners);
            let is_exact =
                f64::from(numerator as f32 / denominator as f32) * denominator as f64 == numerator as f64;
            let source = (at as f64 + if half_pixel_centers { 0.5 } else { 0.0 }) * numerator as f64
                / denominator as f64;
            let source = source
                * (1.0 + if is_exact { 0.0 } else { nudges[axis - 1] * 2.0 * f64::from(f32::EPSILON) });
            ((if align_corners { libm::round(source) } else { source }) as i64).min(x.shape[axis] as i64 - 1)
        })
    };
    let nudges = [[-1.0, -1.0], [-1.0, 1.0], [1.0, -1.0], [1.0, 1.0]];
    nudges.into_iter().try_fold(resized([0.0; 2])?, |so_far, nudges| so_far.or(&resized(nudges)?))
}

/// How many old pixels there are to how many new ones.
fn ratio(old: usize, new: usize, align_corners: bool) -> (usize, usize) {
    if align_corners && new > 1 { (old - 1, new - 1) } else { (old, new) }
}

fn resized_shape(node: &Node) -> Result<[usize; 4]> {
    let [batches, old_height, old_width, channels] = node.input(0)?.dims()?;
    let [height, width] = node.sizes(1)?[..] else {
        return Err(Error::invalid("its size must be two numbers"));
    };
    require!(![old_height, old_width, height, width].contains(&0), "an image has no pixels");
    let shape = [batches, height, width, channels];
    node.budget.admit(&shape).map(|()| shape)
}
