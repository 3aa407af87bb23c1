//! The custom ops that the evaluator knows, and the builtin ops around any other.

use flexbuffers::{Builder, MapBuilder};
use serde_json::json;
use tflite_model::*;

use super::{assert_says, folder_with, jumble, run_end};
use crate::common::Run;
use crate::diff::net::{Net, floats};
use crate::test_delegate::flags;

fn custom(name: &str, fill: impl FnOnce(&mut MapBuilder)) -> Op {
    let mut options = Builder::default();
    fill(&mut options.start_map());
    Op::custom(name, options.take_buffer())
}

/// The library must agree with the evaluator, within bounds that are no wider than rounding.
#[track_caller]
fn assert_judged(model: &[u8]) {
    let run = folder_with(model).runner("m.tflite --trials=9").jsonl().expect(0);
    let ratios =
        Vec::from_iter(run.cases().iter().filter_map(|case| case["op_by_op"]["error_ratio"].as_f64()));
    assert!(ratios.iter().any(|ratio| *ratio > 1e-4), "{run:?}");
}

fn detector(boxes: usize, is_regular: bool, classes_each: u8, is_quantized: bool) -> Vec<u8> {
    let mut net = Net::default();
    let bytes =
        |shape: &[usize], scale, zero| GraphTensor::new("", TensorType::Uint8, shape).quantized(scale, zero);
    let sizes = Vec::from_iter(jumble(4 * boxes).into_iter().map(|number| 0.5 + number / 4.0));
    let inputs = match is_quantized {
        true => [
            net.input(bytes(&[1, boxes, 4], 0.02, 128)),
            net.input(bytes(&[1, boxes, 4], 1.0 / 256.0, 0)),
            net.tensor(
                bytes(&[boxes, 4], 1.0 / 255.0, 0)
                    .with_data(Vec::from_iter(sizes.iter().map(|size| (size * 255.0) as u8))),
            ),
        ],
        false => [
            net.input(floats(&[1, boxes, 4])),
            net.input(floats(&[1, boxes, 4])),
            net.constant(&[boxes, 4], &sizes),
        ],
    };
    let op = custom("TFLite_Detection_PostProcess", |map| {
        map.push("max_detections", 10);
        map.push("max_classes_per_detection", classes_each);
        map.push("use_regular_nms", is_regular);
        map.push("num_classes", 3);
        let numbers = [
            ("nms_score_threshold", 0.25f32),
            ("nms_iou_threshold", 0.45),
            ("y_scale", 10.0),
            ("x_scale", 8.0),
            ("h_scale", 5.0),
            ("w_scale", 4.0),
        ];
        numbers.into_iter().for_each(|(name, number)| map.push(name, number));
    });
    let outputs = [(); 4].map(|()| net.tensor(floats(&[])));
    net.0.add_op(op, inputs, outputs);
    net.build(&outputs)
}

#[test]
fn the_last_op_of_a_detector_is_judged_in_each_of_its_forms() {
    for is_quantized in [false, true] {
        for (is_regular, classes_each) in [(false, 1), (false, 2), (true, 1)] {
            assert_judged(&detector(60, is_regular, classes_each, is_quantized));
        }
    }
}

#[test]
fn a_model_is_judged_on_the_threads_that_the_user_names() {
    let folder = folder_with(&detector(1, true, 1, false));
    folder.runner("m.tflite --input_range=0.3,0.9").run().expect(0);
    let run = folder.runner("m.tflite --input_range=0.3,0.9 --num_threads=2 --format=pretty").run().expect(1);
    assert_says(&run, &["TFLite_Detection_PostProcess", "it is right with --num_threads=1"]);
}

#[test]
fn the_features_of_sound_are_judged() {
    for (is_squared, has_mfcc) in [(false, false), (true, false), (true, true)] {
        let mut net = Net::default();
        let sound = net.input(floats(&[400, 2]));
        let spectrogram = custom("AudioSpectrogram", |map| {
            map.push("window_size", 120);
            map.push("stride", 100);
            map.push("magnitude_squared", is_squared);
        });
        let mut y = net.op(spectrogram, &[sound], floats(&[2, 3, 65]));
        if has_mfcc {
            let options = [
                ("lower_frequency_limit", 20),
                ("upper_frequency_limit", 4000),
                ("filterbank_channel_count", 20),
                ("dct_coefficient_count", 13),
            ];
            let mfcc =
                custom("Mfcc", |map| options.into_iter().for_each(|(name, number)| map.push(name, number)));
            let rate = net.constant(&[1], &[16_000]);
            y = net.op(mfcc, &[y, rate], floats(&[2, 3, 13]));
        }
        assert_judged(&net.build(&[y]));
    }
}

#[test]
fn the_op_of_the_quantization_debugger_is_judged() {
    let mut net = Net::default();
    let inputs = [
        net.input(GraphTensor::new("", TensorType::Int8, &[9]).quantized(0.013, 3)),
        net.input(floats(&[9])),
    ];
    let y = net.op(custom("NumericVerify", |map| map.push("tolerance", 5f32)), &inputs, floats(&[9]));
    assert_judged(&net.build(&[y]));
}

/// The custom op declares the shape `middle` for its result.
fn around(name: &str, middle: &[usize]) -> Vec<u8> {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 8]));
    let before = net.op(BuiltinOp::Tanh, &[x], floats(&[1, 8]));
    let unknown = net.op(Op::custom(name, Vec::new()), &[before], floats(middle));
    let dense = net.dense(unknown, 8, 4);
    let y = net.op(BuiltinOp::Neg, &[dense], floats(&[1, 4]));
    net.build(&[y])
}

#[test]
fn an_op_that_the_library_lacks_hides_no_other() {
    for name in ["Mystery", "FlexErf"] {
        let folder = folder_with(&around(name, &[1, 8]));
        let run = folder.runner("m.tflite --results=r.jsonl").jsonl().expect(3);
        assert_eq!(
            run_end(&run)["untested"][0]["ops"],
            json!([{"index": 1, "op": name, "why": "the library lacks it"}])
        );
        folder.runner("merge r.jsonl --output=all.jsonl").run().expect(3);
        folder.runner("m.tflite --ignore_unsupported").run().expect(0);
        for (fault, op) in [("wrong;op:TANH", 0), ("wrong;op:NEG", 3), ("segv;op:NEG", 3)] {
            let run =
                folder.runner("m.tflite --trials=1").args(flags(&format!("fault:{fault}"))).jsonl().expect(1);
            assert_eq!(run.cases()[0]["localized"]["index"], op, "{run:?}");
        }
    }
}

#[test]
fn a_result_whose_shape_is_not_declared_is_no_fault_of_its_readers() {
    let run = folder_with(&around("Mystery", &[])).runner("m.tflite --format=pretty").run().expect(3);
    assert_says(&run, &["2 of its 4 ops are right", "FULLY_CONNECTED (1 op)", "Mystery (1 op)"]);
}
