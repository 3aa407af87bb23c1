//! Bounds-checked access to the tables of a file. `None` always means that the bytes are damaged.

use std::cell::Cell;

use bytes::Bytes;

use super::{Scalar, Slot};
use crate::Loss;

/// Offsets may repeat, so a small file could pose as an enormous one. The reader therefore takes only this
/// many vector elements for each byte of the file.
const ELEMENTS_PER_BYTE: usize = 4;
/// A table takes far more memory than a number does, so it counts as this many elements.
const ELEMENTS_PER_TABLE: usize = 8;
/// A list's length is not trusted further than this until its items have been read.
const MAX_RESERVED: usize = 1024;

pub struct File<'a> {
    pub bytes: &'a [u8],
    /// The same bytes, if slices of them can be kept.
    owner: Option<&'a Bytes>,
    budget: Cell<usize>,
    /// See [`Table::for_details`].
    details_budget: Cell<usize>,
}

impl<'a> File<'a> {
    pub fn new(bytes: &'a [u8], owner: Option<&'a Bytes>) -> Self {
        let budget = Cell::new(bytes.len().saturating_mul(ELEMENTS_PER_BYTE));
        Self { bytes, owner, details_budget: budget.clone(), budget }
    }

    pub fn root(&self) -> Option<Table<'_>> {
        Table::at(self, &self.budget, self.follow(0)?)
    }

    pub fn can_share(&self) -> bool {
        self.owner.is_some()
    }

    /// Keeps a part of the file without copying it. The result is empty if the file has no owner.
    #[inline]
    pub fn share(&self, part: &[u8]) -> Bytes {
        self.owner.map_or_else(Bytes::new, |owner| owner.slice_ref(part))
    }

    #[inline]
    pub fn range(&self, start: u64, size: u64) -> Option<&'a [u8]> {
        self.bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(size).ok()?)
    }

    fn scalar<T: Scalar>(&self, at: usize) -> Option<T> {
        Some(T::decode(self.bytes.get(at..)?.get(..T::WIDTH)?))
    }

    /// Where the offset that is stored at `at` leads.
    #[inline]
    pub fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(self.scalar::<u32>(at)? as usize)
    }

    /// The contents of the vector at `at`, whose elements are `width` bytes each.
    #[inline]
    pub fn vector(&self, at: usize, width: usize) -> Option<&'a [u8]> {
        let size = (self.scalar::<u32>(at)? as usize).checked_mul(width)?;
        self.bytes.get(at + 4..)?.get(..size)
    }
}

#[derive(Clone, Copy)]
pub struct Table<'a> {
    pub file: &'a File<'a>,
    /// How many more vector elements may be read.
    budget: &'a Cell<usize>,
    /// Where the table starts in the file.
    pub start: usize,
    /// Its own size, the table's size, and then each field's position in the table, in two bytes each.
    pub vtable: &'a [u8],
}

impl<'a> Table<'a> {
    #[inline]
    fn at(file: &'a File<'a>, budget: &'a Cell<usize>, start: usize) -> Option<Self> {
        let vtable = start.checked_add_signed((file.scalar::<i32>(start)? as isize).checked_neg()?)?;
        let vtable = file.bytes.get(vtable..)?.get(..file.scalar::<u16>(vtable)?.into())?;
        (vtable.len() >= 4).then_some(Self { file, budget, start, vtable })
    }

    /// The same table on a second budget, so that oversized details cannot get the whole model refused.
    pub fn for_details(self) -> Self {
        Self { budget: &self.file.details_budget, ..self }
    }

    pub fn size(&self) -> usize {
        u16::decode(&self.vtable[2..4]).into()
    }

    pub fn slot_count(&self) -> usize {
        self.vtable.len() / 2 - 2
    }

    /// Where a field is in the file, if the table has it.
    #[inline]
    pub fn position(&self, slot: usize) -> Option<usize> {
        let offset = u16::decode(self.vtable.get(4 + 2 * slot..6 + 2 * slot)?);
        (offset != 0).then(|| self.start + usize::from(offset))
    }

    /// The slots from `first` on that hold a field.
    pub fn filled_slots(&self, first: usize) -> Option<impl Iterator<Item = usize>> {
        self.spend(self.slot_count().saturating_sub(first))?;
        Some((first..self.slot_count()).filter(|slot| self.position(*slot).is_some()))
    }

    /// Fails if the table has a field beyond its `declared` slots.
    #[inline]
    pub fn check_nothing_newer(&self, declared: usize) -> Result<(), Loss> {
        if self.slot_count() <= declared {
            return Ok(());
        }
        let newer = self.filled_slots(declared).ok_or(Loss::Damaged)?.next();
        newer.map_or(Ok(()), |slot| Err(Loss::NewerField(slot as u16)))
    }

    #[inline]
    pub fn scalar<T: Scalar>(&self, slot: Slot<T>) -> Option<T> {
        self.position(slot.number).map_or_else(|| Some((slot.default)()), |at| self.file.scalar(at))
    }

    /// The table that a field points to. The field must be present.
    #[inline]
    pub fn child(&self, slot: usize) -> Option<Self> {
        Self::at(self.file, self.budget, self.file.follow(self.position(slot)?)?)
    }

    /// An absent vector reads as an empty one.
    #[inline]
    fn vector(&self, slot: usize, width: usize) -> Option<&'a [u8]> {
        self.position(slot).map_or(Some(&[]), |at| self.file.vector(self.file.follow(at)?, width))
    }

    /// This costs no budget, so the caller must share the bytes and not copy them.
    #[inline]
    pub fn bytes(&self, slot: Slot<Vec<u8>>) -> Option<&'a [u8]> {
        self.vector(slot.number, 1)
    }

    #[inline]
    pub fn text_bytes(&self, slot: Slot<String>) -> Option<&'a [u8]> {
        let bytes = self.vector(slot.number, 1)?;
        self.spend(bytes.len())?;
        Some(bytes)
    }

    /// Bytes that are not UTF-8 become replacement characters.
    #[inline]
    pub fn text(&self, slot: Slot<String>) -> Option<String> {
        let bytes @ [_, ..] = self.text_bytes(slot)? else { return Some(String::new()) };
        // The strict check is several times faster than the lossy one.
        Some(str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into(), String::from))
    }

    #[inline]
    pub fn scalars<T: Scalar>(&self, slot: Slot<Vec<T>>) -> Option<impl ExactSizeIterator<Item = T>> {
        let bytes = self.vector(slot.number, T::WIDTH)?;
        let length = bytes.len() / T::WIDTH;
        self.spend(length)?;
        Some((0..length).map(|index| T::decode(&bytes[index * T::WIDTH..][..T::WIDTH])))
    }

    /// Reads each table of a vector with `read`.
    pub fn list<Layout, T>(
        &self,
        slot: Slot<Vec<Layout>>,
        mut read: impl FnMut(Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        let Some(at) = self.position(slot.number) else { return Some(Vec::new()) };
        let vector = self.file.follow(at)?;
        let length = self.file.vector(vector, 4)?.len() / 4;
        self.spend(length.checked_mul(ELEMENTS_PER_TABLE)?)?;
        let mut items = Vec::with_capacity(length.min(MAX_RESERVED));
        for index in 0..length {
            items.push(read(Self::at(self.file, self.budget, self.file.follow(vector + 4 + 4 * index)?)?)?);
        }
        Some(items)
    }

    fn spend(&self, elements: usize) -> Option<()> {
        self.budget.set(self.budget.get().checked_sub(elements)?);
        Some(())
    }
}
