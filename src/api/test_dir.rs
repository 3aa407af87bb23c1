//! A temporary folder for one test.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// A new, empty folder that is removed on drop, unless the test is panicking: then it is kept, and named.
///
/// It is under Bazel's `$TEST_TMPDIR` where that is set, and else in the system's temporary folder.
#[derive(Debug)]
pub struct TestDir(TempDir);

impl TestDir {
    /// Makes the folder, named after the test's thread.
    pub fn new() -> std::io::Result<Self> {
        let parent = std::env::var_os("TEST_TMPDIR").filter(|path| !path.is_empty());
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let test: String =
            std::thread::current().name().unwrap_or("test").chars().map(plain).take(64).collect();
        TempDir::with_prefix_in(test + "-", parent.map_or_else(std::env::temp_dir, PathBuf::from)).map(Self)
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for TestDir {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.disable_cleanup(true);
            eprintln!("the test's files are kept in {}", self.path().display());
        }
    }
}
