//! Copies a table byte for byte, without knowing its fields.
//!
//! Offsets are relative and lead forwards. So a stretch of the file that starts at a table and takes in all
//! that the table points to means the same anywhere. An undeclared field may be a number or an offset, and it
//! is taken to point at a vector whenever it could, since copying too much does no harm.

use std::collections::BTreeMap;

use bytes::Bytes;

use super::Loss;
use super::flatbuffer::{Builder, Offset, Record, Table};

/// The widest scalar. A copy keeps its position relative to this boundary.
const ALIGNMENT: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Verbatim {
    vtable: Bytes,
    /// The stretch of the file, without the table's first four bytes, which lead to the vtable.
    body: Bytes,
    /// How far past a boundary the table starts.
    misalignment: usize,
}

impl Verbatim {
    /// `declared` has the fields of the table that are known, if any are.
    pub fn read(table: &Table, declared: Option<&dyn Record>) -> Result<Self, Loss> {
        let mut is_inline = BTreeMap::new();
        if let Some(record) = declared {
            record.visit(&mut |slot, _, field| _ = is_inline.insert(slot, field.is_inline()));
        }
        let mut end = table.start + table.size();
        for slot in table.filled_slots(0).ok_or(Loss::DamagedOptions)? {
            match is_inline.get(&slot) {
                Some(true) => {}
                Some(false) => end = end.max(vector_end(table, slot).ok_or(Loss::DamagedOptions)?),
                None if could_be_table(table, slot) => return Err(Loss::NewerNestedOptions),
                None => end = end.max(vector_end(table, slot).unwrap_or(0)),
            }
        }
        let file = table.file;
        let body = file.bytes.get(table.start + 4..end.min(file.bytes.len())).ok_or(Loss::DamagedOptions)?;
        let misalignment = table.start % ALIGNMENT;
        Ok(Self { vtable: file.share(table.vtable), body: file.share(body), misalignment })
    }

    pub fn write(&self, builder: &mut Builder) -> Offset {
        let mut block = self.vtable.to_vec();
        block.resize(block.len().next_multiple_of(ALIGNMENT) + self.misalignment, 0);
        let table_start = block.len() as u32;
        block.extend(table_start.to_le_bytes());
        block.extend(&self.body[..]);
        // The block is stored as a vector of bytes, so it follows four bytes of length.
        let vector = builder.bytes(&block, ALIGNMENT);
        Offset::new(vector.value() - 4 - table_start)
    }
}

/// Where a field leads, if it reads as an offset.
fn target(table: &Table, slot: usize) -> Option<usize> {
    let at = table.position(slot)?;
    table.file.follow(at).filter(|target| *target > at && at % 4 == 0 && target % 4 == 0)
}

/// The furthest that a field's vector could reach, with the NUL that ends a string.
fn vector_end(table: &Table, slot: usize) -> Option<usize> {
    let vector = target(table, slot)?;
    let contents = [8, 4, 2, 1].into_iter().find_map(|width| table.file.vector(vector, width))?;
    Some(vector + 4 + contents.len() + 1)
}

/// Whether a field reads as an offset to a well-formed table with something in it.
fn could_be_table(parent: &Table, slot: usize) -> bool {
    let Some(table) = target(parent, slot).and_then(|_| parent.child(slot)) else { return false };
    // When there is no budget left to look, nothing is guessed.
    let Some(slots) = table.filled_slots(0) else { return true };
    let mut fields = slots.filter_map(|slot| table.position(slot)).peekable();
    fields.peek().is_some() && fields.all(|at| (table.start + 4..table.start + table.size()).contains(&at))
}
