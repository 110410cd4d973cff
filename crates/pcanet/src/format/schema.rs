//! Definitions shared by the schemas of all format versions.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::calibration::{Calibration, NoveltyScore};
use crate::samples::ValueRange;
use crate::{Error, Recipe, TargetRange, Task};

/// The content of a model file other than arrays and names, in live types.
pub struct Header {
    pub recipe: Recipe,
    pub task: Task,
    pub wpca_sample_count: Option<usize>,
    pub kernel_scale: Option<f32>,
    pub novelty: Option<(NoveltyScore, f32)>,
    pub image_novelty_threshold: Option<f32>,
    pub value_range: Option<ValueRange>,
    pub class_sizes: Vec<usize>,
    pub target_range: Option<TargetRange>,
    pub calibration: Calibration,
}

/// Converts between a schema field and a live field with the same serialised form, such as a string and an enum.
pub fn transcode_value<T: DeserializeOwned>(value: &impl Serialize) -> Result<T, Error> {
    serde_json::to_value(value).and_then(serde_json::from_value).map_err(Error::from_damage)
}

/// Defines a frozen recipe section and its conversion to the live section. The conversion names every live field, so
/// a new setting does not compile until each version states, under `absent`, the value that its files imply.
macro_rules! define_section {
    ($name:ident { $($key:ident: $type:ty,)* } absent { $($absent_key:ident: $value:expr,)* }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        struct $name {
            $($key: $type,)*
        }

        impl $name {
            fn to_live(&self) -> Result<crate::recipe::$name, crate::Error> {
                Ok(crate::recipe::$name {
                    $($key: super::schema::transcode_value(&self.$key)?,)*
                    $($absent_key: $value,)*
                })
            }
        }
    };
}

pub(super) use define_section;
