//! A tar is read in place. A gzipped one has no index, so it is inflated once, into memory.

use std::collections::BTreeMap;
use std::io::{self, Read};

use anyhow::{Result, anyhow};
use bytes::Bytes;

use super::names::is_ignored;
use super::{Archive, Limits, ambiguous, check_size, entry_name, missing, reserve};
use crate::outcome::Fault;

pub struct Tar {
    files: BTreeMap<String, Result<Bytes, Fault>>,
}

fn damaged(error: io::Error) -> anyhow::Error {
    anyhow!("is cut short or damaged ({error}); download or push it again")
}

fn ends_early() -> io::Error {
    io::Error::other("it ends before its last entry does")
}

impl Tar {
    pub fn in_place(bytes: &Bytes, limits: Limits) -> Result<Self> {
        let mut archive = tar::Archive::new(io::Cursor::new(bytes));
        let entries = archive.entries_with_seek().map_err(damaged)?;
        let tar = Self::index(entries, limits, |_, entry| {
            let range = entry.raw_file_position()..entry.raw_file_position().saturating_add(entry.size());
            let whole = range.end <= bytes.len() as u64;
            whole.then(|| Ok(bytes.slice(range.start as usize..range.end as usize))).ok_or_else(ends_early)
        })?;
        // A tar that was cut between two entries lacks only its closing block of zeros.
        let closed = bytes.last_chunk::<512>().is_some_and(|block| block.iter().all(|byte| *byte == 0));
        if closed { Ok(tar) } else { Err(damaged(ends_early())) }
    }

    pub fn inflate(bytes: &[u8], limits: Limits) -> Result<Self> {
        let mut archive = tar::Archive::new(flate2::bufread::MultiGzDecoder::new(bytes));
        let mut held = 0;
        let tar = Self::index(archive.entries().map_err(damaged)?, limits, |name, entry| {
            let size = entry.size();
            if held + size > limits.inflate_limit() {
                let why = format!("{name} does not fit in memory beside the rest; gunzip the tar first");
                return Ok(Err(Fault::invalid(why)));
            }
            let mut buffer = match reserve(name, size) {
                Ok(buffer) => buffer,
                Err(why) => return Ok(Err(why)),
            };
            held += size;
            let whole = entry.read_to_end(&mut buffer)? as u64 == size;
            whole.then(|| Ok(buffer.into())).ok_or_else(ends_early)
        })?;
        // The checksum comes last.
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(damaged)?;
        Ok(tar)
    }

    /// `content` fails outwardly for the whole archive, and inwardly for the one entry.
    fn index<R: Read>(
        entries: tar::Entries<R>,
        limits: Limits,
        mut content: impl FnMut(&str, &mut tar::Entry<R>) -> io::Result<Result<Bytes, Fault>>,
    ) -> Result<Self> {
        let mut files: BTreeMap<String, Result<Bytes, Fault>> = BTreeMap::new();
        let spelt = |bytes: &[u8]| entry_name(&String::from_utf8_lossy(bytes)).into_owned();
        for entry in entries {
            let mut entry = entry.map_err(damaged)?;
            let (name, kind) = (spelt(&entry.path_bytes()), entry.header().entry_type());
            let file = if is_ignored(&name) {
                continue;
            } else if kind.is_hard_link() {
                let target = spelt(&entry.link_name_bytes().unwrap_or_default());
                files.get(&target).cloned().unwrap_or_else(|| Err(missing(&target)))
            } else if !kind.is_file() {
                continue;
            } else if let Err(why) = check_size(&name, entry.size(), limits) {
                Err(why)
            } else {
                content(&name, &mut entry).map_err(damaged)?
            };
            let clashes = files.get(&name).is_some_and(|earlier| *earlier != file);
            let file = if clashes { Err(ambiguous(&name)) } else { file };
            files.insert(name, file);
        }
        Ok(Self { files })
    }
}

impl Archive for Tar {
    fn entries(&self) -> Result<Vec<String>> {
        Ok(self.files.keys().cloned().collect())
    }

    fn read(&self, name: &str) -> Result<Bytes> {
        Ok(self.files.get(name).ok_or_else(|| missing(name))?.clone()?)
    }
}
