//! Runs the evaluator on files that may be anything. Refusing one is fine. A panic, a hang or a huge allocation is not.

use bytes::Bytes;
use tflite_model::Graph;
use tflite_model::tensor::{ElementType, Tensor, element_count};

use super::{Evaluator, Limits};

/// These are small, so that a file which reaches them still takes only milliseconds.
const LIMITS: Limits = Limits { elements: 1 << 13, work: 1 << 22 };

/// Invokes the model twice, and says whether it ran.
pub fn evaluate(file: &[u8]) -> bool {
    let Ok(graph) = Graph::read(&Bytes::copy_from_slice(file)) else { return false };
    let (main, mut random) = (graph.main(), fastrand::Rng::with_seed(crc32fast::hash(file).into()));
    let mut input = |tensor: &usize| {
        let (element_type, shape) =
            (main.tensors[*tensor].element_type()?, main.tensors[*tensor].shape.clone());
        let count = element_count(&shape).filter(|count| *count as u64 <= LIMITS.elements)?;
        match element_type {
            ElementType::String => Tensor::from_strings(shape, &vec!["one two three"; count]).ok(),
            _ => Tensor::new(element_type, shape, numbers(&mut random, element_type, count)).ok(),
        }
    };
    let Some(inputs) = main.inputs.iter().take(64).map(&mut input).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let mut evaluator = Evaluator::new(&graph, LIMITS, file.len().is_multiple_of(64));
    Evaluator::check(&graph).is_ok() && evaluator.invoke(&inputs).is_ok() && evaluator.invoke(&inputs).is_ok()
}

/// Most are small, so that they can serve as indices and sizes. The rest are extreme.
fn numbers(random: &mut fastrand::Rng, element_type: ElementType, count: usize) -> Vec<u8> {
    let width = element_type.byte_size(1).unwrap_or_default();
    let is_extreme = random.u8(..4) == 0;
    let number = |_| {
        let extremes = [
            -1,
            -2,
            0,
            1 << 16,
            i32::MAX.into(),
            i32::MIN.into(),
            i64::MAX.into(),
            i64::MIN.into(),
            random.i128(..),
        ];
        let bits: i128 = if is_extreme && random.bool() {
            extremes[random.usize(..extremes.len())]
        } else {
            random.i128(0..4)
        };
        let bits = if element_type == ElementType::F32 && !is_extreme {
            (bits as f32).to_bits().into()
        } else {
            bits
        };
        bits.to_le_bytes().into_iter().take(width)
    };
    (0..count).flat_map(number).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use tflite_model::{BuiltinOp, GraphTensor, Op, TensorType};

    use super::*;

    fn models_in(path: &std::path::Path) -> Vec<Vec<u8>> {
        let mut zip = zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap();
        let mut entry = |index| {
            let mut content = Vec::new();
            std::io::copy(&mut zip.by_index(index).ok()?, &mut content).ok().map(|_| content)
        };
        (0..).map_while(&mut entry).filter(|content| content.get(4..8) == Some(b"TFL3")).collect()
    }

    #[test]
    fn damaged_models_are_evaluated_or_refused() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata");
        let (mut random, mut outcomes) = (fastrand::Rng::with_seed(1), BTreeSet::new());
        for path in BTreeSet::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().path())) {
            let models = models_in(&path);
            for _ in 0..100 {
                let mut file = models[random.usize(..models.len())].clone();
                for _ in 0..random.usize(1..8) {
                    let at = random.usize(..file.len());
                    file[at] = [0, 1, 2, 0x7f, 0x80, 0xff, random.u8(..)][random.usize(..7)];
                }
                outcomes.insert(evaluate(&file));
            }
        }
        assert_eq!(outcomes.len(), 2, "some must run, and some must not");
    }

    #[test]
    fn every_op_takes_or_refuses_any_operands() {
        use TensorType::*;
        let mut random = fastrand::Rng::with_seed(1);
        let covered = Vec::from_iter(BuiltinOp::ALL.iter().filter(|op| crate::covers(**op)));
        let mut ran = BTreeSet::new();
        for op in covered.iter().flat_map(|op| [**op; 150]) {
            let usual = [Float32, Float32, Int32, Int8, Int64, Bool, String, Complex64][random.usize(..8)];
            let counts = [random.usize(..6), random.usize(..8).abs_diff(1).min(2).max(random.usize(..2))];
            let [inputs, outputs] = counts.map(|count| {
                Vec::from_iter((0..count).map(|_| {
                    let shape = Vec::from_iter(
                        (0..random.usize(..5)).map(|_| [0, 1, 1, 1, 2, 2, 2, 3][random.usize(..8)]),
                    );
                    let tensor =
                        GraphTensor::new("t", if random.u8(..3) == 0 { Int32 } else { usual }, &shape);
                    if tensor.tensor_type == Int8 { tensor.quantized(0.5, 1) } else { tensor }
                }))
            });
            if evaluate(&Graph::single_op(Op::new(op), inputs, outputs).write().unwrap()) {
                ran.insert(op);
            }
        }
        assert!(ran.len() > 100, "only {} ops ever got past their checks", ran.len());
    }
}
