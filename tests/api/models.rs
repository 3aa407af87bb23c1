//! The model reader and writer, against the converter's models and the real library.

use std::io::Read;
use std::path::PathBuf;
use std::sync::mpsc;

use bytes::Bytes;
use tflite_model::*;
use tflite_op_runner::{Event, Outcome, Placement, Reporter, Runner, Tensor, Tflite, assert_all_equal};

const PLACEMENTS: [DataPlacement; 2] = [DataPlacement::Inline, DataPlacement::AfterFlatbuffer];

fn tflite() -> Tflite {
    Tflite::new().library(crate::common::runtime())
}

fn models_in(zip: PathBuf) -> Vec<(String, Bytes)> {
    let mut archive = zip::ZipArchive::new(std::fs::File::open(zip).unwrap()).unwrap();
    let mut models = Vec::new();
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).unwrap();
        let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
        if name.ends_with(".bin") {
            let mut file = Vec::new();
            entry.read_to_end(&mut file).unwrap();
            models.push((name, file.into()));
        }
    }
    models
}

#[test]
fn every_model_in_testdata_is_the_same_after_it_is_written() {
    let zips = std::fs::read_dir(crate::common::repository("testdata")).unwrap();
    let models = Vec::from_iter(zips.flat_map(|zip| models_in(zip.unwrap().path())));
    assert!(models.len() > 1000);
    for (name, file) in models {
        let graph = Graph::read(&file).unwrap();
        for placement in PLACEMENTS {
            let written = graph.write_with(placement).unwrap();
            assert_eq!(Graph::read(&written.into()).as_ref(), Ok(&graph), "{name}, {placement:?}");
        }
    }
}

struct Outcomes(mpsc::Sender<(String, Outcome)>);

impl Reporter for Outcomes {
    fn report(&mut self, event: &Event) -> std::io::Result<()> {
        if let Event::Case(case) = event {
            self.0.send((case.test.clone(), case.outcome)).unwrap();
        }
        Ok(())
    }
}

#[test]
fn rewritten_models_have_the_same_outcomes() {
    let outcomes = |mut runner: Runner| {
        for op in ["control_dep", "conv", "fully_connected", "reshape", "squeeze", "strided_slice"] {
            runner = runner.path(crate::common::repository(&format!("testdata/{op}.zip")));
        }
        let (sender, outcomes) = mpsc::channel();
        runner.backend(tflite()).reporter(Outcomes(sender)).run().unwrap();
        Vec::from_iter(outcomes.try_iter())
    };
    let original = outcomes(Runner::new());
    assert!(original.iter().any(|(_, outcome)| *outcome == Outcome::Pass));
    for placement in PLACEMENTS {
        let rewrite = move |_: &str, file: &[u8]| {
            Ok(Graph::read(&Bytes::copy_from_slice(file)).unwrap().write_with(placement).unwrap())
        };
        assert_eq!(outcomes(Runner::new().prepare_model(rewrite)), original, "{placement:?}");
    }
}

#[test]
fn a_built_model_computes_with_its_options_and_scales() -> anyhow::Result<()> {
    let x = GraphTensor::new("x", TensorType::Int8, &[1, 2]).quantized(0.5, -1);
    let w = GraphTensor::constant("w", &[2, 2], &[1i8, 2, -3, -4]).quantized_per_channel(0, &[0.5, 0.25]);
    let y = GraphTensor::new("y", TensorType::Int8, &[1, 2]).quantized(0.25, 0);
    let options = FullyConnectedOptions { fused_activation_function: Activation::Relu, ..Default::default() };
    let op = Op::new(BuiltinOp::FullyConnected).with_options(options);
    let graph = Graph::single_op(op, [Some(x), Some(w), None], [y]);
    for placement in PLACEMENTS {
        let mut interpreter = tflite().interpreter(&graph.write_with(placement)?, Placement::CpuOnly)?;
        // The input stands for 1 and 2. The results are 2.5, and -2.75 before the activation.
        assert_all_equal!(interpreter.run(&[Tensor::from_values([1, 2], &[1i8, 3])?])?, [[[10, 0]]]);
    }
    Ok(())
}
