//! Writes a new model from some ops of another, with only the tensors, weights and subgraphs that they use.

use std::collections::{BTreeMap, HashMap};

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

use super::graph::DEFAULT_SIGNATURE;
use super::options::Options;
use super::table::{Buffer, Table};

type Offset = WIPOffset<TableFinishedWIPOffset>;
type Result<T> = std::result::Result<T, String>;

/// Kernels read weights in place, and need them on this boundary.
const ALIGNMENT: usize = 16;
/// The one piece of metadata that changes what is computed. Others may refer to ops that are gone.
const KEPT_METADATA: &str = "reduced_precision_support";

/// How one slot of a table is carried over.
#[derive(Clone, Copy)]
enum Slot {
    Byte,
    Word,
    /// A vector with elements of this many bytes. Strings are vectors of one.
    Vector(usize),
    Child(Layout),
    Children(Layout),
    /// A table whose layout the tag in the slot before picks, counting from 1.
    Union(&'static [Layout]),
    Tensor,
    Tensors,
    Weights,
    OpCode,
    /// The options in the first or second union.
    Options(usize),
    CustomOptions,
    Dropped,
}
type Layout = &'static [Slot];

use Slot::{Byte, Child, Children, Dropped, Union, Vector, Word};

const OP_CODE: Layout = &[Byte, Vector(1), Word, Word];
#[rustfmt::skip]
const OPERATOR: Layout = &[
    Slot::OpCode, Slot::Tensors, Slot::Tensors, Byte, Slot::Options(0), Slot::CustomOptions, Byte, Vector(1),
    Slot::Tensors, Dropped, Dropped, Byte, Slot::Options(1), Dropped,
];
#[rustfmt::skip]
const TENSOR: Layout = &[
    Vector(4), Byte, Slot::Weights, Vector(1), Child(QUANTIZATION), Byte, Child(SPARSITY), Vector(4), Byte,
    Children(&[Vector(4), Byte, Byte]), Dropped,
];
const EXTERNAL_BUFFER_SLOT: usize = 10;
const QUANTIZATION: Layout = &[Vector(4), Vector(4), Vector(4), Vector(8), Byte, Union(DETAILS), Word];
const DETAILS: &[Layout] =
    &[&[Vector(1)], &[Slot::Tensor, Slot::Tensor, Word], &[Slot::Tensor, Slot::Tensor, Word, Vector(4)]];
const SPARSITY: Layout =
    &[Vector(4), Vector(4), Children(&[Byte, Word, Byte, Union(INDICES), Byte, Union(INDICES)])];
const INDICES: &[Layout] = &[&[Vector(4)], &[Vector(2)], &[Vector(1)]];

enum Field {
    Byte(u8),
    Word(i32),
    Offset(Offset),
}

/// The old indices of the things that are kept, in their new order.
#[derive(Default)]
struct Numbering {
    kept: Vec<usize>,
    new: HashMap<usize, i32>,
}

impl Numbering {
    fn keep(&mut self, old: usize) -> i32 {
        *self.new.entry(old).or_insert_with(|| {
            self.kept.push(old);
            self.kept.len() as i32 - 1
        })
    }
}

struct Rebuilder<'a> {
    builder: FlatBufferBuilder<'a>,
    op_codes: Numbering,
    buffers: Numbering,
    /// Of the subgraph at hand.
    tensors: Numbering,
    /// The subgraphs that ops call, which keep their numbers.
    called: Numbering,
    subgraph_count: usize,
}

fn intact<T>(read: Option<T>) -> Result<T> {
    read.ok_or_else(|| "the model is damaged".into())
}

/// The signature's key for a tensor, by its index in the first model.
pub fn port_key(tensor: usize) -> String {
    format!("tensor_{tensor}")
}

