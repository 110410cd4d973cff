use std::fs::{self, File};
use std::io::{self, BufWriter};
use std::path::{Path, PathBuf};

use same_file::Handle;
use tempfile::NamedTempFile;

use crate::error::{Error, OutputError};

/// The permissions of a new file. A replaced file keeps its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Visibility {
    /// As the umask allows.
    Default,
    /// Readable by the owner only.
    Private,
}

/// Whether `path` is a device, a pipe or an inherited file descriptor, which is appended to and never replaced.
pub(super) fn is_stream(path: &Path) -> bool {
    let Ok(metadata) = fs::metadata(path) else { return false };
    let is_redirected = || {
        let streams = [Handle::stdout(), Handle::stderr()];
        Handle::from_path(path).is_ok_and(|file| streams.into_iter().flatten().any(|stream| stream == file))
    };
    !metadata.is_file() || path.starts_with("/dev/fd") || path.starts_with("/proc") || is_redirected()
}

/// The absolute path of the file that writing to `path` creates or replaces, after following links.
pub(super) fn resolve_target(path: &Path) -> io::Result<PathBuf> {
    let (path, error) = match fs::canonicalize(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => (std::path::absolute(path)?, error),
        result => return result,
    };
    let (directory, name) = path.parent().zip(path.file_name()).ok_or(error)?;
    match fs::read_link(&path) {
        Ok(link_target) => resolve_target(&directory.join(link_target)),
        Err(_) => Ok(fs::canonicalize(directory)?.join(name)),
    }
}

/// An empty file beside the target of `path`, with the target's owner and permissions; and the target.
fn create_replacement(path: &Path, visibility: Visibility) -> Result<(NamedTempFile, PathBuf), Error> {
    let target = resolve_target(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its directory does not exist; create it first"),
        _ => error,
    })?;
    let existing_metadata = fs::metadata(&target).ok();
    if existing_metadata.as_ref().is_some_and(|metadata| metadata.permissions().readonly()) {
        return Err(OutputError::ReadOnly.into());
    }
    let mut options = File::options();
    if existing_metadata.is_some() {
        // A rename ignores the target's own permissions.
        options.clone().append(true).open(&target)?;
    }
    #[cfg(unix)]
    if visibility == Visibility::Private || existing_metadata.is_some() {
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    options.write(true).create_new(true);
    let directory = target.parent().unwrap_or(&target);
    let temporary = tempfile::Builder::new().prefix(".pcanet-").make_in(directory, |path| options.open(path))?;
    if let Some(metadata) = existing_metadata {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let temporary_metadata = temporary.as_file().metadata()?;
            if (temporary_metadata.uid(), temporary_metadata.gid()) != (metadata.uid(), metadata.gid()) {
                fchown(temporary.as_file(), Some(metadata.uid()), Some(metadata.gid()))
                    .map_err(|_| OutputError::OwnerNotPreserved)?;
            }
        }
        temporary.as_file().set_permissions(metadata.permissions())?;
    }
    Ok((temporary, target))
}

/// Fails now if [`write_atomically`] would fail to create or replace `path`.
///
/// Returns the canonical path of the file that it would write, or `None` for a device or pipe.
pub fn check_output_path(path: &Path) -> Result<Option<PathBuf>, Error> {
    let result = match is_stream(path) {
        _ if path.is_dir() => Err(OutputError::IsDirectory.into()),
        true => Ok(resolve_target(path).ok().filter(|target| target.is_file())),
        false => create_replacement(path, Visibility::Default).map(|(_, target)| Some(target)),
    };
    result.map_err(|error: Error| error.with_path(path))
}

/// Writes a file beside `path` and renames it to `path`, so that an error, a kill or a full disk leaves an existing
/// file unchanged. Links are followed, and the owner and permissions are kept. Devices and pipes are appended to.
pub fn write_atomically<T, E: From<Error>>(
    path: &Path,
    write_content: impl FnOnce(&mut BufWriter<&File>) -> Result<T, E>,
) -> Result<T, E> {
    write_with_visibility(path, Visibility::Default, write_content)
}

pub(crate) fn write_with_visibility<T, E: From<Error>>(
    path: &Path,
    visibility: Visibility,
    write_content: impl FnOnce(&mut BufWriter<&File>) -> Result<T, E>,
) -> Result<T, E> {
    let to_file_error = |error: io::Error| E::from(Error::from(error).with_path(path));
    let write_buffered = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        let result = write_content(&mut writer)?;
        writer.into_inner().map_err(|error| to_file_error(error.into_error()))?;
        Ok(result)
    };
    if is_stream(path) {
        return write_buffered(&File::options().append(true).open(path).map_err(to_file_error)?);
    }
    let (temporary, target) = create_replacement(path, visibility).map_err(|error| error.with_path(path))?;
    let result = write_buffered(temporary.as_file())?;
    temporary.as_file().sync_all().map_err(to_file_error)?;
    temporary.persist(&target).map_err(|error| to_file_error(error.error))?;
    // Makes the rename durable. Windows and some network file systems cannot sync a directory.
    let _ = target.parent().map(|directory| File::open(directory).and_then(|directory| directory.sync_all()));
    Ok(result)
}
