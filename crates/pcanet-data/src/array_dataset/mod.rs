//! Batches of images in `.npy`, `.npz` and IDX files.

mod npz;
mod part;

use std::path::{Path, PathBuf};

use self::part::{Part, find_idx_labels, parse_split_from_name};
use crate::file_kind::{self, get_extension};
use crate::{Error, Inference, Items, Options, Skipped, compare_natural};

fn chain_parts(parts: Vec<Part>, skipped: Skipped) -> Items {
    let sample_count = parts.iter().map(|part| part.batch.sample_count).sum();
    let side = parts.iter().find_map(|part| part.batch.get_flattened_side());
    let items = parts.into_iter().flat_map(|part| (0..part.batch.sample_count).map(move |index| part.make_item(index)));
    Items {
        inferences: Vec::from_iter(side.map(|side| Inference::FlattenedImages { side })),
        ..Items::new(items, sample_count, skipped)
    }
}

pub(crate) fn open_array(path: &Path, options: &Options) -> Result<Items, Error> {
    let mut skipped = Skipped::default();
    let parts = match get_extension(path).as_str() {
        "npz" => npz::read_parts(path, options, &mut skipped)?,
        _ => vec![Part::open(path, None, options)?],
    };
    Ok(Items { shared_files: Vec::from_iter(find_idx_labels(path)), ..chain_parts(parts, skipped) })
}

/// Opens the MNIST-style files among `files`, training images first.
pub fn open_idx_set(directory: &Path, files: &[PathBuf], options: &Options) -> Result<Items, Error> {
    let named_files = files.iter().map(|path| (file_kind::get_file_name(path), path));
    let mut images: Vec<_> = named_files.filter(|(name, _)| name.contains("images") && name.contains("idx3")).collect();
    if images.is_empty() {
        let problem = "no images, nor IDX files named like train-images-idx3-ubyte; give an array file by its own path";
        return Err(Error::from_problem(directory, problem));
    }
    images.sort_by(|(a, _), (b, _)| {
        parse_split_from_name(a).cmp(&parse_split_from_name(b)).then_with(|| compare_natural(a, b))
    });
    // Drop a gzipped file if its decompressed copy is also present.
    images.dedup_by(|(_, current), (_, previous)| current.with_extension("") == **previous);
    let parts = images.iter().map(|(name, path)| Part::open(path, parse_split_from_name(name), options));
    Ok(Items { shared_files: files.to_vec(), ..chain_parts(parts.collect::<Result<_, _>>()?, Skipped::default()) })
}
