//! Tiny ONNX models and cases, written field by field.

use std::path::{Path, PathBuf};

use prost::encoding::{bytes, int64};

pub const FLOAT: i64 = 1;
pub const INT64: i64 = 7;
pub const STRING: i64 = 8;
pub const FLOAT8E5M2: i64 = 19;
pub const INT4: i64 = 22;

pub fn field(tag: u32, content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut written = Vec::new();
    bytes::encode(tag, &content.as_ref().to_vec(), &mut written);
    written
}

pub fn number(tag: u32, value: i64) -> Vec<u8> {
    let mut written = Vec::new();
    int64::encode(tag, &value, &mut written);
    written
}

/// A flat tensor. `data` is the fields that hold its elements.
pub fn tensor(data_type: i64, length: i64, data: Vec<u8>) -> Vec<u8> {
    [number(1, length), number(2, data_type), data].concat()
}

pub fn float_bytes(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn floats(values: &[f32]) -> Vec<u8> {
    tensor(FLOAT, values.len() as i64, field(9, float_bytes(values)))
}

pub fn tensor_of(data_type: i64) -> Vec<u8> {
    field(1, number(1, data_type))
}

pub fn sequence_of(item: Vec<u8>) -> Vec<u8> {
    field(4, field(1, item))
}

pub fn optional_of(item: Vec<u8>) -> Vec<u8> {
    field(9, field(1, item))
}

/// `y = op(x)`. `in_node` and `in_graph` are more fields for those two messages.
pub fn model_with(op: &str, x: Vec<u8>, y: Vec<u8>, in_node: Vec<u8>, in_graph: Vec<u8>) -> Vec<u8> {
    let node = field(1, [field(1, "x"), field(2, "y"), field(4, op), in_node].concat());
    let port = |tag, name, kind| field(tag, [field(1, name), field(2, kind)].concat());
    let graph = [node, field(2, "graph"), port(11, "x", x), port(12, "y", y), in_graph].concat();
    [number(1, 10), field(7, graph), field(8, number(2, 21))].concat()
}

pub fn model(op: &str, x: Vec<u8>, y: Vec<u8>) -> Vec<u8> {
    model_with(op, x, y, Vec::new(), Vec::new())
}

pub fn float_model(op: &str) -> Vec<u8> {
    model(op, tensor_of(FLOAT), tensor_of(FLOAT))
}

pub fn cast(from: i64, to: i64) -> Vec<u8> {
    let attribute = field(5, [field(1, "to"), number(3, to), number(20, 2)].concat());
    model_with("Cast", tensor_of(from), tensor_of(to), attribute, Vec::new())
}

/// A `.npy` file with one row of floats.
pub fn npy(descr: &str, row: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': (1, {}), }}\n", row.len());
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &float_bytes(row)]
        .concat()
}

#[derive(Clone, Default)]
pub struct Files(pub Vec<(String, Vec<u8>)>);

impl Files {
    pub fn file(mut self, name: &str, content: impl Into<Vec<u8>>) -> Self {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.into(), content.into()));
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.retain(|(other, _)| other != name);
        self
    }

    pub fn data_set(self, case: &str, number: usize, input: Vec<u8>, output: Vec<u8>) -> Self {
        self.file(&format!("{case}/test_data_set_{number}/input_0.pb"), input)
            .file(&format!("{case}/test_data_set_{number}/output_0.pb"), output)
    }

    pub fn case(self, name: &str, model: Vec<u8>, input: Vec<u8>, output: Vec<u8>) -> Self {
        self.file(&format!("{name}/model.onnx"), model).data_set(name, 0, input, output)
    }

    /// A case that negates 1 and 2, and expects -1 and `second`.
    pub fn neg(self, name: &str, second: f32) -> Self {
        self.case(name, float_model("Neg"), floats(&[1.0, 2.0]), floats(&[-1.0, second]))
    }

    pub fn zipped(&self) -> Vec<u8> {
        crate::common::zip_bytes(&self.0, Default::default())
    }

    pub fn write(&self, folder: &Path) -> PathBuf {
        for (name, content) in &self.0 {
            std::fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
            std::fs::write(folder.join(name), content).unwrap();
        }
        folder.into()
    }
}
