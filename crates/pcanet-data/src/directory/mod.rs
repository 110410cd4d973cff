//! Directories of images or clips.

mod layout;
mod names;

use std::path::{Path, PathBuf};

use self::layout::{Roles, infer_layout};
use self::names::{is_annotation_name, is_image_container_name};
use crate::decode::read_dicom_header;
use crate::file_kind::FileKind;
use crate::listing::{Entry, Listing, NameList, walk_directories};
use crate::options::Exclusions;
use crate::{Error, Item, Items, Options, Skipped, Source, Split, array_dataset};

/// Samples that share a directory, and so their annotations.
struct Batch {
    directory: PathBuf,
    /// The names of the directories from the root down to the one that holds the samples.
    parents: Vec<String>,
    content: Content,
}

enum Content {
    Files(NameList),
    Clip,
    /// A clip from which some frames are excluded.
    PartialClip(NameList),
}

impl Batch {
    fn len(&self) -> usize {
        if let Content::Files(files) = &self.content { files.len() } else { 1 }
    }

    fn get_first_path(&self) -> PathBuf {
        if let Content::Files(files) = &self.content {
            self.directory.join(files.get(0))
        } else {
            self.directory.clone()
        }
    }

    fn into_items(self, Roles { label, group, split, .. }: Roles) -> impl Iterator<Item = Result<Item, Error>> {
        (0..self.len()).map(move |index| {
            let make_clip_item = |source| Item::new(self.directory.display().to_string(), source);
            let item = match &self.content {
                Content::Files(files) => Item::from_file(self.directory.join(files.get(index))),
                Content::Clip => make_clip_item(Source::Directory(self.directory.clone())),
                Content::PartialClip(frames) => {
                    make_clip_item(Source::Files(frames.iter().map(|f| self.directory.join(f)).collect()))
                }
            };
            Ok(Item { label: label.clone(), group: group.clone(), split, ..item })
        })
    }
}

struct Scan<'a> {
    root: &'a Path,
    clips: bool,
    exclusions: Exclusions,
    batches: Vec<Batch>,
    arrays: Vec<PathBuf>,
    skipped: Skipped,
}

impl Scan<'_> {
    fn visit_directory(&mut self, directory: &Path) -> Result<NameList, Error> {
        let to_relative = |path| Path::strip_prefix(path, self.root).unwrap_or(path);
        let mut parents: Vec<String> =
            to_relative(directory).iter().map(|name| name.to_string_lossy().into()).collect();
        let (mut has_exclusions, mut has_videos) = (false, false);
        let Listing { files, directories } = Listing::read(directory, |Entry { path, is_directory, is_hidden }| {
            let is_excluded = self.exclusions.contains(path.strip_prefix(self.root).unwrap_or(path));
            has_exclusions |= is_excluded;
            let is_included = !is_excluded
                && !is_hidden
                && (is_directory || {
                    let kind = FileKind::from_path(path);
                    has_videos |= kind == FileKind::Video;
                    if kind == FileKind::Array {
                        self.arrays.push(path.into());
                    }
                    // A corrupt DICOM file is listed, so that reading it reports the error.
                    let has_pixels =
                        kind != FileKind::Dicom || read_dicom_header(path).ok().is_none_or(|header| header.has_pixels);
                    (kind.is_image() && has_pixels) || kind == FileKind::Video
                });
            if !is_included {
                self.skipped.add_name(path.display());
            }
            is_included
        })?;
        if !files.is_empty() {
            let content = if !self.clips || has_videos {
                Content::Files(files)
            } else if !directories.is_empty() {
                let problem =
                    "with --clips, frames belong in the innermost directories; move this file or --exclude it";
                return Err(Error::from_problem(&directory.join(files.get(0)), problem));
            } else {
                parents.pop();
                if has_exclusions { Content::PartialClip(files) } else { Content::Clip }
            };
            self.batches.push(Batch { directory: directory.into(), parents, content });
        }
        let list_names = || directories.iter().map(|name| name.to_string_lossy());
        let has_images = list_names().any(|name| is_image_container_name(&name));
        let annotations = list_names().filter(|name| is_annotation_name(name, has_images));
        annotations.for_each(|name| self.skipped.add_name(directory.join(&*name).display()));
        Ok(directories.filter_names(|name| !is_annotation_name(name, has_images)))
    }
}

pub(crate) fn open_directory(root: &Path, options: &Options) -> Result<Items, Error> {
    let exclusions = Exclusions::new(&options.exclude)?;
    let (batches, arrays, skipped) = Default::default();
    let mut scan = Scan { root, clips: options.clips, exclusions, batches, arrays, skipped };
    walk_directories(root, |directory| scan.visit_directory(directory))?;
    let Scan { batches, arrays, skipped, .. } = scan;
    if batches.is_empty() && !arrays.is_empty() {
        return array_dataset::open_idx_set(root, &arrays, options);
    }

    let (roles, layout) = infer_layout(&Vec::from_iter(batches.iter().map(|batch| &batch.parents[..])));
    if !options.ignore_annotations {
        check_roles(&batches, &roles, options.label_pattern.is_some())?;
    }
    let sample_count = batches.iter().map(Batch::len).sum();
    let items = batches.into_iter().zip(roles).flat_map(|(batch, roles)| batch.into_items(roles));
    Ok(Items { inferences: Vec::from_iter(layout), ..Items::new(items, sample_count, skipped) })
}

/// Requires every sample to be in a split and a class if any is. Only a whole test split may be unlabelled.
fn check_roles(batches: &[Batch], roles: &[Roles], has_label_pattern: bool) -> Result<(), Error> {
    let has_labels = !has_label_pattern && roles.iter().any(|roles| roles.label.is_some());
    let has_splits = roles.iter().any(|roles| roles.split.is_some());
    for (batch, roles) in batches.iter().zip(roles) {
        let level = match roles.split {
            None if has_splits => "split",
            Some(Split::Test) => continue,
            _ if has_labels && roles.label.is_none() => "class",
            _ => continue,
        };
        let problem = format!("this sample is outside the {level} directories; move it into one, or --exclude it");
        return Err(Error::from_problem(&batch.get_first_path(), problem));
    }
    Ok(())
}
