//! The library files that this process has loaded, so that a resumed run can tell if one was rebuilt.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

/// The libraries that were opened by name, and not as another's dependency.
static OPENED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A run may be resumed on another device of the same kind, whose system libraries differ.
const SYSTEM_FOLDERS: [&str; 9] =
    ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/system", "/system_ext", "/apex", "/vendor", "/odm"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LibraryFile {
    /// With links resolved.
    pub path: String,
    /// Its size and CRC-32. Reading a runtime takes time, so this is only there if the run can be resumed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content: Option<String>,
}

impl LibraryFile {
    pub fn read_content(&mut self) {
        let bytes = crate::cases::archive::map(Path::new(&self.path)).ok();
        self.content =
            bytes.map(|bytes| format!("{} bytes, CRC-32 {:08x}", bytes.len(), crc32fast::hash(&bytes)));
    }

    /// Whether it is the same build, perhaps in another folder.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let same_name = Path::new(&self.path).file_name() == Path::new(&other.path).file_name();
        same_name && self.content.is_some() && self.content == other.content
    }
}

pub(super) fn note_opened(path: &Path) {
    let mut opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner);
    if !opened.iter().any(|known| known == path) {
        opened.push(path.into());
    }
}

/// Those that were opened by name, and what they have loaded from outside the system's folders.
pub fn loaded_libraries() -> Vec<LibraryFile> {
    let opened = OPENED.lock().unwrap_or_else(PoisonError::into_inner).clone();
    let is_under_test = |path: &PathBuf| {
        opened.iter().any(|named| path.ends_with(named))
            || !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
    };
    let all = every_library().into_iter().filter(is_under_test).chain(opened.iter().cloned());
    let mut files: Vec<PathBuf> = all.filter_map(|path| path.canonicalize().ok()).collect();
    let program = std::env::current_exe().ok();
    files.retain(|file| Some(file) != program.as_ref());
    files.sort();
    files.dedup();
    files.iter().map(|file| LibraryFile { path: file.display().to_string(), content: None }).collect()
}

#[cfg(any(target_os = "linux", target_os = "android"))]
fn every_library() -> Vec<PathBuf> {
    use std::ffi::{CStr, OsStr, c_int, c_void};
    use std::os::unix::ffi::OsStrExt;

    unsafe extern "C" fn add(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a live record, whose name is null or a C string, and the list below.
        unsafe {
            if let Some(name) = (*library).dlpi_name.as_ref() {
                (*paths.cast::<Vec<PathBuf>>())
                    .push(OsStr::from_bytes(CStr::from_ptr(name).to_bytes()).into());
            }
        }
        0
    }
    let mut paths: Vec<PathBuf> = Vec::new();
    // SAFETY: `add` is only called during this call.
    unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
    paths
}

#[cfg(not(any(target_os = "linux", target_os = "android")))]
fn every_library() -> Vec<PathBuf> {
    Vec::new()
}
