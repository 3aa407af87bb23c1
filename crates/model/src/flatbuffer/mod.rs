//! Flatbuffers in general: checked reading, aligned writing, and how each Rust type is stored in a table.

mod builder;
mod field;
mod scalar;
mod slot;
mod table;

pub(super) use builder::{Builder, MAX_SIZE, Offset, TableBuilder};
pub(super) use field::{Field, Record, Union, Visitor, VisitorMut, read_record, write_record};
pub(super) use scalar::{Scalar, stored_as};
pub(super) use slot::Slot;
pub(super) use table::{File, Table};
