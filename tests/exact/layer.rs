//! What the tests of recurrent layers share. Each layer is invoked twice, so its state must last.
//!
//! A row is the values of one batch at one time. The rows of both invokes are numbered in one run.

use tflite_model::*;
use tflite_op_runner::{
    Case, Fault, Kernels, Placement, RunEnd, Runner, Suite, Tensor, TestInterpreter, Tflite, anyhow,
    assert_all_close, assert_error_matches,
};

use crate::common;
use crate::exact::file;
use crate::exact::shorthand::{constant, declared, float};

pub const BATCHES: usize = 2;
pub const DEPTH: usize = 3;
const TIMES: usize = 3;
const INVOKES: usize = 2;
/// Every weight and input is a multiple of this, so floats and integers hold the same numbers.
pub const STEP: f32 = 1.0 / 128.0;

pub type Rows = Vec<Vec<f32>>;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Precision {
    #[default]
    Float,
    /// The values are floats, and the weights are integers.
    Hybrid,
    Integer,
}

impl Precision {
    /// The declaration of values that an integer layer holds in this type.
    pub fn values(self, integer_type: TensorType, scale: f32, shape: &[usize]) -> GraphTensor {
        let zero_point = if integer_type == TensorType::Uint8 { 128 } else { 0 };
        match self {
            Self::Integer => declared(integer_type, shape).quantized(scale, zero_point),
            _ => float(shape),
        }
    }

    pub fn constant(self, integer_type: TensorType, scale: f32, numbers: &Numbers) -> GraphTensor {
        let tensor = self.values(integer_type, scale, &numbers.shape);
        tensor.clone().with_data(stored(&tensor, &numbers.values))
    }

    pub fn weights(self, numbers: &Numbers) -> GraphTensor {
        if self == Self::Hybrid { Self::Integer } else { self }.constant(TensorType::Int8, STEP, numbers)
    }
}

fn stored(tensor: &GraphTensor, values: &[f32]) -> Vec<u8> {
    let Some(quantization) = &tensor.quantization else {
        return values.iter().flat_map(|value| value.to_le_bytes()).collect();
    };
    let width = match tensor.tensor_type {
        TensorType::Int32 => 4,
        TensorType::Int16 => 2,
        _ => 1,
    };
    let raw = values.iter().map(|value| (value / quantization.scale[0]) as i64 + quantization.zero_point[0]);
    raw.flat_map(|raw| raw.to_le_bytes().into_iter().take(width)).collect()
}

fn real_values(declared: &GraphTensor, output: &Tensor) -> Vec<f32> {
    let Some(quantization) = declared.per_tensor_quantization() else { return output.to_vec().unwrap() };
    let raw: Vec<i64> = match declared.tensor_type {
        TensorType::Uint8 => output.to_vec::<u8>().unwrap().into_iter().map(i64::from).collect(),
        _ => output.to_vec::<i8>().unwrap().into_iter().map(i64::from).collect(),
    };
    raw.iter().map(|raw| (raw - quantization.zero_point) as f32 * quantization.scale).collect()
}

pub struct Numbers {
    pub shape: Vec<usize>,
    pub values: Vec<f32>,
}

impl Numbers {
    /// They lie between -0.75 and 0.75.
    pub fn seeded(seed: usize, shape: &[usize]) -> Self {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let values = (0..shape.iter().product::<usize>()).map(|_| f32::from(random.i8(-96..=96)) * STEP);
        Self { shape: shape.into(), values: values.collect() }
    }

    /// The dot product of one row of this matrix with `x`.
    pub fn dot(&self, row: usize, x: &[f32]) -> f32 {
        self.values[row * self.shape[1]..][..self.shape[1]].iter().zip(x).map(|(weight, x)| weight * x).sum()
    }
}

/// One row of the model's input with this number.
pub fn input_row(input: usize, row: usize) -> Vec<f32> {
    Numbers::seeded(1000 * (input + 1) + row, &[DEPTH]).values
}

pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

pub fn side_by_side(left: &Rows, right: &Rows) -> Rows {
    left.iter().zip(right).map(|(left, right)| [&left[..], right].concat()).collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    OneTime,
    TimeMajor,
    BatchMajor,
}

impl Layout {
    pub fn shape(self, depth: usize) -> Vec<usize> {
        match self {
            Self::OneTime => vec![BATCHES, depth],
            Self::TimeMajor => vec![TIMES, BATCHES, depth],
            Self::BatchMajor => vec![BATCHES, TIMES, depth],
        }
    }

