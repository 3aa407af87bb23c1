//! Interpreters for tests, on the real runtime.

use std::collections::BTreeMap;

use tflite_op_runner::Placement::{CpuOnly, PreferAccelerator, RequireAccelerator};
use tflite_op_runner::*;

use crate::api::floats;
use crate::api::pure_rust::PureRust;
use crate::common::model::{self, ops, tensor, types};
use crate::{common, test_delegate};

pub fn tflite() -> Tflite {
    Tflite::new().library(common::runtime())
}

pub fn with_delegate(options: &[(&str, &str)]) -> Tflite {
    let options = options.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
    tflite().accelerator(Accelerator::External(test_delegate::path().into(), options))
}

/// `y = -(a / b)`.
fn two_ops() -> Vec<u8> {
    let tensors = ["a", "b", "quotient", "y"].map(|name| tensor(name, types::F32, &[2])).into();
    let ops = vec![(ops::DIV, vec![0, 1], vec![2]), (ops::NEG, vec![2], vec![3])];
    model::Model { tensors, ops, inputs: vec![0, 1], outputs: vec![3], ..Default::default() }.build()
}

/// Where the graph ran, once its answer is found to be right.
fn extent(settings: &Tflite, placement: Placement) -> anyhow::Result<Extent> {
    let mut interpreter = settings.interpreter(&two_ops(), placement)?;
    assert_all_close!(interpreter.run(&[floats(&[1., 6.]), floats(&[2., 3.])])?, [[-0.5, -2.0]]);
    Ok(interpreter.extent())
}

#[test]
fn inputs_go_by_name_and_bring_their_shapes() -> anyhow::Result<()> {
    let mut interpreter = tflite().kernels(Kernels::Reference).interpreter(&two_ops(), CpuOnly)?;
    for length in [2, 5, 5, 1] {
        let outputs = interpreter.run_named(&[("b", floats(&[4.])), ("a", floats(&vec![2.; length]))])?;
        assert_all_equal!(outputs, BTreeMap::from([("y", vec![-0.5; length])]));
    }
    let (one, integer) = (floats(&[1.]), Tensor::from_values([1], &[1]).unwrap());
    assert_error_matches!(interpreter.run(&[]), "takes 2 inputs, not 0");
    assert_error_matches!(
        interpreter.run(&[one.clone(), integer]),
        "input 1 is int32, and the model takes float32"
    );
    assert_error_matches!(
        interpreter.run_named(&[("a", one.clone()), ("c", one.clone())]),
        r#"are \["a", "b"\], not"#
    );
    assert_error_matches!(interpreter.run(&[floats(&[1.; 2]), floats(&[1.; 3])]), "broadcast");
    assert_all_equal!(interpreter.run(&[one.clone(), one])?, [[-1]]);
    assert_error_matches!(tflite().interpreter(b"not a model", CpuOnly), "not a TFLite model");
    Ok(())
}

#[test]
fn the_chosen_kernels_compute() -> anyhow::Result<()> {
    // The builtin DIV clamps an infinity, and XNNPACK's does not.
    let quotient = |kernels| {
        tflite().kernels(kernels).interpreter(&two_ops(), CpuOnly)?.run(&[floats(&[1.; 2]), floats(&[0.; 2])])
    };
    assert_all_equal!(quotient(Kernels::Builtin)?, [[f32::MIN; 2]]);
    assert_all_equal!(quotient(Kernels::Xnnpack)?, [[f32::NEG_INFINITY; 2]]);
    assert_all_equal!(
        TestInterpreter::new(&PureRust::default(), &model::neg())?.run(&[floats(&[3.])])?,
        [[-3]]
    );
    Ok(())
}

#[test]
fn placement_decides_where_the_graph_may_run() -> anyhow::Result<()> {
    let (whole, partial) = (with_delegate(&[]), with_delegate(&[("leave", "NEG")]));
    assert_eq!(extent(&with_delegate(&[("fault", "wrong")]), CpuOnly)?, Extent::None);
    assert_eq!(extent(&whole, PreferAccelerator)?, Extent::Full);
    assert_eq!(extent(&whole, RequireAccelerator)?, Extent::Full);
    assert_eq!(extent(&tflite().kernels(Kernels::Xnnpack), RequireAccelerator)?, Extent::Full);
    assert_eq!(extent(&partial, PreferAccelerator)?, Extent::Partial);
    assert_error_matches!(extent(&partial, RequireAccelerator), "left NEG on the CPU");
    assert_error_matches!(extent(&tflite(), RequireAccelerator), "none is set");

    let absent = tflite().accelerator(Accelerator::External("/no/such/delegate.so".into(), Vec::new()));
    assert_eq!(extent(&absent, PreferAccelerator)?, Extent::None);
    assert_eq!(extent(&tflite().accelerator(Accelerator::Npu), PreferAccelerator)?, Extent::None);
    assert_error_matches!(extent(&tflite().accelerator(Accelerator::Npu), RequireAccelerator), "(?i)npu");
    assert_error_matches!(extent(&absent, RequireAccelerator), "delegate.so");
    assert_error_matches!(extent(&whole.kernels(Kernels::Xnnpack), PreferAccelerator), "one at a time");
    Ok(())
}

#[test]
#[ignore = "needs a GPU, or software Vulkan"]
fn the_gpu_can_be_required() -> anyhow::Result<()> {
    assert_eq!(extent(&tflite().accelerator(Accelerator::Gpu), RequireAccelerator)?, Extent::Full);
    Ok(())
}
