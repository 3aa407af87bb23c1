//! A buffer for an output, with spare bytes after it that show a write past its end.

use super::api::CustomAllocation;
use crate::backend::POISON;

/// A store of the widest vector, with some to spare.
const SPARE_BYTES: usize = 256;

/// The runtime demands this alignment.
const ALIGNMENT: usize = 64;

pub struct GuardedBuffer {
    /// The runtime writes through a pointer into this, so it is only ever reached through pointers.
    storage: Vec<u8>,
    start: usize,
    capacity: usize,
}

impl GuardedBuffer {
    pub fn new(capacity: usize) -> Self {
        let storage = vec![POISON; ALIGNMENT + capacity + SPARE_BYTES];
        Self { start: storage.as_ptr().align_offset(ALIGNMENT), storage, capacity }
    }

    pub fn allocation(&mut self) -> CustomAllocation {
        CustomAllocation { data: self.storage.as_mut_ptr().wrapping_add(self.start), bytes: self.capacity }
    }

    pub fn poison(&mut self) {
        // SAFETY: the range is the whole vector, and no invoke is under way.
        unsafe { self.storage.as_mut_ptr().write_bytes(POISON, self.storage.len()) }
    }

    /// Whether anything was written after the first `size` bytes.
    pub fn is_overrun(&self, size: usize) -> bool {
        let end = self.start + size.min(self.capacity);
        // SAFETY: the range lies in the vector, and no invoke is under way.
        let spare =
            unsafe { std::slice::from_raw_parts(self.storage.as_ptr().add(end), self.storage.len() - end) };
        spare.iter().any(|byte| *byte != POISON)
    }
}
