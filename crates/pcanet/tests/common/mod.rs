#![allow(dead_code, reason = "each test file uses a subset")]

use pcanet::{Answers, Extractor, Maps, Matrix, Model, Progress, Recipe, Samples, Training};

/// The bundled faces for which `is_selected(person, image_index)` holds, both from 0, with their people's names.
pub fn load_faces(is_selected: impl Fn(usize, usize) -> bool) -> (Vec<Maps>, Vec<String>) {
    let directory = concat!(env!("CARGO_MANIFEST_DIR"), "/../../datasets/orl-13");
    let items = pcanet_data::Dataset::read(directory.as_ref(), &Default::default()).unwrap().items;
    let selected = items.into_iter().enumerate().filter(|(index, _)| is_selected(index / 10, index % 10));
    selected.map(|(_, item)| (item.frames().unwrap().next().unwrap().unwrap(), item.label.unwrap())).unzip()
}

pub fn generate_noise(seed: u64, channels: usize, [height, width]: [usize; 2]) -> Maps {
    let mut rng = fastrand::Rng::with_seed(seed);
    Maps::from_fn(channels, height, width, |_, _, _| rng.f32())
}

/// A recipe's name, then settings.
pub fn parse_recipe(text: &str) -> Recipe {
    let mut words = text.split_whitespace();
    Recipe::named(words.next().unwrap()).unwrap().with_all(words).unwrap()
}

pub fn fit_extractor(text: &str, samples: &dyn Samples) -> Extractor {
    Extractor::fit(&parse_recipe(text), samples, Progress::default()).unwrap()
}

pub fn extract_features(text: &str, samples: &dyn Samples) -> Matrix {
    fit_extractor(text, samples).extract_features(samples, Progress::default()).unwrap()
}

pub fn fit_classifier(text: &str, (images, labels): &(Vec<Maps>, Vec<String>)) -> Model {
    Model::fit(&parse_recipe(text), &Training::new(images, Answers::Classes(labels))).unwrap()
}

pub fn compute_accuracy(model: &Model, (images, labels): &(Vec<Maps>, Vec<String>)) -> f64 {
    let predictions = model.predict(images, Progress::default()).unwrap();
    predictions.iter().zip(labels).filter(|(prediction, label)| model.classes()[prediction.class] == **label).count()
        as f64
        / labels.len() as f64
}

/// `|actual - expected| / |expected|`, which unlike a cosine detects a wrong scale.
pub fn compute_relative_error(actual: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let squared_error: f64 = actual.iter().zip(expected).map(|(&a, &b)| f64::from(a - b).powi(2)).sum();
    (squared_error / expected.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>()).sqrt()
}

pub fn serialise_model(model: &Model) -> Vec<u8> {
    let mut bytes = Vec::new();
    model.write_to(&mut bytes).unwrap();
    bytes
}
