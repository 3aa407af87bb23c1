//! Devices that the user's `adb` knows.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::transport::{Transport, client};
use super::watch::WatchedChild;
use crate::util::text::did_you_mean;

/// The first call may have to start adb's server.
const LIST_TIMEOUT: Duration = Duration::from_secs(30);

struct Adb {
    program: PathBuf,
    serial: String,
}

/// The user's `adb`.
pub struct AdbClient {
    pub program: PathBuf,
}

/// Where an Android SDK may be: the folders that variables name, and then Android Studio's own on each system.
pub fn android_sdk_folders() -> Vec<PathBuf> {
    let places = [
        ("ANDROID_HOME", ""),
        ("ANDROID_SDK_ROOT", ""),
        ("HOME", "Android/Sdk"),
        ("HOME", "Library/Android/sdk"),
        ("LOCALAPPDATA", "Android/Sdk"),
    ];
    let folder = |(variable, inner)| {
        std::env::var_os(variable).filter(|base| !base.is_empty()).map(|base| Path::new(&base).join(inner))
    };
    places.into_iter().filter_map(folder).collect()
}

impl AdbClient {
    /// Android Studio installs adb without putting it on PATH.
    pub fn find() -> Option<Self> {
        let in_sdks = android_sdk_folders().into_iter().map(|sdk| sdk.join("platform-tools/adb"));
        let program =
            std::iter::once("adb".into()).chain(in_sdks).find_map(|path| which::which(path).ok())?;
        Some(Self { program })
    }

    /// The serial and the state of each attached device.
    pub fn list(&self) -> Result<Vec<(String, String)>> {
        let mut list = client(&self.program);
        list.arg("devices");
        let listing = WatchedChild::spawn(list)?
            .finish(LIST_TIMEOUT, || bail!("it does not answer; try `adb kill-server`"))
            .context("`adb devices` failed")?;
        Ok(parse_listing(&listing))
    }

    /// It is an error if a device in this state is not ready.
    pub fn device(&self, serial: &str, state: &str) -> Result<Box<dyn Transport>> {
        problem(state).map_or(Ok(()), |problem| Err(anyhow!("the device {serial} {problem}")))?;
        Ok(Box::new(Adb { program: self.program.clone(), serial: serial.into() }))
    }
}

/// The devices with these serials, or all that are ready if there are none. With `needs_all`, one that
/// is attached and not ready is an error even then.
pub fn find_adb_devices(serials: &[String], needs_all: bool) -> Result<Vec<Box<dyn Transport>>> {
    let client = AdbClient::find().context(
        "cannot find adb; install Android's platform tools, and put adb on PATH or set ANDROID_HOME",
    )?;
    choose(&client, &client.list()?, serials, needs_all)
}

/// Those on USB come first, so that a phone which is also on Wi-Fi is used through its cable.
fn parse_listing(listing: &str) -> Vec<(String, String)> {
    let rows = listing.lines().filter_map(|line| line.trim().split_once('\t'));
    let mut attached = Vec::from_iter(rows.map(|(serial, state)| (serial.to_owned(), state.to_owned())));
    attached.sort_by_key(|(serial, _)| serial.contains(':') || serial.contains("._tcp"));
    attached
}

fn choose(
    client: &AdbClient,
    attached: &[(String, String)],
    serials: &[String],
    needs_all: bool,
) -> Result<Vec<Box<dyn Transport>>> {
    let known = || attached.iter().map(|(serial, _)| serial.as_str());
    if let Some(absent) = serials.iter().find(|serial| known().all(|known| known != *serial)) {
        bail!(
            "the device {absent} is not attached: plug it in or `adb connect` it, and see `adb devices`{}",
            did_you_mean(absent, known())
        );
    }
    ensure!(
        !attached.is_empty(),
        "no device is attached; plug one in with USB debugging on, start an emulator, or `adb connect HOST:PORT`"
    );
    let (mut ready, mut problems) = (Vec::new(), Vec::new());
    for (serial, state) in
        attached.iter().filter(|(serial, _)| serials.is_empty() || serials.contains(serial))
    {
        match client.device(serial, state) {
            Ok(device) => ready.push(device),
            Err(problem) => problems.push(problem.to_string()),
        }
    }
    let can_go_without = serials.is_empty() && !needs_all && !ready.is_empty();
    ensure!(problems.is_empty() || can_go_without, "{}", problems.join("\n"));
    problems.iter().for_each(|problem| log::warn!("{problem}; going on without it"));
    Ok(ready)
}

