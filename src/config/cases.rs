//! Which files hold the cases, and how large a case may be.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde::Serialize;

use super::InputPath;
use super::values::{byte_size, heading};
use crate::cases::Limits;

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::CASES)]
pub struct CasesConfig {
    /// Models; or op zips, tars and unzipped folders; or folders of those
    #[arg(value_name = "PATH")]
    pub paths: Vec<InputPath>,
    /// The same as a PATH, as upstream's harness spells it
    #[arg(long = "zip_file_path", value_name = "ZIP", hide_short_help = true)]
    zip_file_path: Vec<InputPath>,
    /// The same as a PATH
    #[arg(long = "tar_file_path", value_name = "TAR", hide_short_help = true)]
    tar_file_path: Vec<InputPath>,
    /// The same as a PATH
    #[arg(long = "zip_files_dir", value_name = "DIR", hide_short_help = true)]
    zip_files_dir: Vec<InputPath>,
    /// Accepted for upstream's sake; archives are read in place
    #[arg(long = "unzip_binary_path", hide = true)]
    #[serde(skip)]
    _unzip_binary_path: Option<String>,
    #[arg(long = "tar_binary_path", hide = true)]
    #[serde(skip)]
    _tar_binary_path: Option<String>,
}

#[derive(Args, Clone, Serialize)]
#[command(next_help_heading = heading::EXECUTION)]
pub struct LimitsConfig {
    /// Refuse a case with a file that inflates past this
    #[arg(long = "max_entry_size", value_name = "BYTES", default_value = "1G", value_parser = byte_size, hide_short_help = true)]
    max_entry_size: u64,
    /// Refuse a case with a tensor larger than this
    #[arg(long = "max_tensor_size", value_name = "BYTES", default_value = "1G", value_parser = byte_size, hide_short_help = true)]
    max_tensor_size: u64,
    /// Refuse a bundle, the --input files or a case's inputs and outputs, if they need this much more than their files' size
    #[arg(long = "max_total_size", value_name = "BYTES", default_value = "256M", value_parser = byte_size, hide_short_help = true)]
    max_total_size: u64,
}

impl CasesConfig {
    pub fn paths(&self) -> Result<Vec<PathBuf>> {
        let all = [&self.paths, &self.zip_file_path, &self.tar_file_path, &self.zip_files_dir];
        let paths: Vec<PathBuf> = all.into_iter().flatten().map(InputPath::resolved).collect();
        ensure!(
            !paths.is_empty(),
            "no cases were given; name a model, a zip or a folder, as in `runner testdata`"
        );
        Ok(paths)
    }
}

impl LimitsConfig {
    pub fn limits(&self) -> Limits {
        Limits {
            entry_size: self.max_entry_size,
            tensor_size: self.max_tensor_size,
            total_size: self.max_total_size,
        }
    }
}
