//! The test delegate. Its options are at the top of `delegate.c`.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The delegate's library, built on first use.
pub fn path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| build("delegate.c", "libtest_delegate.so"))
}

/// The flags that apply the delegate with these options.
pub fn flags(options: &str) -> [String; 2] {
    [
        format!("--external_delegate_path={}", path().display()),
        format!("--external_delegate_options={options}"),
    ]
}

/// Builds a C file of this folder as a shared library.
pub fn build(source: &str, library: &str) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/delegate").join(source);
    // A file that other test processes may have loaded is never replaced: each source has its own folder.
    let checksum = crc32fast::hash(&std::fs::read(&source).unwrap());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("delegate-{checksum:08x}"));
    let built = folder.join(library);
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !built.exists() {
        let partial = folder.join("partial");
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        let status =
            compiler.args(["-shared", "-fPIC", "-O1", "-Wall", "-o"]).arg(&partial).arg(source).status();
        assert!(status.expect("the test delegate needs a C compiler").success());
        std::fs::rename(partial, &built).unwrap();
    }
    built
}
