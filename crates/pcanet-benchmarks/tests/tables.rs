//! Runs each table on a synthetic miniature of its dataset, whose expected results are known.

use std::path::Path;

use pcanet::Maps;
use pcanet_benchmarks::synthetic::*;
use pcanet_benchmarks::tables::{BENCHMARKS, Selection};
use pcanet_eval::{Row, Run};

const ORL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/orl-13");

/// Ten images of each of thirteen people.
fn load_faces() -> Vec<Maps> {
    pcanet_benchmarks::datasets::load_orl(ORL.as_ref())
        .unwrap()
        .iter()
        .map(|item| item.frames().unwrap().next().unwrap().unwrap())
        .collect()
}

fn run_table(name: &str, directory: &Path, selection: &Selection<'_>) -> Vec<Row> {
    BENCHMARKS
        .iter()
        .find(|benchmark| benchmark.name == name)
        .unwrap()
        .run(directory, selection, &Run::default(), &|_| {})
        .unwrap()
}

#[test]
fn table_1_counts_exactly_the_injected_errors() {
    let (faces, directory) = (load_faces(), tempfile::tempdir().unwrap());
    // Every probe is its person's gallery image, but person 0's Lighting probe shows person 1.
    let render_face = |person: usize, variant| faces[10 * (person + usize::from((person, variant) == (0, 3)))].clone();
    write_cas_peal(
        directory.path(),
        CasPealSize { subject_count: 4, training_subject_count: 2, probe_count: 1 },
        &render_face,
    )
    .unwrap();
    let rows = run_table("cas-peal-r1", directory.path(), &Selection::default());
    assert_eq!(rows.len(), 6 * 3 * 2);
    for row in &rows {
        assert_eq!(row.value, if row.protocol.starts_with("Lighting") { 75.0 } else { 100.0 }, "{row:?}");
    }
}

#[test]
fn table_2_verifies_every_pair_except_those_without_eyes() {
    let (faces, directory) = (load_faces(), tempfile::tempdir().unwrap());
    let render_face = |person: usize, variant| faces[10 * person + if person < 4 { 0 } else { variant }].clone();
    write_pasc(
        directory.path(),
        PascSize { subject_count: 4, image_count: 4, training_count: 24, undetected_count: 1, official_masks: true },
        &render_face,
    )
    .unwrap();
    let rows = run_table("pasc", directory.path(), &Selection::default());
    assert_eq!(rows.len(), 6 * 2);
    // The image without eyes is in four of the sixty genuine pairs that the mask counts.
    for row in rows.iter().filter(|row| row.protocol == "all") {
        let maximum_tar = 100.0 * 56.0 / 60.0;
        // JPEG noise flips bits of BFD-I's rounded mean, and without standardisation that map dominates the covariance.
        // That method accepts 12 of the 60 genuine pairs; random scores would accept about 1%.
        let minimum_tar = if row.method == "pcanet2-covm bfd=integer" { 15.0 } else { maximum_tar };
        assert!(
            (minimum_tar - 1e-9..maximum_tar + 1e-9).contains(&row.value),
            "{}: {} {:?}",
            row.method,
            row.value,
            row.notes
        );
    }
    // The floor rule accepts one of the 192 impostor pairs.
    assert!(rows[0].notes.iter().any(|note| note.contains("gave a FAR of 0.00521")));
}

#[test]
fn table_3_regressors_outperform_the_constant_baseline() {
    let (faces, directory) = (load_faces(), tempfile::tempdir().unwrap());
    let render_face = |_, variant| faces[10 * get_unbc_pspi(variant) as usize].clone();
    write_unbc(
        directory.path(),
        UnbcSize { subject_count: 3, sequence_count: 3, frame_count: 60, black_frame_count: 1 },
        &render_face,
    )
    .unwrap();
    let rows = run_table("unbc-mcmaster", directory.path(), &Selection::default());
    let mse_rows: Vec<&Row> = rows.iter().filter(|row| row.metric == "MSE").collect();
    // Of every ten frames, three score 1, 2 and 4: the variance is 2.1 - 0.7^2.
    assert!(mse_rows.len() == 8 && (mse_rows[0].value - 1.61).abs() < 1e-9 && mse_rows[0].folds.len() == 3);
    assert!(mse_rows[1..].iter().all(|row| row.value < 0.08), "{mse_rows:?}");
}

