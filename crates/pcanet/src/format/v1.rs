//! Format 1: the recipe and the learned scalars as TOML. These types are frozen.

use serde::Deserialize;

use super::container::Container;
use super::schema::{Header, define_section};
use crate::calibration::{NoveltyScore, PairThreshold, RecallThreshold};
use crate::{Error, Task};

define_section! {
    Prepare {
        size: Option<[usize; 2]>,
        other_sizes: String,
        zoom: f64,
        eyes: Option<[[f64; 2]; 2]>,
        gain: f64,
        masks: bool,
        clips: bool,
        filter_samples: usize,
    }
    absent {
        check_range: false,
    }
}

define_section! {
    Branch {
        scale: f64,
        smooth: f64,
        colour: bool,
        orientations: usize,
        motion: usize,
        filters: Vec<usize>,
        filter_size: Vec<usize>,
        padding: String,
        rectify: bool,
        stages: String,
        response: String,
        bfd: String,
        bfd_signed: bool,
        bfd_norm: String,
        features: Vec<String>,
        lbp_radii: Vec<f64>,
        grid: [usize; 2],
        pyramid: Vec<usize>,
        block: Option<[usize; 2]>,
        overlap: f64,
        time_cells: usize,
        pooler: String,
        means: bool,
        mapping: Vec<String>,
        weight: f64,
    }
    absent {
        source: "pca".into(),
        projection: 0,
        custom_pooler: None,
    }
}

define_section! {
    Head {
        kind: String,
        scaling: String,
        wpca: usize,
        wpca_samples: usize,
        whiten: usize,
        copies: usize,
        c: Vec<f64>,
        epsilon: f64,
        balance_classes: bool,
        alpha: f64,
        gamma: f64,
        min_recall: Option<f64>,
        positive: Option<String>,
    }
    absent {
        prior: crate::recipe::Prior::Training,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Recipe {
    name: String,
    prepare: Prepare,
    branch: Vec<Branch>,
    head: Head,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FittedParameters {
    task: TaskName,
    wpca_samples: Option<usize>,
    kernel_scale: Option<f32>,
    novelty_limit: Option<f32>,
    calibration: Calibration,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum TaskName {
    Classes,
    Numbers,
    Features,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Calibration {
    #[serde(rename = "sharpness")]
    inverse_temperature: Option<f32>,
    #[serde(rename = "reach")]
    interval_half_width: Option<f32>,
    #[serde(rename = "unknown_below")]
    rejection_threshold: Option<f32>,
    #[serde(rename = "matching")]
    pair_threshold: Option<Pair>,
    recall: Option<Recall>,
}

#[derive(Deserialize)]
struct Pair {
    threshold: f32,
    far: f64,
    pairs: usize,
}

#[derive(Deserialize)]
struct Recall {
    positive: usize,
    #[serde(rename = "lead")]
    min_margin: f32,
}

fn take_toml<T: serde::de::DeserializeOwned>(file: &mut Container<'_>, name: &str) -> Result<T, Error> {
    toml::from_str(&file.take_texts(name)?.concat()).map_err(|error| Error::from_damage(error.message()))
}

pub fn take_header(file: &mut Container<'_>) -> Result<Header, Error> {
    let (recipe, learned): (Recipe, FittedParameters) = (take_toml(file, "recipe")?, take_toml(file, "learned")?);
    let calibration = learned.calibration;
    Ok(Header {
        recipe: crate::Recipe {
            name: recipe.name,
            auto: None,
            prepare: recipe.prepare.to_live()?,
            branches: recipe.branch.iter().map(Branch::to_live).collect::<Result<_, _>>()?,
            head: recipe.head.to_live()?,
        },
        task: match learned.task {
            TaskName::Classes => Task::Classification,
            TaskName::Numbers => Task::Regression,
            TaskName::Features => Task::FeatureExtraction,
        },
        wpca_sample_count: learned.wpca_samples,
        kernel_scale: learned.kernel_scale,
        novelty: learned.novelty_limit.map(|threshold| (NoveltyScore::NearestReference, threshold)),
        image_novelty_threshold: None,
        value_range: None,
        class_sizes: Vec::new(),
        target_range: None,
        calibration: crate::calibration::Calibration {
            inverse_temperature: calibration.inverse_temperature,
            interval_half_width: calibration.interval_half_width,
            rejection_threshold: calibration.rejection_threshold,
            uniform_weight: 0.0,
            prior_correction: 0.0,
            sketch_pair_threshold: None,
            projected_pair_threshold: calibration.pair_threshold.map(|Pair { threshold, far, pairs }| PairThreshold {
                threshold,
                far,
                pair_count: pairs,
            }),
            recall_threshold: calibration
                .recall
                .map(|Recall { positive, min_margin }| RecallThreshold { positive_class: positive, min_margin }),
        },
    })
}

/// Format 1 does not record enrolment. Fitting sorted the classes and kept up to 128 training samples as references,
/// so a class out of order, or a gallery larger than that of the fit, shows it.
pub fn has_enrolment(classes: &[String], gallery_len: usize, reference_count: Option<usize>) -> bool {
    !classes.is_sorted() || reference_count.is_some_and(|count| count < 128 && gallery_len > count)
}
