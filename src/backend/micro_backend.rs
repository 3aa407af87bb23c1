//! A microcontroller as a backend. A build without the `micro` feature refuses to open it.

use anyhow::Result;

use super::{
    Backend, BackendSettings, BoardInfo, Capabilities, Machine, MicroBackend, Runtime, StockBackend, Wire,
    micro,
};

impl MicroBackend {
    /// Reaches the board once, and lets go of it again.
    pub fn greet(&self) -> Result<BoardInfo> {
        micro::greet(self)
    }
}

impl Backend for MicroBackend {
    fn open(&self) -> Result<Box<dyn Runtime>> {
        micro::open(self)
    }

    fn capabilities(&self) -> Capabilities {
        let machine = Machine::Microcontroller { is_single: matches!(self.wire, Wire::Port { .. }) };
        Capabilities {
            strings: false,
            threads: false,
            signatures: false,
            is_remote: true,
            machine,
            ..Capabilities::default()
        }
    }

    fn settings(&self) -> Option<BackendSettings> {
        Some(BackendSettings(StockBackend::Micro(self.clone())))
    }
}
