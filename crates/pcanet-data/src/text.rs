//! Text files, as UTF-8 or as UTF-16 with a byte-order mark.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use unicode_normalization::UnicodeNormalization;

use crate::error::{AtPath, Error};

pub(crate) const NOT_UTF8: &str = "the text is not UTF-8; save the file as UTF-8 (in Excel, \"CSV UTF-8\") or as xlsx";

pub(crate) fn open_text(path: &Path) -> Result<impl Read + Send + use<>, Error> {
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(File::open(path).with_path(path)?))
}

/// Reads the whole file, without its byte-order mark.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let mut bytes = Vec::new();
    open_text(path)?.read_to_end(&mut bytes).with_path(path)?;
    String::from_utf8(bytes).map_err(|_| Error::from_problem(path, NOT_UTF8))
}

/// The lines that are not blank, trimmed, with their numbers.
pub fn enumerate_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.lines().map(str::trim)).filter(|(_, line)| !line.is_empty())
}

/// Normalises a class or group name: Unicode NFC, with runs of whitespace collapsed to one space.
pub(crate) fn normalise_name(name: &str) -> String {
    name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect()
}

/// Parses exactly `N` finite numbers.
pub fn parse_numbers<'a, const N: usize>(tokens: impl IntoIterator<Item = &'a str>) -> Option<[f32; N]> {
    let parse_token = |token: &str| token.parse().ok().filter(|value: &f32| value.is_finite());
    tokens.into_iter().map(parse_token).collect::<Option<Vec<_>>>()?.try_into().ok()
}

/// Quotes `text` for an error message, truncated to 80 characters.
pub fn quote_text(text: &str) -> String {
    const MAX_CHARACTERS: usize = 80;
    let truncated: String = text.chars().take(MAX_CHARACTERS).map(|c| if c.is_control() { ' ' } else { c }).collect();
    format!("`{truncated}{}`", if text.chars().nth(MAX_CHARACTERS).is_some() { "..." } else { "" })
}

/// Quotes up to 20 names for an error message.
pub fn quote_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    names.into_iter().take(20).map(|name| quote_text(name.as_ref())).collect::<Vec<_>>().join(", ")
}
