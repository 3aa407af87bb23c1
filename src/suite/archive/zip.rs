//! A memory-mapped zip, from which only the entries that are asked for are inflated.

use std::cell::RefCell;
use std::io::Cursor;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use flate2::{Decompress, FlushDecompress, Status};
use zip::{CompressionMethod, ZipArchive};

use super::names::is_clutter;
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
    archive: ZipArchive<Cursor<Bytes>>,
    /// Sorted by name.
    entries: Vec<Entry>,
}

struct Entry {
    name: String,
    index: usize,
    crc: u32,
}

impl Zip {
    pub fn open(bytes: Bytes, path: Option<&Path>, limits: Limits) -> Result<Self, String> {
        let source = path.map_or_else(|| Source::Memory(bytes.clone()), |path| Source::File(path.into()));
        Ok(Self { source, directory: Mutex::new(Arc::downgrade(&Directory::read(bytes)?)), limits })
    }

    fn directory(&self) -> Result<Arc<Directory>, String> {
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
    fn read(bytes: Bytes) -> Result<Arc<Self>, String> {
        let damaged = |error| format!("is damaged ({error}); download or push it again");
        let tail = &bytes[bytes.len().saturating_sub(usize::from(u16::MAX) + 22)..];
        let cut_short = || {
            let size = bytes.len();
            format!(
                "ends before its directory ({size} bytes); the copy was cut short, so download or push it again"
            )
        };
        let end = memchr::memmem::rfind(tail, b"PK\x05\x06").filter(|end| tail.len() - end >= 22);
        end.ok_or_else(cut_short)?;
        let archive = ZipArchive::new(Cursor::new(bytes.clone())).map_err(damaged)?;
        // The directory that was found belongs to a zip stored inside this one, whose own is gone.
        if archive.offset() != 0 {
            return Err(cut_short());
        }
        let mut entries = Vec::with_capacity(archive.len());
        for index in 0..archive.len() {
            let entry = archive.by_index_data(index).map_err(damaged)?;
            // Many packers write UTF-8 without setting the flag that says so.
            let written = match std::str::from_utf8(entry.name_raw()) {
                Ok(name) => name.into(),
                Err(_) => entry.name().map_err(damaged)?,
            };
            let name = entry_name(&written);
            if !written.ends_with(['/', '\\']) && !is_clutter(&name) {
                entries.push(Entry { name: name.into_owned(), index, crc: entry.crc32() });
            }
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let directory = Arc::new(Self { bytes, archive, entries });
        let mut recent = RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        recent.insert(0, Arc::clone(&directory));
        recent.truncate(RECENT_KEPT);
        Ok(directory)
    }

    fn find(&self, name: &str) -> Result<&Entry, String> {
        let first = self.entries.partition_point(|entry| entry.name.as_str() < name);
        let mut named = self.entries[first..].iter().take_while(|entry| entry.name == name);
        let entry = named.next().ok_or_else(|| missing(name))?;
        if named.any(|twin| twin.crc != entry.crc) { Err(ambiguous(name)) } else { Ok(entry) }
    }

    fn extract(&self, name: &str, limits: Limits) -> Result<Bytes, String> {
        let damaged = |how: &str| format!("{name} is damaged: {how}; download or push the zip again");
        let entry = self.find(name)?;
        let mut archive = self.archive.clone();
        let file = archive.by_index_raw(entry.index).map_err(|error| damaged(&error.to_string()))?;
        if file.encrypted() {
            return Err(format!("{name} is encrypted; zip the suite again with no password"));
        }
        check_size(name, file.size(), limits)?;
        let span = |start: u64| {
            self.bytes.get(start.try_into().ok()?..)?.get(..file.compressed_size().try_into().ok()?)
        };
        let packed =
            file.data_start().and_then(span).ok_or_else(|| damaged("it ends past the end of the zip"))?;
        let content = match file.compression() {
            CompressionMethod::Stored => self.bytes.slice_ref(packed),
            CompressionMethod::Deflated => {
                inflate(packed, reserve(name, file.size())?).map_err(damaged)?.into()
            }
            other => {
                return Err(format!("{name} is packed with {other}; zip the suite again with plain deflate"));
            }
        };
        if content.len() as u64 != file.size() || crc32fast::hash(&content) != entry.crc {
            return Err(damaged("its CRC-32 or size is wrong"));
        }
        Ok(content)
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
    fn entries(&self) -> Result<Vec<String>, String> {
        let mut names: Vec<String> =
            self.directory()?.entries.iter().map(|entry| entry.name.clone()).collect();
        names.dedup();
        Ok(names)
    }

    fn read(&self, name: &str) -> Result<Bytes, String> {
        self.directory()
            .map_err(|why| format!("the zip changed during the run, and now {why}"))?
            .extract(name, self.limits)
    }

    fn checksum(&self, name: &str) -> Option<u32> {
        Some(self.directory().ok()?.find(name).ok()?.crc)
    }
}
