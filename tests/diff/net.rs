//! Builds models of several ops.

use tflite_model::*;

#[derive(Default)]
pub struct Net(pub Subgraph);

pub fn floats(shape: &[usize]) -> GraphTensor {
    GraphTensor::new("", TensorType::Float32, shape)
}

/// An op with its options, or just its code.
pub trait IntoOp {
    fn into_op(self) -> Op;
}

impl IntoOp for Op {
    fn into_op(self) -> Op {
        self
    }
}

impl IntoOp for BuiltinOp {
    fn into_op(self) -> Op {
        Op::new(self)
    }
}

impl Net {
    pub fn tensor(&mut self, tensor: GraphTensor) -> usize {
        self.0.add_tensor(GraphTensor { name: format!("t{}", self.0.tensors.len()), ..tensor })
    }

    pub fn input(&mut self, tensor: GraphTensor) -> usize {
        let input = self.tensor(tensor);
        self.0.inputs.push(input);
        input
    }

    pub fn constant<T: Constant>(&mut self, shape: &[usize], values: &[T]) -> usize {
        self.tensor(GraphTensor::constant("", shape, values))
    }

    pub fn op(&mut self, op: impl IntoOp, inputs: &[usize], result: GraphTensor) -> usize {
        let result = self.tensor(result);
        self.0.add_op(op.into_op(), inputs.iter().copied(), [result]);
        result
    }

    /// A dense layer with fixed weights, from a row of `depth`.
    pub fn dense(&mut self, x: usize, depth: usize, units: usize) -> usize {
        let values = Vec::from_iter((0..depth * units).map(|at| (at as f32 * 0.7).sin() / 4.0));
        let (weights, bias) =
            (self.constant(&[units, depth], &values), self.constant(&[units], &vec![0.1f32; units]));
        self.op(BuiltinOp::FullyConnected, &[x, weights, bias], floats(&[1, units]))
    }

    /// XNNPACK is wrong when one TRANSPOSE feeds both operands of a BATCH_MATMUL. `x` is 1x4x4x3.
    pub fn transposed_square(&mut self, x: usize) -> usize {
        let order = self.constant(&[4], &[0, 3, 1, 2]);
        let turned = self.op(BuiltinOp::Transpose, &[x, order], floats(&[1, 3, 4, 4]));
        let product = Op::new(BuiltinOp::BatchMatMul).with_options(BatchMatMulOptions::default());
        self.op(product, &[turned, turned], floats(&[1, 3, 4, 4]))
    }

    pub fn ending_in(self, outputs: &[usize]) -> Subgraph {
        Subgraph { outputs: outputs.into(), ..self.0 }
    }

    pub fn build(self, outputs: &[usize]) -> Vec<u8> {
        Graph::new(self.ending_in(outputs)).write().unwrap()
    }
}

/// A subgraph on which XNNPACK is wrong, or one on which it is right.
pub fn subgraph(is_faulty: bool) -> Subgraph {
    let mut net = Net::default();
    let x = net.input(floats(&[1, 4, 4, 3]));
    let y = if is_faulty {
        net.transposed_square(x)
    } else {
        net.op(BuiltinOp::Tanh, &[x], floats(&[1, 4, 4, 3]))
    };
    net.ending_in(&[y])
}
