//! Turns a [`Graph`] into a file. A model gives the same bytes on every architecture.

use foldhash::HashMap;

use super::flatbuffer::{Builder, MAX_SIZE, Offset, Slot, TableBuilder};
use super::numbering::Numbering;
use super::schema::file::{
    BUFFER, IDENTIFIER, METADATA, MODEL, OPERATOR, OPERATOR_CODE, SIGNATURE, SUBGRAPH, TENSOR, TENSOR_MAP,
    VERSION,
};
use super::{BuiltinOp, Graph, GraphTensor, Op, Signature, Subgraph, WriteError};

type Result<T> = std::result::Result<T, WriteError>;

/// Kernels read constants in place, and need them on this boundary.
const ALIGNMENT: usize = 16;
/// Vector kernels may read this far past the end of a constant.
const SPARE_BYTES: usize = 16;

/// Where a file keeps its constants and custom options.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataPlacement {
    /// Every runtime reads this form, but the file must stay below 2 GB.
    Inline,
    AfterFlatbuffer,
}

impl Graph {
    /// Writes the model, with its data inline unless that would not fit.
    ///
    /// Indices are written as they are, even if they are out of range. It is the reader that checks them.
    pub fn write(&self) -> Result<Vec<u8>> {
        match self.write_with(DataPlacement::Inline) {
            Err(WriteError::TooLarge) => self.write_with(DataPlacement::AfterFlatbuffer),
            written => written,
        }
    }

    pub fn write_with(&self, placement: DataPlacement) -> Result<Vec<u8>> {
        let appended_from = match placement {
            DataPlacement::Inline => None,
            // The data's offsets depend on the flatbuffer's size, which a first pass measures.
            DataPlacement::AfterFlatbuffer => Some(Writer::new(Some(0)).model(self)?.0.len()),
        };
        let (mut file, data) = Writer::new(appended_from).model(self)?;
        data.append_to(&mut file)?;
        Ok(file)
    }
}

/// Writes a model that has no ops, but lists one op code. A runtime loads it exactly when it has that op.
pub fn model_listing(code: BuiltinOp, version: i32) -> Vec<u8> {
    let mut writer = Writer::new(None);
    writer.op_codes.index_of((code, version, None));
    let empty = Graph { signatures: Vec::new(), ..Graph::new(Subgraph::default()) };
    writer.model(&empty).expect("an empty model can be written").0
}

/// An op's code, version and custom name.
type OpCode<'a> = (BuiltinOp, i32, Option<&'a str>);

struct Writer<'a> {
    builder: Builder,
    op_codes: Numbering<OpCode<'a>>,
    /// The contents of the file's buffers.
    constants: Vec<&'a [u8]>,
    /// Each constant's buffer, by its address. Tensors share a buffer exactly when they share their data.
    buffer_at: HashMap<*const [u8], usize>,
    data: DataWriter<'a>,
}

impl<'a> Writer<'a> {
    fn new(appended_from: Option<usize>) -> Self {
        Self {
            builder: Builder::default(),
            op_codes: Numbering::default(),
            // Buffer 0 stands for no data.
            constants: vec![&[]],
            buffer_at: HashMap::default(),
            data: DataWriter { next_offset: appended_from.map(|start| start as u64), appended: Vec::new() },
        }
    }

    /// Returns the flatbuffer, and the data that is to follow it.
    fn model(mut self, graph: &'a Graph) -> Result<(Vec<u8>, DataWriter<'a>)> {
        if let Some(loss) = graph.loss {
            return Err(WriteError::Model(loss));
        }
        if self.data.next_offset.is_none() {
            self.builder = Builder::with_capacity(likely_size(graph));
        }
        // What is written first ends the file, so the subgraphs are the spare bytes after inline constants.
        let subgraphs =
            graph.subgraphs.iter().map(|subgraph| self.subgraph(subgraph)).collect::<Result<Vec<_>>>()?;
        let mut buffers = self.constant_buffers()?;
        let Self { mut builder, op_codes, data, .. } = self;
        let op_codes = Vec::from_iter(op_codes.items.iter().map(|code| write_op_code(&mut builder, *code)));
        let signatures =
            Vec::from_iter(graph.signatures.iter().map(|signature| write_signature(&mut builder, signature)));

        let mut metadata = Vec::new();
        for entry in &graph.metadata {
            let mut table = builder.table();
            table.set(METADATA.name, &entry.name);
            table.set(METADATA.buffer, &(buffers.len() as u32));
            metadata.push(table.finish());
            // The runtime looks for metadata only inside the flatbuffer.
            let mut buffer = builder.table();
            buffer.set_bytes(BUFFER.data, &entry.data, ALIGNMENT);
            buffers.push(buffer.finish());
        }

        let mut table = builder.table();
        table.set(MODEL.version, &VERSION);
        table.set_list(MODEL.operator_codes, &op_codes);
        table.set_list(MODEL.subgraphs, &subgraphs);
        table.set_list(MODEL.buffers, &buffers);
        table.set_list(MODEL.metadata, &metadata);
        table.set_list(MODEL.signature_defs, &signatures);
        let root = table.finish();
        Ok((builder.finish(root, IDENTIFIER, ALIGNMENT).ok_or(WriteError::TooLarge)?, data))
    }

