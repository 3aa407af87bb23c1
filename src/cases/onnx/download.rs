//! How a model that a case names by its URL gets here. `Plan::prepare` takes one of these.

use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// A way to fetch the archive that an ONNX case names by its URL.
pub trait Download: Send + Sync {
    /// Saves what is at `url` as the file `to`. After an error it is called again, three times in all.
    fn download(&self, url: &str, to: &Path) -> Result<()>;

    /// Whether to download at all. If not, only cached models run.
    fn is_allowed(&self) -> bool {
        true
    }
}

/// The user's own `curl`, which knows their proxy and certificates.
#[derive(Clone, Copy, Debug, Default)]
pub struct Curl {
    pub offline: bool,
}

impl Download for Curl {
    fn download(&self, url: &str, to: &Path) -> Result<()> {
        if !["http://", "https://"].iter().any(|scheme| url.starts_with(scheme)) {
            bail!("only http and https URLs are downloaded");
        }
        let output = Command::new("curl")
            .args(["--fail", "--silent", "--show-error", "--location", "--globoff", "--proto", "=http,https"])
            // No case's deadline is running, so a server that stalls or never ends must be left by these.
            .args(["--connect-timeout", "30", "--speed-limit", "1024", "--speed-time", "30"])
            .args(["--max-time", "3600", "--max-filesize", "4G", "--url", url, "--output"])
            .arg(to)
            .stdin(Stdio::null())
            .output()
            .context("cannot run curl, which downloads need")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(())
    }

    fn is_allowed(&self) -> bool {
        !self.offline
    }
}
