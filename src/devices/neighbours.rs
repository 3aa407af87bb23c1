//! The libraries that a runtime or a delegate needs, and that lie beside it. They are pushed with it.

use std::collections::BTreeSet;
use std::path::Path;

use crate::cases::archive::map;

/// A device has its own C library. Another copy, such as a stub from a sysroot, would only get in its way.
const SYSTEM_LIBRARIES: [&str; 9] =
    ["libc", "libm", "libdl", "libpthread", "librt", "liblog", "libandroid", "libEGL", "libGLESv2"];

/// The file names of what `library` needs from its own folder, and of what those need. `also` names more to look for.
pub fn neighbours_of(library: &Path, also: &[&str]) -> BTreeSet<String> {
    let (mut found, mut wanted) = (BTreeSet::new(), names_in(library));
    if !wanted.is_empty() {
        wanted.extend(also.iter().map(|name| name.to_string()));
    }
    while let Some(name) = wanted.pop() {
        let neighbour = library.with_file_name(&name);
        let is_system = SYSTEM_LIBRARIES.contains(&name.split('.').next().unwrap_or_default());
        if !is_system && neighbour != library && neighbour.is_file() && found.insert(name) {
            wanted.extend(names_in(&neighbour));
        }
    }
    found
}

/// Every text such as `libvendor.so.1` in an ELF file. That covers what it links to, and what it opens by name.
fn names_in(file: &Path) -> Vec<String> {
    let Some(bytes) = map(file).ok().filter(|bytes| bytes.starts_with(goblin::elf::header::ELFMAG)) else {
        return Vec::new();
    };
    let is_in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"._+-".contains(byte);
    let name_around = |at: usize| {
        let before = bytes[..at].iter().rev().take(255).take_while(is_in_name).count();
        let after = bytes[at..].iter().take(255).take_while(is_in_name).count();
        String::from_utf8_lossy(&bytes[at - before..at + after]).into_owned()
    };
    memchr::memmem::find_iter(&bytes, b".so")
        .map(name_around)
        .filter(|name| !name.starts_with("ld-"))
        .collect()
}