    fn subgraph(&mut self, subgraph: &'a Subgraph) -> Result<Offset> {
        if let Some(loss) = subgraph.loss {
            return Err(WriteError::Model(loss));
        }
        let tensors = subgraph.tensors.iter().enumerate().map(|(index, tensor)| self.tensor(index, tensor));
        let tensors = tensors.collect::<Result<Vec<_>>>()?;
        let ops = subgraph.ops.iter().enumerate().map(|(index, op)| self.op(index, op));
        let ops = ops.collect::<Result<Vec<_>>>()?;

        let mut table = self.builder.table();
        table.set_list(SUBGRAPH.tensors, &tensors);
        table.set(SUBGRAPH.inputs, &narrowed(&subgraph.inputs)?);
        table.set(SUBGRAPH.outputs, &narrowed(&subgraph.outputs)?);
        table.set_list(SUBGRAPH.operators, &ops);
        table.set_unless_default(SUBGRAPH.name, &subgraph.name);
        Ok(table.finish())
    }

    fn tensor(&mut self, index: usize, tensor: &'a GraphTensor) -> Result<Offset> {
        if let Some(loss) = tensor.loss {
            return Err(WriteError::Tensor { index, loss });
        }
        let buffer = match tensor.data.as_deref() {
            None | Some([]) => 0,
            Some(data) => *self.buffer_at.entry(data).or_insert_with(|| {
                self.constants.push(data);
                self.constants.len() - 1
            }),
        };

        let mut table = self.builder.table();
        table.set(TENSOR.name, &tensor.name);
        table.set(TENSOR.r#type, &tensor.tensor_type);
        table.set(TENSOR.shape, &narrowed(&tensor.shape)?);
        table.set_unless_default(TENSOR.shape_signature, &tensor.shape_signature);
        table.set_unless_default(TENSOR.has_rank, &tensor.has_rank);
        table.set_unless_default(TENSOR.buffer, &(buffer as u32));
        table.set_unless_default(TENSOR.is_variable, &tensor.is_variable);
        table.set(TENSOR.quantization, &tensor.quantization);
        table.set(TENSOR.sparsity, &tensor.sparsity);
        table.set_unless_default(TENSOR.variant_tensors, &tensor.variant_tensors);
        Ok(table.finish())
    }

    fn op(&mut self, index: usize, op: &'a Op) -> Result<Offset> {
        if let Some(loss) = op.loss {
            return Err(WriteError::Op { index, loss });
        }
        let op_code = self.op_codes.index_of((op.code, op.version, op.custom_name.as_deref()));
        let inputs = op.inputs.iter().map(|input| input.map_or(Ok(-1), narrow)).collect::<Result<_>>()?;

        let mut table = self.builder.table();
        table.set(OPERATOR.opcode_index, &(op_code as u32));
        table.set(OPERATOR.inputs, &inputs);
        table.set(OPERATOR.outputs, &narrowed(&op.outputs)?);
        table.set_unless_default(OPERATOR.intermediates, &narrowed(&op.intermediates)?);
        table.set_unless_default(OPERATOR.mutating_variable_inputs, &op.mutating_variable_inputs);
        op.builtin_options.write(&mut table);
        let range = [OPERATOR.large_custom_options_offset, OPERATOR.large_custom_options_size];
        self.data.place(&op.custom_options, &mut table, OPERATOR.custom_options, range);
        table.set_unless_default(OPERATOR.custom_options_format, &op.custom_options_format);
        Ok(table.finish())
    }

    fn constant_buffers(&mut self) -> Result<Vec<Offset>> {
        // Finding this out now saves copying two gigabytes in vain.
        let total: u64 = self.constants.iter().map(|data| data.len() as u64).sum();
        if self.data.next_offset.is_none() && total > MAX_SIZE as u64 {
            return Err(WriteError::TooLarge);
        }
        let buffers = self.constants.iter().map(|data| {
            let mut table = self.builder.table();
            self.data.place(data, &mut table, BUFFER.data, [BUFFER.offset, BUFFER.size]);
            table.finish()
        });
        Ok(buffers.collect())
    }
}

/// A little more than a file with inline data takes.
fn likely_size(graph: &Graph) -> usize {
    const TABLE: usize = 256;
    let of_tensor = |tensor: &GraphTensor| {
        let scales = tensor.quantization.as_ref().map_or(0, |parameters| parameters.scale.len());
        TABLE + tensor.name.len() + 20 * scales + tensor.data.as_ref().map_or(0, |data| data.len())
    };
    let tensors = graph.subgraphs.iter().flat_map(|subgraph| &subgraph.tensors).map(of_tensor);
    tensors.chain(graph.ops().map(|op| TABLE + op.custom_options.len())).fold(TABLE, usize::saturating_add)
}

fn write_op_code(builder: &mut Builder, (code, version, custom_name): OpCode) -> Offset {
    let mut table = builder.table();
    // Older runtimes read only the one-byte field, where 127 stands for every greater code.
    table.set(OPERATOR_CODE.deprecated_builtin_code, &i8::try_from(code.number()).unwrap_or(i8::MAX));
    table.set(OPERATOR_CODE.builtin_code, &code);
    table.set(OPERATOR_CODE.version, &version);
    table.set_unless_default(OPERATOR_CODE.custom_code, &custom_name.unwrap_or_default().into());
    table.finish()
}

fn write_signature(builder: &mut Builder, signature: &Signature) -> Offset {
    let [inputs, outputs] = [&signature.inputs, &signature.outputs].map(|ports| {
        Vec::from_iter(ports.iter().map(|(key, tensor)| {
            let mut table = builder.table();
            table.set(TENSOR_MAP.name, key);
            table.set(TENSOR_MAP.tensor_index, &(*tensor as u32));
            table.finish()
        }))
    });
    let mut table = builder.table();
    table.set_list(SIGNATURE.inputs, &inputs);
    table.set_list(SIGNATURE.outputs, &outputs);
    table.set(SIGNATURE.signature_key, &signature.key);
    table.set(SIGNATURE.subgraph_index, &(signature.subgraph as u32));
    table.finish()
}

/// Converts a size or an index to the file's 32 bits. A negative number that a test has cast to `usize`, to
/// build a bad model, stays negative.
fn narrow(number: usize) -> Result<i32> {
    i32::try_from(number.cast_signed()).map_err(|_| WriteError::TooLarge)
}

fn narrowed(numbers: &[usize]) -> Result<Vec<i32>> {
    numbers.iter().copied().map(narrow).collect()
}

/// Puts constants and custom options inside the flatbuffer, or sets them aside to follow it.
struct DataWriter<'a> {
    /// Where in the file the next piece will start. `None` if data is stored inline.
    next_offset: Option<u64>,
    appended: Vec<&'a [u8]>,
}

impl<'a> DataWriter<'a> {
    fn place(
        &mut self,
        data: &'a [u8],
        table: &mut TableBuilder,
        inline: Slot<Vec<u8>>,
        [offset, size]: [Slot<u64>; 2],
    ) {
        match &mut self.next_offset {
            _ if data.is_empty() => {}
            None => table.set_bytes(inline, data, ALIGNMENT),
            Some(next_offset) => {
                table.set(offset, next_offset);
                table.set(size, &(data.len() as u64));
                *next_offset += data.len().next_multiple_of(ALIGNMENT) as u64;
                self.appended.push(data);
            }
        }
    }

    fn append_to(self, file: &mut Vec<u8>) -> Result<()> {
        let Some(end) = self.next_offset else { return Ok(()) };
        let size = usize::try_from(end + SPARE_BYTES as u64).map_err(|_| WriteError::TooLarge)?;
        file.try_reserve_exact(size - file.len()).map_err(|_| WriteError::TooLarge)?;
        for data in self.appended {
            file.extend_from_slice(data);
            file.resize(file.len().next_multiple_of(ALIGNMENT), 0);
        }
        file.resize(size, 0);
        Ok(())
    }
}
