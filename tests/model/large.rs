//! Weights that the evaluator takes a few channels at a time, and models that run in stages.

use tflite_model::*;

use super::{folder_with, jumble};
use crate::common::Run;
use crate::diff::net::{Net, floats};
use crate::test_delegate::flags;

const UNITS: usize = 1100;
const DEPTH: usize = 256;

fn drawn(tensor_type: TensorType, shape: &[usize], bytes: usize) -> GraphTensor {
    let mut random = fastrand::Rng::with_seed(1);
    GraphTensor::new("", tensor_type, shape).with_data(Vec::from_iter((0..bytes).map(|_| random.u8(..128))))
}

fn scales(count: usize) -> Vec<f32> {
    jumble(count).iter().map(|number| 0.002 + number / 1000.0).collect()
}

#[test]
fn each_kind_of_large_weights_is_evaluated_rightly() {
    let mut net = Net::default();
    let (row, image) = (net.input(floats(&[2, DEPTH])), net.input(floats(&[1, 2, 1, DEPTH])));
    let ids = net.input(GraphTensor::new("", TensorType::Int32, &[5]));
    let bias = net.constant(&[UNITS], &jumble(UNITS));
    let [matrix, columns, filter] = [&[UNITS, DEPTH][..], &[DEPTH, UNITS], &[UNITS, 1, 1, DEPTH]]
        .map(|shape| net.constant(shape, &jumble(UNITS * DEPTH)));
    let int8 = net.tensor(
        drawn(TensorType::Int8, &[UNITS, DEPTH], UNITS * DEPTH).quantized_per_channel(0, &scales(UNITS)),
    );
    let of_blocks = net.constant(
        &[UNITS, DEPTH / 32],
        &Vec::from_iter(scales(UNITS * DEPTH / 32).into_iter().map(half::f16::from_f32)),
    );
    let int4 = net.tensor(
        drawn(TensorType::Int4, &[UNITS, DEPTH], UNITS * DEPTH / 2).quantized_blockwise(32, of_blocks),
    );
    let conv = Conv2dOptions { stride_h: 1, stride_w: 1, ..Default::default() };
    let outputs = [
        net.op(BuiltinOp::FullyConnected, &[row, matrix, bias], floats(&[2, UNITS])),
        net.op(BuiltinOp::FullyConnected, &[row, int8, bias], floats(&[2, UNITS])),
        net.op(BuiltinOp::FullyConnected, &[row, int4, bias], floats(&[2, UNITS])),
        net.op(
            Op::new(BuiltinOp::BatchMatMul).with_options(BatchMatMulOptions::default()),
            &[row, columns],
            floats(&[2, UNITS]),
        ),
        net.op(
            Op::new(BuiltinOp::Conv2d).with_options(conv),
            &[image, filter, bias],
            floats(&[1, 2, 1, UNITS]),
        ),
        net.op(
            Op::new(BuiltinOp::Gather).with_options(GatherOptions::default()),
            &[matrix, ids],
            floats(&[5, DEPTH]),
        ),
        net.op(BuiltinOp::EmbeddingLookup, &[ids, int8], floats(&[5, DEPTH])),
    ];
    let folder = folder_with(&net.build(&outputs));
    let run = folder.runner("m.tflite --trials=1").jsonl().expect(0);
    assert_eq!(run.cases()[0]["op_by_op"]["agreeing_ops"], 7);
    let run =
        folder.runner("m.tflite --trials=1 --shrink_time=0").args(flags("fault:wrong")).jsonl().expect(1);
    assert_eq!(run.cases()[0]["model_check"]["other_wrong_ops"].as_array().unwrap().len(), 6);
}

/// Eight int8 layers of 8192 by 8192, which is 537 MB.
#[test]
#[ignore = "needs an optimized runner; see .ci/checks/models.sh"]
#[cfg(target_os = "linux")]
fn on_a_huge_model_no_process_needs_500_megabytes_more_than_its_size() {
    const WIDTH: usize = 8192;
    let activation = |scale| GraphTensor::new("", TensorType::Int8, &[1, WIDTH]).quantized(scale, 0);
    let (mut net, mut random) = (Net::default(), fastrand::Rng::with_seed(1));
    let mut x = net.input(activation(0.01));
    for _ in 0..8 {
        let values = Vec::from_iter((0..=WIDTH).map(|_| random.i8(-127..).cast_unsigned())).repeat(WIDTH)
            [..WIDTH * WIDTH]
            .to_vec();
        let weights = net.tensor(
            GraphTensor::new("", TensorType::Int8, &[WIDTH, WIDTH]).quantized(1e-4, 0).with_data(values),
        );
        x = net.op(Op::new(BuiltinOp::FullyConnected).with_version(4), &[x, weights], activation(0.01));
    }
    let folder = folder_with(&net.build(&[x]));
    let size = folder.path().join("m.tflite").metadata().unwrap().len();
    let spoilt = flags("fault:wrong;tensor:t12");
    for (side, status) in [(&[][..], 0), (&spoilt, 1)] {
        let mut command = std::process::Command::new(std::env::var("OPTIMIZED_RUNNER").unwrap());
        command.current_dir(folder.path()).args(["m.tflite", "--trials=1", "--format=pretty"]);
        let run = std::thread::scope(|scope| {
            let mut child = command.args(side).spawn().unwrap();
            let id = child.id();
            let ended = scope.spawn(move || child.wait().unwrap());
            let mut peak = 0;
            while !ended.is_finished() {
                peak = peak.max(peak_bytes(id));
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            (ended.join().unwrap().code(), peak)
        });
        println!("the largest process took {} MB for a model of {} MB", run.1 / 1_000_000, size / 1_000_000);
        assert!(run.0 == Some(status) && (size..size + 500_000_000).contains(&run.1), "{run:?}");
    }
}

/// The most memory that a process, or one of those below it, has had so far.
#[cfg(target_os = "linux")]
fn peak_bytes(id: u32) -> u64 {
    let read = |file: &str| std::fs::read_to_string(format!("/proc/{id}/{file}")).unwrap_or_default();
    let own = read("status")
        .split_once("VmHWM:")
        .and_then(|(_, rest)| rest.split_whitespace().next()?.parse::<u64>().ok());
    let children = read(&format!("task/{id}/children"));
    children
        .split_whitespace()
        .map(|child| peak_bytes(child.parse().unwrap()))
        .fold(1024 * own.unwrap_or(0), u64::max)
}
