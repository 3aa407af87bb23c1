//! The custom ops that stock libraries register.

use flexbuffers::MapBuilder;

use super::prelude::*;

pub fn any(d: &mut Draw) {
    d.never_long();
    d.never(Size::Empty);
    let names: &[&str] = match d.form.main {
        Float32 => &["detection", "detection", "spectrogram", "mfcc"],
        _ => &["detection", "detection", "numeric_verify"],
    };
    match d.option("custom_op", names) {
        "detection" => detection(d),
        "spectrogram" => spectrogram(d),
        "mfcc" => mfcc(d),
        _ => numeric_verify(d),
    }
}

/// Options in the FlexBuffers format, as custom ops and composites have them.
pub fn attributes(fill: impl FnOnce(&mut MapBuilder)) -> Vec<u8> {
    let mut builder = flexbuffers::Builder::default();
    fill(&mut builder.start_map());
    builder.take_buffer()
}

/// The last op of an SSD model.
fn detection(d: &mut Draw) {
    let (boxes, classes) = (d.width(), d.option("classes", &[1, 2, 3, 7, 20]));
    let (is_regular, most) = (d.flag("class_by_class"), d.option("limit", &[1, 4, 10, 25]));
    let classes_each = if is_regular { 1 } else { d.option("classes_each", &[1, 1, 2]).min(classes) };
    let (overlap, score) = (d.option("overlap", &[0.6f32, 0.3, 0.9]), d.option("score", &[0.0f32, 0.3, 0.6]));
    let options = attributes(|map| {
        map.push("num_classes", classes as i32);
        map.push("max_detections", most);
        map.push("max_classes_per_detection", classes_each as i32);
        map.push("detections_per_class", d.random.one_of(&[1, 3, 100]));
        map.push("use_regular_nms", is_regular);
        map.push("nms_iou_threshold", overlap);
        map.push("nms_score_threshold", score);
        [("y_scale", 10f32), ("x_scale", 9.0), ("h_scale", 5.0), ("w_scale", 4.0)]
            .into_iter()
            .for_each(|(name, scale)| map.push(name, scale));
    });
    let offsets = d.input(&[1, boxes, 4], ANY.within(2.0).leeway(1.0).tame());
    // Equal scores would leave the order open, so they are evenly spaced, whatever the class of values.
    let shape = [1, boxes, classes + usize::from(d.flag("background"))];
    let scores = d.custom("scores", d.form.main, &shape, move |random| {
        let ranks = random.permutation(count(&shape)).into_iter();
        Elements::Reals(ranks.map(|rank| (rank as f64 + 0.37) / count(&shape) as f64).collect())
    });
    let anchors = d.custom("anchors", d.form.main, &[boxes, 4], move |random| {
        Elements::Reals((0..4 * boxes).map(|_| random.uniform(0.1, 0.9)).collect())
    });
    for shares in [scores, anchors] {
        d.rescale(shares, d.if_quantized(Scaling::Fixed(1.0 / 256.0, 0)));
    }
    let (inputs, outputs) = ([offsets, scores, d.constant(anchors)], [(); 4].map(|()| d.output_of(Float32)));
    d.add_op(Op::custom("TFLite_Detection_PostProcess", options), &inputs, &outputs);
}

fn spectrogram(d: &mut Draw) {
    let (window, stride) = (d.option("window", &[8, 30, 64]), d.option("stride", &[1, 7, 16]));
    let is_squared = d.flag("squared");
    let options = attributes(|map| {
        map.push("window_size", window as i32);
        map.push("stride", stride as i32);
        map.push("magnitude_squared", is_squared);
    });
    let shape = [window + d.width().min(40) * stride - 1, d.few().min(2)];
    let (sound, y) = (d.input(&shape, ANY.within(1.0).tame()), d.output());
    d.resizable(sound, 0);
    d.add_op(Op::custom("AudioSpectrogram", options), &[sound], &[y]);
}

fn mfcc(d: &mut Draw) {
    let (bands, coefficients) = d.pick("bands", &[(40, 13), (10, 10), (20, 1)]);
    d.class("bands", bands);
    let options = attributes(|map| {
        map.push("filterbank_channel_count", bands);
        map.push("dct_coefficient_count", coefficients);
        map.push("lower_frequency_limit", 20);
        map.push("upper_frequency_limit", 4000);
    });
    let shape = [d.few().min(2), d.width().min(9), 257];
    let spectra = d.input(&shape, POSITIVE.tame());
    let (rate, y) = (d.parameter("rate", Int32, &[1], vec![16_000]), d.output());
    d.add_op(Op::custom("Mfcc", options), &[spectra, rate], &[y]);
}

/// The quantization debugger adds this op.
fn numeric_verify(d: &mut Draw) {
    let options = attributes(|map| {
        map.push("tolerance", 5f32);
        map.push("log_if_failed", false);
    });
    let shape = d.shape_within(1..=4);
    let inputs = [d.input(&shape, ANY), d.input_of("floats", Float32, &shape, ANY.tame())];
    let y = d.output_of(Float32);
    d.add_op(Op::custom("NumericVerify", options), &inputs, &[y]);
}
