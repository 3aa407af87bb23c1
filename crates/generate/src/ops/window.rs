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
        let is_cheap = matches!(d.scenario.size, Size::Small | Size::Resized | Size::Ones | Size::Tail);
        if is_cheap && d.pick("wide window", &[true, false, false]) {
            return Self::wide(d);
        }
        // Kernels have paths of their own for the few windows that most models use.
        let is_usual = matches!(d.scenario.size, Size::Model | Size::Huge)
            || d.pick("usual window", &[true, false, false, false]);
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

    /// The windows of stems, of patch embeddings, and of layers that look far along one axis.
    fn wide(d: &mut Draw) -> Self {
        let [size, stride] = d.pick(
            "wide window's kind",
            &[
                [[7, 7], [2, 2]],
                [[7, 7], [1, 1]],
                [[4, 4], [4, 4]],
                [[8, 8], [8, 8]],
                [[11, 11], [4, 4]],
                [[1, 9], [1, 5]],
                [[7, 1], [1, 1]],
                [[2, 2], [5, 4]],
            ],
        );
        Self::plain(d, size, stride)
    }

    /// As `image_for`. Kernels have code of their own for a window that covers its whole image, as the special ones do.
    pub fn image(&self, d: &mut Draw, positions: [usize; 2]) -> [usize; 2] {
        match d.scenario.size {
            Size::Special => [0, 1].map(|axis| (self.size[axis] - 1) * self.dilation[axis] + 1),
            _ => self.image_for(positions, &mut d.random),
        }
    }

    /// A window with no dilation.
    pub fn plain(d: &mut Draw, size: [usize; 2], stride: [usize; 2]) -> Self {
        d.list_class("filter", &size);
        d.list_class("stride", &stride);
        Self {
            size,
            stride,
            dilation: [1, 1],
            padding: d.option("padding", &[Padding::Same, Padding::Valid]),
        }
    }

    pub fn square(side: usize, padding: Padding) -> Self {
        Self { size: [side; 2], stride: [1, 1], dilation: [1, 1], padding }
    }

    pub fn conv_options(&self, fused_activation_function: Activation) -> Conv2dOptions {
        let ([stride_h, stride_w], [dilation_h_factor, dilation_w_factor]) =
            (self.strides(), self.dilations());
        Conv2dOptions {
            padding: self.padding,
            stride_w,
            stride_h,
            fused_activation_function,
            dilation_w_factor,
            dilation_h_factor,
            ..Default::default()
        }
    }

    pub fn depthwise_options(
        &self,
        multiplier: usize,
        fused_activation_function: Activation,
    ) -> DepthwiseConv2dOptions {
        let ([stride_h, stride_w], [dilation_h_factor, dilation_w_factor]) =
            (self.strides(), self.dilations());
        DepthwiseConv2dOptions {
            padding: self.padding,
            stride_w,
            stride_h,
            depth_multiplier: multiplier as i32,
            fused_activation_function,
            dilation_w_factor,
            dilation_h_factor,
        }
    }

    pub fn pool_options(&self, fused_activation_function: Activation) -> Pool2dOptions {
        let ([stride_h, stride_w], [filter_height, filter_width]) =
            (self.strides(), self.size.map(|side| side as i32));
        Pool2dOptions {
            padding: self.padding,
            stride_w,
            stride_h,
            filter_width,
            filter_height,
            fused_activation_function,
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
            (positions[axis] - 1) * self.stride[axis]
                + self.least_image(axis)
                + random.below(self.stride[axis])
        })
    }

    /// How many positions the window has on an image.
    pub fn positions_on(&self, image: [usize; N]) -> [usize; N] {
        std::array::from_fn(|axis| (image[axis] - self.least_image(axis)) / self.stride[axis] + 1)
    }

    fn least_image(&self, axis: usize) -> usize {
        if self.padding == Padding::Same { 1 } else { (self.size[axis] - 1) * self.dilation[axis] + 1 }
    }

    pub fn strides(&self) -> [i32; N] {
        self.stride.map(|stride| stride as i32)
    }

    pub fn dilations(&self) -> [i32; N] {
        self.dilation.map(|dilation| dilation as i32)
    }
}
