//! The values that settings take, and their serialised names.

use pcanet_encode::Feature;
use pcanet_pool::{Moment, Operation};
use serde::{Deserialize, Deserializer, Serialize};

macro_rules! define_choices {
    ($($(#[$doc:meta])* $name:ident { $($(#[$serde:meta])* $variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[allow(missing_docs, reason = "the setting's own documentation explains its values")]
        pub enum $name { $($(#[$serde])* $variant),* }
    )*};
}

define_choices! {
    /// Values of [`Prepare::other_sizes`](super::Prepare::other_sizes).
    OtherSizes { Auto, Resize, Native }
    /// Values of [`Branch::padding`](super::Branch::padding).
    Padding { Reflect, Zeros }
    /// Values of [`Branch::response`](super::Branch::response).
    Response { Linear, Sign, SignedRoot, Root }
    /// Values of [`Branch::bfd`](super::Branch::bfd).
    BfdMean { None, Float, Integer }
    /// Values of [`Branch::bfd_norm`](super::Branch::bfd_norm).
    Norm { L2, L1 }
    /// Values of [`Branch::features`](super::Branch::features).
    FeatureName {
        Intensity, #[serde(alias = "color")] Colour, Position, FirstDerivatives, AbsFirstDerivatives, SecondDerivatives,
        AbsSecondDerivatives, Orientations, Lbp, LbpDifference, Dct, Moments
    }
    /// Values of [`Branch::pooler`](super::Branch::pooler).
    PoolerName {
        Histogram, #[serde(rename = "2avep")] AveP, #[serde(rename = "2avep-normalised")] AvePNormalised, Covm,
        #[serde(rename = "2standmap")] Standmap, #[serde(rename = "2maxp")] MaxP,
        #[serde(rename = "2maxp-normalised")] MaxPNormalised, #[serde(rename = "2maxp-central")] MaxPCentral,
        #[serde(rename = "2maxp-standardised")] MaxPStandardised
    }
    /// Values of [`Head::kind`](super::Head::kind).
    HeadKind { Nn, #[serde(alias = "svc", alias = "svr")] Svm, Ridge, Kernel, None }
    /// Values of [`Head::prior`](super::Head::prior).
    Prior { Uniform, Training }
    /// Values of [`Head::scaling`](super::Head::scaling).
    Scaling { None, Standard, Balanced }
}

/// Values of [`Branch::stages`](super::Branch::stages).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stages {
    /// Every stage.
    All,
    /// The last stage.
    Last,
    /// The stages with these numbers.
    #[serde(untagged, deserialize_with = "deserialize_list")]
    Listed(Vec<usize>),
}

impl FeatureName {
    pub(super) fn to_features(self, lbp_radii: &[f64]) -> Vec<Feature> {
        let radii = lbp_radii.iter().map(|&radius| radius as f32);
        vec![match self {
            Self::Intensity => Feature::Intensity,
            Self::Colour => Feature::Colour,
            Self::Position => Feature::Position,
            Self::FirstDerivatives => Feature::FirstDerivatives { absolute: false },
            Self::AbsFirstDerivatives => Feature::FirstDerivatives { absolute: true },
            Self::SecondDerivatives => Feature::SecondDerivatives { absolute: false },
            Self::AbsSecondDerivatives => Feature::SecondDerivatives { absolute: true },
            Self::Orientations => Feature::Orientations,
            Self::Dct => Feature::Dct,
            Self::Moments => Feature::Moments,
            Self::Lbp => return radii.map(Feature::Lbp).collect(),
            Self::LbpDifference => return radii.map(Feature::LbpDifference).collect(),
        }]
    }
}

impl PoolerName {
    /// The moment and operation of a second-order pooler.
    pub fn to_second_order(self) -> Option<(Moment, Operation)> {
        Some(match self {
            Self::Histogram => return None,
            Self::AveP => (Moment::Raw, Operation::Average),
            Self::AvePNormalised => (Moment::RawNormalised, Operation::Average),
            Self::Covm => (Moment::Central, Operation::Average),
            Self::Standmap => (Moment::Standardised, Operation::Average),
            Self::MaxP => (Moment::Raw, Operation::Max),
            Self::MaxPNormalised => (Moment::RawNormalised, Operation::Max),
            Self::MaxPCentral => (Moment::Central, Operation::Max),
            Self::MaxPStandardised => (Moment::Standardised, Operation::Max),
        })
    }
}

/// A [`pcanet_pool::Mapping`], spelled `log`, `log:RIDGE`, `sqrt`, `power:P` or `l2`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Mapping(pub(crate) pcanet_pool::Mapping);

impl From<Mapping> for pcanet_pool::Mapping {
    fn from(mapping: Mapping) -> Self {
        mapping.0
    }
}

impl TryFrom<String> for Mapping {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        use pcanet_pool::Mapping::*;
        let mapping =
            match text.split_once(':').map_or((&*text, None), |(name, number)| (name, Some(number.parse::<f32>()))) {
                ("log", None) => pcanet_pool::Mapping::LOG,
                ("log", Some(Ok(ridge))) => Log { ridge, floor: if ridge > 0.0 { ridge } else { 1e-6 } },
                ("sqrt", None) => Sqrt,
                ("power", None) => Power(0.5),
                ("power", Some(Ok(power))) => Power(power),
                ("l2", None) => L2,
                _ => {
                    return Err(format!(
                        "unknown mapping `{text}`, expected `log`, `log:RIDGE`, `sqrt`, `power:P` or `l2`"
                    ));
                }
            };
        mapping.check_parameters().map(|()| Self(mapping)).map_err(|error| error.to_string())
    }
}

impl From<Mapping> for String {
    fn from(mapping: Mapping) -> Self {
        match mapping.0 {
            pcanet_pool::Mapping::Log { ridge: 0.0, .. } => "log".into(),
            pcanet_pool::Mapping::Log { ridge, .. } => format!("log:{ridge}"),
            pcanet_pool::Mapping::Sqrt => "sqrt".into(),
            pcanet_pool::Mapping::Power(power) => format!("power:{power}"),
            pcanet_pool::Mapping::L2 => "l2".into(),
        }
    }
}

pub(super) fn deserialize_list<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let list = match toml::Value::deserialize(deserializer)? {
        toml::Value::Array(list) => list,
        scalar => vec![scalar],
    };
    list.into_iter()
        .map(|value| T::deserialize(value).map_err(|error| serde::de::Error::custom(error.message())))
        .collect()
}

pub(super) fn deserialize_pair<'de, D: Deserializer<'de>>(deserializer: D) -> Result<[usize; 2], D::Error> {
    match deserialize_list(deserializer)?[..] {
        [side] => Ok([side, side]),
        [rows, columns] => Ok([rows, columns]),
        _ => Err(serde::de::Error::custom("expected one number, or a height and a width")),
    }
}

pub(super) fn deserialize_optional_pair<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<[usize; 2]>, D::Error> {
    let value = Option::<toml::Value>::deserialize(deserializer)?;
    value.map(deserialize_pair).transpose().map_err(|error| serde::de::Error::custom(error.message()))
}
