use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

/// Why an input could not be read. Every message names the file and a remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("{}: {cause}; {}", path.display(), get_io_remedy(cause))]
    Io { path: PathBuf, cause: io::Error },
    #[error("{} is corrupt or truncated ({reason}); replace or exclude it", path.display())]
    Corrupt { path: PathBuf, reason: String },
    #[error("{}: {feature} is not supported; {remedy}", path.display())]
    Unsupported { path: PathBuf, feature: String, remedy: &'static str },
    #[error("{} is {width} x {height} pixels, over the limit of {limit}; crop or downscale it", path.display())]
    TooLarge { path: PathBuf, height: usize, width: usize, limit: usize },
    #[error(
        "{} needs {} MiB of memory to decode, which is not available; use fewer threads, or downscale it",
        path.display(),
        bytes.div_ceil(1 << 20)
    )]
    OutOfMemory { path: PathBuf, bytes: usize },
    #[error("{name} has a pixel that is NaN or infinite; replace such values or exclude the image")]
    NotFinite { name: String },
    /// `location` is a file or directory, with the line and column if known.
    #[error("{location}: {problem}")]
    Invalid { location: String, problem: String },
    #[error("{flag} `{value}` cannot be used: {problem}")]
    Setting { flag: &'static str, value: String, problem: String },
    #[error("{}: ffmpeg was not found; install version 5.1 or later, or convert the file to PNG images", path.display())]
    NoFfmpeg { path: PathBuf },
    #[error("could not download {url}: {reason}; try again, or unpack the file manually into {}", directory.display())]
    Download { url: String, reason: String, directory: PathBuf },
}

fn get_io_remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::NotFound => "check the path and its letter case",
        io::ErrorKind::PermissionDenied => "check its permissions",
        io::ErrorKind::StorageFull => "free some disk space",
        _ => "check the file and its disk",
    }
}

impl Error {
    /// An [`Error::Invalid`] located at `path`.
    pub fn from_problem(path: &Path, problem: impl Into<String>) -> Self {
        Self::Invalid { location: path.display().to_string(), problem: problem.into() }
    }

    /// An [`Error::Invalid`] located at the one-based `line` of `path`.
    pub fn from_line_problem(path: &Path, line: usize, problem: impl Into<String>) -> Self {
        Self::Invalid { location: format!("{}, line {line}", path.display()), problem: problem.into() }
    }

    /// An [`Error::Corrupt`] for `path`.
    pub fn from_corruption(path: &Path, reason: impl Display) -> Self {
        Self::Corrupt { path: path.into(), reason: reason.to_string().trim().into() }
    }

    /// An [`Error::Unsupported`] for `path`.
    pub fn from_unsupported_feature(path: &Path, feature: impl Display, remedy: &'static str) -> Self {
        Self::Unsupported { path: path.into(), feature: feature.to_string(), remedy }
    }
}

/// Attaches the path to an I/O error.
pub trait AtPath<T> {
    /// Converts the error into an [`Error`] that names `path`.
    fn with_path(self, path: &Path) -> Result<T, Error>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn with_path(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| match cause.kind() {
            io::ErrorKind::UnexpectedEof | io::ErrorKind::InvalidData => Error::from_corruption(path, cause),
            _ => Error::Io { path: path.into(), cause },
        })
    }
}
