//! `runner adb` and `runner ssh`: any other command line, with flags that say where it runs.

mod flags;
mod forward;
mod request;

use anyhow::Result;
use clap::{Args, Subcommand};

use self::flags::{AdbFlags, DEVICES, SshFlags, add_everywhere};
use self::request::Request;
use super::Given;
use super::given::GivenFlag;
use crate::device::remote::{find_adb_devices, ssh_boards};
use crate::outcome::ExitStatus;

/// These only declare the grammar. Flags may stand on either side of a subcommand, so they are gathered
/// from [`Given`], sorted, and parsed again.
#[derive(Subcommand)]
#[allow(dead_code, reason = "see above")]
pub enum RemoteCommand {
    /// Run cases, or any subcommand, on Android devices; every path is a host path
    #[command(mut_subcommands = add_everywhere::<AdbFlags>)]
    Adb(Box<Grammar<AdbFlags>>),
    /// The same on Linux boards, through your own ssh
    #[command(mut_subcommands = add_everywhere::<SshFlags>)]
    Ssh(Box<Grammar<SshFlags>>),
}

#[derive(Args)]
#[command(arg_required_else_help = true, subcommand_negates_reqs = true)]
pub struct Grammar<F: Args> {
    #[command(subcommand)]
    _command: Option<OnDevice>,
    #[command(flatten)]
    _devices: F,
    #[command(flatten)]
    _run: super::run::RunArgs,
}

#[derive(Subcommand)]
#[allow(dead_code, reason = "only declares the grammar")]
enum OnDevice {
    #[command(flatten)]
    Diff(super::diff::DiffCommand),
    #[command(flatten)]
    Results(super::results::ResultsCommand),
    /// Describe the library that would be used on the device
    #[command(subcommand)]
    Runtime(super::runtime::RuntimeCommand),
}

impl RemoteCommand {
    pub fn execute(self, given: &Given) -> Result<ExitStatus> {
        let (own, passed_on) = given.flags.iter().cloned().partition(|flag| flag.heading == DEVICES);
        let command = given.command[..1].iter().chain(&given.command[2..]).cloned().collect();
        let inner = Given { command, flags: passed_on };
        match self {
            Self::Adb(_) => {
                let AdbFlags { mut serial, device } = parse(own)?;
                if serial.is_empty() {
                    serial.extend(std::env::var("ANDROID_SERIAL").ok().filter(|serial| !serial.is_empty()));
                }
                let needs_all = device.each_device || !serial.is_empty();
                let find = &|| find_adb_devices(&serial, needs_all);
                Request { given, inner, device, needs_all, find }.execute()
            }
            Self::Ssh(_) => {
                let SshFlags { host, device } = parse(own)?;
                Request { given, inner, device, needs_all: true, find: &|| ssh_boards(&host) }.execute()
            }
        }
    }
}

fn parse<F: Args>(flags: Vec<GivenFlag>) -> Result<F> {
    let grammar = F::augment_args(clap::Command::new("runner").no_binary_name(true).args_override_self(true));
    Ok(F::from_arg_matches(&grammar.try_get_matches_from(flags.iter().map(GivenFlag::word))?)?)
}
