//! Replaces `micro/` in builds that leave it out, such as those for phones.

use anyhow::{Result, bail};

use super::{BoardInfo, MicroBackend, Runtime};

const LEFT_OUT: &str = "this runner was built without microcontrollers; use the default build on a desktop";

pub fn greet(_settings: &MicroBackend) -> Result<BoardInfo> {
    bail!(LEFT_OUT)
}

pub fn open(_settings: &MicroBackend) -> Result<Box<dyn Runtime>> {
    bail!(LEFT_OUT)
}
