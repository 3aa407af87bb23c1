//! The test delegates. `delegate.c` borrows the runtime's kernels, and `fusing.c` has its own. Each lists its options.
#![allow(dead_code, reason = "each test file uses its own part")]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// The delegate's library, built on first use.
pub fn path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| build(include_str!("delegate.c"), "libtest_delegate.so", &[]))
}

/// The flags that apply the delegate with these options.
pub fn flags(options: &str) -> [String; 2] {
    [
        format!("--external_delegate_path={}", path().display()),
        format!("--external_delegate_options={options}"),
    ]
}

/// The flags that apply the delegate that computes for itself, with this bug.
pub fn fusing(bug: &str) -> [String; 2] {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    let path = PATH.get_or_init(|| build(include_str!("fusing.c"), "libfusing_delegate.so", &[]));
    [format!("--external_delegate_path={}", path.display()), format!("--external_delegate_options=bug:{bug}")]
}

/// Builds C source as a shared library that needs the libraries in `links`.
pub fn build(source: &str, library: &str, links: &[&Path]) -> PathBuf {
    // A file that other test processes may have loaded is never replaced: each source has its own folder.
    let source = source.replace("#include \"runtime.h\"", include_str!("runtime.h"));
    let checksum = crc32fast::hash(format!("{source}{links:?}").as_bytes());
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("delegate-{checksum:08x}"));
    let built = folder.join(library);
    std::fs::create_dir_all(&folder).unwrap();
    let lock = std::fs::File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    if !built.exists() {
        let (file, partial) = (folder.join("source.c"), folder.join("partial"));
        std::fs::write(&file, source).unwrap();
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        compiler.args(["-shared", "-fPIC", "-O1", "-Wall", "-o"]).arg(&partial).arg(file);
        if cfg!(target_os = "linux") {
            compiler.arg(format!("-Wl,--no-as-needed,-soname,{library}"));
        }
        let status = compiler.args(links).status();
        assert!(status.expect("the test delegate needs a C compiler").success());
        std::fs::rename(partial, &built).unwrap();
    }
    built
}
