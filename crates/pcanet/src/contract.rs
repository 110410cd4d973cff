//! The checks that every [`FeatureSource`](crate::source::FeatureSource) must pass. Needs the feature `contract`.

use std::sync::Mutex;

use pcanet_encode::{Frame, compute_flatness_threshold};

use crate::source::{GroupRequest, SourceInput, SourceScratch, build_source};
use crate::{Answers, Extractor, Maps, Model, Progress, Recipe, SampleBatches, Training};

const SIZE: [usize; 2] = [42, 56];

/// Checks the source of `recipe`'s first branch.
///
/// # Panics
/// If the source breaks the contract.
pub fn check_source_contract(recipe: &Recipe) {
    let mut rng = fastrand::Rng::with_seed(0);
    let images: Vec<Maps> = (0..6).map(|_| Maps::from_fn(1, SIZE[0], SIZE[1], |_, _, _| rng.f32())).collect();
    check_group_specs(recipe, &images[0]);
    check_determinism_and_round_trip(recipe, &images);
    check_additive_statistics(recipe, &images);
    check_encoders_and_poolers(recipe, &images);
}

/// Each group is visited once with its described shape, and the request's hints do not change its maps.
fn check_group_specs(recipe: &Recipe, image: &Maps) {
    let frame = Frame {
        image: image.view(),
        grey: image.view(),
        neighbours: None,
        flatness_threshold: compute_flatness_threshold(image.view()),
    };
    let (input, scratch) = (SourceInput { maps: image.view(), frame }, SourceScratch::default());
    let branch = crate::recipe::Branch { colour: false, ..recipe.branches[0].clone() };
    let mut source = build_source(&branch, &recipe.prepare).unwrap();
    while let Some(len) = source.get_statistics_len() {
        let mut sums = vec![0.0; len];
        source.accumulate_statistics(input, &mut sums, &scratch).unwrap();
        let weights = source.solve_stage(&sums).unwrap();
        assert!(source.clone().push_stage(weights[1..].to_vec()).is_err(), "push_stage accepts a wrong length");
        source.push_stage(weights).unwrap();
    }
    let specs = source.describe_groups(SIZE);
    let compute_groups = |is_needed: &[bool], spare_channel_count| {
        let groups = Mutex::new(vec![None; specs.len()]);
        let store_group = |index: usize, maps: &mut Maps| {
            assert_eq!(maps.size(), specs[index].size, "group {index} differs from its GroupSpec");
            let maps = maps.view().slice_channels(0..specs[index].channel_count).to_maps();
            assert!(groups.lock().unwrap()[index].replace(maps).is_none(), "group {index} is visited twice");
            Ok(())
        };
        source.visit_groups(input, GroupRequest { is_needed, spare_channel_count }, &scratch, &store_group).unwrap();
        groups.into_inner().unwrap()
    };
    let all_groups = compute_groups(&vec![true; specs.len()], 0);
    for (index, group) in all_groups.iter().enumerate() {
        let is_needed: Vec<bool> = (0..specs.len()).map(|other| other == index).collect();
        assert!(
            group.is_some() && compute_groups(&is_needed, 2)[index] == *group,
            "group {index} depends on the request"
        );
    }
}

fn check_determinism_and_round_trip(recipe: &Recipe, images: &Vec<Maps>) {
    let [first, second] = [1, 3].map(|thread_count| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(thread_count).build().unwrap();
        let model = pool.install(|| Model::fit(recipe, &Training::new(images, Answers::None))).unwrap();
        (pool.install(|| model.extractor().extract_features(images, Progress::default())).unwrap(), model)
    });
    assert!(first.0 == second.0, "the features depend on the thread count");
    assert!(first.0.get_row(0) != first.0.get_row(1), "different images give equal features");
    let mut bytes = Vec::new();
    first.1.write_to(&mut bytes).unwrap();
    let loaded_features =
        Model::from_bytes(&bytes).unwrap().extractor().extract_features(images, Progress::default()).unwrap();
    assert!(loaded_features == first.0, "the features change when the model is saved and loaded");
}

fn check_additive_statistics(recipe: &Recipe, images: &Vec<Maps>) {
    let for_each_batch =
        &|visit: &mut crate::BatchVisitor<'_>| images.chunks(4).try_for_each(|batch| visit(&batch.to_vec()));
    let partitioned =
        Model::fit_partitions(recipe, &SampleBatches { for_each_batch, progress: Progress::default() }).unwrap();
    let unpartitioned = Extractor::fit(recipe, images, Progress::default()).unwrap();
    for (actual, expected) in partitioned.extractor().list_stage_weights().zip(unpartitioned.list_stage_weights()) {
        let tolerance = 1e-4 * pcanet_linalg::compute_max_abs(expected);
        assert!(
            actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance),
            "the statistics are not additive"
        );
    }
}

fn check_encoders_and_poolers(recipe: &Recipe, images: &Vec<Maps>) {
    let flat_images = vec![Maps::zeros(1, SIZE[0], SIZE[1]), images[0].clone()];
    for settings in [
        "pooler=covm mapping=log bfd=float",
        "pooler=2maxp mapping=power:0.5 response=signed-root",
        "pooler=2standmap mapping=none features=[intensity,position] orientations=8",
        "pooler=2avep mapping=sqrt means=true projection=2",
        "pooler=histogram mapping=l2 projection=2",
    ] {
        let recipe = recipe.clone().with("grid=1").and_then(|recipe| recipe.with_all(settings.split(' '))).unwrap();
        let extractor = Extractor::fit(&recipe, images, Progress::default()).unwrap();
        let features = extractor.extract_features(&flat_images, Progress::default()).unwrap();
        assert!(
            pcanet_linalg::is_all_finite(features.as_slice()) && features.get_row(0) != features.get_row(1),
            "{settings}"
        );
    }
}
