//! `runner diff` and `runner record`, on the real library.

mod files;
mod int16;
mod limits;
mod localize;
mod memory;
pub mod net;
mod real_models;
pub mod record;
mod saved;
mod sides;

use std::io::Read;
use std::path::Path;
use std::process::Command;

use crate::common::model::{Model, Tensor, ops, tensor, types};

/// A folder to run commands in.
pub struct Folder(pub tempfile::TempDir);

impl Folder {
    /// With the model as `m.tflite`.
    pub fn with(model: &Model) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("m.tflite", &model.build());
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, content: &[u8]) {
        std::fs::write(self.path().join(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path().join(name)).unwrap()
    }

    /// The first entry of a zip whose name has this ending.
    pub fn entry(&self, zip: &str, ending: &str) -> Vec<u8> {
        let mut zip = zip::ZipArchive::new(std::io::Cursor::new(self.read(zip))).unwrap();
        let index =
            (0..zip.len()).find(|index| zip.by_index(*index).unwrap().name().unwrap().ends_with(ending));
        let mut content = Vec::new();
        zip.by_index(index.unwrap()).unwrap().read_to_end(&mut content).unwrap();
        content
    }

    pub fn runner(&self, words: &str) -> Command {
        let mut command = crate::common::runner();
        command.current_dir(self.path()).args(words.split(' '));
        command
    }
}

fn floats(name: &str, shape: &[i32]) -> Tensor {
    tensor(name, types::F32, shape)
}

const WIDTH: i32 = 512;

/// Op `i` adds weights of its own to tensor `t{i}`, which makes `t{i+1}`. Weights follow the activations.
fn chain(length: i32, like: &Tensor, weights: impl Fn(i32) -> Vec<u8>) -> Model {
    let named = |name: String| Tensor { name, shape: vec![WIDTH], ..like.clone() };
    let activations = (0..=length).map(|i| named(format!("t{i}")));
    let weights = (0..length).map(|i| Tensor { constant: weights(i), ..named(format!("w{i}")) });
    Model {
        tensors: activations.chain(weights).collect(),
        ops: (0..length).map(|i| (ops::ADD, vec![i, length + 1 + i], vec![i + 1])).collect(),
        inputs: vec![0],
        outputs: vec![length],
        without_signature: true,
    }
}

pub fn float_chain(length: i32) -> Model {
    let weights = |op| (0..WIDTH).flat_map(|i| (((i + op) % 7 - 3) as f32 / 16.0).to_le_bytes()).collect();
    chain(length, &floats("", &[]), weights)
}

pub fn int8_chain(length: i32) -> Model {
    let like = Tensor { quantization: Some((0.1, 0)), ..tensor("", types::I8, &[]) };
    chain(length, &like, |op| (0..WIDTH).map(|i| ((i + op) % 3 - 1) as u8).collect())
}

fn message(case: &serde_json::Value) -> &str {
    case["message"].as_str().unwrap()
}
