//! Finds vendors' libraries as LiteRT does: in a folder, and in every folder below it.

use std::path::Path;

pub const DISPATCH: &str = "libLiteRtDispatch";
const COMPILER: &str = "libLiteRtCompilerPlugin";

pub fn holds(folder: &Path, name_start: &str) -> bool {
    folder.read_dir().into_iter().flatten().flatten().any(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => holds(&entry.path(), name_start),
        _ => entry.file_name().to_string_lossy().starts_with(name_start),
    })
}

/// Such a folder can run only models that were compiled beforehand.
pub fn lacks_only_compiler(folder: &Path) -> bool {
    holds(folder, DISPATCH) && !holds(folder, COMPILER)
}

/// LiteRT looks for an accelerator's library in the folder itself.
pub fn has_accelerator(folder: &Path) -> bool {
    folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| entry.file_name().to_string_lossy().contains("Accelerator"))
}
