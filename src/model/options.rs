//! An op's builtin options: read for people, and copied byte for byte.

use serde_json::{Map, Value};

use super::table::{Buffer, Table};

const LAYOUTS: &str = include_str!("options.txt");
/// The last tag of each of the schema's two unions that `LAYOUTS` knows of.
const LAST_TAGS: [usize; 2] = [126, 256 + 23];
/// Where an operator keeps each union's tag; the table is in the next slot.
const TAG_SLOTS: [usize; 2] = [3, 11];

const PADDINGS: &str = "SAME VALID";
const ACTIVATIONS: &str = "NONE RELU RELU_N1_TO_1 RELU6 TANH SIGN_BIT";
const TYPES: &str = "FLOAT32 FLOAT16 INT32 UINT8 INT64 STRING BOOL INT16 COMPLEX64 INT8 FLOAT64 COMPLEX128 \
    UINT64 RESOURCE VARIANT UINT32 UINT16 INT4 BFLOAT16";

struct Field {
    name: &'static str,
    kind: &'static str,
    is_list: bool,
    default: u8,
}

impl Field {
    fn parse(text: &'static str) -> Option<Self> {
        let (name, kind) = text.split_once(':')?;
        let (kind, default) = kind.split_once('=').unwrap_or((kind, "0"));
        let is_list = kind.starts_with('[') || kind == "text";
        Some(Self { name, kind: kind.trim_matches(['[', ']']), is_list, default: default.parse().ok()? })
    }

    fn width(&self) -> usize {
        match self.kind {
            "i64" => 8,
            "i32" | "f32" | "subgraph" => 4,
            _ => 1,
        }
    }

    fn value(&self, bytes: &[u8]) -> Value {
        let mut wide = [if bytes.last() >= Some(&0x80) { 0xff } else { 0 }; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        let number = i64::from_le_bytes(wide);
        let named = |names: &str| names.split(' ').nth(number as usize).map_or(number.into(), Value::from);
        match self.kind {
            "bool" => (number != 0).into(),
            // By way of text, 0.1 does not become 0.10000000149.
            "f32" => f32::from_bits(number as u32).to_string().parse::<f64>().ok().into(),
            "padding" => named(PADDINGS),
            "activation" => named(ACTIVATIONS),
            "type" => named(TYPES),
            _ => number.into(),
        }
    }
}

pub(super) struct Options<'a, 'b> {
    table: Table<'a, 'b>,
    fields: Vec<Field>,
    is_known_kind: bool,
}

impl<'a, 'b> Options<'a, 'b> {
    /// What an operator has in the first or second union. `Some(None)` if it has nothing there.
    pub fn of(op: Table<'a, 'b>, union: usize) -> Option<Option<Self>> {
        let tag = 256 * union + usize::from(op.scalar::<1>(TAG_SLOTS[union])?[0]);
        let Some(table) = op.child(TAG_SLOTS[union] + 1)? else { return Some(None) };
        let start = format!("{tag} ");
        let layout = LAYOUTS.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or_default();
        let fields = layout.split(' ').filter_map(Field::parse).collect();
        Some(Some(Self { table, fields, is_known_kind: tag <= LAST_TAGS[union] }))
    }

    fn value(&self, slot: usize) -> Option<Value> {
        let field = &self.fields[slot];
        if field.kind == "text" {
            return Some(self.table.text(slot)?.into());
        }
        if field.is_list {
            let items = self.table.raw_vector(slot, field.width())?.chunks(field.width());
            return Some(items.map(|item| field.value(item)).collect());
        }
        let stored = self.table.field(slot).map(|at| self.table.file().get(at..)?.get(..field.width()));
        Some(field.value(stored.unwrap_or(Some(&[field.default]))?))
    }

    /// The subgraphs that the op calls. `None` if that cannot be told, so that it may call any.
    pub fn subgraphs(&self) -> Option<Vec<usize>> {
        let mut called = Vec::new();
        for slot in (0..self.fields.len()).filter(|slot| self.fields[*slot].kind == "subgraph") {
            let value = self.value(slot)?;
            let numbers = value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice);
            called.extend(numbers.iter().filter_map(|number| Some(number.as_u64()? as usize)));
        }
        (self.is_known_kind && self.table.slots_from(self.fields.len()).next().is_none()).then_some(called)
    }

    /// The table as one block, for an 8-byte boundary, and where in the block the table starts.
    ///
    /// Offsets are relative and lead forwards, so a stretch of the file that starts at the table and
    /// takes in all that it points to means the same anywhere. That needs no schema: a field that is
    /// newer than this program is taken to point at a vector whenever it could.
    pub fn detached(&self) -> Result<(Vec<u8>, usize), &'static str> {
        const DAMAGED: &str = "its options are damaged";
        let (file, at) = (self.table.file(), self.table.at);
        let (vtable, size) = self.table.vtable().ok_or(DAMAGED)?;
        let mut end = at + size;
        for slot in self.table.slots_from(0) {
            match self.fields.get(slot) {
                Some(field) if field.is_list => {
                    end = end.max(self.table.vector_end(slot, field.width()).ok_or(DAMAGED)? + 1);
                }
                Some(_) => {}
                None if self.table.could_be_table(slot) => {
                    return Err("its options nest a table that is newer than this program");
                }
                None => {
                    let ends = [8, 4, 2, 1].into_iter().find_map(|width| self.table.vector_end(slot, width));
                    end = end.max(ends.map_or(0, |end| end + 1));
                }
            }
        }
        let mut block = vtable.to_vec();
        block.resize(block.len().next_multiple_of(8) + at % 8, 0);
        let start = block.len();
        block.extend((start as i32).to_le_bytes());
        block.extend(file.get(at + 4..end.min(file.len())).ok_or(DAMAGED)?);
        Ok((block, start))
    }
}

/// The options of an op of the main subgraph, by their names in the schema.
pub fn op_options(model: &[u8], op: usize) -> Map<String, Value> {
    let read = || {
        let buffer = Buffer::new(model);
        let op = *buffer.root()?.list(2, Some)?.first()?.list(3, Some)?.get(op)?;
        let mut all = Map::new();
        for options in [Options::of(op, 0)?, Options::of(op, 1)?].into_iter().flatten() {
            for (slot, field) in options.fields.iter().enumerate() {
                all.insert(field.name.into(), options.value(slot)?);
            }
        }
        if let custom @ [_, ..] = op.bytes(5)? {
            all.insert("custom_options_bytes".into(), custom.len().into());
        }
        Some(all)
    };
    read().unwrap_or_default()
}
