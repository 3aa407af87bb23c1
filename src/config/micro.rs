//! The flags that put a side on a microcontroller.

use anyhow::{Result, bail, ensure};
use clap::Args;
use serde::Serialize;

use crate::backend::{MicroBackend, Wire};

#[derive(Args, Clone, Debug, PartialEq, Serialize)]
pub struct MicroSide {
    /// Test TFLite Micro on the board at this serial port
    #[arg(long = "micro_port", value_name = "DEVICE")]
    micro_port: Option<String>,
    /// Its speed [default: 115200]
    #[arg(long = "micro_baud", value_name = "N", hide_short_help = true)]
    micro_baud: Option<u32>,
    /// Test it on the board behind this shell command's standard input and output, such as micro/qemu.sh
    #[arg(long = "micro_command", value_name = "COMMAND")]
    micro_command: Option<String>,
    /// A shell command that restarts a board which hangs
    #[arg(long = "micro_reset", value_name = "COMMAND", hide_short_help = true)]
    micro_reset: Option<String>,
}

impl MicroSide {
    pub fn is_chosen(&self) -> bool {
        self.micro_port.is_some() || self.micro_command.is_some()
    }

    /// `None` if no board is chosen. It does not reach the board.
    pub fn backend(&self) -> Result<Option<MicroBackend>> {
        ensure!(self.micro_port.is_some() || self.micro_baud.is_none(), "--micro_baud needs --micro_port");
        let wire = match (self.micro_port.clone(), self.micro_command.clone()) {
            (Some(device), None) => Wire::Port { device, baud: self.micro_baud.unwrap_or(115_200) },
            (None, Some(line)) => Wire::Command(line),
            (Some(_), Some(_)) => bail!("--micro_port and --micro_command each name a board; give one"),
            (None, None) if self.micro_reset.is_some() => {
                bail!("--micro_reset needs --micro_port or --micro_command")
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(MicroBackend { wire, reset: self.micro_reset.clone() }))
    }
}
