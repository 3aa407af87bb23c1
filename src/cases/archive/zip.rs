//! A memory-mapped zip, from which only the entries that are asked for are inflated.

use std::cell::RefCell;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use anyhow::{Result, anyhow, bail};
use bytes::Bytes;
use flate2::{Decompress, FlushDecompress, Status};
use zip::CompressionMethod;
use zip::unstable::read::ZipIterable;

use super::names::is_ignored;
use super::{Archive, Limits, ambiguous, check_size, entry_name, map, missing, reserve};

/// Only the directories that were used last stay in memory, so that a run's size does not grow with
/// its number of zips.
static RECENT: Mutex<Vec<Arc<Directory>>> = Mutex::new(Vec::new());
const RECENT_KEPT: usize = 2;

pub struct Zip {
    source: Source,
    directory: Mutex<Weak<Directory>>,
    limits: Limits,
}

enum Source {
    File(PathBuf),
    Memory(Bytes),
}

struct Directory {
    bytes: Bytes,
    /// Sorted by name.
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    header_start: u64,
    packed_size: u64,
    size: u64,
    crc: u32,
    /// `None` if it is encrypted.
    method: Option<CompressionMethod>,
}

impl Zip {
    pub fn open(bytes: Bytes, path: Option<&Path>, limits: Limits) -> Result<Self> {
        let source = path.map_or_else(|| Source::Memory(bytes.clone()), |path| Source::File(path.into()));
        Ok(Self { source, directory: Mutex::new(Arc::downgrade(&Directory::read(bytes)?)), limits })
    }

    fn directory(&self) -> Result<Arc<Directory>> {
        let mut known = self.directory.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(directory) = known.upgrade() {
            return Ok(directory);
        }
        let directory = Directory::read(match &self.source {
            Source::File(path) => map(path)?,
            Source::Memory(bytes) => bytes.clone(),
        })?;
        *known = Arc::downgrade(&directory);
        Ok(directory)
    }
}

impl Directory {
    fn read(bytes: Bytes) -> Result<Arc<Self>> {
        let damaged = |error| anyhow!("is damaged ({error}); download or push it again");
        let tail = &bytes[bytes.len().saturating_sub(usize::from(u16::MAX) + 22)..];
        let cut_short = || {
            let size = bytes.len();
            anyhow!(
                "ends before its directory ({size} bytes); the copy was cut short, so download or push it again"
            )
        };
        let end = memchr::memmem::rfind(tail, b"PK\x05\x06").filter(|end| tail.len() - end >= 22);
        end.ok_or_else(cut_short)?;
        // Unlike `ZipArchive`, this builds no index of its own, which would take most of a short run.
        let mut archive =
            ZipIterable::try_new(Cursor::new(&bytes[..]), Default::default()).map_err(damaged)?;
        let mut entries = Vec::with_capacity(archive.len());
        let mut starts_the_file = archive.is_empty();
        for entry in archive.files().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            starts_the_file |= entry.header_start() == 0;
            // Many packers write UTF-8 without setting the flag that says so.
            let written = match std::str::from_utf8(entry.name_raw()) {
                Ok(name) => name.into(),
                Err(_) => entry.name().map_err(damaged)?,
            };
            if !written.ends_with(['/', '\\']) && !is_ignored(&written) {
                entries.push(Entry {
                    name: entry_name(&written).into_owned(),
                    header_start: entry.header_start(),
                    packed_size: entry.compressed_size(),
                    size: entry.size(),
                    crc: entry.crc32(),
                    method: (!entry.encrypted()).then(|| entry.compression()),
                });
            }
        }
        // The directory that was found belongs to a zip stored inside this one, whose own is gone.
        if !starts_the_file {
            return Err(cut_short());
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let directory = Arc::new(Self { bytes, entries });
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        recent.insert(0, Arc::clone(&directory));
        recent.truncate(RECENT_KEPT);
        Ok(directory)
    }

    fn find(&self, name: &str) -> Result<&Entry> {
        let first = self.entries.partition_point(|entry| entry.name.as_str() < name);
        let mut named = self.entries[first..].iter().take_while(|entry| entry.name == name);
        let entry = named.next().ok_or_else(|| missing(name))?;
        if named.any(|twin| twin.crc != entry.crc) { Err(ambiguous(name).into()) } else { Ok(entry) }
    }

    fn extract(&self, name: &str, limits: Limits) -> Result<Bytes> {
        let damaged = |how: &str| anyhow!("{name} is damaged: {how}; download or push the zip again");
        let entry = self.find(name)?;
        check_size(name, entry.size, limits)?;
        let packed = self.packed(entry).ok_or_else(|| damaged("it is not where the directory says"))?;
        let content = match entry.method {
            Some(CompressionMethod::Stored) => self.bytes.slice_ref(packed),
            Some(CompressionMethod::Deflated) => {
                inflate(packed, reserve(name, entry.size)?).map_err(damaged)?.into()
            }
            Some(other) => {
                bail!("{name} is packed with {other}; zip the suite again with plain deflate");
            }
            None => bail!("{name} is encrypted; zip the suite again with no password"),
        };
        if content.len() as u64 != entry.size || crc32fast::hash(&content) != entry.crc {
            return Err(damaged("its CRC-32 or size is wrong"));
        }
        Ok(content)
    }

    /// An entry's data follows its own header: 30 bytes, which end in the lengths of two more fields.
    fn packed(&self, entry: &Entry) -> Option<&[u8]> {
        let (header, rest) =
            self.bytes.get(entry.header_start.try_into().ok()?..)?.split_first_chunk::<30>()?;
        let length = |at: usize| usize::from(u16::from_le_bytes([header[at], header[at + 1]]));
        let data = rest.get(length(26) + length(28)..).filter(|_| header.starts_with(b"PK\x03\x04"))?;
        data.get(..entry.packed_size.try_into().ok()?)
    }
}

/// Inflates into the room that `buffer` has, and never beyond, whatever the stream holds.
fn inflate(packed: &[u8], mut buffer: Vec<u8>) -> Result<Vec<u8>, &'static str> {
    thread_local! {
        // Setting an inflater up costs more than most entries do.
        static INFLATER: RefCell<Decompress> = RefCell::new(Decompress::new(false));
    }
    INFLATER.with_borrow_mut(|inflater| {
        inflater.reset(false);
        match inflater.decompress_vec(packed, &mut buffer, FlushDecompress::Finish) {
            Ok(Status::StreamEnd) => Ok(buffer),
            Ok(_) if buffer.len() == buffer.capacity() => {
                Err("it inflates past the size that its header claims")
            }
            _ => Err("its data does not inflate"),
        }
    })
}

impl Archive for Zip {
    fn entries(&self) -> Result<Vec<String>> {
        let mut names: Vec<String> =
            self.directory()?.entries.iter().map(|entry| entry.name.clone()).collect();
        names.dedup();
        Ok(names)
    }

    fn read(&self, name: &str) -> Result<Bytes> {
        self.directory()
            .map_err(|why| anyhow!("the zip changed during the run, and now {why:#}"))?
            .extract(name, self.limits)
    }

    fn checksum(&self, name: &str) -> Option<u32> {
        Some(self.directory().ok()?.find(name).ok()?.crc)
    }
}
