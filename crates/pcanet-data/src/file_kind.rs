//! Classifies files by name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The category of a file, which selects its reader.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// A single-frame image.
    Still,
    /// TIFF and GIF, which may hold one frame or many.
    MultiPage,
    /// A DICOM file, which holds one frame, many, or none.
    Dicom,
    /// A video container.
    Video,
    /// An image in an unsupported format. It is still listed, so that reading it reports the format.
    Unsupported,
    /// A NumPy or IDX file.
    Array,
    /// A delimited text file or a workbook.
    Table,
    /// Any other file.
    Other,
}

impl FileKind {
    /// Classifies `path` by its extension, or by its magic bytes if the extension is missing or unknown.
    pub fn from_path(path: &Path) -> Self {
        match get_extension(path).as_str() {
            "png" | "jpg" | "jpeg" | "jpe" | "jfif" | "bmp" | "dib" | "webp" | "pgm" | "ppm" | "pbm" | "pnm"
            | "pam" | "heic" | "heif" | "hif" | "avif" => Self::Still,
            "tif" | "tiff" | "gif" => Self::MultiPage,
            "dcm" | "dicom" => Self::Dicom,
            "mp4" | "m4v" | "mov" | "avi" | "mkv" | "webm" | "mpg" | "mpeg" | "wmv" | "flv" | "ogv" | "mts"
            | "m2ts" | "3gp" | "y4m" => Self::Video,
            "jxl" | "jp2" | "j2k" | "nii" | "svg" | "psd" | "exr" | "hdr" | "tga" | "ras" | "pcx" | "qoi" | "pfm"
            | "dng" | "cr2" | "cr3" | "nef" | "arw" | "orf" | "raf" | "rw2" | "raw" | "czi" | "nd2" | "lif" | "lsm"
            | "dm3" | "dm4" | "mrc" | "svs" | "fits" => Self::Unsupported,
            "npy" | "npz" | "idx" => Self::Array,
            "csv" | "tsv" | "tab" | "txt" | "xlsx" | "xlsm" | "xls" | "xlsb" | "ods" => Self::Table,
            _ if get_lowercase_name(path).ends_with(".nii.gz") => Self::Unsupported,
            "gz" if get_lowercase_name(path).ends_with(".idx.gz") || get_lowercase_name(path).ends_with(".npy.gz") => {
                Self::Array
            }
            _ if get_lowercase_name(path).trim_end_matches(".gz").ends_with("ubyte") => Self::Array,
            // DICOM files are often named by a UID or a serial number, whose last part looks like an extension.
            extension => match read_signature(path) {
                signature if has_dicom_signature(&signature) => Self::Dicom,
                signature if extension.is_empty() && image::guess_format(&signature).is_ok() => Self::Still,
                _ => Self::Other,
            },
        }
    }

    /// Whether the file is an image, in a supported format or not.
    pub fn is_image(self) -> bool {
        matches!(self, Self::Still | Self::MultiPage | Self::Dicom | Self::Unsupported)
    }
}

/// The first 132 bytes, or fewer if the file is short or unreadable.
fn read_signature(path: &Path) -> Vec<u8> {
    let mut signature = Vec::new();
    if path.is_file() {
        let _ = File::open(path).and_then(|file| file.take(132).read_to_end(&mut signature));
    }
    signature
}

/// Check this before other signatures: the 128-byte preamble may hold a TIFF header.
pub(crate) fn has_dicom_signature(prefix: &[u8]) -> bool {
    prefix.get(128..132) == Some(b"DICM")
}

/// Whether `name` is a hidden file, or metadata of an archiver, file server or office program.
pub fn is_hidden(name: &str) -> bool {
    name.starts_with('.') || name.starts_with("~$") || matches!(name, "__MACOSX" | "@eaDir" | "$RECYCLE.BIN")
}

/// The extension in lower case, or an empty string.
pub fn get_extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

/// The last component of `path`.
pub fn get_file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The last component of `path`, in lower case.
pub fn get_lowercase_name(path: &Path) -> String {
    get_file_name(path).to_lowercase()
}
