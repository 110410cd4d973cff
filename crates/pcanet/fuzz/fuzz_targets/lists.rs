//! Splices bytes into one list, label, landmark, mask or settings file of a valid benchmark, then loads the benchmark.
#![no_main]

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use pcanet_benchmarks::datasets;
use pcanet_benchmarks::synthetic::{self, CasPealSize, ClipsSize, PascSize, UnbcSize};
use pcanet_data::Maps;
use pcanet_fuzz::{get_scratch_directory, write_file};

/// Each file that a loader parses, with its set's name and its original content.
static FILES: LazyLock<Vec<(&str, PathBuf, Vec<u8>)>> = LazyLock::new(|| {
    write_sets();
    let mut files = Vec::new();
    for name in ["cas-peal-r1", "pasc", "unbc-mcmaster", "casme-ii", "lfwcrop", "fg-net"] {
        (datasets::find_info(name).unwrap().load)(&get_scratch_directory().join(name)).unwrap();
        files.extend(
            list_parsed_files(&get_scratch_directory().join(name))
                .into_iter()
                .map(|path| (name, path.clone(), fs::read(path).unwrap())),
        );
    }
    files
});

fn write_sets() {
    let render_face = &|_, _| Maps::zeros(1, 8, 8);
    let join_path = |name| get_scratch_directory().join(name);
    synthetic::write_cas_peal(
        &join_path("cas-peal-r1"),
        CasPealSize { subject_count: 2, training_subject_count: 1, probe_count: 1 },
        render_face,
    )
    .unwrap();
    let pasc =
        PascSize { subject_count: 2, image_count: 2, training_count: 1, undetected_count: 1, official_masks: true };
    synthetic::write_pasc(&join_path("pasc"), pasc, render_face).unwrap();
    synthetic::write_unbc(
        &join_path("unbc-mcmaster"),
        UnbcSize { subject_count: 1, sequence_count: 1, frame_count: 2, black_frame_count: 1 },
        render_face,
    )
    .unwrap();
    for name in ["lfwcrop", "fg-net/images", "casme-ii/Cropped/sub01/EP01"] {
        fs::create_dir_all(join_path(name)).unwrap();
    }
    synthetic::write_casme2(
        &join_path("casme-ii"),
        ClipsSize { subject_count: 1, clip_count: 1, frame_count: 1 },
        render_face,
    )
    .unwrap();
    for image in ["lfwcrop/A_0001.png", "lfwcrop/A_0002.png", "lfwcrop/B_0001.png", "fg-net/images/001A02.JPG"] {
        write_file(image, b"");
    }
    write_file("lfwcrop/pairs.txt", b"1\t1\nA\t1\t2\nA\t1\tB\t1\n");
    write_file(
        "fg-net/001a02.pts",
        format!("version: 1\nn_points: 68\n{{\n{}}}\n", "1.5 2\n3 4\n".repeat(34)).as_bytes(),
    );
    write_file("pasc/layout.toml", b"pixel_origin = 1\neye_columns = [1, 2, 3, 4, 5]\n[all]\n[frontal]\n");
    write_file("casme-ii/layout.toml", b"coding = 'coding.csv'\n");
    write_file("casme-ii/coding.csv", b"Subject,Filename,Estimated Emotion\n01,EP01,others\n1,EP02,fear\n");
}

fn list_parsed_files(path: &Path) -> Vec<PathBuf> {
    if let Ok(entries) = fs::read_dir(path) {
        let mut files: Vec<_> = entries.flat_map(|entry| list_parsed_files(&entry.unwrap().path())).collect();
        files.sort();
        return files;
    }
    let is_parsed =
        ["txt", "xml", "csv", "mtx", "pts", "toml"].iter().any(|&kind| path.extension() == Some(kind.as_ref()));
    is_parsed.then(|| path.into()).into_iter().collect()
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [file_index, start_low, start_high, removed_count, inserted @ ..] = data else { return };
    let (name, path, original) = &FILES[usize::from(*file_index) % FILES.len()];
    let start = usize::from(u16::from_le_bytes([*start_low, *start_high])) % (original.len() + 1);
    let suffix = original.get(start + usize::from(*removed_count)..).unwrap_or_default();
    write_file(path.to_str().unwrap(), &[&original[..start], inserted, suffix].concat());
    let _ = (datasets::find_info(name).unwrap().load)(&get_scratch_directory().join(name));
    write_file(path.to_str().unwrap(), original);
});
