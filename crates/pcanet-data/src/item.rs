use std::fs;
use std::iter::once;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::decode::{self, video};
use crate::error::{AtPath, Error};
use crate::file_kind::FileKind;
use crate::listing::list_frame_files;
use crate::{ArrayRow, Frames, Maps, read_image};

/// The dataset partition of a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Split {
    /// The training set.
    Train,
    /// The validation set.
    Validation,
    /// The test set.
    Test,
}

impl Split {
    /// Parses a split name or a common abbreviation, case-insensitively.
    pub fn parse(word: &str) -> Option<Self> {
        match word.to_ascii_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" | "dev" => Some(Self::Validation),
            "test" | "testing" | "t10k" => Some(Self::Test),
            _ => None,
        }
    }
}

/// The storage location of a sample's pixels.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Source {
    /// A file with one image.
    Image(PathBuf),
    /// A TIFF, GIF or DICOM file, with one frame or many.
    Pages(PathBuf),
    /// A directory whose images, in natural order, are the frames of a clip.
    Directory(PathBuf),
    /// The listed images, as the frames of a clip.
    Files(Arc<[PathBuf]>),
    /// A video file, read through `ffmpeg`.
    Video(PathBuf),
    /// One sample of a NumPy or IDX file.
    Row(ArrayRow),
}

impl Source {
    pub(crate) fn from_file(path: PathBuf) -> Self {
        match FileKind::from_path(&path) {
            FileKind::MultiPage | FileKind::Dicom => Self::Pages(path),
            FileKind::Video => Self::Video(path),
            _ => Self::Image(path),
        }
    }

    pub(crate) fn from_file_or_directory(path: PathBuf) -> Self {
        if path.is_dir() { Self::Directory(path) } else { Self::from_file(path) }
    }
}

/// One sample, an image or a clip, with its annotations.
#[derive(Debug, Clone)]
pub struct Item {
    /// The path as the user would write it, or `file.npy[3]` for a row of an array.
    pub name: String,
    /// The storage location of the pixels.
    pub source: Source,
    /// The class.
    pub label: Option<String>,
    /// The regression target.
    pub target: Option<f64>,
    /// The group identifier. A group never spans a training set and its test set.
    pub group: Option<String>,
    /// The dataset partition.
    pub split: Option<Split>,
    /// An image that marks the pixels to use.
    pub mask: Option<PathBuf>,
    /// `[x, y]` of the eye on the image's left, then of the other. Pixel centres are at integers.
    pub eyes: Option<[[f32; 2]; 2]>,
}

impl Item {
    /// A sample without annotations.
    pub fn new(name: impl Into<String>, source: Source) -> Self {
        Self { name: name.into(), source, label: None, target: None, group: None, split: None, mask: None, eyes: None }
    }

    /// An image file, a clip file or a directory of frames, which must exist.
    pub fn from_path(path: &Path) -> Result<Self, Error> {
        fs::metadata(path).with_path(path)?;
        Ok(Self::new(path.display().to_string(), Source::from_file_or_directory(path.into())))
    }

    /// An image or clip file. Unlike [`Self::from_path`], this does not check that `path` exists.
    pub fn from_file(path: PathBuf) -> Self {
        Self::new(path.display().to_string(), Source::from_file(path))
    }

    /// The image, frame and mask files that it is read from.
    pub fn list_files(&self) -> Vec<PathBuf> {
        let files = match &self.source {
            Source::Image(path) | Source::Pages(path) | Source::Video(path) => vec![path.clone()],
            Source::Directory(directory) => list_frame_files(directory).unwrap_or_default(),
            Source::Files(files) => files.to_vec(),
            Source::Row(_) => Vec::new(),
        };
        files.into_iter().chain(self.mask.clone()).collect()
    }

    /// The number of frames, 1 for a still. Counting decodes a video or GIF, and no other source.
    pub fn frame_count(&self) -> Result<usize, Error> {
        match &self.source {
            Source::Image(_) => Ok(1),
            Source::Pages(path) => decode::page_count(path),
            Source::Directory(directory) => Ok(list_frame_files(directory)?.len()),
            Source::Files(files) => Ok(files.len()),
            Source::Video(path) => decode::count_frames(video::read_frames(path)?),
            Source::Row(row) => Ok(row.frame_count()),
        }
    }

    /// `[height, width]` after EXIF rotation, from the header; a video's comes from its first frame.
    pub fn read_size(&self) -> Result<[usize; 2], Error> {
        let make_no_frames_error = || Error::from_corruption(Path::new(&self.name), "it has no frames");
        match &self.source {
            Source::Image(path) | Source::Pages(path) => decode::read_size(path),
            Source::Directory(directory) => {
                decode::read_size(list_frame_files(directory)?.first().ok_or_else(make_no_frames_error)?)
            }
            Source::Files(files) => decode::read_size(files.first().ok_or_else(make_no_frames_error)?),
            Source::Video(path) => Ok(video::read_frames(path)?.next().ok_or_else(make_no_frames_error)??.size()),
            Source::Row(row) => Ok(row.get_size()),
        }
    }

    /// Decodes the frames, which all have one size. Calls are independent and may come from any thread.
    pub fn frames(&self) -> Result<Frames, Error> {
        Ok(match &self.source {
            Source::Image(path) => Box::new(once(Ok(read_image(path)?))),
            Source::Pages(path) => decode::read_pages(path)?,
            Source::Directory(directory) => read_frames(list_frame_files(directory)?.into()),
            Source::Files(files) => read_frames(files.clone()),
            Source::Video(path) => video::read_frames(path)?,
            Source::Row(row) => row.read_frames(),
        })
    }

    /// The mask as one plane of the image's size: 1 where the mask file is not black, 0 elsewhere.
    pub fn read_mask(&self) -> Result<Option<Maps>, Error> {
        let Some(path) = &self.mask else { return Ok(None) };
        let mask = decode::read_mask(path)?;
        check_size(path, &mask, self.read_size()?, &self.name)?;
        Ok(Some(mask))
    }
}

fn read_frames(files: Arc<[PathBuf]>) -> Frames {
    let mut clip_size = None;
    Box::new((0..files.len()).map(move |index| {
        let frame = read_image(&files[index])?;
        check_size(&files[index], &frame, *clip_size.get_or_insert(frame.size()), "the clip's first frame")?;
        Ok(frame)
    }))
}

fn check_size(path: &Path, image: &Maps, expected: [usize; 2], reference_name: &str) -> Result<(), Error> {
    if image.size() == expected {
        return Ok(());
    }
    let [actual, expected] = [image.size(), expected].map(|[height, width]| format!("{width} x {height}"));
    Err(Error::from_problem(
        path,
        format!("it is {actual} pixels but {reference_name} is {expected}; resize them to match"),
    ))
}

/// Orders two eyes from left to right. Points that coincide, as in a failed detection, give `None`.
pub fn order_eyes([x1, y1, x2, y2]: [f32; 4]) -> Option<[[f32; 2]; 2]> {
    let (first, second) = ([x1, y1], [x2, y2]);
    (first != second).then_some(if x1 <= x2 { [first, second] } else { [second, first] })
}
