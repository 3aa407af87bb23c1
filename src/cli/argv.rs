//! The command line before it is parsed: flag files read in, and dashes in flag names made underscores.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::util::text;

const FLAGFILE: &str = "--gtest_flagfile";

pub fn normalize(arguments: impl Iterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut arguments = arguments.peekable();
    let mut normal: Vec<OsString> = arguments.next().into_iter().collect();
    let mut from_variable =
        std::env::var_os("GTEST_FLAGFILE").filter(|path| !path.is_empty()).map(PathBuf::from);
    while let Some(argument) = arguments.next() {
        // The variable's flags come after any subcommand, and before the flags that outrank them.
        if argument.as_encoded_bytes().starts_with(b"--") {
            normal.extend(from_variable.take().map(read_flagfile).transpose()?.into_iter().flatten());
        }
        if argument == "--" {
            normal.push(argument);
            normal.extend(arguments);
            break;
        }
        let argument = respell(argument);
        match argument.to_str().and_then(|flag| flag.strip_prefix(FLAGFILE)) {
            Some("") => normal
                .extend(read_flagfile(arguments.next().context("--gtest_flagfile needs a file")?.into())?),
            Some(rest) if rest.starts_with('=') => normal.extend(read_flagfile(rest[1..].into())?),
            _ => normal.push(argument),
        }
    }
    normal.extend(from_variable.map(read_flagfile).transpose()?.into_iter().flatten());
    Ok(normal)
}

fn respell(argument: OsString) -> OsString {
    let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix("--")) else { return argument };
    let (name, value) = flag.split_at(flag.find('=').unwrap_or(flag.len()));
    format!("--{}{value}", name.replace('-', "_")).into()
}

/// One flag to a line.
fn read_flagfile(path: PathBuf) -> Result<Vec<OsString>> {
    let text = text::read(&path)?;
    let lines = text::lines(&text).map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let flags: Vec<OsString> = lines.map(|line| respell(line.into())).collect();
    let is_nested = flags.iter().any(|flag| flag.as_encoded_bytes().starts_with(FLAGFILE.as_bytes()));
    ensure!(!is_nested, "{} names another flag file; put all the flags in one", path.display());
    Ok(flags)
}