fn problem(state: &str) -> Option<String> {
    Some(match state {
        "device" => return None,
        "unauthorized" => "is unauthorized: unlock it and accept the USB debugging prompt".into(),
        "offline" => "is offline: plug it in again or run `adb reconnect offline`, and let it boot".into(),
        _ if state.starts_with("no permissions") => {
            "may not be opened by this user: add a udev rule for it, and join the plugdev group".into()
        }
        _ => format!("is in the state \"{state}\": wait until Android has booted"),
    })
}

impl Adb {
    fn command(&self, verb: &str, arguments: &[&OsStr]) -> Command {
        let mut command = client(&self.program);
        command.args(["-s", &self.serial, verb]).args(arguments);
        command
    }
}

impl Transport for Adb {
    fn address(&self) -> &str {
        &self.serial
    }

    fn selector(&self) -> String {
        format!("--serial={}", self.serial)
    }

    fn default_folder(&self) -> &'static str {
        "/data/local/tmp"
    }

    fn advice(&self) -> String {
        "check its cable or network, and that `adb devices` lists it as \"device\"".into()
    }

    fn shell(&self, script: &str) -> Command {
        self.command("shell", &[script.as_ref()])
    }

    fn upload(&self, folder: &Path, to: &str) -> Result<Command> {
        Ok(self.command("push", &[folder.as_ref(), to.as_ref()]))
    }

    fn download(&self, file: &str, to: &Path) -> Result<Command> {
        Ok(self.command("pull", &[file.as_ref(), to.as_ref()]))
    }
}

#[cfg(test)]
mod tests {
    fn choose(listing: &str, serials: &[String], needs_all: bool) -> anyhow::Result<Vec<String>> {
        let client = super::AdbClient { program: "adb".into() };
        let chosen = super::choose(&client, &super::parse_listing(listing), serials, needs_all)?;
        Ok(chosen.iter().map(|device| device.address().into()).collect())
    }

    const LISTING: &str = "* daemon started successfully\r\nList of devices attached\r\n\
        A1\tdevice\r\nB2\tunauthorized\r\nC3\toffline\r\nD4\tno permissions (user in plugdev group)\r\n\r\n";

    #[test]
    fn devices_that_are_not_ready_are_passed_over_unless_they_are_needed() {
        assert_eq!(choose(LISTING, &[], false).unwrap(), ["A1"]);
        assert_eq!(choose(LISTING, &["A1".into()], true).unwrap(), ["A1"]);
        assert!(choose(LISTING, &[], true).is_err());
    }

    #[test]
    fn a_cable_comes_before_wi_fi() {
        let listing = "10.0.0.2:5555\tdevice\nadb-A1-x._adb-tls-connect._tcp\tdevice\nA1\tdevice\n";
        assert_eq!(choose(listing, &[], false).unwrap()[0], "A1");
    }

    #[test]
    fn each_state_has_its_way_out() {
        for (serial, words) in [
            ("B2", "accept the USB debugging"),
            ("C3", "adb reconnect"),
            ("D4", "udev"),
            ("E5", "not attached"),
        ] {
            let error = choose(LISTING, &["A1".into(), serial.into()], false).unwrap_err().to_string();
            assert!(error.contains(serial) && error.contains(words), "{error}");
        }
        let none = choose("List of devices attached\n\n", &[], false).unwrap_err();
        assert!(none.to_string().starts_with("no device is attached"));
    }
}