#[test]
fn separable_micro_expressions_are_classified_without_error() {
    let faces = load_faces();
    type Writer = fn(&Path, ClipsSize, Face) -> Result<(), pcanet_data::Error>;
    for (name, write, clip_count) in [("smic", write_smic as Writer, 3), ("casme-ii", write_casme2, 5)] {
        let directory = tempfile::tempdir().unwrap();
        let render_face = |_, variant: usize| {
            faces[10 * (variant / VARIANTS_PER_CLIP % clip_count) + variant % VARIANTS_PER_CLIP].clone()
        };
        write(directory.path(), ClipsSize { subject_count: 3, clip_count, frame_count: 3 }, &render_face).unwrap();
        let methods = ["2standmap of all features", "2maxp-central of all features", "o2p", "lbp", "pcanet"]
            .map(String::from)
            .into();
        let rows = run_table(name, directory.path(), &Selection { methods, ..Selection::default() });
        assert!(rows.len() == 10 && rows.iter().all(|row| row.value == 100.0), "{rows:?}");
    }
}

#[test]
fn pair_protocol_separates_genuine_from_impostor_pairs() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("faces")).unwrap();
    let mut pairs = String::from("3\t2\n");
    for (person, source) in [5, 6, 10, 11, 12, 16, 18, 22, 26, 27, 34, 35].into_iter().enumerate() {
        let face = image::open(format!("{ORL}/s{source}/1.pgm")).unwrap();
        (1..=2).for_each(|image_number| {
            face.save(directory.path().join(format!("faces/p{person}_000{image_number}.png"))).unwrap()
        });
        if person % 4 == 0 {
            let [a, b, c, d] = [0, 1, 2, 3].map(|offset| format!("p{}", person + offset));
            pairs += &format!("{a}\t1\t2\n{b}\t1\t2\n{a}\t1\t{c}\t1\n{b}\t1\t{d}\t1\n");
        }
    }
    std::fs::write(directory.path().join("pairs.txt"), pairs).unwrap();
    let rows = run_table(
        "lfwcrop",
        directory.path(),
        &Selection { recipes: vec!["lbp".into()], settings: vec!["wpca=0".into()], ..Selection::default() },
    );
    // At least 11 of the 12 pairs are classified correctly.
    assert!(rows[0].value > 91.6 && rows[1].value == 100.0 && rows[1].folds == [100.0; 3], "{rows:?}");
}

#[test]
fn an_ablation_shows_paired_differences() {
    let rows = run_table(
        "orl-13",
        ORL.as_ref(),
        &Selection { recipes: vec!["lbp".into()], settings: vec!["grid=3,3,1".into()], ..Selection::default() },
    );
    let [unchanged_difference, coarse_grid_difference] = [1, 2].map(|line| rows[line].difference.clone().unwrap());
    assert_eq!(
        (unchanged_difference.value, unchanged_difference.interval, &*unchanged_difference.from),
        (0.0, Some([0.0, 0.0]), "lbp grid=3")
    );
    assert!(
        coarse_grid_difference.value == rows[2].value - rows[0].value
            && coarse_grid_difference.interval.unwrap()[1] < 0.0
    );
}

#[test]
fn pinned_settings_are_each_compared_with_the_unchanged_recipe() {
    let pinned_settings = vec!["grid=1".into(), "grid=3".into()];
    let rows = run_table(
        "orl-13",
        ORL.as_ref(),
        &Selection { recipes: vec!["lbp".into()], pinned_settings, ..Selection::default() },
    );
    assert!(rows.iter().map(|row| &row.method).eq(["lbp", "lbp grid=1", "lbp grid=3"]));
    let [coarse_grid_difference, unchanged_difference] = [1, 2].map(|index| rows[index].difference.clone().unwrap());
    assert_eq!((&*coarse_grid_difference.from, unchanged_difference.value), ("lbp", 0.0));
    assert!(coarse_grid_difference.value < 0.0);
}

#[test]
fn absent_set_shows_instructions_and_published_results_only() {
    let section = BENCHMARKS.iter().find(|benchmark| benchmark.name == "pasc").unwrap().format_section(&[]);
    assert!(section.contains("**Not run.**") && section.contains("| quoted |") && !section.contains("| method"));
}
