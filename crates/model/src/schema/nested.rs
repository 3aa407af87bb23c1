//! How the lists of tables and the unions inside a tensor's declaration are read and written.

use super::tensors::{DimensionMetadata, QuantizationDetails, SparseIndexVector, VariantSubType};
use crate::Loss;
use crate::flatbuffer::{Field, Slot, Table, TableBuilder, Union, read_record, write_record};

macro_rules! list_fields {
    ($($record:ty),*) => {$(
        impl Field for Vec<$record> {
            fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
                let mut result = Ok(());
                let read = |child| {
                    let mut record = <$record>::default();
                    result = result.and(read_record(&mut record, &child));
                    Some(record)
                };
                *self = table.list(Slot::<Self>::at(slot), read).ok_or(Loss::Damaged)?;
                result
            }

            fn write(&self, table: &mut TableBuilder, slot: usize) {
                let children = Vec::from_iter(self.iter().map(|record| write_record(record, table.builder)));
                table.set_list(Slot::<Self>::at(slot), &children);
            }
        }
    )*};
}

list_fields!(DimensionMetadata, VariantSubType);

macro_rules! union_fields {
    ($($union:ty),*) => {$(
        impl Field for $union {
            fn read(&mut self, table: &Table, slot: usize) -> Result<(), Loss> {
                let tag: u8 = table.scalar(Slot::at(slot - 1)).ok_or(Loss::Damaged)?;
                let record = self.select(tag.into()).ok_or(Loss::NewerEncoding)?;
                read_record(record, &table.child(slot).ok_or(Loss::Damaged)?)
            }

            fn write(&self, table: &mut TableBuilder, slot: usize) {
                if let Some((tag, record)) = self.selected() {
                    let child = write_record(record, table.builder);
                    table.set_scalar(slot - 1, tag as u8);
                    table.set_offset(slot, child);
                }
            }
        }
    )*};
}

union_fields!(QuantizationDetails, SparseIndexVector);
