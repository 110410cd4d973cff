use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::Error;

/// How to read an input. The defaults support class directories and manifests with the standard column names.
#[derive(Debug, Default, Clone)]
pub struct Options {
    /// The manifest's column of paths, if not `path`.
    pub path_column: Option<String>,
    /// The manifest's column of classes, if not `label`.
    pub label_column: Option<String>,
    /// The manifest's column of regression targets, if not `target`.
    pub target_column: Option<String>,
    /// The manifest's column of groups, if not `group`.
    pub group_column: Option<String>,
    /// The manifest's column of splits, if not `split`.
    pub split_column: Option<String>,
    /// The manifest's column of mask files, if not `mask`.
    pub mask_column: Option<String>,
    /// The manifest's columns for one eye's x and y, then the other's.
    pub eye_columns: Option<[String; 4]>,
    /// The sheet of a workbook, where more than one could be the manifest.
    pub sheet: Option<String>,
    /// A regular expression on the file name. Its first capture group, or else the whole match, is the group.
    pub group_pattern: Option<String>,
    /// The same, for the class.
    pub label_pattern: Option<String>,
    /// The base directory of a manifest's relative paths; by default, the manifest's directory.
    pub image_directory: Option<PathBuf>,
    /// The `.npy` or IDX file of labels for an array of images.
    pub labels: Option<PathBuf>,
    /// Globs of files and directories to exclude, matched against the relative path and each of its components.
    pub exclude: Vec<String>,
    /// Whether the innermost directories are clips.
    pub clips: bool,
    /// Whether labels, targets, groups and splits may be missing or invalid, as in prediction.
    pub ignore_annotations: bool,
}

impl Options {
    /// The flag of the first manifest-only option that is set.
    pub(crate) fn find_manifest_flag(&self) -> Option<&'static str> {
        [
            ("--path-column", self.path_column.is_some()),
            ("--label-column", self.label_column.is_some()),
            ("--target-column", self.target_column.is_some()),
            ("--group-column", self.group_column.is_some()),
            ("--split-column", self.split_column.is_some()),
            ("--mask-column", self.mask_column.is_some()),
            ("--eye-columns", self.eye_columns.is_some()),
            ("--sheet", self.sheet.is_some()),
            ("--image-folder", self.image_directory.is_some()),
        ]
        .into_iter()
        .find_map(|(flag, is_set)| is_set.then_some(flag))
    }
}

/// The compiled [`Options::exclude`].
#[derive(Default, Clone)]
pub(crate) struct Exclusions(GlobSet);

impl Exclusions {
    pub(crate) fn new(patterns: &[String]) -> Result<Self, Error> {
        let make_error = |error: globset::Error| Error::Setting {
            flag: "--exclude",
            value: error.glob().unwrap_or_default().into(),
            problem: format!("{}; write a glob such as *_mask.png", error.kind()),
        };
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
            set.add(GlobBuilder::new(pattern).case_insensitive(true).build().map_err(make_error)?);
        }
        set.build().map(Self).map_err(make_error)
    }

    pub(crate) fn contains(&self, path: &Path) -> bool {
        !self.0.is_empty()
            && (path.ancestors().any(|directory| self.0.is_match(directory))
                || path.iter().any(|part| self.0.is_match(part)))
    }
}