/// All indices are of the main subgraph. The error says what could not be carried over.
pub fn rebuild(model: &[u8], ops: &[usize], inputs: &[usize], outputs: &[usize]) -> Result<Vec<u8>> {
    let buffer = Buffer::new(model);
    let root = intact(buffer.root())?;
    let subgraphs = intact(root.list(2, Some))?;
    let mut new = Rebuilder {
        builder: FlatBufferBuilder::new(),
        op_codes: Numbering::default(),
        buffers: Numbering::default(),
        tensors: Numbering::default(),
        called: Numbering::default(),
        subgraph_count: subgraphs.len(),
    };
    // Buffer 0 stands for no data, and subgraph 0 is the main one.
    new.buffers.keep(0);
    new.called.keep(0);

    let mut built = BTreeMap::from([(0, new.subgraph(subgraphs[0], Some(ops), inputs, outputs)?)]);
    let signature = new.signature(inputs, outputs);
    while let Some(&number) = new.called.kept.get(built.len()) {
        let subgraph = *intact(subgraphs.get(number))?;
        let ports = |slot| Some(subgraph.integers(slot)?.into_iter().map(|index| index as usize).collect());
        let (inputs, outputs): (Vec<usize>, Vec<usize>) = (intact(ports(1))?, intact(ports(2))?);
        built.insert(number, new.subgraph(subgraph, None, &inputs, &outputs)?);
    }
    let last = built.keys().last().copied().unwrap_or(0);
    let subgraphs: Vec<Offset> = (0..=last)
        .map(|number| built.get(&number).copied().unwrap_or_else(|| new.empty_subgraph()))
        .collect();

    let mut metadata = intact(root.list(6, Some))?;
    metadata.retain(|entry| entry.text(0).as_deref() == Some(KEPT_METADATA));
    let metadata = new.copy_all(&metadata, &[Vector(1), Slot::Weights])?;
    let (old_codes, old_buffers) = (intact(root.list(1, Some))?, intact(root.list(4, Some))?);
    let codes: Option<Vec<Table>> =
        new.op_codes.kept.iter().map(|old| old_codes.get(*old).copied()).collect();
    let codes = new.copy_all(&intact(codes)?, OP_CODE)?;
    let buffers = new.buffers.kept.clone().into_iter().map(|old| new.weights(old_buffers.get(old).copied()));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;

    let fields = [
        (0, Field::Word(intact(root.index(0))? as i32)),
        (1, codes),
        (2, new.list(&subgraphs)),
        (4, new.list(&buffers)),
        (6, metadata),
        (7, new.list(&[signature])),
    ];
    let root = new.table(&fields);
    // The file is built from its end, so its start must lie on the boundary too.
    new.pad_for(8, ALIGNMENT);
    new.builder.finish(root, Some("TFL3"));
    Ok(new.builder.finished_data().to_vec())
}

