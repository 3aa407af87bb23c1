//! Boards that the user's `ssh` can log in to. They need a POSIX shell and `tar`, and no scp or sftp.

use std::fs::File;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::transport::{Transport, client};
use crate::util::text::shell_word;

struct Ssh {
    host: String,
}

pub fn ssh_boards(hosts: &[String]) -> Result<Vec<Box<dyn Transport>>> {
    ensure!(!hosts.is_empty(), "no board was named; give --host=[USER@]HOST, once for each");
    let mut boards: Vec<Box<dyn Transport>> = Vec::new();
    for host in hosts {
        ensure!(!host.is_empty() && !host.starts_with('-'), "--host={host} is not a host name");
        if boards.iter().all(|board| board.address() != host) {
            boards.push(Box::new(Ssh { host: host.clone() }));
        }
    }
    Ok(boards)
}

impl Transport for Ssh {
    fn address(&self) -> &str {
        &self.host
    }

    fn selector(&self) -> String {
        format!("--host={}", self.host)
    }

    fn default_folder(&self) -> &'static str {
        // A board's /tmp is often small, and often noexec.
        "\"$HOME/.cache\""
    }

    fn advice(&self) -> String {
        format!("check that `ssh {} true` works, and asks no question", shell_word(&self.host))
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = client("ssh");
        // A run connects many times, so a password prompt would only look like a frozen board.
        command.args(["-T", "-o", "BatchMode=yes", &self.host]);
        // The login shell need not be a POSIX one.
        command.arg(format!("sh -c {}", shell_word(script)));
        command
    }

    fn upload(&self, folder: &Path, to: &str) -> Result<Command> {
        let (reader, writer) = std::io::pipe()?;
        let (mut archive, folder) = (tar::Builder::new(writer), folder.to_owned());
        archive.mode(tar::HeaderMode::Deterministic);
        archive.sparse(false);
        // If this stops short, the board's files have the wrong size, which the store checks.
        std::thread::spawn(move || archive.append_dir_all(".", folder).and_then(|()| archive.finish()));
        let mut command = self.shell(&format!("mkdir -p {0} && cd {0} && tar -xf -", shell_word(to)));
        command.stdin(reader);
        Ok(command)
    }

    fn download(&self, file: &str, to: &Path) -> Result<Command> {
        let mut command = self.shell(&format!("cat {}", shell_word(file)));
        command.stdout(File::create(to)?);
        Ok(command)
    }
}
