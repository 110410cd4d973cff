//! Finds the file that a cell of a manifest names.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use unicode_normalization::UnicodeNormalization;

use crate::file_kind::FileKind;
use crate::listing::{Entry, Listing, NameList, walk_directories};

/// The search stops after this many directory entries.
const MAX_INDEXED_ENTRIES: usize = 2_000_000;

/// The components of a path in any system's notation, last first, in lower case and NFC.
fn list_keys(path: &str) -> Vec<String> {
    let components = path.rsplit(['/', '\\']).filter(|part| !matches!(*part, "" | "."));
    components.map(|part| part.to_lowercase().nfc().collect()).collect()
}

/// The images below a directory, by file name and by stem.
#[derive(Default)]
struct FileIndex {
    files: HashMap<String, Vec<PathBuf>>,
    directory_keys: HashSet<String>,
}

impl FileIndex {
    /// Unreadable directories and link cycles end the search early; their files are then reported as missing.
    fn new(root: &Path) -> Self {
        let (mut index, mut entry_count) = (Self::default(), 0);
        let root = if root.as_os_str().is_empty() { Path::new(".") } else { root };
        let _ = walk_directories(root, |directory| {
            let visit_entry = |Entry { path, is_directory, is_hidden }: Entry| {
                entry_count += 1;
                let relative_path = path.strip_prefix(root).unwrap_or(path);
                let names = [path.file_name(), path.file_stem()]
                    .map(|name| list_keys(&name.unwrap_or_default().to_string_lossy()).concat());
                if is_directory {
                    index.directory_keys.insert(names[0].clone());
                } else if !is_hidden
                    && matches!(FileKind::from_path(path), kind if kind.is_image() || kind == FileKind::Video)
                {
                    let distinct_count = 1 + usize::from(names[0] != names[1]);
                    names
                        .into_iter()
                        .take(distinct_count)
                        .for_each(|name| index.files.entry(name).or_default().push(relative_path.into()));
                }
                is_directory && !is_hidden && entry_count < MAX_INDEXED_ENTRIES
            };
            Ok(Listing::read(directory, visit_entry)
                .map_or_else(|_| NameList::default(), |listing| listing.directories))
        });
        index
    }
}

/// Resolves cells against one directory.
pub(super) struct PathResolver {
    directory: PathBuf,
    /// Whether the user named the directory, so that a cell's leading directories may be those of another machine.
    is_explicit: bool,
    index: OnceLock<FileIndex>,
}

impl PathResolver {
    pub(super) fn new(directory: PathBuf, is_explicit: bool) -> Self {
        Self { directory, is_explicit, index: OnceLock::new() }
    }

    /// The cell as a path, with backslashes as separators unless the literal path exists.
    pub(super) fn join_path(&self, cell: &str) -> PathBuf {
        let literal_path = self.directory.join(cell);
        if cell.contains('\\') && !literal_path.exists() {
            self.directory.join(cell.replace('\\', "/"))
        } else {
            literal_path
        }
    }

    /// The literal path if it exists, and otherwise the one image that shares the longest suffix with the cell, whose
    /// extension may be missing. Without a match it is the literal path, which fails when it is read.
    pub(super) fn resolve_path(&self, cell: &str) -> Result<PathBuf, String> {
        let (literal_path, keys) = (self.join_path(cell), list_keys(cell));
        if literal_path.exists() || keys.is_empty() {
            return Ok(literal_path);
        }
        let index = self.index.get_or_init(|| FileIndex::new(&self.directory));
        let measure_suffix = |path: &PathBuf| {
            let directory_keys = list_keys(&path.to_string_lossy()).into_iter().skip(1);
            let length = 1 + keys[1..].iter().zip(directory_keys).take_while(|(a, b)| *a == b).count();
            // If the cell's next directory exists here, the file is missing from it, and `path` only shares its name.
            let is_relocated = |next: &String| self.is_explicit && !index.directory_keys.contains(next);
            keys.get(length).is_none_or(is_relocated).then_some(length)
        };
        let candidates = index.files.get(&keys[0]).into_iter().flatten();
        let mut matches: Vec<(usize, &PathBuf)> =
            candidates.filter_map(|path| Some((measure_suffix(path)?, path))).collect();
        matches.sort_by_key(|&(length, path)| (std::cmp::Reverse(length), path));
        match matches[..] {
            [] => Ok(literal_path),
            [(length, first), (other_length, second), ..] if length == other_length => Err(format!(
                "both {} and {} match; give more of the path, or name their directory with --image-folder",
                first.display(),
                second.display()
            )),
            [(_, path), ..] => Ok(self.directory.join(path)),
        }
    }
}
