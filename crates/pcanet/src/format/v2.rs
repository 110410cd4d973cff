//! Format 2: the recipe and the learned scalars as JSON. These types are frozen once a release has written them.

use serde::{Deserialize, Serialize};

use super::container::Container;
use super::schema::{Header, define_section, transcode_value};
use crate::calibration::{Calibration, NoveltyScore, PairThreshold, RecallThreshold};
use crate::{Error, TargetRange, Task};

define_section! {
    Prepare {
        size: Option<[usize; 2]>,
        other_sizes: String,
        zoom: f64,
        eyes: Option<[[f64; 2]; 2]>,
        gain: f64,
        check_range: bool,
        masks: bool,
        clips: bool,
        filter_samples: usize,
    }
    absent {}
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
        stages: Stages,
        source: String,
        projection: usize,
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
        prior: String,
        balance_classes: bool,
        alpha: f64,
        gamma: f64,
        min_recall: Option<f64>,
        positive: Option<String>,
    }
    absent {}
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stages {
    Named(String),
    Listed(Vec<usize>),
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum TaskName {
    Classification,
    Regression,
    FeatureExtraction,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Schema {
    name: String,
    prepare: Prepare,
    branches: Vec<Branch>,
    head: Head,
    task: TaskName,
    wpca_sample_count: Option<usize>,
    kernel_scale: Option<f32>,
    novelty: Option<(NoveltyName, f32)>,
    image_novelty_threshold: Option<f32>,
    value_range: Option<ValueRange>,
    class_sizes: Vec<usize>,
    /// The minimum, median and maximum.
    target_range: Option<[f64; 3]>,
    inverse_temperature: Option<f32>,
    uniform_weight: f32,
    prior_correction: f32,
    interval_half_width: Option<f32>,
    rejection_threshold: Option<f32>,
    sketch_pair_threshold: Option<Pair>,
    projected_pair_threshold: Option<Pair>,
    /// The positive class and its minimum margin.
    recall_threshold: Option<(usize, f32)>,
}

/// The threshold, its false accept rate and the pair count.
type Pair = (f32, f64, usize);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum NoveltyName {
    NearestReference,
    SubspaceResidual,
}

/// Whether 8-bit samples are accepted; then `typical_max`, `lower_max`, `upper_max`, `upper_mean` and `lower_min`.
type ValueRange = (bool, [f32; 5]);

pub fn put_header(file: &mut Container<'_>, header: &Header) -> Result<(), Error> {
    let (calibration, to_pair) =
        (&header.calibration, |pair: PairThreshold| (pair.threshold, pair.far, pair.pair_count));
    let schema = Schema {
        name: header.recipe.name.clone(),
        prepare: transcode_value(&header.recipe.prepare)?,
        branches: transcode_value(&header.recipe.branches)?,
        head: transcode_value(&header.recipe.head)?,
        task: match header.task {
            Task::Classification => TaskName::Classification,
            Task::Regression => TaskName::Regression,
            Task::FeatureExtraction => TaskName::FeatureExtraction,
        },
        wpca_sample_count: header.wpca_sample_count,
        kernel_scale: header.kernel_scale,
        novelty: header.novelty.map(|(score, threshold)| match score {
            NoveltyScore::NearestReference => (NoveltyName::NearestReference, threshold),
            NoveltyScore::SubspaceResidual => (NoveltyName::SubspaceResidual, threshold),
        }),
        image_novelty_threshold: header.image_novelty_threshold,
        value_range: header.value_range.map(|range| {
            (
                range.accepts_8_bit,
                [range.typical_max, range.lower_max, range.upper_max, range.upper_mean, range.lower_min],
            )
        }),
        class_sizes: header.class_sizes.clone(),
        target_range: header.target_range.map(|range| [range.min, range.median, range.max]),
        inverse_temperature: calibration.inverse_temperature,
        uniform_weight: calibration.uniform_weight,
        prior_correction: calibration.prior_correction,
        interval_half_width: calibration.interval_half_width,
        rejection_threshold: calibration.rejection_threshold,
        sketch_pair_threshold: calibration.sketch_pair_threshold.map(to_pair),
        projected_pair_threshold: calibration.projected_pair_threshold.map(to_pair),
        recall_threshold: calibration.recall_threshold.map(|recall| (recall.positive_class, recall.min_margin)),
    };
    file.put_texts("header", vec![serde_json::to_string(&schema).map_err(Error::from_damage)?]);
    Ok(())
}

pub fn take_header(file: &mut Container<'_>) -> Result<Header, Error> {
    let schema: Schema = serde_json::from_str(&file.take_texts("header")?.concat()).map_err(Error::from_damage)?;
    let to_threshold = |(threshold, far, pair_count)| PairThreshold { threshold, far, pair_count };
    Ok(Header {
        recipe: crate::Recipe {
            name: schema.name,
            auto: None,
            prepare: schema.prepare.to_live()?,
            branches: schema.branches.iter().map(Branch::to_live).collect::<Result<_, _>>()?,
            head: schema.head.to_live()?,
        },
        task: match schema.task {
            TaskName::Classification => Task::Classification,
            TaskName::Regression => Task::Regression,
            TaskName::FeatureExtraction => Task::FeatureExtraction,
        },
        wpca_sample_count: schema.wpca_sample_count,
        kernel_scale: schema.kernel_scale,
        novelty: schema.novelty.map(|(name, threshold)| match name {
            NoveltyName::NearestReference => (NoveltyScore::NearestReference, threshold),
            NoveltyName::SubspaceResidual => (NoveltyScore::SubspaceResidual, threshold),
        }),
        image_novelty_threshold: schema.image_novelty_threshold,
        value_range: schema.value_range.map(
            |(accepts_8_bit, [typical_max, lower_max, upper_max, upper_mean, lower_min])| crate::samples::ValueRange {
                accepts_8_bit,
                typical_max,
                lower_max,
                upper_max,
                upper_mean,
                lower_min,
            },
        ),
        class_sizes: schema.class_sizes,
        target_range: schema.target_range.map(|[min, median, max]| TargetRange { min, median, max }),
        calibration: Calibration {
            inverse_temperature: schema.inverse_temperature,
            uniform_weight: schema.uniform_weight,
            prior_correction: schema.prior_correction,
            interval_half_width: schema.interval_half_width,
            rejection_threshold: schema.rejection_threshold,
            sketch_pair_threshold: schema.sketch_pair_threshold.map(to_threshold),
            projected_pair_threshold: schema.projected_pair_threshold.map(to_threshold),
            recall_threshold: schema
                .recall_threshold
                .map(|(positive_class, min_margin)| RecallThreshold { positive_class, min_margin }),
        },
    })
}
