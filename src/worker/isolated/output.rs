//! Keeps the last few kilobytes that a worker prints.

pub const KEPT_BYTES: usize = 4096;

#[derive(Default)]
pub struct Tail {
    bytes: Vec<u8>,
    dropped_some: bool,
}

impl Tail {
    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend(bytes);
        let excess = self.bytes.len().saturating_sub(KEPT_BYTES);
        self.dropped_some |= self.bytes.drain(..excess).len() > 0;
    }

    /// What has been pushed since the last call.
    pub fn take(&mut self) -> String {
        let Self { bytes, dropped_some } = std::mem::take(self);
        if dropped_some { "..." } else { "" }.to_owned() + &String::from_utf8_lossy(&bytes)
    }
}
