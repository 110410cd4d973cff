//! The headers of `.npy` and IDX files.

use std::io::Read;
use std::path::Path;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use crate::error::{AtPath, Error};
use crate::text::quote_text;

const MAX_NPY_HEADER_BYTES: u64 = 1 << 16;
const MALFORMED_HEADER: &str = "its NumPy header is malformed";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Bool,
    Unsigned,
    Signed,
    Float,
    ByteString,
    Unicode,
}

/// The type of an array's values.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Element {
    pub kind: Kind,
    pub byte_width: usize,
    pub big_endian: bool,
}

impl Element {
    fn read_bits(self, bytes: &[u8]) -> u64 {
        let append_byte = |bits: u64, &byte: &u8| bits << 8 | u64::from(byte);
        if self.big_endian { bytes.iter().fold(0, append_byte) } else { bytes.iter().rev().fold(0, append_byte) }
    }

    fn read_integer(self, bytes: &[u8]) -> i128 {
        let (bits, unused_bits) = (self.read_bits(bytes), 64 - 8 * self.byte_width);
        if self.kind == Kind::Signed {
            i128::from((bits << unused_bits) as i64 >> unused_bits)
        } else {
            i128::from(bits)
        }
    }

    pub(crate) fn is_text(self) -> bool {
        matches!(self.kind, Kind::ByteString | Kind::Unicode)
    }

    /// The value of a numeric element.
    pub(crate) fn read_number(self, bytes: &[u8]) -> f64 {
        match (self.kind, self.byte_width) {
            (Kind::Float, 2) => half::f16::from_bits(self.read_bits(bytes) as u16).into(),
            (Kind::Float, 4) => f32::from_bits(self.read_bits(bytes) as u32).into(),
            (Kind::Float, _) => f64::from_bits(self.read_bits(bytes)),
            _ => self.read_integer(bytes) as f64,
        }
    }

    /// An integer or a string, as text.
    pub(crate) fn read_text(self, bytes: &[u8]) -> Option<String> {
        let text = match self.kind {
            Kind::ByteString => String::from_utf8(bytes.to_vec()).ok()?,
            Kind::Unicode => {
                bytes.chunks(4).map(|unit| char::from_u32(self.read_bits(unit) as u32)).collect::<Option<_>>()?
            }
            _ => self.read_integer(bytes).to_string(),
        };
        Some(text.trim_end_matches('\0').to_owned()).filter(|text| !text.is_empty())
    }

    /// The sample value that maps to 1.0.
    pub(crate) fn get_full_scale(self) -> f32 {
        match (self.kind, self.byte_width) {
            (Kind::Bool | Kind::Float, _) => 1.0,
            (Kind::Signed, 1) => 127.0,
            (Kind::Signed, 2) => 32767.0,
            (Kind::Unsigned, 2) => 65535.0,
            // Wider integers are NumPy's default dtype, and usually hold 8-bit levels.
            _ => 255.0,
        }
    }
}

#[derive(Debug)]
pub(crate) struct Header {
    pub element: Element,
    pub shape: Vec<usize>,
    pub is_fortran_order: bool,
    /// The byte offset of the first value.
    pub offset: u64,
}

impl Header {
    pub(crate) fn read(path: &Path, reader: &mut impl Read) -> Result<Self, Error> {
        match read_bytes(path, reader)? {
            [0x93, b'N', b'U', b'M'] => read_npy(path, reader),
            [0, 0, code, dimension_count] => read_idx(path, reader, code, dimension_count),
            _ => Err(Error::from_problem(path, "not a NumPy or IDX array; save it with numpy.save")),
        }
    }

    /// The data length in bytes, or `None` on overflow. Empty axes count as 1 in the check, so no partial product overflows.
    pub(crate) fn compute_data_length(&self) -> Option<u64> {
        let bytes =
            self.shape.iter().try_fold(self.element.byte_width, |bytes, &length| bytes.checked_mul(length.max(1)))?;
        Some(if self.shape.contains(&0) { 0 } else { bytes as u64 })
    }
}

fn read_bytes<const N: usize>(path: &Path, reader: &mut impl Read) -> Result<[u8; N], Error> {
    let mut bytes = [0; N];
    reader.read_exact(&mut bytes).with_path(path)?;
    Ok(bytes)
}

