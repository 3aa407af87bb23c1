//! The devices that one command uses. They are prepared in parallel.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};

use super::abi::fill_in;
use super::link::{Link, is_lost};
use super::transport::Transport;
use crate::util::files::cache_folder;

/// A device counts as frozen after `--timeout` and this much more, since one case may keep it busy until
/// `--timeout`.
const GRACE: Duration = Duration::from_secs(10);

pub struct Fleet {
    pub(super) links: Vec<Link>,
    /// The user asked for exactly these devices, so the command does not start if one is missing.
    pub(super) needs_all: bool,
}

impl Fleet {
    pub fn connect(
        transports: Vec<Box<dyn Transport>>,
        needs_all: bool,
        folder: Option<&str>,
        timeout: Duration,
    ) -> Result<Self> {
        let connect = |transport| Link::connect(transport, folder, timeout.saturating_add(GRACE));
        let mut links: Vec<Link> = Vec::new();
        for link in on_each(transports, |transport| &**transport, needs_all, connect)? {
            // adb lists a phone twice if it is attached by both USB and wireless debugging.
            match links.iter().find(|earlier| link.is_same_device_as(earlier)) {
                None => links.push(link),
                Some(earlier) => {
                    let [first, second] = [earlier, &link].map(|link| link.transport.address());
                    log::info!("{first} and {second} are the same device, so only {first} is used");
                }
            }
        }
        Ok(Self { links, needs_all })
    }

    /// Rust's name for the first device's best ABI.
    pub fn rust_target(&self) -> Option<String> {
        Some(self.links.first()?.abis.first()?.rust_target())
    }

    /// Copies a file of the first device to this machine. Its place stays the same, so a rerun line can name it.
    pub fn copy_to_cache(&self, pattern: &str) -> Result<PathBuf> {
        let link = self.links.first().context("there is no device")?;
        let (address, path) =
            (link.transport.address(), link.abis.first().map_or(pattern.into(), |abi| abi.put_into(pattern)));
        let copy = || {
            let size = link.size_of(&path)?.context("it does not exist there; check the path")?;
            let cache = cache_folder().context("there is no cache folder; set XDG_CACHE_HOME")?;
            let folder = format!("{:08x}", crc32fast::hash(format!("{address} {path}").as_bytes()));
            let copy = cache
                .join("from-devices")
                .join(folder)
                .join(Path::new(&path).file_name().unwrap_or_default());
            link.download(&path, size, &copy).map(|()| copy)
        };
        copy().with_context(|| format!("cannot copy {path} from {address}"))
    }

    /// The bytes that are free on the first device, and the runner's folder there.
    pub fn free_space(&self) -> Option<(u64, &str)> {
        let link = self.links.first()?;
        Some((link.free_space()?, &link.home))
    }

    /// Fills in `{abi}` for the first device.
    pub fn fill_in_abi(&self, pattern: &str) -> String {
        fill_in(pattern.as_ref(), self.links.first().map_or(&[], |link| &link.abis)).display().to_string()
    }
}

/// Takes each device through a step of getting ready. One that is lost is left out, unless all are needed.
pub(super) fn on_each<D: Send, T: Send>(
    devices: Vec<D>,
    transport: impl Fn(&D) -> &dyn Transport,
    needs_all: bool,
    step: impl Fn(D) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (mut ready, mut losses, step) = (Vec::new(), Vec::new(), &step);
    std::thread::scope(|scope| {
        let start = |device: D| {
            let (address, advice) = (transport(&device).address().to_owned(), transport(&device).advice());
            (address, advice, scope.spawn(move || step(device)))
        };
        for (address, advice, thread) in devices.into_iter().map(start).collect::<Vec<_>>() {
            match thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)) {
                Ok(device) => ready.push(device),
                Err(error) if is_lost(&error) => {
                    losses.push(format!("cannot reach {address}: {error:#}; {advice}"))
                }
                Err(error) => return Err(anyhow!("{address}: {error:#}")),
            }
        }
        Ok(())
    })?;
    let can_go_without = !needs_all && !ready.is_empty();
    ensure!(losses.is_empty() || can_go_without, "{}", losses.join("\n"));
    losses.iter().for_each(|loss| log::warn!("{loss}; going on without it"));
    Ok(ready)
}
