//! Kernels read constants in place, so a model's bytes must be aligned.

/// A model's bytes on the 16-byte boundary that kernels need, copied only if they were not.
pub enum Aligned<'a> {
    Already(&'a [u8]),
    Copied { buffer: Vec<u8>, start: usize },
}

impl<'a> Aligned<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        if bytes.as_ptr().addr().is_multiple_of(16) {
            return Self::Already(bytes);
        }
        let mut buffer: Vec<u8> = Vec::with_capacity(bytes.len() + 16);
        let start = buffer.as_ptr().addr().wrapping_neg() % 16;
        buffer.resize(start, 0);
        buffer.extend_from_slice(bytes);
        Self::Copied { buffer, start }
    }

    pub fn get(&self) -> &[u8] {
        match self {
            Self::Already(bytes) => bytes,
            Self::Copied { buffer, start } => &buffer[*start..],
        }
    }
}
