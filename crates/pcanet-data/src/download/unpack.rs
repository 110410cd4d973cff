//! Unpacks untrusted archives: regular files only, inside the output directory, up to a size limit.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Component, Path};

use crate::error::{AtPath, Error};
use crate::file_kind::{get_extension, get_file_name};
use crate::text::quote_text;

const MAX_FILES: usize = 100_000;

/// Unpacks a zip or tar file into `directory`, or moves any other file there.
pub(super) fn unpack_archive(archive: &Path, directory: &Path, max_bytes: u64) -> Result<(), Error> {
    let mut output = Output { archive, directory, remaining_bytes: max_bytes, remaining_files: MAX_FILES };
    let open_archive = || File::open(archive).map(BufReader::new).with_path(archive);
    match get_extension(archive).as_str() {
        "zip" => {
            let map_error = |error| Error::from_corruption(archive, error);
            let mut zip = zip::ZipArchive::new(open_archive()?).map_err(map_error)?;
            for index in 0..zip.len() {
                let entry = zip.by_index(index).map_err(map_error)?;
                if !entry.is_dir() {
                    let name = entry.name().map_err(map_error)?.into_owned();
                    output.write_entry(&name, !entry.is_symlink(), entry)?;
                }
            }
        }
        "tar" => {
            for entry in tar::Archive::new(open_archive()?).entries().with_path(archive)? {
                let entry = entry.with_path(archive)?;
                let (kind, name) =
                    (entry.header().entry_type(), String::from_utf8_lossy(&entry.path_bytes()).into_owned());
                // Old archives mark a directory only by its final slash.
                if !(kind.is_dir() || kind.is_pax_global_extensions() || name.ends_with('/')) {
                    output.write_entry(&name, kind.is_file(), entry)?;
                }
            }
        }
        _ => fs::rename(archive, directory.join(get_file_name(archive))).with_path(archive)?,
    }
    Ok(())
}

struct Output<'a> {
    archive: &'a Path,
    directory: &'a Path,
    remaining_bytes: u64,
    remaining_files: usize,
}

impl Output<'_> {
    fn write_entry(&mut self, name: &str, is_plain_file: bool, content: impl Read) -> Result<(), Error> {
        let make_error = |problem| {
            Error::from_problem(self.archive, format!("{} {problem}; do not trust this download", quote_text(name)))
        };
        let relative = name.replace('\\', "/");
        if !is_plain_file {
            return Err(make_error("is a link or a device"));
        }
        if !Path::new(&relative).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(make_error("is outside the output directory"));
        }
        self.remaining_files =
            self.remaining_files.checked_sub(1).ok_or_else(|| make_error("exceeds the limit of 100,000 files"))?;
        let path = self.directory.join(relative);
        fs::create_dir_all(path.parent().unwrap_or(self.directory)).with_path(&path)?;
        let written = io::copy(&mut content.take(self.remaining_bytes + 1), &mut File::create(&path).with_path(&path)?)
            .with_path(&path)?;
        self.remaining_bytes = self
            .remaining_bytes
            .checked_sub(written)
            .ok_or_else(|| make_error("exceeds the size limit when unpacked"))?;
        Ok(())
    }
}
