//! The kinds of branch that `auto` concatenates.

use crate::recipe::{Branch, FeatureName, Mapping, PoolerName, Response};

/// A kind of branch.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BranchTemplate {
    Signs,
    Roots,
    SignedRoots,
    Maxima,
    TwoStageSigns,
    LocalFeatures,
    Lbp,
}

/// The settings that all of a candidate's branches share.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct SharedSettings {
    pub grid: usize,
    pub colour: bool,
    pub orientations: usize,
    pub filter_size: usize,
    pub two_stage_filter_size: usize,
    pub smooth: f64,
    pub motion: usize,
}

/// The extraction time on one core, in nanoseconds. It is a constant, so that choices never depend on timing.
pub struct ExtractionCost {
    pub per_pixel: f64,
    pub per_block: f64,
}

impl BranchTemplate {
    /// The first four share one bank of filters.
    pub const ALL: [Self; 7] = [
        Self::Signs,
        Self::Roots,
        Self::SignedRoots,
        Self::Maxima,
        Self::TwoStageSigns,
        Self::LocalFeatures,
        Self::Lbp,
    ];
    /// Cheap templates on which the shared settings are selected.
    pub const PROXIES: [Self; 3] = [Self::Signs, Self::Roots, Self::LocalFeatures];

    pub fn get_cost(self) -> ExtractionCost {
        let (per_pixel, per_block) = match self {
            Self::Signs => (22.0, 500.0),
            Self::Roots | Self::SignedRoots => (22.0, 6000.0),
            Self::Maxima => (28.0, 700.0),
            Self::TwoStageSigns => (70.0, 2000.0),
            Self::LocalFeatures => (16.0, 1500.0),
            Self::Lbp => (10.0, 300.0),
        };
        ExtractionCost { per_pixel, per_block }
    }

    /// The branch at scale 1, with one block and one orientation.
    pub fn build_branch(self, shared: SharedSettings, has_colour: bool) -> Branch {
        use FeatureName::*;
        use pcanet_pool::Mapping::{Log, Power, Sqrt};
        let base = Branch {
            filters: vec![20],
            filter_size: vec![shared.filter_size],
            colour: shared.colour,
            smooth: shared.smooth,
            motion: shared.motion,
            ..Branch::default()
        };
        let signs =
            Branch { response: Response::Sign, pooler: PoolerName::AvePNormalised, means: true, ..base.clone() };
        let covariance = Branch { pooler: PoolerName::Covm, means: true, ..base.clone() };
        let to_log = |ridge| vec![Mapping(Log { ridge, floor: ridge })];
        match self {
            Self::Signs => signs,
            Self::Roots => Branch { response: Response::Root, mapping: vec![Mapping(Sqrt)], ..covariance },
            Self::SignedRoots => Branch { response: Response::SignedRoot, mapping: to_log(3e-4), ..covariance },
            Self::Maxima => Branch { pooler: PoolerName::MaxP, mapping: vec![Mapping(Power(0.5))], ..base },
            Self::TwoStageSigns => {
                Branch { filters: vec![8, 8], filter_size: vec![shared.two_stage_filter_size], colour: false, ..signs }
            }
            Self::LocalFeatures => Branch {
                filters: Vec::new(),
                features: vec![Colour, Position, FirstDerivatives, AbsFirstDerivatives, AbsSecondDerivatives],
                colour: has_colour,
                mapping: to_log(1e-5),
                ..covariance
            },
            Self::Lbp => Branch {
                filters: Vec::new(),
                pooler: PoolerName::Histogram,
                lbp_radii: vec![1.0, 2.0, 3.0],
                colour: false,
                mapping: vec![Mapping(Power(0.5))],
                ..base
            },
        }
    }
}
