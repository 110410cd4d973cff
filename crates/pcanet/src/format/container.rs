//! The bytes of a model file, and the only use of bincode.
//!
//! | Bytes | Content |
//! |---|---|
//! | 8 | `PCANET\r\n` |
//! | 4 | the format version |
//! | varies | bincode 2, standard configuration: named texts, then each array's name, rows and columns |
//! | varies | each array in turn, as 4-byte values |
//! | 8 | XXH3-64 of everything before |
//!
//! Numbers are little-endian. Every entry is named, so a later version can add entries.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;

use pcanet_linalg::Matrix;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use crate::error::{Error, FormatError};
use crate::size_limit::check_model_size;

pub const MAGIC: &[u8; 8] = b"PCANET\r\n";
/// Without a limit, a damaged length makes bincode allocate without bound.
const MAX_HEADER_BYTES: usize = 1 << 25;

const _: () = assert!(cfg!(target_endian = "little"), "model files are little-endian");

type Header = (Vec<(String, Vec<String>)>, Vec<(String, u64, u64)>);

fn get_config() -> impl bincode::config::Config {
    bincode::config::standard().with_limit::<MAX_HEADER_BYTES>()
}

/// Named texts and arrays.
#[derive(Default)]
pub struct Container<'a> {
    pub version: u32,
    texts: BTreeMap<String, Vec<String>>,
    arrays: BTreeMap<String, ([usize; 2], Cow<'a, [u8]>)>,
}

impl<'a> Container<'a> {
    pub fn put_texts(&mut self, name: &str, texts: Vec<String>) {
        self.texts.insert(name.into(), texts);
    }

    pub fn put_floats(&mut self, name: &str, values: &'a [f32]) {
        self.arrays.insert(name.into(), ([1, values.len()], bytemuck::cast_slice(values).into()));
    }

    pub fn put_matrix(&mut self, name: &str, matrix: &'a Matrix) {
        self.arrays.insert(
            name.into(),
            ([matrix.row_count(), matrix.column_count()], bytemuck::cast_slice(matrix.as_slice()).into()),
        );
    }

    pub fn put_integers(&mut self, name: &str, values: &[u32]) {
        self.arrays.insert(name.into(), ([1, values.len()], bytemuck::cast_slice(values).to_vec().into()));
    }

    pub fn has_array(&self, name: &str) -> bool {
        self.arrays.contains_key(name)
    }

    pub fn take_texts(&mut self, name: &str) -> Result<Vec<String>, Error> {
        self.texts.remove(name).ok_or_else(|| Error::from_damage(format!("`{name}` is missing")))
    }

    fn take_array<T: bytemuck::Pod>(&mut self, name: &str) -> Result<([usize; 2], Vec<T>), Error> {
        let (shape, bytes) =
            self.arrays.remove(name).ok_or_else(|| Error::from_damage(format!("`{name}` is missing")))?;
        Ok((shape, bytemuck::pod_collect_to_vec(&bytes)))
    }

    pub fn take_integers(&mut self, name: &str) -> Result<Vec<u32>, Error> {
        Ok(self.take_array(name)?.1)
    }

    pub fn take_floats(&mut self, name: &str) -> Result<Vec<f32>, Error> {
        Ok(self.take_matrix(name)?.into_data())
    }

    pub fn take_matrix(&mut self, name: &str) -> Result<Matrix, Error> {
        match self.take_array(name)? {
            ([rows, columns], values) if pcanet_linalg::is_all_finite(&values) => {
                Ok(Matrix::new(values, rows, columns)?)
            }
            _ => Err(Error::from_damage(format!("`{name}` is not finite"))),
        }
    }

    /// Checks that everything was taken, so that no entry is silently ignored.
    pub fn check_empty(self) -> Result<(), Error> {
        self.texts
            .keys()
            .chain(self.arrays.keys())
            .next()
            .map_or(Ok(()), |name| Err(Error::from_damage(format!("`{name}` is not part of the format"))))
    }

    pub fn write_to(self, writer: &mut dyn Write) -> Result<(), Error> {
        let shapes =
            self.arrays.iter().map(|(name, ([rows, columns], _))| (name.clone(), *rows as u64, *columns as u64));
        let header: Header = (self.texts.into_iter().collect(), shapes.collect());
        // Encoding ignores the limit, so only decoding shows that the file will open.
        let is_decodable =
            |bytes: &Vec<u8>| bincode::serde::decode_from_slice::<Header, _>(bytes, get_config()).is_ok();
        let header = bincode::serde::encode_to_vec(&header, get_config()).ok().filter(is_decodable);
        let header = header.ok_or(FormatError::HeaderTooLarge { limit: MAX_HEADER_BYTES })?;
        // Loading counts the magic number, the version and the checksum too.
        check_model_size(
            self.arrays.values().fold(20 + header.len() as u64, |sum, (_, bytes)| sum + bytes.len() as u64),
        )?;
        let (mut hash, version) = (Xxh3::new(), self.version.to_le_bytes());
        for part in [MAGIC, &version[..], &header].into_iter().chain(self.arrays.values().map(|(_, bytes)| &**bytes)) {
            hash.update(part);
            writer.write_all(part)?;
        }
        Ok(writer.write_all(&hash.digest().to_le_bytes())?)
    }

    pub fn from_bytes(bytes: &'a [u8], max_version: u32) -> Result<Self, Error> {
        let to_truncated_error = || Error::from_damage("it is truncated");
        let (body, checksum) =
            bytes.split_last_chunk().filter(|_| bytes.starts_with(MAGIC)).ok_or(FormatError::NotAModel)?;
        let (version, remaining_bytes) =
            body.get(MAGIC.len()..).and_then(<[u8]>::split_first_chunk).ok_or_else(to_truncated_error)?;
        // Fuzzing skips the checksum, which would reject every mutated input.
        if xxh3_64(body) != u64::from_le_bytes(*checksum) && !cfg!(fuzzing) {
            return Err(Error::from_damage("its checksum does not match: it is truncated or was modified"));
        }
        let version = u32::from_le_bytes(*version);
        if version > max_version {
            return Err(FormatError::NewerVersion { version, max_version }.into());
        }
        let ((texts, shapes), header_len): (Header, _) =
            bincode::serde::decode_from_slice(remaining_bytes, get_config()).map_err(Error::from_damage)?;
        let (mut container, mut remaining_bytes) = (
            Self { version, texts: texts.into_iter().collect(), arrays: BTreeMap::new() },
            &remaining_bytes[header_len..],
        );
        for (name, rows, columns) in shapes {
            let len = rows.checked_mul(columns).and_then(|values| usize::try_from(values.checked_mul(4)?).ok());
            let array = len
                .filter(|_| columns > 0 || rows <= 1)
                .and_then(|len| remaining_bytes.split_off(..len))
                .ok_or_else(to_truncated_error)?;
            container.arrays.insert(name, ([rows as usize, columns as usize], array.into()));
        }
        if remaining_bytes.is_empty() {
            Ok(container)
        } else {
            Err(Error::from_damage("it has bytes after its last array"))
        }
    }
}
