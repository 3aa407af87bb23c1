//! A window that slides over an image, for convolutions and pools.

use super::prelude::*;

/// The window's size and steps along each of `N` axes.
pub struct Window<const N: usize> {
    pub size: [usize; N],
    pub stride: [usize; N],
    pub dilation: [usize; N],
    pub padding: Padding,
}

impl Window<2> {
    /// Height and width differ in most, since a kernel may take one for the other.
    pub fn draw(d: &mut Draw, has_dilation: bool) -> Self {
        // Kernels have paths of their own for the few windows that most models use.
        let is_usual = d.scenario.size == Size::Model || d.pick("usual window", &[true, false, false, false]);
        let sizes = [[3, 3], [1, 1], [2, 3], [3, 1], [1, 4], [4, 2], [2, 2], [5, 5]];
        let strides = [[1, 1], [2, 2], [1, 2], [2, 1], [3, 2], [1, 3]];
        let dilations = [[1, 1], [1, 1], [2, 1], [1, 2], [2, 3]];
        Self {
            size: d.list_option("filter", if is_usual { &[[3, 3], [3, 3], [1, 1]] } else { &sizes }),
            stride: d.list_option("stride", if is_usual { &strides[..2] } else { &strides }),
            dilation: match has_dilation {
                true => d.list_option("dilation", if is_usual { &dilations[..1] } else { &dilations }),
                false => [1, 1],
            },
            padding: d.option("padding", &[Padding::Same, Padding::Valid]),
        }
    }
}

impl Window<3> {
    pub fn draw(d: &mut Draw) -> Self {
        Self {
            size: d.list_option("filter", &[[2, 3, 1], [1, 2, 3], [3, 1, 2], [2, 2, 2], [1, 1, 1]]),
            stride: d.list_option("stride", &[[1, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2], [3, 1, 2]]),
            dilation: d
                .list_option("dilation", &[[1, 1, 1], [1, 1, 1], [2, 1, 1], [1, 2, 1], [1, 1, 2], [2, 3, 1]]),
            padding: d.option("padding", &[Padding::Same, Padding::Valid]),
        }
    }
}

impl<const N: usize> Window<N> {
    /// The size of an image on which the window has `positions`. Some elements may be left over at the end.
    pub fn image_for(&self, positions: [usize; N], random: &mut Random) -> [usize; N] {
        std::array::from_fn(|axis| {
            let span = if self.padding == Padding::Same {
                1
            } else {
                (self.size[axis] - 1) * self.dilation[axis] + 1
            };
            (positions[axis] - 1) * self.stride[axis] + span + random.below(self.stride[axis])
        })
    }

    pub fn strides(&self) -> [i32; N] {
        self.stride.map(|stride| stride as i32)
    }

    pub fn dilations(&self) -> [i32; N] {
        self.dilation.map(|dilation| dilation as i32)
    }
}
