//! Probes that differ from the training images in resolution or value scale, and near-duplicates.

mod common;

use common::*;
use pcanet::samples::scan_samples;
use pcanet::validation::find_duplicate_groups;
use pcanet::{Error, Maps, Progress};
use pcanet_prepare::{Orientation, resize};

fn map_pixels(image: &Maps, map_value: impl Fn(f32) -> f32) -> Maps {
    let mut mapped = image.clone();
    mapped.data_mut().iter_mut().for_each(|value| *value = map_value(*value));
    mapped
}

#[test]
fn predictions_do_not_depend_on_the_probe_resolution() {
    let (gallery, (probes, labels)) = (
        load_faces(|person, image_index| person < 3 && image_index < 5),
        load_faces(|person, image_index| person < 3 && image_index >= 5),
    );
    for (text, size) in [("auto", [56, 46]), ("auto", [336, 276]), ("auto grid=1", [336, 276])] {
        let resized = probes.iter().map(|image| resize(image.view(), size).unwrap()).collect();
        let model = fit_classifier(text, &gallery);
        let [expected, actual] =
            [probes.clone(), resized].map(|images| compute_accuracy(&model, &(images, labels.clone())));
        assert!(actual > expected - 0.07 && expected > 0.7, "{text} at {size:?}: {actual}, {expected}");
    }
}

#[test]
fn thumbnails_do_not_change_the_working_size() {
    let photographs: Vec<Maps> = (0..60).map(|i| Maps::zeros(1, 100 + i, 200 - i / 2)).collect();
    let with_thumbnails = [photographs.clone(), vec![Maps::zeros(1, 24, 24); 2]].concat();
    let [expected, actual] =
        [photographs, with_thumbnails].map(|images| fit_extractor("lbp", &images).get_recipe().prepare.size);
    assert!(actual == expected && expected.unwrap()[0] >= 100);
}

#[test]
fn another_value_scale_is_an_error_and_a_dark_image_is_not() {
    let (images, labels) = load_faces(|person, image_index| person < 3 && image_index < 3);
    let predict_scaled = |text, training_gain: f32, map_value: &dyn Fn(f32) -> f32| {
        let training = images.iter().map(|image| map_pixels(image, |value| training_gain * value)).collect();
        fit_classifier(text, &(training, labels.clone()))
            .predict(&vec![map_pixels(&images[0], map_value)], Progress::default())
    };
    let (twelve_bits, fourteen_bits) = (4095.0 / 65535.0, 16383.0 / 65535.0);
    for (training_gain, gain) in [
        (1.0, 255.0),
        (1.0, twelve_bits),
        (1.0, fourteen_bits),
        (1.0, 255.0 / 2f32.powi(31)),
        (twelve_bits, 1.0),
        (255.0, 1.0),
    ] {
        let message = predict_scaled("lbp", training_gain, &|value| gain * value).unwrap_err().to_string();
        assert!(message.starts_with("image 0: its values span"), "{training_gain}, {gain}: {message}");
    }
    assert!(predict_scaled("lbp", 1.0, &|value| 2.0 * value - 1.0).is_err());
    assert!(predict_scaled("lbp", 1.0, &|value| (12.0 * value).round() / 255.0).is_ok());
    assert!(predict_scaled("lbp", 1.0, &|_| 0.0).is_ok());
    assert!(predict_scaled("lbp check_range=false", 1.0, &|value| 255.0 * value).is_ok());
}

#[test]
fn copies_are_near_duplicates_and_other_images_are_not() {
    // In ORL, s27/8 and the tenth image of some people are other crops of an earlier photograph.
    let (originals, _) = load_faces(|person, image_index| image_index < 9 && (person, image_index) != (9, 7));
    let edit_image = |(index, image): (usize, &Maps)| match index % 5 {
        0 => resize(image.view(), [56, 46]).unwrap(),
        1 => Orientation { mirror: true, ..Orientation::default() }.transform(image.view()),
        2 => Maps::from_fn(1, 104, 85, |_, y, x| image.data()[(y + 6) * 92 + x + 1]),
        3 => map_pixels(image, |value| (1.25 * value).min(1.0)),
        _ => map_pixels(&resize(image.view(), [150, 130]).unwrap(), |value| (value * 40.0).round() / 40.0),
    };
    let images: Vec<Maps> = originals.iter().cloned().chain(originals.iter().enumerate().map(edit_image)).collect();
    let groups = find_duplicate_groups(&scan_samples(&images, Progress::default()).unwrap());
    let (original_groups, copy_groups) = groups.split_at(originals.len());
    assert_eq!(original_groups, copy_groups);
    assert_eq!(original_groups, Vec::from_iter(0..originals.len()));
    assert_eq!(
        find_duplicate_groups(&scan_samples(&originals, Progress::default()).unwrap()),
        Vec::from_iter(0..originals.len())
    );
}

