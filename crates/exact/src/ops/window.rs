//! A window that slides over the axes of an image.

use super::prelude::*;

/// The window along one axis.
#[derive(Clone, Copy)]
pub struct Slide {
    pub input: usize,
    pub output: usize,
    pub size: usize,
    stride: i64,
    dilation: i64,
    padding_before: i64,
}

impl Slide {
    /// SAME padding gives `input / stride` positions, rounded up, and puts an odd padding element at the end.
    pub fn new(
        input: usize,
        size: usize,
        stride: impl Into<i64>,
        dilation: impl Into<i64>,
        padding: Padding,
    ) -> Result<Self> {
        let (stride, dilation) = (shape::positive(stride)? as i64, shape::positive(dilation)? as i64);
        let (length, span) = (input as i64, (shape::positive(size as i64)? as i64 - 1) * dilation + 1);
        let output = match padding {
            Padding::Same => (length + stride - 1) / stride,
            Padding::Valid => (length - span + stride) / stride,
            other => return Err(Error::unsupported(format!("the padding {other} is not covered"))),
        };
        // TensorFlow refuses this too, and TFLite either refuses it or gives a negative length.
        require!(output >= 0, "a window of {span} does not fit an axis of {length}");
        let padding_before = ((output - 1) * stride + span - length).max(0) / 2;
        Ok(Self { input, output: output as usize, size, stride, dilation, padding_before })
    }

    /// At one position: each coordinate in the window that is inside the input, and its coordinate there.
    fn taps(self, position: usize) -> impl Iterator<Item = (usize, usize)> {
        let start = position as i64 * self.stride - self.padding_before;
        let first = ((-start).max(0) + self.dilation - 1) / self.dilation;
        let taps = (first..self.size as i64).map(move |tap| (tap as usize, start + tap * self.dilation));
        taps.take_while(move |(_, at)| *at < self.input as i64).map(|(tap, at)| (tap, at as usize))
    }
}

/// A position in the window, and the input pixel that is there.
type Tap = (usize, usize);

pub struct Window {
    pub batches: usize,
    pub axes: Vec<Slide>,
}

impl Window {
    /// The batch axis, the positions along each axis, and then `channels`.
    pub fn output_shape(&self, channels: usize) -> Vec<usize> {
        [self.batches].into_iter().chain(self.axes.iter().map(|axis| axis.output)).chain([channels]).collect()
    }

    /// The most elements of the input that the window can cover.
    pub fn reach(&self) -> usize {
        self.axes.iter().map(|axis| axis.size.min(axis.input)).product()
    }

    /// Calls `visit` with each output pixel and its taps. Pixels are numbered across batches.
    pub fn for_each(&self, visit: &mut dyn FnMut(usize, &[Tap])) {
        let mut taps = vec![Vec::new(); self.axes.len() + 1];
        for batch in 0..self.batches {
            taps[0] = vec![(0, batch)];
            descend(&self.axes, batch, &mut taps, visit);
        }
    }
}

/// `taps[0]` are the taps along the axes before `axes`. The rest is scratch space.
fn descend(axes: &[Slide], pixel: usize, taps: &mut [Vec<Tap>], visit: &mut dyn FnMut(usize, &[Tap])) {
    let Some((outer, inner)) = taps.split_first_mut() else { return };
    let Some((axis, later)) = axes.split_first() else { return visit(pixel, outer) };
    for position in 0..axis.output {
        inner[0].clear();
        for (tap, source) in outer.iter() {
            // Only pooling can have a window so large that this wraps, and it does not look at the position.
            let extend =
                |(offset, at)| (tap.wrapping_mul(axis.size).wrapping_add(offset), source * axis.input + at);
            inner[0].extend(axis.taps(position).map(extend));
        }
        descend(later, pixel * axis.output + position, inner, visit);
    }
}
