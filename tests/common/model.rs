//! Builds small `.tflite` models, so that tests need neither TensorFlow nor stored binaries.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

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

type Table = WIPOffset<TableFinishedWIPOffset>;

enum Field {
    Byte(u8),
    Int(i32),
    Offset(u32),
}

fn table(builder: &mut FlatBufferBuilder, fields: &[(u16, Field)]) -> Table {
    let start = builder.start_table();
    for (slot, field) in fields {
        let at = 4 + 2 * slot;
        match *field {
            Field::Byte(value) => builder.push_slot_always(at, value),
            Field::Int(value) => builder.push_slot_always(at, value),
            Field::Offset(value) => builder.push_slot_always(at, Table::new(value)),
        }
    }
    builder.end_table(start)
}

fn vector<T>(builder: &mut FlatBufferBuilder, items: &[T]) -> Field
where
    T: flatbuffers::Push<Output: 'static> + 'static,
{
    Field::Offset(builder.create_vector(items).value())
}

fn string(builder: &mut FlatBufferBuilder, text: &str) -> Field {
    Field::Offset(builder.create_string(text).value())
}

impl Model {
    pub fn build(&self) -> Vec<u8> {
        self.build_with_custom_op("NoSuchOp")
    }

    /// Gives this name to each op that is `CUSTOM`.
    pub fn build_with_custom_op(&self, name: &str) -> Vec<u8> {
        let b = &mut FlatBufferBuilder::new();
        let (mut buffers, mut tensors) = (vec![table(b, &[])], Vec::new());
        for tensor in &self.tensors {
            let mut fields = vec![
                (0, vector(b, &tensor.shape)),
                (1, Field::Byte(tensor.element_type)),
                (3, string(b, &tensor.name)),
            ];
            fields.push((5, Field::Byte(tensor.is_variable.into())));
            if !tensor.constant.is_empty() {
                fields.push((2, Field::Int(buffers.len() as i32)));
                let data = vector(b, &tensor.constant);
                buffers.push(table(b, &[(0, data)]));
            }
            if let Some((scale, zero_point)) = tensor.quantization {
                let parameters = [(2, vector(b, &[scale])), (3, vector(b, &[zero_point]))];
                fields.push((4, Field::Offset(table(b, &parameters).value())));
            }
            tensors.push(table(b, &fields));
        }
        let (mut codes, mut operators) = (Vec::new(), Vec::new());
        for (index, (op, inputs, outputs)) in self.ops.iter().enumerate() {
            let mut fields = vec![(0, Field::Byte((*op).min(127) as u8)), (3, Field::Int(*op))];
            fields.extend((*op == ops::CUSTOM).then(|| (1, string(b, name))));
            codes.push(table(b, &fields));
            let fields = [(0, Field::Int(index as i32)), (1, vector(b, inputs)), (2, vector(b, outputs))];
            operators.push(table(b, &fields));
        }
        let fields = [
            (0, vector(b, &tensors)),
            (1, vector(b, &self.inputs)),
            (2, vector(b, &self.outputs)),
            (3, vector(b, &operators)),
        ];
        let subgraph = table(b, &fields);
        let signatures: Vec<Table> =
            (!self.without_signature).then(|| self.signature(b)).into_iter().collect();
        let fields = [
            (0, Field::Int(3)),
            (1, vector(b, &codes)),
            (2, vector(b, &[subgraph])),
            (4, vector(b, &buffers)),
            (7, vector(b, &signatures)),
        ];
        let root = table(b, &fields);
        b.finish(root, Some("TFL3"));
        b.finished_data().to_vec()
    }

    fn signature(&self, b: &mut FlatBufferBuilder) -> Table {
        let mut keys = |tensors: &[i32]| {
            let key = |index: &i32| {
                let name = string(b, &self.tensors[*index as usize].name);
                table(b, &[(0, name), (1, Field::Int(*index))])
            };
            let keys: Vec<Table> = tensors.iter().map(key).collect();
            vector(b, &keys)
        };
        let (inputs, outputs) = (keys(&self.inputs), keys(&self.outputs));
        let key = string(b, "serving_default");
        table(b, &[(0, inputs), (1, outputs), (2, key)])
    }
}
