//! What an ELF file's headers say about where it can run.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use goblin::container::Ctx;
use goblin::elf::program_header::PT_LOAD;
use goblin::elf::{Elf, ProgramHeader, header};

/// What a binary was built for, in the words of `std::env::consts`.
pub struct Target {
    /// `None` if it uses no C library that tells.
    os: Option<&'static str>,
    arch: &'static str,
}

impl Target {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let arch = match Elf::parse_header(bytes).ok()?.e_machine {
            header::EM_AARCH64 => "aarch64",
            header::EM_ARM => "arm",
            header::EM_X86_64 => "x86_64",
            header::EM_386 => "x86",
            header::EM_RISCV => "riscv64",
            other => header::machine_to_str(other),
        };
        let libraries = Elf::parse(bytes).map(|elf| elf.libraries).unwrap_or_default();
        let needs = |names: [&str; 3]| names.iter().any(|name| libraries.contains(name));
        let glibc = needs(["libc.so.6", "libm.so.6", "libstdc++.so.6"]).then_some("linux");
        let bionic = needs(["libdl.so", "libm.so", "liblog.so"]).then_some("android");
        Some(Self { os: glibc.or(bionic), arch })
    }

    pub fn suits(&self, os: &str, arch: &str) -> bool {
        self.arch == arch && self.os.map_or(["linux", "android"].contains(&os), |built_for| built_for == os)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.os {
            Some("linux") => write!(f, "linux (glibc) {}", self.arch),
            Some(os) => write!(f, "{os} {}", self.arch),
            None => write!(f, "linux or android {}", self.arch),
        }
    }
}

/// How long the file must be for the loader to map it. Only its start is read. `None` if it is not ELF.
pub fn least_size(path: &Path) -> Option<u64> {
    const HEADER_SIZE: u64 = 64;
    let mut start = Vec::new();
    File::open(path).ok()?.take(1 << 14).read_to_end(&mut start).ok()?;
    let Ok(header) = Elf::parse_header(&start) else {
        return start.starts_with(header::ELFMAG).then_some(HEADER_SIZE);
    };
    let context = Ctx::new(header.container().ok()?, header.endianness().ok()?);
    let table_end = header.e_phoff.saturating_add(u64::from(header.e_phnum) * u64::from(header.e_phentsize));
    let segments = ProgramHeader::parse(&start, header.e_phoff as usize, header.e_phnum.into(), context);
    let loaded = segments.into_iter().flatten().filter(|segment| segment.p_type == PT_LOAD);
    loaded.map(|segment| segment.p_offset.saturating_add(segment.p_filesz)).chain([table_end]).max()
}
