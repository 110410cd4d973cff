//! Finds the images and their labels among the arrays of an `.npz` file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use zip::ZipArchive;

use super::part::{Part, parse_split_from_name};
use crate::array::Array;
use crate::error::{AtPath, Error};
use crate::text::quote_list;
use crate::{Options, Skipped};

const IMAGE_KEYWORDS: [&str; 5] = ["images", "image", "imgs", "x", "data"];
const LABEL_KEYWORDS: [&str; 5] = ["labels", "label", "y", "targets", "target"];

/// The remainder of a `key` that contains one of `keywords`: `train` for `x_train` or `train_images`.
fn extract_qualifier(key: &str, keywords: &[&str]) -> Option<String> {
    let key = key.to_lowercase();
    let (matches, remainder): (Vec<&str>, Vec<&str>) = key.split('_').partition(|part| keywords.contains(part));
    (!matches.is_empty()).then(|| remainder.join("_"))
}

/// The indices of each image array and of its label array.
fn pair_keys(keys: &[String]) -> Vec<(usize, Option<usize>)> {
    let find_labels =
        |qualifier| keys.iter().position(|key| extract_qualifier(key, &LABEL_KEYWORDS).as_ref() == Some(&qualifier));
    let get_image_qualifier = |key: &str| {
        extract_qualifier(key, &IMAGE_KEYWORDS).filter(|_| extract_qualifier(key, &LABEL_KEYWORDS).is_none())
    };
    match keys {
        [_] => vec![(0, None)],
        [first, second] if first == "arr_0" && second == "arr_1" => vec![(0, Some(1))],
        _ => {
            (0..keys.len()).filter_map(|index| Some((index, find_labels(get_image_qualifier(&keys[index])?)))).collect()
        }
    }
}

pub(super) fn read_parts(path: &Path, options: &Options, skipped: &mut Skipped) -> Result<Vec<Part>, Error> {
    const MAX_ARRAYS: usize = 1000;
    let map_error = |error| Error::from_corruption(path, error);
    let mut archive = ZipArchive::new(BufReader::new(File::open(path).with_path(path)?)).map_err(map_error)?;
    if archive.len() > MAX_ARRAYS {
        return Err(Error::from_unsupported_feature(
            path,
            "an archive of over 1000 arrays",
            "stack the images into one array",
        ));
    }
    let keys = archive.file_names().map(|name| Ok(name?.trim_end_matches(".npy").to_owned()));
    let keys: Vec<String> = keys.collect::<Result<_, _>>().map_err(map_error)?;
    let format_name = |index: usize| format!("{}:{}", path.display(), keys[index]);

    let mut pairs = pair_keys(&keys);
    if pairs.is_empty() {
        let problem = format!("no array of images among {}; name them `images` and `labels`", quote_list(&keys));
        return Err(Error::from_problem(path, problem));
    }
    if options.labels.is_some() && pairs.len() > 1 {
        return Err(Error::from_problem(
            path,
            "--labels needs a file with one array of images; put the labels in this one",
        ));
    }
    pairs.sort_by_key(|&(images, _)| parse_split_from_name(&keys[images]));
    let is_used = |index| pairs.iter().any(|&(images, labels)| images == index || labels == Some(index));
    (0..keys.len()).filter(|&index| !is_used(index)).for_each(|index| skipped.add_name(format_name(index)));

    let mut unpack_array =
        |index| Array::from_stream(format_name(index).into(), archive.by_index(index).map_err(map_error)?);
    let read_part = |(images, labels): (usize, Option<usize>)| {
        let array = unpack_array(images)?;
        let labels = options.labels.as_deref().map(Array::open).or_else(|| labels.map(&mut unpack_array));
        Part::new(array, labels, parse_split_from_name(&keys[images]), options)
    };
    pairs.into_iter().map(read_part).collect()
}
