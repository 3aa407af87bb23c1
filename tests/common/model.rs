//! A shorthand for small models whose ops need no options. For anything more, use `tflite_model` itself.

use tflite_model::{BuiltinOp, Graph, GraphTensor, Op, Subgraph, TensorType};

/// The schema's `TensorType`.
pub mod types {
    pub const F32: u8 = 0;
    pub const F16: u8 = 1;
    pub const I32: u8 = 2;
    pub const U8: u8 = 3;
    pub const I64: u8 = 4;
    pub const STRING: u8 = 5;
    pub const BOOL: u8 = 6;
    pub const I16: u8 = 7;
    pub const C64: u8 = 8;
    pub const I8: u8 = 9;
    pub const F64: u8 = 10;
    pub const C128: u8 = 11;
    pub const U64: u8 = 12;
    pub const U32: u8 = 15;
    pub const U16: u8 = 16;
    pub const BF16: u8 = 18;
}

/// The schema's `BuiltinOperator`.
pub mod ops {
    pub const ADD: i32 = 0;
    pub const DEQUANTIZE: i32 = 6;
    pub const MUL: i32 = 18;
    pub const CUSTOM: i32 = 32;
    pub const GATHER: i32 = 36;
    pub const DIV: i32 = 42;
    pub const EXP: i32 = 47;
    pub const NEG: i32 = 59;
    pub const FLOOR_MOD: i32 = 95;
    pub const QUANTIZE: i32 = 114;
}

#[derive(Clone, Default)]
pub struct Tensor {
    pub name: String,
    pub element_type: u8,
    pub shape: Vec<i32>,
    /// A scale and a zero point.
    pub quantization: Option<(f32, i64)>,
    pub constant: Vec<u8>,
    pub is_variable: bool,
}

pub fn tensor(name: &str, element_type: u8, shape: &[i32]) -> Tensor {
    Tensor { name: name.into(), element_type, shape: shape.into(), ..Tensor::default() }
}

/// Tensors are referred to by index. The signature's keys are the tensors' names.
#[derive(Clone, Default)]
pub struct Model {
    pub tensors: Vec<Tensor>,
    /// Each op's code, inputs and outputs. Options are left at their defaults.
    pub ops: Vec<(i32, Vec<i32>, Vec<i32>)>,
    pub inputs: Vec<i32>,
    pub outputs: Vec<i32>,
    pub without_signature: bool,
}

/// One op, whose last tensor is its output and whose others are the model's inputs.
pub fn one_op(op: i32, tensors: &[Tensor]) -> Model {
    let last = tensors.len() as i32 - 1;
    let (inputs, outputs): (Vec<i32>, _) = ((0..last).collect(), vec![last]);
    Model {
        tensors: tensors.into(),
        ops: vec![(op, inputs.clone(), outputs.clone())],
        inputs,
        outputs,
        without_signature: false,
    }
}

/// `y = -x`, on two floats.
pub fn neg() -> Vec<u8> {
    one_op(ops::NEG, &[tensor("x", types::F32, &[2]), tensor("y", types::F32, &[2])]).build()
}

impl Model {
    pub fn build(&self) -> Vec<u8> {
        self.build_with_custom_op("NoSuchOp")
    }

    /// Gives this name to each op that is `CUSTOM`.
    pub fn build_with_custom_op(&self, name: &str) -> Vec<u8> {
        let mut main = Subgraph {
            tensors: self.tensors.iter().map(Tensor::declare).collect(),
            inputs: unsigned(&self.inputs),
            outputs: unsigned(&self.outputs),
            ..Subgraph::default()
        };
        for (code, inputs, outputs) in &self.ops {
            let op = match BuiltinOp::from_number(*code) {
                BuiltinOp::Custom => Op::custom(name, Vec::new()),
                builtin => Op::new(builtin),
            };
            let inputs = inputs.iter().map(|input| (*input != -1).then_some(*input as usize));
            main.add_op(op, inputs, unsigned(outputs));
        }
        let graph = if self.without_signature {
            Graph { subgraphs: vec![main], signatures: Vec::new(), metadata: Vec::new(), loss: None }
        } else {
            Graph::new(main)
        };
        graph.write().unwrap()
    }
}

impl Tensor {
    fn declare(&self) -> GraphTensor {
        let tensor_type = TensorType::from_number(self.element_type.cast_signed());
        let tensor = GraphTensor {
            data: (!self.constant.is_empty()).then(|| self.constant.clone().into()),
            is_variable: self.is_variable,
            ..GraphTensor::new(&self.name, tensor_type, &unsigned(&self.shape))
        };
        match self.quantization {
            Some((scale, zero_point)) => tensor.quantized(scale, zero_point),
            None => tensor,
        }
    }
}

fn unsigned(numbers: &[i32]) -> Vec<usize> {
    numbers.iter().map(|number| *number as usize).collect()
}
