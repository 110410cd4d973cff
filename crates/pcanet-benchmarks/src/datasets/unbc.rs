use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::layout::{Layout, read_landmarks};
use super::tree::{self, get_parent, get_parent_name};
use pcanet_data::file_kind::get_lowercase_name;
use pcanet_data::{Error, Item, text};

const LABEL_SUFFIX: &str = "_facs.txt";

/// The frames of the UNBC-McMaster shoulder pain archive. The target is the PSPI score and the group is the person.
///
/// A frame whose landmarks have collapsed to a point, as in some black frames, uses the eye coordinates of the nearest
/// frame in its sequence.
pub fn load_unbc(directory: &Path) -> Result<Vec<Item>, Error> {
    let layout = Layout::read(directory)?;
    let images = tree::find_directory(directory, "Images")?;
    let labels = tree::find_directory(&tree::find_directory(directory, "Frame_Labels")?, "PSPI")?;
    let points = tree::find_directory(directory, "AAM_landmarks")?;
    let frames = tree::find_images(&images)?;
    let map_path = |frame: &Path, root: &Path, suffix: &str| {
        let mut path = root.join(frame.strip_prefix(&images).unwrap_or(frame)).with_extension("").into_os_string();
        path.push(suffix);
        PathBuf::from(path)
    };

    let expected: HashSet<PathBuf> = frames.iter().map(|frame| map_path(frame, &labels, LABEL_SUFFIX)).collect();
    let is_orphan = |path: &Path| get_lowercase_name(path).ends_with(LABEL_SUFFIX) && !expected.contains(path);
    if let Some(orphan) = tree::find_files(&labels, is_orphan)?.first() {
        return Err(Error::from_problem(orphan, "this label has no frame; unpack the whole of `Images`"));
    }

    let mut items = Vec::with_capacity(frames.len());
    for sequence in frames.chunk_by(|a, b| get_parent(a) == get_parent(b)) {
        let eyes = sequence.iter().map(|frame| read_eyes(&map_path(frame, &points, "_aam.txt"), &layout));
        let eyes: Vec<_> = eyes.collect::<Result<_, _>>()?;
        for (index, frame) in sequence.iter().enumerate() {
            let get_eyes_at_distance =
                |distance| eyes[index.saturating_sub(distance)].or_else(|| *eyes.get(index + distance)?);
            items.push(Item {
                target: Some(read_score(&map_path(frame, &labels, LABEL_SUFFIX))?),
                group: Some(get_parent_name(get_parent(frame))),
                eyes: (0..eyes.len()).find_map(get_eyes_at_distance),
                ..Item::from_file(frame.clone())
            });
        }
    }
    Ok(items)
}

fn read_score(path: &Path) -> Result<f64, Error> {
    match text::parse_numbers(text::read_text(path)?.split_whitespace()) {
        Some([score]) if (0.0..=16.0).contains(&score) => Ok(score.into()),
        _ => Err(Error::from_line_problem(path, 1, "not a PSPI score; write one number from 0 to 16")),
    }
}

fn read_eyes(path: &Path, layout: &Layout) -> Result<Option<[[f32; 2]; 2]>, Error> {
    let points = read_landmarks(path, 66)?;
    let compute_centroid = |first_index: usize, axis: usize| {
        (points[first_index..first_index + 6].iter().map(|point| f64::from(point[axis])).sum::<f64>() / 6.0) as f32
    };
    Ok(layout.convert_eyes([
        compute_centroid(36, 0),
        compute_centroid(36, 1),
        compute_centroid(42, 0),
        compute_centroid(42, 1),
    ]))
}
