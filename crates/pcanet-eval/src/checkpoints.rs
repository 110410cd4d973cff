use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use pcanet::{Error, write_atomically};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Stores the results of completed folds so that an interrupted run can resume. The default stores nothing.
#[derive(Debug, Default)]
pub struct Checkpoints {
    directory: Option<PathBuf>,
    used_paths: Mutex<Vec<PathBuf>>,
}

impl Checkpoints {
    /// Stores checkpoints in `directory`.
    pub fn new(directory: PathBuf) -> Self {
        Self { directory: Some(directory), ..Self::default() }
    }

    pub(crate) fn is_enabled(&self) -> bool {
        self.directory.is_some()
    }

    /// Loads the result that this executable stored under `key`, or else calls `compute` and stores its result.
    pub fn load_or_compute<T: Serialize + DeserializeOwned>(
        &self,
        key: impl Hash,
        compute: impl FnOnce() -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(directory) = &self.directory else { return compute() };
        let mut hasher = DefaultHasher::new();
        (key, std::env::current_exe().and_then(|path| path.metadata()?.modified()).ok()).hash(&mut hasher);
        let path = directory.join(format!("{:016x}.json", hasher.finish()));
        self.used_paths.lock().iter_mut().for_each(|used_paths| used_paths.push(path.clone()));
        if let Some(cached) = std::fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(cached);
        }
        let result = compute()?;
        std::fs::create_dir_all(directory)?;
        write_atomically(&path, |file| {
            Ok::<_, Error>(file.write_all(&serde_json::to_vec(&result).map_err(std::io::Error::from)?)?)
        })?;
        Ok(result)
    }

    /// Deletes the checkpoints that this run used, so that the next run recomputes every fold.
    pub fn remove_files(self) {
        self.used_paths.into_inner().into_iter().flatten().for_each(|path| drop(std::fs::remove_file(path)));
    }
}
