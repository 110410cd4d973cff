//! Masks in the BEE matrix format: four header lines, then one byte for each pair.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use crate::datasets::tree::to_stem_key;
use pcanet_data::{AtPath, Error};

pub(super) struct MaskFile {
    pub path: PathBuf,
    /// The keys of the query and target signature sets that the header names.
    pub sigsets: [String; 2],
    /// `[queries, targets]`.
    pub shape: [usize; 2],
    offset: u64,
}

impl MaskFile {
    /// Reads the header. A file of another kind, such as a matrix of scores, gives `None`.
    pub(super) fn open(path: &Path) -> Result<Option<Self>, Error> {
        let mut reader = BufReader::new(File::open(path).with_path(path)?).take(4096);
        let (mut lines, mut offset) = ([const { String::new() }; 4], 0);
        for line in &mut lines {
            let mut bytes = Vec::new();
            offset += reader.read_until(b'\n', &mut bytes).with_path(path)? as u64;
            *line = String::from_utf8_lossy(&bytes).trim().to_owned();
        }
        let [magic, target, query, format] = lines;
        let (tokens, is_bee) = (format.split(' ').collect::<Vec<_>>(), matches!(&*magic, "S2" | "D2" | "M2"));
        let shape = match tokens[..] {
            ["MB", rows, columns, ..] if is_bee => rows.parse().ok().zip(columns.parse().ok()),
            _ => None,
        };
        Ok(shape.map(|shape| Self {
            path: path.into(),
            sigsets: [to_stem_key(&query), to_stem_key(&target)],
            shape: shape.into(),
            offset,
        }))
    }

    pub(super) fn read_values(&self, shape: [usize; 2]) -> Result<Vec<Option<bool>>, Error> {
        let path = &self.path;
        if self.shape != shape {
            let problem =
                format!("the mask is {:?} but its signature sets are {shape:?}; check layout.toml", self.shape);
            return Err(Error::from_problem(path, problem));
        }
        let (mut file, mut bytes) = (File::open(path).with_path(path)?, Vec::new());
        file.seek(SeekFrom::Start(self.offset)).and_then(|_| file.read_to_end(&mut bytes)).with_path(path)?;
        if bytes.len() != shape[0] * shape[1] {
            return Err(Error::from_corruption(
                path,
                format!("{} bytes do not match the shape {shape:?}", bytes.len()),
            ));
        }
        let decode_value = |byte| match byte {
            0xFF => Ok(Some(true)),
            0x7F => Ok(Some(false)),
            0x00 => Ok(None),
            _ => Err(Error::from_corruption(path, format!("{byte:#04x} is not a mask value"))),
        };
        bytes.into_iter().map(decode_value).collect()
    }
}
