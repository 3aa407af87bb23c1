use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::{byte_size, heading};
use crate::suite::{self, Limits, Suites};

#[derive(Args)]
#[command(next_help_heading = heading::CASES)]
pub struct CaseFlags {
    /// Op zips, tars, unzipped folders, or folders of those
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The same as a PATH, as upstream's harness spells it
    #[arg(long = "zip_file_path", value_name = "ZIP", hide_short_help = true)]
    zip_file_path: Vec<PathBuf>,
    /// The same as a PATH
    #[arg(long = "tar_file_path", value_name = "TAR", hide_short_help = true)]
    tar_file_path: Vec<PathBuf>,
    /// The same as a PATH
    #[arg(long = "zip_files_dir", value_name = "DIR", hide_short_help = true)]
    zip_files_dir: Vec<PathBuf>,
    /// Accepted for upstream's sake; archives are read in place
    #[arg(long = "unzip_binary_path", hide = true)]
    _unzip_binary_path: Option<String>,
    #[arg(long = "tar_binary_path", hide = true)]
    _tar_binary_path: Option<String>,
    /// Refuse a case with a file that inflates past this
    #[arg(long = "max_entry_size", value_name = "BYTES", default_value = "1G", value_parser = byte_size)]
    #[arg(help_heading = heading::EXECUTION, hide_short_help = true)]
    max_entry_size: u64,
    /// Refuse a case with a tensor larger than this
    #[arg(long = "max_tensor_size", value_name = "BYTES", default_value = "1G", value_parser = byte_size)]
    #[arg(help_heading = heading::EXECUTION, hide_short_help = true)]
    max_tensor_size: u64,
}

impl CaseFlags {
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let all = [&self.paths, &self.zip_file_path, &self.tar_file_path, &self.zip_files_dir]
            .into_iter()
            .flatten();
        let paths: Vec<PathBuf> = all.map(|path| crate::device::resolve_path(path)).collect();
        ensure!(!paths.is_empty(), "no cases were given; name a zip or a folder, as in `runner testdata`");
        Ok(paths)
    }

    pub fn limits(&self) -> Limits {
        Limits { entry_size: self.max_entry_size, tensor_size: self.max_tensor_size }
    }

    pub fn open(&self) -> Result<Suites> {
        suite::open_all(&self.paths()?, self.limits())
    }
}