    /// Takes each batch through time. `step` is given that batch's state and a row's number, and gives its output.
    pub fn unroll<State: Clone>(
        self,
        backwards: bool,
        initial: State,
        step: impl Fn(&mut State, usize) -> Vec<f32>,
    ) -> Rows {
        let times = if self == Self::OneTime { 1 } else { TIMES };
        let mut rows = vec![Vec::new(); INVOKES * BATCHES * times];
        for (batch, mut state) in vec![initial; BATCHES].into_iter().enumerate() {
            for (invoke, count) in (0..INVOKES * times).map(|count| (count / times, count % times)) {
                let time = if backwards { times - 1 - count } else { count };
                let row =
                    if self == Self::BatchMajor { batch * times + time } else { time * BATCHES + batch };
                let row = invoke * BATCHES * times + row;
                rows[row] = step(&mut state, row);
            }
        }
        rows
    }
}

/// A model of one layer, and the rows that its definition gives for its first outputs.
pub struct Layer {
    pub graph: Graph,
    pub expected: Vec<Rows>,
}

impl Layer {
    /// Also checks that the builtin kernels are within the bounds, and that floats which are a little wrong are not.
    #[track_caller]
    pub fn check(&self) {
        self.check_definition();
        self.judge_builtin_kernels(&self.graph).unwrap();
        let main = self.graph.main();
        if main.tensors.iter().all(|tensor| tensor.quantization.is_none()) {
            let mut wrong = self.graph.clone();
            let weights = wrong.main_mut().tensors.iter_mut().find(|tensor| tensor.is_constant()).unwrap();
            let values = weights.data.as_ref().unwrap().as_chunks().0.iter();
            let larger = Vec::from_iter(values.map(|bytes| 1.01 * f32::from_le_bytes(*bytes)));
            *weights = constant(&weights.shape, &larger);
            assert_error_matches!(self.judge_builtin_kernels(&wrong), "outside their bounds");
        }
    }

    #[track_caller]
    pub fn check_definition(&self) {
        let (main, mut evaluator) = (self.graph.main(), exact(&self.graph));
        let invokes = Vec::from_iter((0..INVOKES).map(|invoke| evaluator.run(&self.inputs(invoke)).unwrap()));
        for (number, expected) in self.expected.iter().enumerate() {
            let declared = &main.tensors[main.outputs[number]];
            assert_eq!(invokes[0][number].shape(), declared.shape);
            let got = invokes.iter().flat_map(|outputs| real_values(declared, &outputs[number]));
            // An integer layer rounds its output, and the state that the next time starts from.
            let atol = if declared.quantization.is_some() { STEP } else { 1e-5 };
            assert_all_close!(Vec::from_iter(got), expected.concat(), atol = atol);
        }
    }

    fn inputs(&self, invoke: usize) -> Vec<Tensor> {
        let main = self.graph.main();
        let input = |(number, tensor): (usize, &usize)| {
            let tensor = &main.tensors[*tensor];
            let rows = tensor.shape.iter().product::<usize>() / DEPTH;
            let values = Vec::from_iter((invoke * rows..).take(rows).flat_map(|row| input_row(number, row)));
            Tensor::from_bytes(tensor.element_type().unwrap(), tensor.shape.clone(), stored(tensor, &values))
        };
        main.inputs.iter().enumerate().map(input).collect::<Result<_, _>>().unwrap()
    }

    /// Runs `graph`, and judges it by this layer's bounds. The ordinary tolerance is too wide to take part.
    fn judge_builtin_kernels(&self, graph: &Graph) -> anyhow::Result<RunEnd> {
        let (mut case, mut evaluator) = (Case::new(file(graph)).with_tolerance(0.0, 1e9), exact(&self.graph));
        for invoke in 0..INVOKES {
            case = case.invoke(self.inputs(invoke), evaluator.run(&self.inputs(invoke))?);
        }
        Runner::new().suite(OneCase(case)).backend(Tflite::new().library(common::runtime())).run()
    }
}

fn exact(graph: &Graph) -> TestInterpreter {
    Tflite::new().kernels(Kernels::Exact).interpreter(&file(graph), Placement::CpuOnly).unwrap()
}

struct OneCase(Case);

impl Suite for OneCase {
    fn name(&self) -> &str {
        "layers"
    }

    fn case_count(&self) -> usize {
        1
    }

    fn case_name(&self, _: usize) -> &str {
        "layer"
    }

    fn load(&self, _: usize) -> Result<Case, Fault> {
        Ok(self.0.clone())
    }
}
