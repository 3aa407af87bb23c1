//! Bounds-checked access to flatbuffer tables. `None` always means that the bytes are damaged.

use std::cell::Cell;

/// A whole flatbuffer.
pub struct Buffer<'a> {
    bytes: &'a [u8],
    /// Vector elements still to be handed out. Offsets may repeat, so without this a small file could
    /// pose as an enormous one.
    budget: Cell<usize>,
}

impl<'a> Buffer<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, budget: Cell::new(bytes.len().saturating_mul(4)) }
    }

    pub fn root(&self) -> Option<Table<'a, '_>> {
        self.table(self.follow(0)?)
    }

    fn array<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.bytes.get(at..)?.first_chunk().copied()
    }

    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.array(at)?) as usize)
    }

    fn vtable_of(&self, at: usize) -> Option<usize> {
        at.checked_add_signed((i32::from_le_bytes(self.array(at)?) as isize).checked_neg()?)
    }

    fn table(&self, at: usize) -> Option<Table<'a, '_>> {
        let vtable = self.vtable_of(at)?;
        let size = usize::from(u16::from_le_bytes(self.array(vtable)?));
        let slots = self.bytes.get(vtable..)?.get(4..size)?.as_chunks().0;
        Some(Table { buffer: self, at, slots })
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a, 'b> {
    buffer: &'b Buffer<'a>,
    /// Where the table starts in the file.
    pub at: usize,
    slots: &'a [[u8; 2]],
}

impl<'a, 'b> Table<'a, 'b> {
    /// Where a field is in the file, if the table has it.
    pub fn field(&self, slot: usize) -> Option<usize> {
        let offset = u16::from_le_bytes(*self.slots.get(slot)?);
        (offset != 0).then(|| self.at + usize::from(offset))
    }

    /// A scalar's bytes; zeros if it is absent.
    pub fn scalar<const N: usize>(&self, slot: usize) -> Option<[u8; N]> {
        self.field(slot).map_or(Some([0; N]), |at| self.buffer.array(at))
    }

    pub fn index(&self, slot: usize) -> Option<usize> {
        Some(u32::from_le_bytes(self.scalar(slot)?) as usize)
    }

    /// `Some(None)` if the field is absent.
    pub fn child(&self, slot: usize) -> Option<Option<Table<'a, 'b>>> {
        self.field(slot).map_or(Some(None), |at| self.buffer.table(self.buffer.follow(at)?).map(Some))
    }

    /// Where a vector's elements start, and the elements; none if it is absent.
    fn elements<const N: usize>(&self, slot: usize) -> Option<(usize, &'a [[u8; N]])> {
        let Some(at) = self.field(slot) else { return Some((0, &[])) };
        let vector = self.buffer.follow(at)?;
        let length = u32::from_le_bytes(self.buffer.array(vector)?) as usize;
        Some((vector + 4, self.buffer.bytes.get(vector + 4..)?.as_chunks().0.get(..length)?))
    }

    pub fn vector<const N: usize>(&self, slot: usize) -> Option<&'a [[u8; N]]> {
        Some(self.elements(slot)?.1)
    }

    pub fn bytes(&self, slot: usize) -> Option<&'a [u8]> {
        Some(self.vector::<1>(slot)?.as_flattened())
    }

    pub fn text(&self, slot: usize) -> Option<String> {
        let bytes = self.bytes(slot)?;
        self.spend(bytes.len())?;
        Some(String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn integers(&self, slot: usize) -> Option<Vec<i32>> {
        let elements = self.vector(slot)?;
        self.spend(elements.len())?;
        Some(elements.iter().copied().map(i32::from_le_bytes).collect())
    }

    /// A vector of tables, each turned into a `T`.
    pub fn list<T>(&self, slot: usize, read: impl Fn(Table<'a, 'b>) -> Option<T>) -> Option<Vec<T>> {
        let (start, offsets) = self.elements::<4>(slot)?;
        self.spend(offsets.len())?;
        (0..offsets.len()).map(|i| read(self.buffer.table(self.buffer.follow(start + 4 * i)?)?)).collect()
    }

    pub fn file(&self) -> &'a [u8] {
        self.buffer.bytes
    }

    /// The slots from `first` on that hold a field.
    pub fn slots_from(&self, first: usize) -> impl Iterator<Item = usize> {
        (first..self.slots.len()).filter(|slot| self.field(*slot).is_some())
    }

    /// The bytes of the table's vtable, and the table's own size.
    pub fn vtable(&self) -> Option<(&'a [u8], usize)> {
        let start = self.buffer.vtable_of(self.at)?;
        let size = usize::from(u16::from_le_bytes(self.buffer.array(start + 2)?));
        Some((self.file().get(start..start + 4 + 2 * self.slots.len())?, size))
    }

    /// Where a field leads, if it reads as an offset.
    fn target(&self, slot: usize) -> Option<usize> {
        let at = self.field(slot)?;
        self.buffer.follow(at).filter(|target| *target > at && at % 4 == 0 && target % 4 == 0)
    }

    /// Where a field's vector ends in the file, if it reads as one with elements of `width` bytes.
    pub fn vector_end(&self, slot: usize, width: usize) -> Option<usize> {
        let vector = self.target(slot)?;
        let size = (u32::from_le_bytes(self.buffer.array(vector)?) as usize).checked_mul(width)?;
        (vector + 4).checked_add(size).filter(|end| *end <= self.file().len())
    }

    /// The bytes of a vector with elements of `width` bytes; none if it is absent.
    pub fn raw_vector(&self, slot: usize, width: usize) -> Option<&'a [u8]> {
        let Some(at) = self.field(slot) else { return Some(&[]) };
        self.file().get(self.buffer.follow(at)?.checked_add(4)?..self.vector_end(slot, width)?)
    }

    /// Whether a field reads as an offset to a well-formed table with something in it.
    pub fn could_be_table(&self, slot: usize) -> bool {
        let Some(table) = self.target(slot).and_then(|at| self.buffer.table(at)) else { return false };
        let size = table.vtable().map_or(0, |(_, size)| size);
        let mut fields = table.slots_from(0).filter_map(|slot| table.field(slot)).peekable();
        fields.peek().is_some() && fields.all(|at| (table.at + 4..table.at + size).contains(&at))
    }

    fn spend(&self, elements: usize) -> Option<()> {
        self.buffer.budget.set(self.buffer.budget.get().checked_sub(elements)?);
        Some(())
    }
}