impl Rebuilder<'_> {
    fn subgraph(
        &mut self,
        old: Table,
        ops: Option<&[usize]>,
        inputs: &[usize],
        outputs: &[usize],
    ) -> Result<Offset> {
        self.tensors = Numbering::default();
        let [inputs, outputs] = [inputs, outputs].map(|ports| {
            let ports: Vec<i32> = ports.iter().map(|old| self.tensors.keep(*old)).collect();
            self.list(&ports)
        });
        let (old_tensors, old_ops) = (intact(old.list(0, Some))?, intact(old.list(3, Some))?);
        let mut operators = Vec::new();
        for index in ops.map_or_else(|| (0..old_ops.len()).collect(), <[usize]>::to_vec) {
            let copied = self.copy(*intact(old_ops.get(index))?, OPERATOR);
            operators.push(copied.map_err(|why| format!("op {index} cannot be copied: {why}"))?);
        }
        // A tensor's quantization can name more tensors.
        let mut tensors = Vec::new();
        while let Some(&index) = self.tensors.kept.get(tensors.len()) {
            let tensor = *intact(old_tensors.get(index))?;
            let copied = match intact(tensor.index(EXTERNAL_BUFFER_SLOT))? {
                0 => self.copy(tensor, TENSOR),
                _ => Err("its weights are in another file".into()),
            };
            tensors.push(copied.map_err(|why| format!("tensor {index} cannot be copied: {why}"))?);
        }
        let mut fields =
            vec![(0, self.list(&tensors)), (1, inputs), (2, outputs), (3, self.list(&operators))];
        fields.extend(self.carry(old, 4, Vector(1))?.map(|name| (4, name)));
        Ok(self.table(&fields))
    }

    /// Holds the place of a subgraph that nothing calls any more.
    fn empty_subgraph(&mut self) -> Offset {
        let fields = [0, 1, 2, 3].map(|slot| (slot, self.list::<i32>(&[])));
        self.table(&fields)
    }

    fn signature(&mut self, inputs: &[usize], outputs: &[usize]) -> Offset {
        let [inputs, outputs] = [inputs, outputs].map(|ports| {
            let key = |old: &usize| {
                let name = self.vector(port_key(*old).as_bytes(), 1, 4);
                let tensor = Field::Word(self.tensors.keep(*old));
                self.table(&[(0, name), (1, tensor)])
            };
            let keys: Vec<Offset> = ports.iter().map(key).collect();
            self.list(&keys)
        });
        let key = self.vector(DEFAULT_SIGNATURE.as_bytes(), 1, 4);
        self.table(&[(0, inputs), (1, outputs), (2, key)])
    }

    fn weights(&mut self, old: Option<Table>) -> Result<Offset> {
        let data = old.map_or(Ok(&[][..]), |old| intact(inline_or_appended(old, 0, 1)))?;
        let fields = Vec::from_iter((!data.is_empty()).then(|| (0, self.vector(data, 1, ALIGNMENT))));
        Ok(self.table(&fields))
    }

    fn copy(&mut self, old: Table, layout: Layout) -> Result<Offset> {
        if let Some(slot) = old.slots_from(layout.len()).next() {
            return Err(format!("its field {slot} is newer than this program"));
        }
        let mut fields = Vec::new();
        for (slot, kind) in layout.iter().enumerate() {
            fields.extend(self.carry(old, slot, *kind)?.map(|field| (slot, field)));
        }
        Ok(self.table(&fields))
    }

    fn copy_all(&mut self, old: &[Table], layout: Layout) -> Result<Field> {
        let copies = old.iter().map(|old| self.copy(*old, layout)).collect::<Result<Vec<_>>>()?;
        Ok(self.list(&copies))
    }

    fn carry(&mut self, old: Table, slot: usize, kind: Slot) -> Result<Option<Field>> {
        let word = || intact(old.scalar(slot)).map(i32::from_le_bytes);
        let child = || intact(old.child(slot).flatten());
        Ok(Some(match kind {
            // An index that is left out is 0, and needs its new number all the same.
            Slot::Tensor => Field::Word(self.tensor(word()?)),
            Slot::Weights => Field::Word(self.buffers.keep(word()? as usize)),
            Slot::OpCode => Field::Word(self.op_codes.keep(word()? as usize)),
            Slot::CustomOptions => match intact(inline_or_appended(old, slot, 9))? {
                [] => return Ok(None),
                options => self.vector(options, 1, 8),
            },
            Dropped => return Ok(None),
            _ if old.field(slot).is_none() => return Ok(None),
            Byte => Field::Byte(intact(old.scalar::<1>(slot))?[0]),
            Word => Field::Word(word()?),
            Vector(width) => self.vector(intact(old.raw_vector(slot, width))?, width, width.max(4)),
            Child(layout) => Field::Offset(self.copy(child()?, layout)?),
            Children(layout) => self.copy_all(&intact(old.list(slot, Some))?, layout)?,
            Union(layouts) => {
                let tag = usize::from(intact(old.scalar::<1>(slot - 1))?[0]);
                let layout =
                    layouts.get(tag.wrapping_sub(1)).ok_or("its encoding is newer than this program")?;
                Field::Offset(self.copy(child()?, layout)?)
            }
            Slot::Tensors => {
                let indices: Vec<i32> = intact(old.integers(slot))?.iter().map(|i| self.tensor(*i)).collect();
                self.list(&indices)
            }
            Slot::Options(union) => self.options(&intact(Options::of(old, union).flatten())?)?,
        }))
    }

    /// An optional tensor that is left out stays -1.
    fn tensor(&mut self, old: i32) -> i32 {
        usize::try_from(old).map_or(old, |old| self.tensors.keep(old))
    }

    fn options(&mut self, options: &Options) -> Result<Field> {
        for subgraph in options.subgraphs().unwrap_or_else(|| (0..self.subgraph_count).collect()) {
            self.called.keep(subgraph);
        }
        let (block, table_start) = options.detached()?;
        self.pad_for(block.len() + 1, 8);
        let length_field = self.builder.create_byte_string(&block).value();
        Ok(Field::Offset(Offset::new(length_field - 4 - table_start as u32)))
    }

    /// Pads so that the next `size` bytes will start on a boundary.
    fn pad_for(&mut self, size: usize, alignment: usize) {
        while !(self.builder.unfinished_data().len() + size).is_multiple_of(alignment) {
            self.builder.push(0u8);
        }
    }

    fn vector(&mut self, bytes: &[u8], width: usize, alignment: usize) -> Field {
        if width == 1 {
            // This ends in a NUL, so it serves for strings too.
            self.pad_for(bytes.len() + 1, alignment);
            return Field::Offset(Offset::new(self.builder.create_byte_string(bytes).value()));
        }
        self.pad_for(bytes.len(), alignment);
        self.builder.start_vector::<u8>(bytes.len());
        bytes.iter().rev().for_each(|byte| _ = self.builder.push(*byte));
        Field::Offset(Offset::new(self.builder.end_vector::<u8>(bytes.len() / width).value()))
    }

    fn list<T: flatbuffers::Push + 'static>(&mut self, items: &[T]) -> Field {
        Field::Offset(Offset::new(self.builder.create_vector(items).value()))
    }

    fn table(&mut self, fields: &[(usize, Field)]) -> Offset {
        let start = self.builder.start_table();
        for (slot, field) in fields {
            let at = 4 + 2 * *slot as u16;
            match *field {
                Field::Byte(byte) => self.builder.push_slot_always(at, byte),
                Field::Word(word) => self.builder.push_slot_always(at, word),
                Field::Offset(offset) => self.builder.push_slot_always(at, offset),
            }
        }
        self.builder.end_table(start)
    }
}

/// Bytes that are in a vector or, in a large model, after the flatbuffer, at an offset with a size.
fn inline_or_appended<'a>(table: Table<'a, '_>, vector: usize, offset: usize) -> Option<&'a [u8]> {
    let number = |slot| usize::try_from(u64::from_le_bytes(table.scalar(slot)?)).ok();
    match number(offset)? {
        // 1 is the converter's placeholder.
        0 | 1 => table.bytes(vector),
        start => table.file().get(start..)?.get(..number(offset + 1)?),
    }
}
