//! How each Rust type in the declaration is read from a table's slot and written to it.

use std::any::Any;

use serde_json::Value;

use super::{Builder, Offset, Scalar, Slot, Table, TableBuilder};
use crate::Loss;

pub trait Field: Any {
    /// Reads a field that is present. Even on an error, `self` keeps whatever could be read.
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss>;

    fn write(&self, table: &mut TableBuilder, slot: usize);

    /// Whether the table holds the value itself, rather than an offset to it.
    fn is_inline(&self) -> bool {
        false
    }

    /// The value for reports. Only scalars, strings and plain vectors have one.
    fn json(&self) -> Option<Value> {
        None
    }
}

impl TableBuilder<'_> {
    pub fn set<T: Field>(&mut self, slot: Slot<T>, value: &T) {
        value.write(self, slot.number);
    }

    /// Leaves the field out if it has its default value.
    pub fn set_unless_default<T: Field + PartialEq>(&mut self, slot: Slot<T>, value: &T) {
        if *value != (slot.default)() {
            self.set(slot, value);
        }
    }
}

/// Is called with each field's slot, name and value, in the order of the slots.
pub type Visitor<'a> = &'a mut dyn FnMut(usize, &'static str, &dyn Field);
pub type VisitorMut<'a> = &'a mut dyn FnMut(usize, &mut dyn Field);

/// A struct that is stored as a table.
pub trait Record: Any {
    fn visit(&self, visitor: Visitor);
    fn visit_mut(&mut self, visitor: VisitorMut);
}

/// An enum of records. It is stored as a table, with its tag in the slot before.
pub trait Union {
    /// Becomes the record with this tag, at its defaults. Returns `None` if no record has the tag.
    fn select(&mut self, tag: u16) -> Option<&mut dyn Record>;
    fn selected(&self) -> Option<(u16, &dyn Record)>;
    fn selected_mut(&mut self) -> Option<&mut dyn Record>;
}

/// Reads every field that can be read, and returns the first loss.
pub fn read_record(record: &mut dyn Record, table: &Table) -> Result<(), Loss> {
    let (mut result, mut declared) = (Ok(()), 0);
    record.visit_mut(&mut |slot, field| {
        declared = slot + 1;
        if table.position(slot).is_some() {
            result = result.and(field.read(table, slot));
        }
    });
    result.and(table.check_nothing_newer(declared))
}

pub fn write_record(record: &dyn Record, builder: &mut Builder) -> Offset {
    let mut table = builder.table();
    record.visit(&mut |slot, _, field| field.write(&mut table, slot));
    table.finish()
}

impl<T: Scalar> Field for T {
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
        *self = table.scalar(Slot::at(slot)).ok_or(Loss::Damaged)?;
        Ok(())
    }

    fn write(&self, table: &mut TableBuilder, slot: usize) {
        table.set_scalar(slot, *self);
    }

    fn is_inline(&self) -> bool {
        true
    }

    fn json(&self) -> Option<Value> {
        Some(Scalar::json(*self))
    }
}

/// An empty vector is written too, since the runtime refuses some ops whose vectors are absent.
impl<T: Scalar> Field for Vec<T> {
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
        *self = table.scalars(Slot::at(slot)).ok_or(Loss::Damaged)?.collect();
        Ok(())
    }

    fn write(&self, table: &mut TableBuilder, slot: usize) {
        let vector = table.builder.scalars(self);
        table.set_offset(slot, vector);
    }

    fn json(&self) -> Option<Value> {
        Some(self.iter().copied().map(Scalar::json).collect())
    }
}

/// This is for a vector whose mere presence may mean something to the runtime.
impl<T: Scalar> Field for Option<Vec<T>> {
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
        self.insert(Vec::new()).read(table, slot)
    }

    fn write(&self, table: &mut TableBuilder, slot: usize) {
        if let Some(vector) = self {
            vector.write(table, slot);
        }
    }
}

impl Field for String {
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
        let bytes = table.text_bytes(Slot::at(slot)).ok_or(Loss::Damaged)?;
        *self = String::from_utf8_lossy(bytes).into();
        if self.as_bytes() == bytes { Ok(()) } else { Err(Loss::NotUtf8) }
    }

    fn write(&self, table: &mut TableBuilder, slot: usize) {
        table.set_bytes(Slot::at(slot), self.as_bytes(), 4);
    }

    fn json(&self) -> Option<Value> {
        Some(self.as_str().into())
    }
}

impl<T: Record + Default> Field for Option<Box<T>> {
    fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
        match table.child(slot).ok_or(Loss::Damaged)? {
            // The converter gives every float tensor an empty table for its quantization.
            child if child.slot_count() == 0 => Ok(()),
            child => read_record(&mut **self.insert(Box::default()), &child),
        }
    }

    fn write(&self, table: &mut TableBuilder, slot: usize) {
        if let Some(record) = self {
            let child = write_record(&**record, table.builder);
            table.set_offset(slot, child);
        }
    }
}
