//! The sections of a recipe, and their settings.

use std::sync::Arc;

use pcanet_pool::{Blocks, Pooler, SecondOrder};
use serde::{Deserialize, Serialize};

use super::values::*;

/// A whole pipeline.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    /// Its name in tables and summaries.
    pub name: String,
    /// If present, fitting chooses the other sections by validation inside the training data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub auto: Option<Auto>,
    /// The preprocessing of each image.
    pub prepare: Prepare,
    /// Each gives a vector, and the vectors are concatenated in this order.
    #[serde(rename = "branch")]
    pub branches: Vec<Branch>,
    /// The predictor on the concatenated vector.
    pub head: Head,
}

/// The search for a recipe.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Auto {
    /// `KEY=VALUE` settings that every candidate keeps.
    pub pinned: Vec<String>,
}

/// Declares a section's settings once: their fields, defaults, and the help that a printed recipe shows.
macro_rules! section {
    ($(#[$doc:meta])* $section:ident { $(#[doc = $help:literal] $(#[serde($($serde:tt)*)])? $key:ident: $type:ty = $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $section {
            $(#[doc = $help] $(#[serde($($serde)*)])? pub $key: $type,)*
        }

        impl Default for $section {
            fn default() -> Self {
                Self { $($key: $default,)* }
            }
        }

        impl $section {
            pub(super) const HELP: &[(&str, &str)] = &[$((stringify!($key), $help),)*];
        }
    };
}

section! {
    /// The preprocessing that all branches share.
    Prepare {
        /// The working height and width. If absent, fitting takes the training images' typical size.
        #[serde(deserialize_with = "deserialize_optional_pair")]
        size: Option<[usize; 2]> = None,
        /// Images of another size: "resize" stretches them to the working size, "native" keeps their scale, and "auto" means "resize".
        other_sizes: OtherSizes = OtherSizes::Auto,
        /// Under "native", every image is resized by this one factor.
        zoom: f64 = 1.0,
        /// Where alignment puts the eyes, as x and y fractions of the working size. Fitting sets it if the data has eye points.
        eyes: Option<[[f64; 2]; 2]> = None,
        /// Multiplies every pixel.
        gain: f64 = 1.0,
        /// Reject an image whose values are on another scale than the training images', such as floats from 0 to 255.
        check_range: bool = true,
        /// Pool only inside each sample's mask. Fitting sets it if the data has masks.
        masks: bool = false,
        /// Samples are clips. Fitting sets it if any has several frames.
        clips: bool = false,
        /// Learn filters from at most this many evenly spaced samples; 0 is all of them.
        filter_samples: usize = 0,
    }
}

section! {
    /// One path from a prepared image to a vector: a feature source, an encoding, blocks, a pooler and mappings.
    Branch {
        /// Resizes the prepared image by this factor.
        scale: f64 = 1.0,
        /// Then blurs it with a Gaussian of this many pixels.
        smooth: f64 = 0.0,
        /// Keep colour: first-stage filters span R, G and B. Fitting turns it off if every training image is grey.
        colour: bool = false,
        /// Average the vector over 1 orientation, 2 (mirrored), 4 (flipped too) or 8 (quarter turns too).
        orientations: usize = 1,
        /// In clips, first-stage filters also span the frames this many steps before and after; 0 is off.
        motion: usize = 0,
        /// The feature source: "pca" (a tree of PCA filters) or "local" (the maps that `features` names).
        source: String = "pca".into(),
        /// The number of PCA filters in each stage. With no stages, only `features` or LBP are pooled.
        filters: Vec<usize> = Vec::new(),
        /// The odd kernel size of the filters: one for all stages, or one for each.
        #[serde(deserialize_with = "deserialize_list")]
        filter_size: Vec<usize> = vec![5],
        /// Outside the image, the padding is "reflect" or "zeros".
        padding: Padding = Padding::Reflect,
        /// Later stages filter the magnitudes of the responses.
        rectify: bool = false,
        /// Pool the groups of "all" stages, of the "last", or of a list of stages counted from 1. For histograms, "all" means the last.
        stages: Stages = Stages::All,
        /// Project each group onto this many principal components of its channels; 0 is no projection.
        projection: usize = 0,
        /// Pool each response as it is ("linear"), or its "sign", "signed-root" or "root" (of the magnitude).
        response: Response = Response::Linear,
        /// Add the binary feature difference to each group: "none", "float" (BFD-F) or "integer" (BFD-I).
        bfd: BfdMean = BfdMean::None,
        /// BFD's sign is +1 or -1, instead of the printed 1 or 0.
        bfd_signed: bool = false,
        /// BFD's norm: "l2" or "l1".
        bfd_norm: Norm = Norm::L2,
        /// Per-pixel features added to each group: "intensity", "colour", "position", "first-derivatives", "second-derivatives" (both also with "abs-" before), "orientations", "lbp", "lbp-difference", "dct", "moments".
        #[serde(deserialize_with = "deserialize_list")]
        features: Vec<FeatureName> = Vec::new(),
        /// The radii of "lbp" and "lbp-difference", and of the histogram when there are no filters.
        #[serde(deserialize_with = "deserialize_list")]
        lbp_radii: Vec<f64> = vec![1.0],
        /// Rows and columns of blocks.
        #[serde(deserialize_with = "deserialize_pair")]
        grid: [usize; 2] = [1, 1],
        /// Further square grids after that one: a spatial pyramid.
        #[serde(deserialize_with = "deserialize_list")]
        pyramid: Vec<usize> = Vec::new(),
        /// The height and width of sliding blocks, which then replace the grids.
        #[serde(deserialize_with = "deserialize_optional_pair")]
        block: Option<[usize; 2]> = None,
        /// The fraction by which sliding blocks overlap.
        overlap: f64 = 0.0,
        /// Divides a clip into this many spans of frames.
        time_cells: usize = 1,
        /// "histogram", "2avep", "2avep-normalised", "covm", "2standmap", "2maxp", "2maxp-normalised", "2maxp-central" or "2maxp-standardised".
        pooler: PoolerName = PoolerName::Standmap,
        /// A custom pooler, from Rust only. It replaces `pooler`, and the model cannot be saved.
        #[serde(skip)]
        custom_pooler: Option<CustomPooler> = None,
        /// A second-order pooler also gives each channel's mean.
        means: bool = false,
        /// Applied to each block in turn: "log", "log:RIDGE", "sqrt" (of the matrix), "power:P", "l2".
        #[serde(deserialize_with = "deserialize_list")]
        mapping: Vec<Mapping> = Vec::new(),
        /// Under balanced scaling, the branch's fraction of the concatenated vector's variance.
        weight: f64 = 1.0,
    }
}

section! {
    /// The scaling, projection and predictor, all learned from the training samples.
    Head {
        /// "nn" (cosine nearest neighbour), "svm", "ridge", "kernel" (ridge under a Gaussian kernel) or "none". For regression, "nn" and "svm" both mean SVR.
        kind: HeadKind = HeadKind::Nn,
        /// "none", "standard" (z-scores) or "balanced" (regularised z-scores from up to 8192 samples, then each branch scaled to its weight).
        scaling: Scaling = Scaling::None,
        /// The number of whitened principal components; 0 is no WPCA.
        wpca: usize = 0,
        /// With more samples and features than this, WPCA learns from this many evenly spaced samples.
        wpca_samples: usize = 8192,
        /// Shrinks up to this many directions in which samples of one class differ; 0 is none.
        whiten: usize = 0,
        /// Scaling and `whiten` also learn from this many copies of each sample, randomly shifted, rotated and scaled.
        copies: usize = 0,
        /// The SVM's cost. Several values are chosen among on the training side; none means 1 for classification and 0.1 for regression.
        #[serde(deserialize_with = "deserialize_list")]
        c: Vec<f64> = Vec::new(),
        /// SVR ignores errors up to this size.
        epsilon: f64 = 0.1,
        /// The class prior of decisions and confidences: "uniform", or the "training" frequencies.
        prior: Prior = Prior::Uniform,
        /// The SVM weights every class equally, instead of every sample.
        balance_classes: bool = false,
        /// The regularisation of "ridge", "kernel" and `whiten`, relative to the vectors' mean squared norm.
        alpha: f64 = 0.1,
        /// The Gaussian kernel's inverse bandwidth, relative to the same norm.
        gamma: f64 = 0.5,
        /// With two classes, the minimum recall of the positive class, estimated on held-out training samples.
        min_recall: Option<f64> = None,
        /// The class that `min_recall` applies to. If absent, the rarer one.
        positive: Option<String> = None,
    }
}

/// A [`Pooler`] written outside pcanet.
#[derive(Debug, Clone)]
pub struct CustomPooler(pub Arc<dyn Pooler>);

impl PartialEq for CustomPooler {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Branch {
    /// Pools with `pooler`. In a clip it pools one frame at a time, and its vectors are averaged.
    pub fn pool_with(&mut self, pooler: impl Pooler + 'static) {
        self.custom_pooler = Some(CustomPooler(Arc::new(pooler)));
    }

    /// The shape of each filter stage.
    pub fn list_filter_stages(&self) -> Vec<pcanet_conv::Stage> {
        self.filters
            .iter()
            .zip(self.filter_size.iter().cycle())
            .map(|(&filters, &size)| pcanet_conv::Stage { size, filters })
            .collect()
    }

    /// The built-in second-order pooler with its mappings; `None` for a histogram.
    pub fn build_second_order_pooler(&self) -> Result<Option<SecondOrder>, pcanet_pool::Error> {
        let Some((moment, operation)) = self.pooler.to_second_order() else { return Ok(None) };
        let pooler = self
            .mapping
            .iter()
            .map(|mapping| mapping.0)
            .try_fold(SecondOrder::new(moment, operation), SecondOrder::then)?;
        Ok(Some(if self.means { pooler.with_means() } else { pooler }))
    }

    /// How the maps are divided.
    pub fn build_blocks(&self) -> Blocks {
        let list_grids = || [self.grid].into_iter().chain(self.pyramid.iter().map(|&side| [side, side])).collect();
        self.block.map_or_else(|| Blocks::Pyramid(list_grids()), |size| Blocks::Sliding { size, overlap: self.overlap })
    }

    /// The size of this branch's input, for a prepared image of `size`.
    pub fn compute_input_size(&self, size: [usize; 2]) -> [usize; 2] {
        scale_size(size, self.scale)
    }

    /// The number of channels of the feature source's input: colour planes times neighbouring frames.
    pub fn input_channel_count(&self, is_clip: bool) -> usize {
        (if self.colour { 3 } else { 1 }) * (if is_clip && self.motion > 0 { 3 } else { 1 })
    }

    /// Whether it is a PCA tree without stages, which pools `features` unencoded, or LBP histograms.
    pub(crate) fn is_filterless(&self) -> bool {
        self.source == "pca" && self.filters.is_empty()
    }

    pub(crate) fn is_histogram(&self) -> bool {
        self.pooler == PoolerName::Histogram && self.custom_pooler.is_none()
    }

    /// The per-pixel features that `features` names. Histograms take none, except from the source "local".
    pub(crate) fn list_local_features(&self) -> Vec<pcanet_encode::Feature> {
        let names = if self.is_histogram() && self.source != "local" { &[] } else { &self.features[..] };
        names.iter().flat_map(|name| name.to_features(&self.lbp_radii)).collect()
    }
}

pub(crate) fn scale_size(size: [usize; 2], factor: f64) -> [usize; 2] {
    size.map(|side| ((side as f64 * factor).round() as usize).max(1))
}

impl Prepare {
    /// The crop of the Colorado State face normalisation: 150 high and 130 wide, eyes at (30, 45) and (100, 45).
    pub const FACE_SIZE: [usize; 2] = [150, 130];
    /// That crop's eye points, as fractions of its size.
    pub const FACE_EYES: [[f64; 2]; 2] = [[30.0 / 130.0, 0.3], [100.0 / 130.0, 0.3]];
}

impl Recipe {
    /// Whether any branch keeps colour.
    pub fn uses_colour(&self) -> bool {
        self.branches.iter().any(|branch| branch.colour)
    }
}
