//! The open sets whose annotations are encoded in file and directory names.

use std::path::{Path, PathBuf};

use super::layout::{Layout, read_landmarks};
use super::tree::{self, Index, get_parent_name, to_stem_key};
use pcanet_data::file_kind::{FileKind, get_extension, get_file_name};
use pcanet_data::{Dataset, Error, Item, Options, Source, Split, open_idx_set};

fn label_by_directory(path: PathBuf) -> Item {
    Item { label: Some(get_parent_name(&path)), ..Item::from_file(path) }
}

fn make_name_error(path: &Path, example: &str) -> Error {
    Error::from_problem(path, format!("the name is not of the form {example}; restore it, or remove the file"))
}

/// ORL, or the bundled `orl-13`. The label is the person and the group is the image number, `1` to `10`.
pub fn load_orl(directory: &Path) -> Result<Vec<Item>, Error> {
    let make_item = |path: PathBuf| {
        let image_number: u8 =
            to_stem_key(&get_file_name(&path)).parse().map_err(|_| make_name_error(&path, "s5/10.pgm"))?;
        Ok(Item { group: Some(image_number.to_string()), ..label_by_directory(path) })
    };
    tree::find_images(directory)?.into_iter().map(make_item).collect()
}

/// Extended Yale B, cropped. The label is the person and the group is the lighting subset, `1` to `5`.
///
/// The frontally lit image of each person is [`Split::Train`]; the others are [`Split::Test`].
pub fn load_yale_b(directory: &Path) -> Result<Vec<Item>, Error> {
    // The published limits of 12, 25, 50 and 77 degrees do not reproduce the standard subset sizes; these limits do.
    const SUBSET_LIMITS: [f64; 4] = [15.0, 30.0, 55.0, 80.0];
    let make_item = |path: PathBuf| {
        let [azimuth, elevation] = parse_light_direction(&to_stem_key(&get_file_name(&path)))
            .ok_or_else(|| make_name_error(&path, "yaleB01_P00A-035E+15.pgm"))?;
        let angle = (azimuth.to_radians().cos() * elevation.to_radians().cos()).acos().to_degrees();
        let subset = 1 + SUBSET_LIMITS.iter().filter(|&&limit| angle > limit).count();
        let split = if azimuth == 0.0 && elevation == 0.0 { Split::Train } else { Split::Test };
        Ok(Item { group: Some(subset.to_string()), split: Some(split), ..label_by_directory(path) })
    };
    tree::find_images(directory)?
        .into_iter()
        .filter(|path| !to_stem_key(&get_file_name(path)).ends_with("_ambient"))
        .map(make_item)
        .collect()
}

fn parse_light_direction(key: &str) -> Option<[f64; 2]> {
    let (azimuth, elevation) = key.split_once("_p00a")?.1.split_once('e')?;
    Some([azimuth.parse::<i16>().ok()?.into(), elevation.parse::<i16>().ok()?.into()])
}

/// KTH-TIPS. The label is the material.
pub fn load_kth_tips(directory: &Path) -> Result<Vec<Item>, Error> {
    Ok(tree::find_images(directory)?.into_iter().map(label_by_directory).collect())
}

/// BreastMNIST, with its own splits. The labels are `0` (malignant) and `1` (normal or benign).
pub fn load_breast_mnist(directory: &Path) -> Result<Vec<Item>, Error> {
    Ok(Dataset::read(&tree::find_file(directory, "breastmnist.npz")?, &Options::default())?.items)
}

/// A few-label set, laid out as `train/<class>` and `test/<class>`.
pub fn load_few_label(directory: &Path) -> Result<Vec<Item>, Error> {
    let items = Dataset::read(directory, &Options::default())?.items;
    let has_split = |split| items.iter().any(|item| item.split == Some(split) && item.label.is_some());
    if has_split(Split::Train) && has_split(Split::Test) {
        Ok(items)
    } else {
        Err(tree::make_missing_error(directory, "pair of `train/<class>` and `test/<class>` directories"))
    }
}

/// Fashion-MNIST, or the bundled `fashion-1k`: the training images, then the test images, labelled `0` to `9`.
pub fn load_fashion_mnist(directory: &Path) -> Result<Vec<Item>, Error> {
    let files = tree::find_files(directory, |path| FileKind::from_path(path) == FileKind::Array)?;
    let items: Vec<Item> = open_idx_set(directory, &files, &Options::default())?.collect::<Result<_, _>>()?;
    for (split, prefix) in [(Split::Train, "train"), (Split::Test, "t10k")] {
        if !items.iter().any(|item| item.split == Some(split) && item.label.is_some()) {
            return Err(tree::make_missing_error(
                directory,
                &format!("pair of {prefix}-images-idx3-ubyte and {prefix}-labels-idx1-ubyte"),
            ));
        }
    }
    Ok(items)
}

/// The Weizmann actions, as `<action>/<person>_<action>/<frame>.png`. The group is the person.
pub fn load_weizmann(directory: &Path) -> Result<Vec<Item>, Error> {
    let make_item = |clip: PathBuf| {
        let person =
            get_file_name(&clip).split_once('_').ok_or_else(|| make_name_error(&clip, "run/lena_run1"))?.0.to_owned();
        Ok(make_clip_item(clip.clone(), get_parent_name(&clip), person))
    };
    tree::find_clip_directories(directory)?.into_iter().map(make_item).collect()
}

pub(super) fn make_clip_item(directory: PathBuf, label: String, person: String) -> Item {
    Item {
        label: Some(label),
        group: Some(person),
        ..Item::new(directory.display().to_string(), Source::Directory(directory))
    }
}

/// FG-NET, with eyes. The target is the age and the group is the person.
pub fn load_fg_net(directory: &Path) -> Result<Vec<Item>, Error> {
    const PUPILS: [usize; 2] = [31, 36];
    let layout = Layout::read(directory)?;
    let point_files = Index::new(tree::find_files(directory, |path| get_extension(path) == "pts")?);
    let make_item = |path: PathBuf| {
        let stem = to_stem_key(&get_file_name(&path));
        let parts = stem
            .split_once('a')
            .and_then(|(person, age_suffix)| Some((person, age_suffix.get(..2)?.parse::<u8>().ok()?)));
        let (person, age) = parts.ok_or_else(|| make_name_error(&path, "078A11.JPG"))?;
        let file = point_files
            .get(&stem)
            .ok_or_else(|| tree::make_missing_error(directory, &format!("landmark file `{stem}.pts`")))?;
        let points = read_landmarks(file, 68)?;
        let [[x1, y1], [x2, y2]] = PUPILS.map(|index| points[index]);
        let eyes = layout.convert_eyes([x1, y1, x2, y2]);
        Ok(Item { target: Some(age.into()), group: Some(person.into()), eyes, ..Item::from_file(path) })
    };
    tree::find_images(&tree::find_directory(directory, "images")?)?.into_iter().map(make_item).collect()
}
