//! File helpers for the fuzz targets.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::TempDir;

/// A directory that lasts as long as the process.
pub fn get_scratch_directory() -> &'static Path {
    static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());
    DIRECTORY.path()
}

/// Writes a file into [`get_scratch_directory`].
pub fn write_file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = get_scratch_directory().join(name);
    // Some file systems flush an overwritten file, but not a newly created one.
    let _ = fs::remove_file(&path);
    fs::write(&path, bytes).unwrap();
    path
}
