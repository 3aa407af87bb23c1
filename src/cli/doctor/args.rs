//! The flags of `runner doctor`, and the order of its checks.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Check;
use super::machine::check_machine;
use super::phones::Phones;
use crate::backend::library::{Product, TFLITE};
use crate::cli::print;
use crate::cli::tool::Tool;
use crate::config::values::Switch;
use crate::config::{Flag, InputPath, defaults, flags_of};
use crate::devices::RemoteJob;
use crate::outcome::ExitStatus;
use crate::util::text::printable;

#[derive(Args, Serialize)]
pub struct DoctorArgs {
    /// The library to check [default: the one that a run would use]
    #[arg(long, value_name = "LIB")]
    runtime: Option<InputPath>,
    /// Also check adb, the attached devices, and the tools that build for them
    #[arg(long, switch = true)]
    devices: bool,
}

impl Tool for DoctorArgs {
    fn subcommands(&self) -> &'static [&'static str] {
        &["doctor"]
    }

    /// A device checks only itself.
    fn flags(&self) -> Vec<Flag> {
        flags_of(&Self { runtime: self.runtime.clone(), devices: false })
    }

    fn default_runtime(&self) -> Option<(&'static Product, bool)> {
        self.runtime.is_none().then_some((&TFLITE, true))
    }

    fn execute(&self) -> Result<ExitStatus> {
        print(&format!("runner {}\n", env!("CARGO_PKG_VERSION")))?;
        let mut is_healthy = show(&check_machine(self.runtime.as_ref()))?;
        if self.devices {
            let Phones { tools, attached } = Phones::find();
            is_healthy &= show(&tools)?;
            let there = Self { runtime: None, devices: false };
            let job = RemoteJob::new(
                there.subcommands(),
                Vec::new(),
                there.flags(),
                &defaults(),
                there.default_runtime(),
            );
            for phone in attached {
                print(&format!("\ndevice {}\n", printable(&phone.serial)))?;
                is_healthy &= show(&phone.checks)?;
                is_healthy &= phone.run(&job).or_else(|failure| show(&[failure]))?;
            }
        }
        Ok(if is_healthy { ExitStatus::Green } else { ExitStatus::Red })
    }
}

/// Prints the checks, and returns whether none is a problem.
fn show(checks: &[Check]) -> Result<bool> {
    print(&String::from_iter(checks.iter().map(Check::to_string)))?;
    Ok(!checks.iter().any(Check::is_problem))
}
