//! The checks of adb, of the devices that it lists, and of the tools that build for them.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Check;
use super::toolchain::{check_ndk, check_rust_target};
use crate::devices::{AdbClient, Fleet, RemoteJob, run_command, wheel_folder};
use crate::outcome::ExitStatus;
use crate::util::text::{counted, shell_word};

const TIMEOUT: Duration = Duration::from_secs(30);
/// The target of most phones, and of an emulator on Apple silicon.
const USUAL_TARGET: &str = "aarch64-linux-android";

/// The devices that adb lists, and the tools that they need.
pub struct Phones {
    /// The checks of this machine's tools.
    pub tools: Vec<Check>,
    pub attached: Vec<Phone>,
}

pub struct Phone {
    pub serial: String,
    /// What could be learnt without a runner on it.
    pub checks: Vec<Check>,
    connection: Option<Fleet>,
}

impl Phones {
    pub fn find() -> Self {
        let (adb, attached) = check_adb();
        if let Some(folder) = wheel_folder() {
            let runners = Check::ok("runners", format!("those for devices are in {}", folder.display()));
            return Self { tools: vec![adb, runners], attached };
        }
        let connections = attached.iter().filter_map(|phone| phone.connection.as_ref());
        let mut targets = BTreeSet::from_iter(connections.filter_map(Fleet::rust_target));
        if targets.is_empty() {
            targets.insert(USUAL_TARGET.into());
        }
        let rust = targets.iter().map(|target| check_rust_target(target));
        Self { tools: [adb, check_ndk()].into_iter().chain(rust).collect(), attached }
    }
}

/// Also connects to each device that adb lists.
fn check_adb() -> (Check, Vec<Phone>) {
    let Some(client) = AdbClient::find() else {
        let found = "it is not on PATH or in the Android SDK; a phone needs it";
        return (Check::missing("adb", found, "sdkmanager platform-tools, or put adb on PATH"), Vec::new());
    };
    let listed = match client.list() {
        Ok(listed) => listed,
        Err(error) => return (Check::failed("adb", &error), Vec::new()),
    };
    let found = format!("{} lists {}", client.program.display(), counted(listed.len(), "device"));
    let phones = listed.into_iter().map(|(serial, state)| Phone::connect(&client, serial, &state));
    (Check::ok("adb", found), phones.collect())
}

impl Phone {
    fn connect(client: &AdbClient, serial: String, state: &str) -> Self {
        let connected = client
            .device(&serial, state)
            .and_then(|device| Fleet::connect(vec![device], true, None, TIMEOUT));
        let fleet = match connected {
            Ok(fleet) => fleet,
            Err(error) => {
                return Self { serial, checks: vec![Check::failed("adb", &error)], connection: None };
            }
        };
        // The runner there reports its space too, but it cannot be pushed to a device that is full.
        let low_space = fleet.free_space().map(|(bytes, folder)| {
            Check::of_space(bytes, folder, format!("adb -s {} shell rm -r {folder}", shell_word(&serial)))
        });
        let checks = Vec::from_iter(low_space.filter(Check::is_problem));
        Self { serial, connection: checks.is_empty().then_some(fleet), checks }
    }

    /// Runs `job`, which prints the device's own checks. Returns whether they found no problem, or why it did not run.
    pub fn run(self, job: &RemoteJob) -> Result<bool, Check> {
        let status = self.connection.map(|fleet| run_command(fleet, job)).transpose();
        Ok(status.map_err(|error| Check::failed("runner", &error))? == Some(ExitStatus::Green))
    }
}
