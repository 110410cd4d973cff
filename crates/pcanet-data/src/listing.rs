//! The names in one directory, in natural order.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{AtPath, Error};
use crate::file_kind::{FileKind, is_hidden};

/// Compares in natural order: `2.png` before `10.png`, and `a` before `B`. Only identical names compare equal.
pub fn compare_natural(first: &str, second: &str) -> Ordering {
    let (mut left, mut right) = (first.as_bytes(), second.as_bytes());
    while let (Some(a), Some(b)) = (left.first(), right.first()) {
        let order = if a.is_ascii_digit() && b.is_ascii_digit() {
            let (a, b) = (take_digits(&mut left), take_digits(&mut right));
            a.len().cmp(&b.len()).then(a.cmp(b))
        } else {
            (left, right) = (&left[1..], &right[1..]);
            a.to_ascii_lowercase().cmp(&b.to_ascii_lowercase())
        };
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len()).then_with(|| first.cmp(second))
}

/// Removes the leading digits and returns them without leading zeros.
fn take_digits<'a>(text: &mut &'a [u8]) -> &'a [u8] {
    let (digits, remainder) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    *text = remainder;
    &digits[digits.iter().take_while(|&&digit| digit == b'0').count()..]
}

/// File names packed into one string, with 8 bytes of overhead for each name.
#[derive(Default)]
pub struct NameList {
    text: String,
    spans: Vec<[u32; 2]>,
    /// The original form of the non-Unicode names, keyed by the start of their span.
    non_unicode_names: HashMap<u32, OsString>,
}

impl NameList {
    /// Returns `None` if the total length exceeds `u32::MAX` bytes.
    fn push(&mut self, name: &OsStr) -> Option<()> {
        let start = u32::try_from(self.text.len()).ok()?;
        self.text.push_str(&name.to_string_lossy());
        self.spans.push([start, u32::try_from(self.text.len()).ok()?]);
        if name.to_str().is_none() {
            self.non_unicode_names.insert(start, name.into());
        }
        Some(())
    }

    fn sort(&mut self) {
        let get_name = |&[start, end]: &[u32; 2]| &self.text[start as usize..end as usize];
        self.spans.sort_unstable_by(|a, b| compare_natural(get_name(a), get_name(b)));
    }

    /// The names that satisfy `predicate`.
    pub(crate) fn filter_names(mut self, predicate: impl Fn(&str) -> bool) -> Self {
        self.spans.retain(|&[start, end]| predicate(&self.text[start as usize..end as usize]));
        self
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.spans.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// The name at `index`.
    pub fn get(&self, index: usize) -> &OsStr {
        let [start, end] = self.spans[index];
        self.non_unicode_names
            .get(&start)
            .map_or_else(|| self.text[start as usize..end as usize].as_ref(), OsString::as_os_str)
    }

    /// Iterates over the names.
    pub fn iter(&self) -> impl Iterator<Item = &OsStr> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The paths of the names inside `directory`.
    pub fn into_paths(self, directory: PathBuf) -> impl ExactSizeIterator<Item = PathBuf> + Send {
        (0..self.len()).map(move |index| directory.join(self.get(index)))
    }
}

/// One directory entry, passed to the predicate of [`Listing::read`].
pub struct Entry<'a> {
    /// The entry's path.
    pub path: &'a Path,
    /// Whether it is a directory, or a symbolic link to one.
    pub is_directory: bool,
    /// Whether its name marks it as hidden.
    pub is_hidden: bool,
}

/// The entries of one directory, in natural order.
#[derive(Default)]
pub struct Listing {
    /// The names of the files.
    pub files: NameList,
    /// The names of the subdirectories.
    pub directories: NameList,
}

impl Listing {
    /// Lists the entries that `predicate` accepts, following symbolic links.
    pub fn read(directory: &Path, mut predicate: impl FnMut(Entry) -> bool) -> Result<Self, Error> {
        let mut listing = Self::default();
        for entry in fs::read_dir(directory).with_path(directory)? {
            let entry = entry.with_path(directory)?;
            let (name, path) = (entry.file_name(), entry.path());
            let file_type = entry.file_type().with_path(&path)?;
            let is_directory = file_type.is_dir() || (file_type.is_symlink() && path.is_dir());
            if predicate(Entry { path: &path, is_directory, is_hidden: is_hidden(&name.to_string_lossy()) }) {
                let names = if is_directory { &mut listing.directories } else { &mut listing.files };
                names
                    .push(&name)
                    .ok_or_else(|| Error::from_problem(directory, "too many files; split the directory"))?;
            }
        }
        listing.files.sort();
        listing.directories.sort();
        Ok(listing)
    }
}

/// Visits `root` and the directories under it, parents first. `visit` returns the subdirectories to enter.
pub fn walk_directories(root: &Path, mut visit: impl FnMut(&Path) -> Result<NameList, Error>) -> Result<(), Error> {
    let mut ancestors = Vec::new();
    let mut pending = vec![(0, root.to_path_buf())];
    while let Some((depth, directory)) = pending.pop() {
        ancestors.truncate(depth);
        let canonical_path = directory.canonicalize().with_path(&directory)?;
        if ancestors.contains(&canonical_path) {
            return Err(Error::from_problem(&directory, "this symbolic link forms a cycle; remove or exclude it"));
        }
        ancestors.push(canonical_path);
        let children = visit(&directory)?;
        pending.extend((0..children.len()).rev().map(|index| (depth + 1, directory.join(children.get(index)))));
    }
    Ok(())
}

/// The frames of a clip that is stored as a directory.
pub(crate) fn list_frame_files(directory: &Path) -> Result<Vec<PathBuf>, Error> {
    let is_frame = |entry: Entry| !entry.is_hidden && !entry.is_directory && FileKind::from_path(entry.path).is_image();
    let frames = Listing::read(directory, is_frame)?.files;
    if frames.is_empty() {
        return Err(Error::from_problem(
            directory,
            "the directory holds no frames; give an image, a video or a directory of frames",
        ));
    }
    Ok(frames.into_paths(directory.into()).collect())
}

#[cfg(test)]
mod tests {
    use super::compare_natural;

    #[test]
    fn numbers_sort_by_value_and_letters_without_case() {
        let sorted = ["01", "1", "2.png", "10.png", "99999999999999999999999.png", "a", "a2b", "a10", "B"];
        for (i, a) in sorted.iter().enumerate() {
            for (j, b) in sorted.iter().enumerate() {
                assert_eq!(compare_natural(a, b), i.cmp(&j), "{a} and {b}");
            }
        }
    }
}
