//! Short ways to build models.

use bytes::Bytes;

use super::graph::DEFAULT_SIGNATURE;
use super::{
    BlockwiseQuantization, BuiltinOp, Graph, GraphTensor, Op, OptionsTable, QuantizationParameters,
    Signature, Subgraph, TensorType,
};

impl Graph {
    /// Makes a model of one subgraph, with a default signature whose keys are the tensors' names.
    pub fn new(main: Subgraph) -> Self {
        let signatures = vec![Signature::new(DEFAULT_SIGNATURE, 0, &main)];
        Self { subgraphs: vec![main], signatures, metadata: Vec::new(), loss: None }
    }

    /// Makes a model of one op. Those of its inputs that are neither constants nor variables become the
    /// model's inputs. To leave out an optional input, pass `Option`s.
    pub fn single_op(
        op: Op,
        inputs: impl IntoIterator<Item: Into<Option<GraphTensor>>>,
        outputs: impl IntoIterator<Item = GraphTensor>,
    ) -> Self {
        let mut main = Subgraph::default();
        let inputs = Vec::from_iter(inputs.into_iter().map(|input| {
            let tensor: GraphTensor = input.into()?;
            let is_fed = !tensor.is_constant() && !tensor.is_variable;
            Some(if is_fed { main.add_input(tensor) } else { main.add_tensor(tensor) })
        }));
        let outputs = Vec::from_iter(outputs.into_iter().map(|output| main.add_output(output)));
        main.add_op(op, inputs, outputs);
        Self::new(main)
    }
}

impl Signature {
    /// Makes a signature for the subgraph with this index. Its keys are the tensors' names.
    pub fn new(key: &str, index: usize, subgraph: &Subgraph) -> Self {
        let [inputs, outputs] = [&subgraph.inputs, &subgraph.outputs]
            .map(|ports| ports.iter().map(|port| (subgraph.tensors[*port].name.clone(), *port)).collect());
        Self { key: key.into(), subgraph: index, inputs, outputs }
    }
}

impl Subgraph {
    /// Returns the new tensor's index, as `add_input` and `add_output` do.
    pub fn add_tensor(&mut self, tensor: GraphTensor) -> usize {
        self.tensors.push(tensor);
        self.tensors.len() - 1
    }

    pub fn add_input(&mut self, tensor: GraphTensor) -> usize {
        let index = self.add_tensor(tensor);
        self.inputs.push(index);
        index
    }

    pub fn add_output(&mut self, tensor: GraphTensor) -> usize {
        let index = self.add_tensor(tensor);
        self.outputs.push(index);
        index
    }

    /// Connects an op to tensors, and runs it after the ops so far. To leave out an input, pass `Option`s.
    pub fn add_op(
        &mut self,
        op: Op,
        inputs: impl IntoIterator<Item: Into<Option<usize>>>,
        outputs: impl IntoIterator<Item = usize>,
    ) {
        let inputs = inputs.into_iter().map(Into::into).collect();
        self.ops.push(Op { inputs, outputs: outputs.into_iter().collect(), ..op });
    }
}

impl Op {
    /// Makes version 1 of an op, with no options and no tensors yet.
    pub fn new(code: BuiltinOp) -> Self {
        Self {
            code,
            version: 1,
            inputs: Vec::new(),
            outputs: Vec::new(),
            intermediates: Vec::new(),
            mutating_variable_inputs: Vec::new(),
            builtin_options: Default::default(),
            custom_name: None,
            custom_options: Bytes::new(),
            custom_options_format: Default::default(),
            loss: None,
        }
    }

    pub fn custom(name: &str, options: impl Into<Bytes>) -> Self {
        Self {
            custom_name: Some(name.into()),
            custom_options: options.into(),
            ..Self::new(BuiltinOp::Custom)
        }
    }

    pub fn with_version(self, version: i32) -> Self {
        Self { version, ..self }
    }

    pub fn with_options(mut self, options: impl OptionsTable) -> Self {
        self.set_options(options);
        self
    }
}

impl GraphTensor {
    pub fn new(name: &str, tensor_type: TensorType, shape: &[usize]) -> Self {
        Self { name: name.into(), tensor_type, shape: shape.into(), has_rank: true, ..Self::default() }
    }

    /// Makes a constant whose type is that of its values.
    pub fn constant<T: Constant>(name: &str, shape: &[usize], values: &[T]) -> Self {
        Self::new(name, T::TYPE, shape).with_data(Vec::from_iter(values.iter().flat_map(T::stored_bytes)))
    }

    /// Makes the tensor a constant with these bytes. This serves for packed types and strings.
    ///
    /// A file cannot tell a constant with no bytes from a tensor that is not constant.
    pub fn with_data(self, data: impl Into<Bytes>) -> Self {
        Self { data: Some(data.into()), ..self }
    }

    pub fn variable(self) -> Self {
        Self { is_variable: true, ..self }
    }

    pub fn quantized(self, scale: f32, zero_point: i64) -> Self {
        let (scale, zero_point) = (vec![scale], vec![zero_point]);
        self.with_quantization(QuantizationParameters { scale, zero_point, ..Default::default() })
    }

    /// Gives each channel along `axis` its own scale, and a zero point of 0.
    pub fn quantized_per_channel(self, axis: usize, scales: &[f32]) -> Self {
        self.with_quantization(QuantizationParameters {
            scale: scales.into(),
            zero_point: vec![0; scales.len()],
            quantized_dimension: axis as i32,
            ..Default::default()
        })
    }

    /// Gives each block of `block_size` values its own scale, from the tensor with the index `scales`.
    pub fn quantized_blockwise(self, block_size: i32, scales: usize) -> Self {
        let blocks =
            BlockwiseQuantization { scales: Some(scales), zero_points: None, block_size, block_shape: None };
        self.with_quantization(QuantizationParameters { details: blocks.into(), ..Default::default() })
    }

    pub fn with_quantization(self, parameters: QuantizationParameters) -> Self {
        Self { quantization: Some(Box::new(parameters)), ..self }
    }
}

/// A Rust type that the values of a constant can have.
pub trait Constant {
    const TYPE: TensorType;

    fn stored_bytes(&self) -> impl IntoIterator<Item = u8>;
}

macro_rules! constants {
    ($($type:ty => $tensor_type:ident),*) => {$(
        impl Constant for $type {
            const TYPE: TensorType = TensorType::$tensor_type;

            fn stored_bytes(&self) -> impl IntoIterator<Item = u8> {
                self.to_le_bytes()
            }
        }
    )*};
}

constants! {
    half::f16 => Float16, half::bf16 => Bfloat16, f32 => Float32, f64 => Float64, i8 => Int8, i16 => Int16,
    i32 => Int32, i64 => Int64, u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64
}

impl Constant for bool {
    const TYPE: TensorType = TensorType::Bool;

    fn stored_bytes(&self) -> impl IntoIterator<Item = u8> {
        [u8::from(*self)]
    }
}
