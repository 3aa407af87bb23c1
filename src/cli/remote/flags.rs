//! The flags that `adb` and `ssh` add to a command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, Command};

use crate::cli::flags::Switch;

pub const DEVICES: &str = "Devices";

#[derive(Args)]
#[command(next_help_heading = DEVICES)]
pub struct AdbFlags {
    /// A device to use; may be repeated [default: $ANDROID_SERIAL, or every device that is ready]
    #[arg(long, short, value_delimiter = ',')]
    pub serial: Vec<String>,
    #[command(flatten)]
    pub device: DeviceFlags,
}

#[derive(Args)]
#[command(next_help_heading = DEVICES)]
pub struct SshFlags {
    /// A board, as ssh knows it; may be repeated
    #[arg(long, value_name = "[USER@]HOST", value_delimiter = ',')]
    pub host: Vec<String>,
    #[command(flatten)]
    pub device: DeviceFlags,
}

#[derive(Args)]
#[command(next_help_heading = DEVICES)]
pub struct DeviceFlags {
    /// Run everything on each device, where otherwise they share the cases
    #[arg(long = "each_device", switch = false)]
    pub each_device: bool,
    /// The runner to push [default: dist/{abi}/runner]
    #[arg(long = "device_binary", value_name = "FILE")]
    pub device_binary: Option<PathBuf>,
    /// Also push this, into the working folder and the library path; may be repeated
    #[arg(long, value_name = "FILE")]
    pub push: Vec<PathBuf>,
    /// Set a variable on the device; may be repeated
    #[arg(long, value_name = "K=V", value_parser = variable)]
    pub env: Vec<(String, String)>,
    /// Where on the device to keep the folder tflite-op-runner [default: /data/local/tmp, or ~/.cache over ssh]
    #[arg(long = "device_dir", value_name = "DIR", hide_short_help = true)]
    pub device_dir: Option<String>,
}

fn variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("it must be NAME=VALUE")?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "a variable's name has only letters, digits and _, and starts with no digit");
    Ok((name.into(), value.into()))
}

/// Lets the flags follow a subcommand too. As global flags, those after it would hide those before.
pub fn add_everywhere<F: Args>(subcommand: Command) -> Command {
    F::augment_args(subcommand).mut_subcommands(add_everywhere::<F>)
}
