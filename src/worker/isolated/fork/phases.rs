//! The phase that each worker is in. The memory is shared, so the parent can read it after a worker has died.

use std::io;

use crate::worker::phase::AtomicPhase;

/// Each worker's phase has a cache line of its own.
const CELL_SIZE: usize = 128;

pub struct SharedPhases {
    start: *mut libc::c_void,
    worker_count: usize,
}

impl SharedPhases {
    pub fn new(worker_count: usize) -> io::Result<Self> {
        let (access, sharing) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANONYMOUS);
        // SAFETY: a fresh mapping, at an address of the kernel's choosing.
        let start =
            unsafe { libc::mmap(std::ptr::null_mut(), worker_count * CELL_SIZE, access, sharing, -1, 0) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self { start, worker_count })
        }
    }

    pub fn of(&self, index: usize) -> &AtomicPhase {
        assert!(index < self.worker_count);
        // SAFETY: it is inside the mapping, and any byte is a valid atomic.
        unsafe { &*self.start.byte_add(index * CELL_SIZE).cast() }
    }
}

impl Drop for SharedPhases {
    fn drop(&mut self) {
        // SAFETY: every cell borrows `self`, so none is still in use.
        unsafe { libc::munmap(self.start, self.worker_count * CELL_SIZE) };
    }
}
