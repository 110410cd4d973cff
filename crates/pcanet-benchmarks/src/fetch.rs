//! Downloads the open benchmark sets.

use std::path::{Path, PathBuf};

use pcanet_data::Error;
use pcanet_data::download::install_files;

use crate::datasets::{self, CATALOGUE, DatasetInfo};

/// Downloads the set `name` into `data_directory/name` and returns that path. An existing valid copy is kept.
///
/// The directory is created only after every checksum has matched and the set has loaded with the expected sample
/// count. `progress` receives the bytes received and the total, if known, of the current file.
pub fn fetch_dataset(name: &str, data_directory: &Path, progress: &dyn Fn(u64, Option<u64>)) -> Result<PathBuf, Error> {
    let make_error = |problem| Error::Setting { flag: "the dataset", value: name.into(), problem };
    let Some(info) = datasets::find_info(name) else {
        let names: Vec<&str> =
            CATALOGUE.iter().filter(|info| !info.downloads.is_empty()).map(|info| info.name).collect();
        return Err(make_error(format!("it is unknown; choose from {}", names.join(", "))));
    };
    if info.downloads.is_empty() {
        return Err(make_error(format!("it has no public download; {}", info.how_to_obtain)));
    }
    let directory = data_directory.join(info.name);
    if directory.exists() {
        check_sample_count(info, &directory).map_err(|error| {
            Error::from_problem(
                &directory,
                format!("the existing copy is invalid ({error}); remove it and fetch again"),
            )
        })?;
    } else {
        install_files(info.downloads, &directory, &|staged| check_sample_count(info, staged), progress)?;
    }
    Ok(directory)
}

fn check_sample_count(info: &DatasetInfo, directory: &Path) -> Result<(), Error> {
    match ((info.load)(directory)?.len(), info.sample_count) {
        (actual, Some(expected)) if actual != expected => {
            Err(Error::from_corruption(Path::new(info.name), format!("it has {actual} samples, not {expected}")))
        }
        _ => Ok(()),
    }
}
