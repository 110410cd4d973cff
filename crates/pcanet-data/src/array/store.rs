//! An array whose values are read from disk on demand.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use flate2::bufread::MultiGzDecoder;

use super::header::Header;
use crate::error::{AtPath, Error};

/// Compressed arrays up to this size are unpacked in memory, and larger ones into a temporary file.
const IN_MEMORY_BYTES: usize = 1 << 20;
const MAX_FORTRAN_BYTES: u64 = 2 << 30;
const MAX_UNPACKED_BYTES: u64 = 64 << 30;

trait Storage: Read + Seek + Send + std::fmt::Debug {}
impl<T: Read + Seek + Send + std::fmt::Debug> Storage for T {}

#[derive(Debug)]
pub(crate) struct Array {
    /// The file, or `file.npz:key`.
    pub name: PathBuf,
    pub header: Header,
    storage: Mutex<Box<dyn Storage>>,
}

impl Array {
    /// Opens a `.npy` or IDX file, gzipped or not.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        let mut reader = BufReader::new(File::open(path).with_path(path)?);
        if reader.fill_buf().with_path(path)?.starts_with(&[0x1F, 0x8B]) {
            return Self::from_stream(path.into(), MultiGzDecoder::new(reader));
        }
        let header = Header::read(path, &mut reader)?;
        let file = reader.into_inner();
        let stored_bytes = file.metadata().with_path(path)?.len().saturating_sub(header.offset);
        Self::new(path.into(), header, stored_bytes, Box::new(file))
    }

    /// Copies a non-seekable stream into a spooled temporary file.
    pub(crate) fn from_stream(name: PathBuf, mut reader: impl Read) -> Result<Self, Error> {
        let header = Header { offset: 0, ..Header::read(&name, &mut reader)? };
        let Some(bytes) = header.compute_data_length().filter(|&bytes| bytes <= MAX_UNPACKED_BYTES) else {
            return Err(Error::from_unsupported_feature(
                &name,
                "a compressed array over 64 GiB",
                "save it as a plain .npy file",
            ));
        };
        let mut unpacked = tempfile::spooled_tempfile(IN_MEMORY_BYTES);
        // Reading `bytes + 1` reaches the end of the stream, which verifies its checksum.
        let stored_bytes = io::copy(&mut reader.take(bytes + 1), &mut unpacked).with_path(&name)?;
        Self::new(name, header, stored_bytes, Box::new(unpacked))
    }

    fn new(name: PathBuf, header: Header, stored_bytes: u64, storage: Box<dyn Storage>) -> Result<Self, Error> {
        if header.compute_data_length() != Some(stored_bytes) {
            return Err(Error::from_corruption(
                &name,
                format!("{stored_bytes} bytes do not match the shape {:?}", header.shape),
            ));
        }
        let array = Self { name, header, storage: Mutex::new(storage) };
        if array.header.is_fortran_order && stored_bytes > 0 {
            array.convert_to_c_order(stored_bytes)
        } else {
            Ok(array)
        }
    }

    /// A sample's values are scattered over the whole of a Fortran-order array, so it is transposed once, in memory.
    fn convert_to_c_order(self, byte_count: u64) -> Result<Self, Error> {
        if byte_count > MAX_FORTRAN_BYTES {
            return Err(Error::from_unsupported_feature(
                &self.name,
                "Fortran order above 2 GiB",
                "save numpy.ascontiguousarray(array)",
            ));
        }
        let (shape, width) = (&self.header.shape, self.header.element.byte_width);
        let source = self.read_values(0..byte_count as usize / width)?;
        let mut transposed = vec![0; source.len()];
        for (index, value) in source.chunks_exact(width).enumerate() {
            let (_, c_index) = shape.iter().fold((index, 0), |(quotient, c_index), length| {
                (quotient / length, c_index * length + quotient % length)
            });
            transposed[c_index * width..][..width].copy_from_slice(value);
        }
        let header = Header { is_fortran_order: false, offset: 0, ..self.header };
        Self::new(self.name, header, byte_count, Box::new(io::Cursor::new(transposed)))
    }

    /// Reads the bytes of the elements in the range `values`.
    pub(crate) fn read_values(&self, values: Range<usize>) -> Result<Vec<u8>, Error> {
        let width = self.header.element.byte_width;
        let mut bytes = vec![0; values.len() * width];
        // Every read seeks first, so a poisoned lock is safe to reuse.
        let mut storage = self.storage.lock().unwrap_or_else(PoisonError::into_inner);
        storage.seek(SeekFrom::Start(self.header.offset + (values.start * width) as u64)).with_path(&self.name)?;
        storage.read_exact(&mut bytes).with_path(&self.name)?;
        Ok(bytes)
    }
}