#[test]
fn similar_silhouettes_of_different_brightness_are_not_duplicates() {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/fashion-1k");
    let items = pcanet_data::Dataset::read(directory.as_ref(), &Default::default()).unwrap().items;
    let images: Vec<Maps> = items.iter().map(|item| item.frames().unwrap().next().unwrap().unwrap()).collect();
    let groups = find_duplicate_groups(&scan_samples(&images, Progress::default()).unwrap());
    assert_eq!(groups, Vec::from_iter(0..2000));
}

#[test]
fn slightly_rotated_copies_are_near_duplicates() {
    let (originals, _) = load_faces(|_, image_index| image_index == 0);
    let rotate_image = |image: &Maps| {
        let (sin, cos) = 3f32.to_radians().sin_cos();
        let upsampled = resize(image.view(), [8 * 112, 8 * 92]).unwrap();
        Maps::from_fn(1, 112, 92, |_, y, x| {
            let (y, x) = (y as f32 - 55.5, x as f32 - 45.5);
            let (row, column) = (8.0 * (56.0 + y * cos + x * sin), 8.0 * (46.0 + x * cos - y * sin));
            upsampled.data()[(row as usize).min(8 * 112 - 1) * 8 * 92 + (column as usize).min(8 * 92 - 1)]
        })
    };
    let images: Vec<Maps> = originals.iter().cloned().chain(originals.iter().map(rotate_image)).collect();
    let groups = find_duplicate_groups(&scan_samples(&images, Progress::default()).unwrap());
    assert_eq!(groups, Vec::from_iter((0..26).map(|index| index % 13)));
}

#[test]
fn near_duplicates_are_found_beyond_exhaustive_search() {
    let generate_image = |seed| resize(generate_noise(seed, 1, [8, 8]).view(), [40, 40]).unwrap();
    let copies = (0..100).map(|seed| resize(generate_image(seed).view(), [33, 47]).unwrap());
    let images: Vec<Maps> = (0..3000).map(generate_image).chain(copies).collect();
    let groups = find_duplicate_groups(&scan_samples(&images, Progress::default()).unwrap());
    assert_eq!(groups, Vec::from_iter((0..3100).map(|index| index % 3000)));
}

#[test]
fn working_size_beyond_the_memory_is_rejected_with_the_size_needed() {
    let recipe = parse_recipe("pcanet2 size=16384 scale=4 filter_size=31 filters=[900]");
    let error = pcanet::Extractor::fit(&recipe, &vec![generate_noise(0, 1, [8, 8])], Progress::default()).unwrap_err();
    assert!(matches!(error, Error::OutOfMemory { .. }) && error.to_string().contains("GiB of memory"), "{error}");
}

#[test]
fn images_of_a_static_scene_are_not_duplicates() {
    let scene = load_faces(|person, image_index| person + image_index == 0).0.remove(0);
    let add_mark =
        |x| Maps::from_fn(1, 112, 92, |_, i, j| if (i, j) == (50, x) { 0.0 } else { scene.data()[i * 92 + j] });
    let images: Vec<Maps> = (30..50).chain([30]).map(add_mark).collect();
    assert_eq!(
        find_duplicate_groups(&scan_samples(&images, Progress::default()).unwrap()),
        Vec::from_iter((0..20).chain([0]))
    );
}

#[test]
fn targets_below_the_float_resolution_are_an_error() {
    let (images, targets) = (vec![generate_noise(0, 1, [8, 8]); 2], [1.7e9, 1.7e9 + 4.0]);
    let training = pcanet::Training::new(&images, pcanet::Answers::Numbers(&targets));
    assert!(pcanet::Model::fit(&parse_recipe("lbp"), &training).unwrap_err().to_string().contains("common offset"));
}
