//! Writes tables and vectors. A flatbuffer is built from its end, so children come before their parents.
//!
//! Alignment is done here by hand, because the `flatbuffers` crate takes it from the machine, where a
//! 64-bit number may need only four bytes.

use flatbuffers::{FlatBufferBuilder, TableFinishedWIPOffset, WIPOffset};

use super::{Scalar, Slot};

/// Offsets are signed 32-bit numbers. The margin is for the tables that follow the last vector.
pub const MAX_SIZE: usize = (1 << 31) - (1 << 24);

/// A finished table or vector, by its distance from the end of the flatbuffer.
pub type Offset = WIPOffset<TableFinishedWIPOffset>;

#[derive(Default)]
pub struct Builder {
    inner: FlatBufferBuilder<'static>,
    is_too_large: bool,
}

impl Builder {
    /// Growing would copy what has been written, and so double the memory that a large model takes.
    pub fn with_capacity(bytes: usize) -> Self {
        let inner = FlatBufferBuilder::with_capacity(if bytes > MAX_SIZE { 0 } else { bytes });
        Self { inner, is_too_large: false }
    }

    pub fn table(&mut self) -> TableBuilder<'_> {
        TableBuilder { builder: self, fields: Vec::new() }
    }

    /// A vector of bytes that start on a boundary. A NUL follows them, so this serves for strings too.
    pub fn bytes(&mut self, bytes: &[u8], alignment: usize) -> Offset {
        let bytes = if self.has_room(bytes.len()) { bytes } else { &[] };
        self.pad_for(bytes.len() + 1, alignment);
        Offset::new(self.inner.create_byte_string(bytes).value())
    }

    pub fn scalars<T: Scalar>(&mut self, items: &[T]) -> Offset {
        let bytes = items.iter().flat_map(|item| item.bits().to_le_bytes().into_iter().take(T::WIDTH));
        self.vector(&Vec::from_iter(bytes), T::WIDTH)
    }

    fn vector(&mut self, bytes: &[u8], width: usize) -> Offset {
        let bytes = if self.has_room(bytes.len()) { bytes } else { &[] };
        self.pad_for(bytes.len(), width.max(4));
        self.inner.start_vector::<u8>(bytes.len());
        for byte in bytes.iter().rev() {
            self.inner.push(*byte);
        }
        Offset::new(self.inner.end_vector::<u8>(bytes.len() / width).value())
    }

    /// Returns a flatbuffer whose length is a multiple of `alignment`, or `None` if it grew too large.
    pub fn finish(mut self, root: Offset, identifier: &str, alignment: usize) -> Option<Vec<u8>> {
        // Boundaries were measured from the end, so the start must lie on one too.
        self.pad_for(4 + identifier.len(), alignment);
        self.inner.finish(root, Some(identifier));
        let (mut bytes, start) = self.inner.collapse();
        bytes.drain(..start);
        (!self.is_too_large).then_some(bytes)
    }

    fn has_room(&mut self, size: usize) -> bool {
        self.is_too_large |= self.inner.unfinished_data().len().saturating_add(size) > MAX_SIZE;
        !self.is_too_large
    }

    /// Pads so that the next `size` bytes will start on a boundary.
    fn pad_for(&mut self, size: usize, alignment: usize) {
        while !(self.inner.unfinished_data().len() + size).is_multiple_of(alignment) {
            self.inner.push(0u8);
        }
    }
}

/// Collects a table's fields. Their children are written at once, and the table itself by `finish`.
pub struct TableBuilder<'a> {
    pub builder: &'a mut Builder,
    fields: Vec<(usize, Stored)>,
}

enum Stored {
    Scalar { bits: u64, width: usize },
    Offset(Offset),
}

impl TableBuilder<'_> {
    pub fn set_bytes(&mut self, slot: Slot<Vec<u8>>, bytes: &[u8], alignment: usize) {
        let vector = self.builder.bytes(bytes, alignment);
        self.set_offset(slot.number, vector);
    }

    pub fn set_list<Layout>(&mut self, slot: Slot<Vec<Layout>>, tables: &[Offset]) {
        let vector = self.builder.inner.create_vector(tables);
        self.set_offset(slot.number, Offset::new(vector.value()));
    }

    pub fn set_scalar<T: Scalar>(&mut self, slot: usize, value: T) {
        self.fields.push((slot, Stored::Scalar { bits: value.bits(), width: T::WIDTH }));
    }

    pub fn set_offset(&mut self, slot: usize, child: Offset) {
        self.fields.push((slot, Stored::Offset(child)));
    }

    pub fn finish(self) -> Offset {
        let start = self.builder.inner.start_table();
        for (slot, stored) in self.fields {
            if let Stored::Scalar { width, .. } = stored {
                self.builder.pad_for(width, width);
            }
            let (inner, entry) = (&mut self.builder.inner, 4 + 2 * slot as u16);
            match stored {
                Stored::Scalar { bits, width: 1 } => inner.push_slot_always(entry, bits as u8),
                Stored::Scalar { bits, width: 2 } => inner.push_slot_always(entry, bits as u16),
                Stored::Scalar { bits, width: 4 } => inner.push_slot_always(entry, bits as u32),
                Stored::Scalar { bits, .. } => inner.push_slot_always(entry, bits),
                Stored::Offset(child) => inner.push_slot_always(entry, child),
            }
        }
        self.builder.inner.end_table(start)
    }
}
