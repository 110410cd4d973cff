//! Downloads files, verifies their checksums and unpacks them atomically.

#[cfg(test)]
mod tests;
mod transfer;
mod unpack;

use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use md5::Md5;
use sha2::{Digest, Sha256};
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

use self::transfer::Client;
use crate::error::{AtPath, Error};

/// The maximum size of one file in bytes, both as downloaded and as unpacked.
const MAX_BYTES: u64 = 2 << 30;

/// A file's published digest, in hexadecimal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checksum<'a> {
    /// MD5, where nothing stronger is published.
    Md5(&'a str),
    /// SHA-256.
    Sha256(&'a str),
}

/// One file to download.
#[derive(Debug, Clone, Copy)]
pub struct Download<'a> {
    /// The URL.
    pub url: &'a str,
    /// The local file name. A `.zip` or `.tar` file is unpacked.
    pub file: &'a str,
    /// The digest, where one is known.
    pub checksum: Option<Checksum<'a>>,
}

/// Downloads `files` and unpacks them into `directory`, which must not exist.
///
/// `directory` is created only after every checksum has matched and `validate` has accepted the staging directory.
/// Transient failures are retried, and resume where the server allows it. TLS uses the system's certificate store.
/// `progress` receives the bytes received and the total, if known, of the current file.
pub fn install_files(
    files: &[Download],
    directory: &Path,
    validate: &dyn Fn(&Path) -> Result<(), Error>,
    progress: &dyn Fn(u64, Option<u64>),
) -> Result<(), Error> {
    #[allow(deprecated, reason = "public data needs no post-quantum secrecy, and ring builds far faster than aws-lc")]
    let crypto_provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .unversioned_rustls_crypto_provider(crypto_provider)
                .build(),
        )
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(3600)));
    let client = Client { agent: config.build().into(), retry_delay: Duration::from_secs(1), max_bytes: MAX_BYTES };
    install_with_client(&client, files, directory, validate, progress)
}

fn install_with_client(
    client: &Client,
    files: &[Download],
    directory: &Path,
    validate: &dyn Fn(&Path) -> Result<(), Error>,
    progress: &dyn Fn(u64, Option<u64>),
) -> Result<(), Error> {
    let parent = directory.parent().unwrap_or(directory);
    fs::create_dir_all(parent).with_path(parent)?;
    // On the destination's file system, so that the final move is one rename.
    let scratch = tempfile::Builder::new().prefix(".fetch-").tempdir_in(parent).with_path(parent)?;
    let staging_directory = scratch.path().join(".unpacked");
    fs::create_dir(&staging_directory).with_path(&staging_directory)?;
    for file in files {
        let path = scratch.path().join(file.file);
        download_file(client, file, &path, progress).map_err(|error| Error::Download {
            url: file.url.into(),
            reason: error.to_string(),
            directory: directory.into(),
        })?;
        unpack::unpack_archive(&path, &staging_directory, MAX_BYTES)?;
    }
    validate(&staging_directory)?;
    fs::rename(&staging_directory, directory).with_path(directory)
}

fn download_file(
    client: &Client,
    file: &Download,
    path: &Path,
    progress: &dyn Fn(u64, Option<u64>),
) -> Result<(), Box<dyn std::error::Error>> {
    let mut output = File::options().read(true).write(true).create(true).truncate(true).open(path)?;
    client.transfer_file(file.url, file.checksum.is_some(), &mut output, progress)?;
    output.rewind()?;
    let (actual, expected) = match file.checksum {
        Some(Checksum::Md5(expected)) => (compute_digest::<Md5>(output)?, expected),
        Some(Checksum::Sha256(expected)) => (compute_digest::<Sha256>(output)?, expected),
        None => return Ok(()),
    };
    if actual == expected { Ok(()) } else { Err(format!("its checksum is {actual}, not {expected}").into()) }
}

fn compute_digest<D: Digest>(mut file: File) -> io::Result<String> {
    let (mut hasher, mut buffer) = (D::new(), vec![0; 1 << 16]);
    while let count @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..count]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
