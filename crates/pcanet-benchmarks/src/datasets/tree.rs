//! Finds files in a benchmark's directory, at any depth.

use std::collections::{HashMap, VecDeque};
use std::path::{Path, PathBuf};

use pcanet_data::file_kind::{FileKind, get_file_name, get_lowercase_name};
use pcanet_data::listing::{Listing, walk_directories};
use pcanet_data::{Error, Item};

/// Every non-hidden file under `root` that `predicate` accepts, in natural order.
pub(super) fn find_files(root: &Path, predicate: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>, Error> {
    let mut paths = Vec::new();
    walk_directories(root, |directory| {
        let listing =
            Listing::read(directory, |entry| !entry.is_hidden && (entry.is_directory || predicate(entry.path)))?;
        paths.extend(listing.files.into_paths(directory.into()));
        Ok(listing.directories)
    })?;
    Ok(paths)
}

pub(super) fn find_images(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let images = find_files(root, |path| FileKind::from_path(path).is_image())?;
    if images.is_empty() { Err(make_missing_error(root, "images")) } else { Ok(images) }
}

/// The directories under `root` that hold images.
pub(super) fn find_clip_directories(root: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut directories: Vec<PathBuf> = find_images(root)?.iter().map(|image| get_parent(image).into()).collect();
    directories.dedup();
    Ok(directories)
}

/// The first file of this name, in any letter case.
pub(super) fn find_file(root: &Path, name: &str) -> Result<PathBuf, Error> {
    let paths = find_files(root, |path| get_lowercase_name(path) == name.to_lowercase())?;
    paths.into_iter().next().ok_or_else(|| make_missing_error(root, &format!("file `{name}`")))
}

/// The shallowest directory called `name`, case-insensitively; for `name/name`, the inner one.
pub(super) fn find_directory(root: &Path, name: &str) -> Result<PathBuf, Error> {
    const MAX_DEPTH: usize = 4;
    let mut pending = VecDeque::from([(0, root.to_path_buf())]);
    while let Some((depth, directory)) = pending.pop_front() {
        let children = Listing::read(&directory, |entry| entry.is_directory && !entry.is_hidden)?.directories;
        if let Some(child) = children.iter().find(|child| child.eq_ignore_ascii_case(name)) {
            let outer = directory.join(child);
            return Ok(if outer.join(child).is_dir() { outer.join(child) } else { outer });
        }
        if depth < MAX_DEPTH {
            pending.extend(children.into_paths(directory).map(|child| (depth + 1, child)));
        }
    }
    Err(make_missing_error(root, &format!("directory `{name}`")))
}

pub(super) fn make_missing_error(root: &Path, description: &str) -> Error {
    Error::from_problem(
        root,
        format!("no {description} found; unpack the whole set into this directory, in its original layout"),
    )
}

pub(super) fn get_parent(path: &Path) -> &Path {
    path.parent().unwrap_or(path)
}

pub(super) fn get_parent_name(path: &Path) -> String {
    get_file_name(get_parent(path))
}

/// The file name in a path from any system, in lower case and without its extension.
pub(super) fn to_stem_key(raw_path: &str) -> String {
    let name = raw_path.rsplit(['/', '\\']).next().unwrap_or(raw_path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase()
}

/// Files by their [`to_stem_key`]. For duplicate keys, the first file is used.
pub(super) struct Index(HashMap<String, PathBuf>);

impl Index {
    pub(super) fn new(files: Vec<PathBuf>) -> Self {
        Self(files.into_iter().rev().map(|path| (to_stem_key(&get_file_name(&path)), path)).collect())
    }

    pub(super) fn get(&self, raw_path: &str) -> Option<&PathBuf> {
        self.0.get(&to_stem_key(raw_path))
    }

    /// The image that a line of a list names.
    pub(super) fn make_item(&self, raw_path: &str, list: &Path, line: usize) -> Result<Item, Error> {
        let path = self.get(raw_path).ok_or_else(|| make_missing_image_error(raw_path, list, line))?;
        Ok(Item::from_file(path.clone()))
    }
}

pub(super) fn make_missing_image_error(raw_path: &str, list: &Path, line: usize) -> Error {
    Error::from_line_problem(
        list,
        line,
        format!("the image {} is missing; unpack the whole set", pcanet_data::text::quote_text(raw_path)),
    )
}