fn read_idx(path: &Path, reader: &mut impl Read, code: u8, dimension_count: u8) -> Result<Header, Error> {
    let (kind, bytes) = match code {
        0x08 => (Kind::Unsigned, 1),
        0x09 => (Kind::Signed, 1),
        0x0B => (Kind::Signed, 2),
        0x0C => (Kind::Signed, 4),
        0x0D => (Kind::Float, 4),
        0x0E => (Kind::Float, 8),
        _ => return Err(Error::from_corruption(path, format!("{code:#04x} is not an IDX type"))),
    };
    let shape = (0..dimension_count)
        .map(|_| Ok(u32::from_be_bytes(read_bytes(path, reader)?) as usize))
        .collect::<Result<_, Error>>()?;
    Ok(Header {
        element: Element { kind, byte_width: bytes, big_endian: true },
        shape,
        is_fortran_order: false,
        offset: 4 + 4 * u64::from(dimension_count),
    })
}

fn read_npy(path: &Path, reader: &mut impl Read) -> Result<Header, Error> {
    let (dictionary, offset) = read_npy_dictionary(path, reader)?;
    check_npy_dictionary(path, &dictionary)?;
    // npyz rejects Python 2's long-integer suffix and the native byte-order character.
    let dictionary = dictionary.replace('L', "").replace('=', "<");
    let bytes = [b"\x93NUMPY\x03\0", &(dictionary.len() as u32).to_le_bytes()[..], dictionary.as_bytes()].concat();
    let header = NpyHeader::from_reader(&bytes[..]).map_err(|_| Error::from_corruption(path, MALFORMED_HEADER))?;

    let DType::Plain(dtype) = header.dtype() else { return Err(make_dtype_error(path, "structured")) };
    let element = convert_dtype(&dtype).ok_or_else(|| make_dtype_error(path, &dtype.to_string()))?;
    let shape: Vec<usize> = header.shape().iter().map(|&length| length as usize).collect();
    let is_fortran_order = header.order() == Order::Fortran && shape.iter().filter(|&&length| length > 1).count() > 1;
    Ok(Header { element, shape, is_fortran_order, offset })
}

/// Returns the header's Python literal and the offset of the values. npyz would allocate the declared header length,
/// up to 4 GiB, before reading.
fn read_npy_dictionary(path: &Path, reader: &mut impl Read) -> Result<(String, u64), Error> {
    let (length, prefix_length) = match read_bytes(path, reader)? {
        [b'P', b'Y', 1, _] => (u64::from(u16::from_le_bytes(read_bytes(path, reader)?)), 10),
        [b'P', b'Y', 2 | 3, _] => (u64::from(u32::from_le_bytes(read_bytes(path, reader)?)), 12),
        _ => return Err(Error::from_corruption(path, MALFORMED_HEADER)),
    };
    let mut dictionary = String::new();
    if reader.take(length.min(MAX_NPY_HEADER_BYTES)).read_to_string(&mut dictionary).with_path(path)? as u64 != length {
        return Err(Error::from_corruption(path, MALFORMED_HEADER));
    }
    Ok((dictionary, prefix_length + length))
}

/// Rejects the input that npyz does not guard against: nested literals, which its parser recurses into without a
/// limit, and shapes whose product overflows.
fn check_npy_dictionary(path: &Path, dictionary: &str) -> Result<(), Error> {
    if dictionary.matches(['{', '(', '[']).count() > 2 || dictionary.contains(['+', '-']) {
        let is_structured = dictionary.contains("[(");
        return Err(if is_structured {
            make_dtype_error(path, "structured")
        } else {
            Error::from_corruption(path, MALFORMED_HEADER)
        });
    }
    let tokens = dictionary.split(|character: char| !character.is_alphanumeric() && character != '_');
    let element_count = tokens
        .filter(|token| token.starts_with(|character: char| character.is_ascii_digit()))
        .try_fold(1usize, |product, token| {
            product.checked_mul(token.trim_end_matches('L').parse::<usize>().ok()?.max(1))
        });
    element_count.map(drop).ok_or_else(|| Error::from_corruption(path, "its shape is malformed or overflows"))
}

fn make_dtype_error(path: &Path, dtype: &str) -> Error {
    let remedy = "save plain numbers or strings, as from array.astype('float32') or array.astype(str)";
    Error::from_unsupported_feature(path, format!("the NumPy type {}", quote_text(dtype)), remedy)
}

fn convert_dtype(dtype: &TypeStr) -> Option<Element> {
    let kind = match (dtype.type_char(), dtype.size_field()) {
        (TypeChar::Bool, 1) => Kind::Bool,
        (TypeChar::Uint, 1 | 2 | 4 | 8) => Kind::Unsigned,
        (TypeChar::Int, 1 | 2 | 4 | 8) => Kind::Signed,
        (TypeChar::Float, 2 | 4 | 8) => Kind::Float,
        (TypeChar::ByteStr, 1..=4096) => Kind::ByteString,
        (TypeChar::UnicodeStr, 1..=4096) => Kind::Unicode,
        _ => return None,
    };
    Some(Element { kind, byte_width: dtype.num_bytes()?, big_endian: dtype.endianness() == Endianness::Big })
}
