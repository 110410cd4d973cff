//! Rejects a corrupt value length. The parser would zero-fill up to 4 GiB for it, and abort if that failed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use dicom_core::Tag;
use dicom_encoding::decode::{Decode, file_header_decoder};
use dicom_object::FileMetaTable;
use dicom_parser::StatefulDecoder;
use dicom_parser::dataset::LazyDataToken;
use dicom_parser::dataset::lazy_read::LazyDataSetReader;
use dicom_transfer_syntax_registry::{TransferSyntaxIndex, TransferSyntaxRegistry};
use flate2::read::DeflateDecoder;

use crate::error::{AtPath, Error};
use crate::file_kind::has_dicom_signature;

/// Checks the elements before `end_tag`, without storing their values. Other faults are left to the parser.
pub(super) fn check_value_lengths(path: &Path, end_tag: Option<Tag>) -> Result<(), Error> {
    const DEFLATED_SYNTAX: &str = "1.2.840.10008.1.2.1.99";
    let file = File::open(path).with_path(path)?;
    let mut max_length = file.metadata().with_path(path)?.len();
    let mut reader = BufReader::new(file);
    if has_dicom_signature(reader.fill_buf().with_path(path)?) {
        reader.consume(128);
    }
    let make_error = |length| Error::from_corruption(path, format!("a DICOM value of {length} bytes exceeds the file"));
    let start = reader.stream_position().with_path(path)?;
    if let Some(length) = find_oversized_meta_value(&mut reader, max_length) {
        return Err(make_error(length));
    }
    reader.seek(SeekFrom::Start(start)).with_path(path)?;
    let meta = FileMetaTable::from_reader(&mut reader)
        .map_err(|error| Error::from_corruption(path, format!("DICOM: {error}")))?;
    let Some(syntax) = TransferSyntaxRegistry.get(meta.transfer_syntax()) else { return Ok(()) };
    let source: Box<dyn Read> = if syntax.uid() == DEFLATED_SYNTAX {
        let mut deflated = Vec::new();
        reader.read_to_end(&mut deflated).with_path(path)?;
        max_length = io::copy(&mut DeflateDecoder::new(&deflated[..]), &mut io::sink())
            .map_err(|error| Error::from_corruption(path, error))?;
        Box::new(BufReader::new(DeflateDecoder::new(io::Cursor::new(deflated))))
    } else {
        Box::new(reader)
    };
    let Ok(decoder) = StatefulDecoder::new_with_ts(source, syntax, 0) else { return Ok(()) };
    let (mut tokens, mut depth) = (LazyDataSetReader::new(decoder), 0);
    while let Some(Ok(token)) = tokens.advance() {
        let is_top_level = depth == 0;
        let mut length = None;
        match &token {
            LazyDataToken::ElementHeader(header) if is_top_level && end_tag.is_some_and(|end| header.tag >= end) => {
                break;
            }
            LazyDataToken::PixelSequenceStart if is_top_level && end_tag.is_some() => break,
            LazyDataToken::SequenceStart { .. } | LazyDataToken::PixelSequenceStart => depth += 1,
            LazyDataToken::SequenceEnd => depth -= 1,
            LazyDataToken::ElementHeader(header) => length = header.len.get(),
            LazyDataToken::ItemStart { len } => length = len.get(),
            _ => {}
        }
        if let Some(length) = length.filter(|&length| u64::from(length) > max_length) {
            return Err(make_error(length));
        }
        if token.skip().is_err() {
            break;
        }
    }
    Ok(())
}

/// The first value length over `max_length` in the file meta group. `reader` is at the `DICM` signature.
fn find_oversized_meta_value(reader: &mut BufReader<File>, max_length: u64) -> Option<u32> {
    // The signature, then the 8-byte header of the group length.
    reader.seek_relative(12).ok()?;
    let mut bytes = [0; 4];
    reader.read_exact(&mut bytes).ok()?;
    let mut remaining_count = i64::from(u32::from_le_bytes(bytes));
    while remaining_count > 0 {
        let (header, header_length) = file_header_decoder().decode_header(reader).ok()?;
        let length = header.len.get()?;
        if u64::from(length) > max_length {
            return Some(length);
        }
        reader.seek_relative(length.into()).ok()?;
        remaining_count -= header_length as i64 + i64::from(length);
    }
    None
}
