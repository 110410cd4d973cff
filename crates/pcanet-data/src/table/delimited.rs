//! The rows of a CSV or TSV file.

use std::io::{self, Read};
use std::iter::from_fn;
use std::path::Path;

use csv::{ByteRecord, ReaderBuilder};

use super::row::{Row, Rows};
use crate::{Error, text};

/// A line appended to the input to detect an unclosed quote, for which the CSV reader would merge all the
/// remaining rows, and this line, into one field without an error.
const SENTINEL: &str = "\n\u{FFFF}\n";

pub(super) fn read_rows(path: &Path, separator: u8) -> Result<Rows, Error> {
    let input =
        NormalisedText { inner: text::open_text(path)?, separator, is_after_return: false, state: FieldState::Start }
            .chain(SENTINEL.as_bytes());
    let mut reader = ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input);
    let (path, mut record) = (path.to_path_buf(), ByteRecord::new());
    let rows = from_fn(move || match reader.read_byte_record(&mut record) {
        Ok(true) if record.as_slice() == SENTINEL.trim().as_bytes() => Some(Ok(Row::default())),
        Ok(true) => Some(parse_record(&path, &record, reader.position().line() as usize)),
        Ok(false) => None,
        Err(error) => Some(Err(Error::Io { path: path.clone(), cause: error.into() })),
    });
    Ok(Box::new(rows.filter(|row| row.as_ref().map_or(true, |row| row.iter_non_empty_cells().next().is_some()))))
}

fn parse_record(path: &Path, record: &ByteRecord, next_line: usize) -> Result<Row, Error> {
    // `record.position()` includes preceding blank lines, so compute the line number from `next_line`.
    let first_line = next_line.saturating_sub(record.as_slice().iter().filter(|&&byte| byte == b'\n').count());
    if record.as_slice().ends_with(SENTINEL.as_bytes()) {
        return Err(Error::from_line_problem(path, first_line, "a quotation mark is never closed; close or remove it"));
    }
    let line_number = first_line.saturating_sub(1);
    let cells: Result<_, _> = record.iter().map(|cell| str::from_utf8(cell).map(trim_cell)).collect();
    if record.as_slice().contains(&0) {
        return Err(Error::from_line_problem(
            path,
            line_number,
            "the line holds a NUL byte; remove it, or save the file as UTF-8",
        ));
    }
    cells
        .map(|cells| Row { line_number, cells })
        .map_err(|_| Error::from_line_problem(path, line_number, text::NOT_UTF8))
}

fn trim_cell(cell: &str) -> String {
    // Concatenated files contain byte-order marks after the first line.
    cell.trim_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}').to_owned()
}

#[derive(Clone, Copy, PartialEq)]
enum FieldState {
    Start,
    Unquoted,
    Quoted,
    AfterQuote,
}

/// Turns CRLF and CR into LF, the only line ending that the CSV reader counts, and removes the spaces before a field,
/// after which it would take quotation marks as text.
struct NormalisedText<R> {
    inner: R,
    separator: u8,
    is_after_return: bool,
    state: FieldState,
}

impl<R> NormalisedText<R> {
    fn convert_byte(&mut self, byte: u8) -> Option<u8> {
        let is_crlf_line_feed = std::mem::replace(&mut self.is_after_return, byte == b'\r') && byte == b'\n';
        let byte = if byte == b'\r' { b'\n' } else { byte };
        self.state = match (self.state, byte) {
            _ if is_crlf_line_feed => return None,
            (FieldState::Start, b' ') => return None,
            (FieldState::Quoted, b'"') => FieldState::AfterQuote,
            (FieldState::Quoted, _) | (FieldState::Start | FieldState::AfterQuote, b'"') => FieldState::Quoted,
            _ if byte == self.separator || byte == b'\n' => FieldState::Start,
            _ => FieldState::Unquoted,
        };
        Some(byte)
    }
}

impl<R: Read> Read for NormalisedText<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let (read_length, mut output_length) = (self.inner.read(buffer)?, 0);
            for index in 0..read_length {
                if let Some(byte) = self.convert_byte(buffer[index]) {
                    buffer[output_length] = byte;
                    output_length += 1;
                }
            }
            if output_length > 0 || read_length == 0 {
                return Ok(output_length);
            }
        }
    }
}
