//! Ops that draw random numbers.

use super::prelude::*;

/// RANDOM_UNIFORM and RANDOM_STANDARD_NORMAL.
pub fn distribution(d: &mut Draw) {
    let (options, shape) = (seeds(d), d.shape(1..=4));
    // Normal numbers are made in pairs.
    d.class("count", if count(&shape).is_multiple_of(2) { "even" } else { "odd" });
    d.list_class("shape", &shape);
    let (shape, y) = (d.sizes("shape", Int32, &shape), d.output());
    d.apply_with(options, &[shape], &[y]);
}

pub fn multinomial(d: &mut Draw) {
    d.never(Size::Empty);
    let (options, result, classes) = (seeds(d), d.shape(2..=2), d.option("classes", &[2, 5, 17]));
    let logits = d.input(&[result[0], classes], ANY.within(2.0).tame());
    d.resizable(logits, 0);
    let (samples, index_type) = (d.parameter("samples", Int32, &[], vec![result[1] as i64]), d.index_type());
    let y = d.output_of(index_type);
    d.apply_with(options, &[logits, samples], &[y]);
}

/// The seeds of the op. Without them only the distribution can be judged, and that takes many numbers.
fn seeds(d: &mut Draw) -> RandomOptions {
    let kinds: &[&str] = if d.scenario.size == Size::Long {
        &["none"]
    } else {
        &["small", "small", "small", "small", "small", "wide"]
    };
    let (least, most) = match d.option("seeds", kinds) {
        "none" => (0, 0),
        "small" => (1, i32::MAX.into()),
        _ => (1 << 32, i64::MAX.into()),
    };
    RandomOptions { seed: d.random.whole(least, most) as i64, seed2: d.random.whole(least, most) as i64 }
}

pub fn bit_generator(d: &mut Draw) {
    d.never(Size::Empty);
    let algorithm =
        d.option("algorithm", &[RngAlgorithm::Default, RngAlgorithm::Philox, RngAlgorithm::Threefry]);
    let words = d.option("state", if algorithm == RngAlgorithm::Threefry { &[2] } else { &[2, 3] });
    let shape = d.shape(1..=4);
    d.list_class("shape", &shape);
    let state = d.custom("state", Uint64, &[words], move |random| {
        Elements::Integers((0..words).map(|_| random.bits().into()).collect())
    });
    let outputs = [d.output_of(Uint64), d.output()];
    // Nothing but the declaration says how many numbers are wanted.
    d.declared(outputs[1]).shape = shape;
    d.apply_with(StablehloRngBitGeneratorOptions { algorithm }, &[state], &outputs);
}
