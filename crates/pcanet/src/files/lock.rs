use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use same_file::Handle;

use super::atomic::{check_output_path, is_stream};
use crate::Error;

/// An exclusive lock on updates of a file. It is held on a sidecar, because a rename replaces the file itself.
pub(crate) struct FileLock {
    sidecar: PathBuf,
    _handle: Handle,
}

impl FileLock {
    /// Blocks until the lock is free. Devices and pipes need none.
    pub fn acquire(path: &Path) -> Result<Option<Self>, Error> {
        let Some(target) = check_output_path(path)?.filter(|_| !is_stream(path)) else { return Ok(None) };
        let name = [".".as_ref(), target.file_name().unwrap_or_default(), ".lock".as_ref()];
        let sidecar = target.with_file_name(OsString::from_iter(name));
        let lock_sidecar = || loop {
            let file = File::options().write(true).create(true).truncate(false).open(&sidecar)?;
            file.lock()?;
            // The previous holder deletes the sidecar, so the locked file may no longer be the one at that path.
            let handle = Handle::from_file(file)?;
            if Handle::from_path(&sidecar).is_ok_and(|current| current == handle) {
                return Ok(handle);
            }
        };
        let handle = lock_sidecar().map_err(|error: Error| error.with_path(&sidecar))?;
        Ok(Some(Self { sidecar, _handle: handle }))
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.sidecar);
    }
}
