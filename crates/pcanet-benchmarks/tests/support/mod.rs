//! Fixtures and assertions for the loader tests.

use std::fmt::Debug;
use std::fs;
use std::path::{Path, PathBuf};

use pcanet_data::{Error, Item, Maps};
use tempfile::TempDir;

/// A temporary directory for fixture files.
pub struct TestDirectory(TempDir);

impl TestDirectory {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// A directory of one-pixel PGM images, regardless of the extensions in `names`.
    pub fn with_images(names: &[&str]) -> Self {
        let directory = Self::new();
        for name in names {
            directory.write_file(name, encode_pixel(0));
        }
        directory
    }

    pub fn get_path(&self) -> &Path {
        self.0.path()
    }

    pub fn write_file(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.get_path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }
}

/// A one-pixel PGM file.
pub fn encode_pixel(level: u8) -> String {
    format!("P2 1 1 255 {level}\n")
}

pub fn decode_frames(item: &Item) -> Result<Vec<Maps>, Error> {
    item.frames()?.collect()
}

/// The first value of each frame, as an 8-bit level.
pub fn read_first_levels(item: &Item) -> Vec<u8> {
    decode_frames(item).unwrap().iter().map(|frame| (frame.data()[0] * 255.0).round() as u8).collect()
}

pub fn collect_labels(items: &[Item]) -> Vec<&str> {
    items.iter().map(|item| item.label.as_deref().unwrap_or("-")).collect()
}

#[track_caller]
pub fn assert_error_contains(result: Result<impl Debug, Error>, substrings: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(substrings.iter().all(|substring| message.contains(substring)), "{message}");
}
