//! Models of several ops. Delegates fuse ops, reuse buffers and keep state, and no single op shows a fault in that.

mod blocks;
mod composites;
mod fusions;
mod layers;
mod net;
mod random;
mod structure;
mod tempting;

use self::net::Net;
use super::draw::Draw;
use super::form::*;
use super::scenario::{Scenario, Size};

/// The name of the suite, and the first word of each case's name.
pub const NAME: &str = "graphs";

/// A family of graphs.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub name: &'static str,
    build: fn(&mut Net),
}

/// The cases of a form take their sizes in turn. A graph's faults lie between its ops, so few need large tensors.
pub fn scenario(turn: usize) -> Scenario {
    const SIZES: [Size; 6] =
        [Size::Small, Size::Tail, Size::Small, Size::AboveVector, Size::Resized, Size::AtVector];
    let size = if turn % 48 == 47 { Size::Huge } else { SIZES[turn % SIZES.len()] };
    Scenario { is_threaded: size == Size::Huge || turn % 11 == 5, ..Scenario::plain(size) }
}

/// Each pattern with its forms, and how many cases each of those has in the default run.
#[rustfmt::skip]
pub fn patterns() -> Vec<(Pattern, Vec<(Form, usize)>)> {
    let [float, hybrid, int8, uint8, int16] = [F32.by(F32), F32.by(Q8), Q8.by(Q8), QU8.by(QU8), Q16.by(Q8)];
    let every_type = [(float, 24), (int8, 12), (uint8, 6), (int16, 6)];
    let pattern = |name, build, forms: &[(Form, usize)]| (Pattern { name, build }, forms.to_vec());
    vec![
        pattern("random", random::graph, &[(float, 900), (int8, 200), (uint8, 50), (int16, 50)]),
        pattern("tempting", tempting::graph, &[(float, 720), (int8, 90)]),

        pattern("pad_window", fusions::pad_then_window, &every_type),
        pattern("layer_add_activation", fusions::layer_add_activation, &every_type),
        pattern("batch_norm", fusions::batch_norm, &every_type),
        pattern("bottleneck", fusions::bottleneck, &[(float, 12), (hybrid, 6), (int8, 6)]),
        pattern("dilated", fusions::dilated, &[(float, 6), (int8, 6)]),
        pattern("branches", fusions::branches, &[(float, 12)]),
        pattern("classifier", fusions::classifier, &[(float, 12), (hybrid, 6), (int8, 6), (int16, 6)]),
        pattern("transposed_matmul", fusions::transposed_matmul, &[(float, 12), (int8, 6)]),
        pattern("spelled_activation", fusions::spelled_activation, &[(float, 24)]),
        pattern("dequantized", fusions::dequantized, &[(F32.by(F16), 18), (hybrid, 18)]),
        pattern("quantized_island", fusions::quantized_island, &[(int8, 12), (uint8, 6), (int16, 6)]),

        pattern("attention", blocks::attention, &[(float, 24)]),
        pattern("rms_norm", blocks::rms_norm, &[(float, 12)]),
        pattern("layer_norm", blocks::layer_norm, &[(float, 12)]),
        pattern("rotary", blocks::rotary, &[(float, 12)]),
        pattern("gated_feed_forward", blocks::gated_feed_forward, &[(float, 12), (hybrid, 6), (int8, 6)]),
        pattern("squeeze_and_excite", blocks::squeeze_and_excite, &[(float, 12), (int8, 6)]),

        pattern("odml_rms_norm", composites::rms_norm, &[(float, 6)]),
        pattern("odml_group_norm", composites::group_norm, &[(float, 12)]),
        pattern("odml_l2_norm", composites::l2_norm, &[(float, 6)]),
        pattern("odml_attention", composites::attention, &[(float, 24)]),
        pattern("odml_update_kv_cache", composites::update_kv_cache, &[(float, 6)]),
    ]
}

impl Pattern {
    pub fn draw(&self, d: &mut Draw) {
        d.class("pattern", self.name);
        let mut net = Net(d);
        (self.build)(&mut net);
        net.choose_outputs();
        structure::add_classes(d);
    }
}
