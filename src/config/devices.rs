//! The flags that `adb` and `ssh` add to a command. They are global, so they may follow its subcommand.

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde::Serialize;

use super::values::{Parsed, Switch, keeping_text};
use super::{Flag, FlagValue, InputPath, flags_of};

const DEVICES: &str = "Devices";

#[derive(Args)]
#[command(next_help_heading = DEVICES)]
pub struct AdbConfig {
    /// A device to use; may be repeated [default: $ANDROID_SERIAL, or every device that is ready]
    #[arg(long, short, global = true, value_delimiter = ',')]
    pub serial: Vec<String>,
    #[command(flatten)]
    pub devices: DevicesConfig,
}

#[derive(Args)]
#[command(next_help_heading = DEVICES)]
pub struct SshConfig {
    /// A board, as ssh knows it; may be repeated
    #[arg(long, global = true, value_name = "[USER@]HOST", value_delimiter = ',')]
    pub host: Vec<String>,
    #[command(flatten)]
    pub devices: DevicesConfig,
}

#[derive(Args)]
pub struct DevicesConfig {
    /// Run everything on each device, where otherwise they share the cases
    #[arg(long = "each_device", global = true, switch = false)]
    pub each_device: bool,
    #[command(flatten)]
    pub install: InstallConfig,
    #[command(flatten)]
    pub environment: EnvironmentConfig,
}

/// Results do not depend on these, so a resumed run may change them.
#[derive(Args, Serialize)]
pub struct InstallConfig {
    /// The runner to push [default: dist/{abi}/runner]
    #[arg(long = "device_binary", global = true, value_name = "FILE")]
    pub device_binary: Option<InputPath>,
    /// Where on the device to keep the folder tflite-op-runner [default: /data/local/tmp, or ~/.cache over ssh]
    #[arg(long = "device_dir", global = true, value_name = "DIR", hide_short_help = true)]
    pub device_dir: Option<String>,
}

#[derive(Args, Serialize)]
pub struct EnvironmentConfig {
    /// Also push this, into the working folder and the library path; may be repeated
    #[arg(long, global = true, value_name = "FILE")]
    pub push: Vec<InputPath>,
    /// Set a variable on the device; may be repeated
    #[arg(long, global = true, value_name = "K=V", value_parser = keeping_text(variable))]
    pub env: Vec<Parsed<(String, String)>>,
}

impl DevicesConfig {
    /// The flags that a rerun on one device needs.
    pub fn flags(&self) -> Vec<Flag> {
        [flags_of(&self.install), flags_of(&self.environment)].concat()
    }

    /// The flags that a resumed run must have in common with the first try.
    pub fn settings(&self) -> Vec<Flag> {
        let each_device = Flag { name: Some("each_device".into()), value: FlagValue::Text("true".into()) };
        flags_of(&self.environment).into_iter().chain(self.each_device.then_some(each_device)).collect()
    }
}

fn variable(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("it must be NAME=VALUE")?;
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_name, "a variable's name has only letters, digits and _, and starts with no digit");
    Ok((name.into(), value.into()))
}
