//! A model's bytes, and what it says of its inputs and outputs.

use std::collections::HashSet;

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;

use super::{external, proto, value};
use crate::cases::Limits;
use crate::cases::onnx::folder::Folder;
use crate::tensor::{ElementType, Tensor, Value, element_count, onnx_codes};
use crate::util::text::{counted, excerpt};

pub struct Model {
    pub bytes: Bytes,
    /// Those that are not initializers, which are the ones that a case feeds.
    pub inputs: Vec<proto::ValueInfo>,
    pub outputs: Vec<proto::ValueInfo>,
}

impl Model {
    /// An error is written to follow the file's name.
    pub fn parse(bytes: Bytes, folder: &Folder) -> Result<Self> {
        let model: proto::Model = proto::decode(bytes.clone(), "model")?;
        let mut graph = model.graph.context("has no graph; save or copy it again")?;
        let sparse = graph.sparse_initializers.iter().filter_map(|sparse| sparse.values.as_ref());
        let initialized: HashSet<&Bytes> =
            graph.initializers.iter().chain(sparse).map(|one| &one.name).collect();
        graph.inputs.retain(|input| !initialized.contains(&input.name));
        Ok(Self { bytes: external::inline(bytes, folder)?, inputs: graph.inputs, outputs: graph.outputs })
    }

    /// A runtime would refuse such inputs too, but as an `error`, which a known bug can excuse.
    /// An error is written to follow the data set's name.
    pub fn check_inputs(&self, values: &[Value]) -> Result<()> {
        let left_out = self.inputs.get(values.len()..);
        if !left_out.is_some_and(|inputs| inputs.iter().all(|input| input.kind.optional.is_some())) {
            let given = counted(values.len(), "input");
            bail!("has {given}, and the model takes {}", self.inputs.len());
        }
        for (input, value) in self.inputs.iter().zip(values) {
            let wanted =
                input.kind.tensor.as_ref().and_then(|tensor| onnx_codes::element_type(tensor.data_type));
            if let (Some(wanted), Some(given)) = (wanted, value.as_tensor().map(Tensor::element_type))
                && given != wanted
            {
                bail!("gives {given} for the {wanted} input {}", excerpt(&input.name));
            }
        }
        Ok(())
    }

    /// What a light model is fed: `arange(n) / n` as float32, unknown dimensions being 1.
    pub fn ramp_inputs(&self, limits: Limits) -> Result<Vec<Value>> {
        let ramp = |input: &proto::ValueInfo| {
            let dimensions = input.kind.tensor.iter().flat_map(|tensor| &tensor.shape.dimensions);
            let sizes = dimensions.map(|dimension| dimension.size.unwrap_or(1));
            let shape = value::shape(ElementType::F32, sizes, limits)
                .map_err(|why| anyhow!("the input {} {why:#}", excerpt(&input.name)))?;
            let count = element_count(&shape).unwrap_or_default();
            let numbers = (0..count).flat_map(|index| ((index as f64 / count as f64) as f32).to_le_bytes());
            Tensor::new(ElementType::F32, shape, numbers.collect::<Vec<u8>>()).map(Value::Tensor)
        };
        self.inputs.iter().map(ramp).collect()
    }
}
