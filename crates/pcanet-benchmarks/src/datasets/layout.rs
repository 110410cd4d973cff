//! `layout.toml`: the properties of a set that its public description does not specify.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use pcanet_data::order_eyes;
use pcanet_data::{Error, text};

/// Paths are relative to the set's directory.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Layout {
    /// The coordinate of the first pixel's centre in the set's annotations.
    pub pixel_origin: f32,

    // PaSC
    pub training: Option<PathBuf>,
    pub all: ScenarioFiles,
    pub frontal: ScenarioFiles,
    pub frontal_list: Option<PathBuf>,
    pub eye_files: Option<Vec<PathBuf>>,
    /// The columns of the image name and the four coordinates, from 1.
    pub eye_columns: Option<[std::num::NonZeroUsize; 5]>,

    // SMIC
    pub camera: Option<String>,

    // CASME II
    pub coding: Option<PathBuf>,
    pub classes: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct ScenarioFiles {
    pub query: Option<PathBuf>,
    pub target: Option<PathBuf>,
    pub mask: Option<PathBuf>,
}

impl Layout {
    pub(super) fn read(root: &Path) -> Result<Self, Error> {
        let path = root.join("layout.toml");
        if !path.exists() {
            return Ok(Self::default());
        }
        let layout: Self = toml::from_str(&text::read_text(&path)?)
            .map_err(|error| Error::from_problem(&path, format!("correct this setting\n{error}")))?;
        if !(0.0..=1.0).contains(&layout.pixel_origin) {
            return Err(Error::from_problem(&path, "pixel_origin is out of range; give 0, 0.5 or 1"));
        }
        Ok(layout)
    }

    pub(super) fn convert_eyes(&self, coordinates: [f32; 4]) -> Option<[[f32; 2]; 2]> {
        order_eyes(coordinates.map(|value| value - self.pixel_origin))
    }
}

/// Reads a file of `point_count` lines of `x y`, with or without the header and braces of a `.pts` file.
pub(super) fn read_landmarks(path: &Path, point_count: usize) -> Result<Vec<[f32; 2]>, Error> {
    let content = text::read_text(path)?;
    let is_point = |(_, line): &(usize, &str)| !line.contains(':') && !matches!(*line, "{" | "}");
    let parse_point = |(line_number, line): (usize, &str)| {
        text::parse_numbers(line.split_whitespace()).ok_or_else(|| {
            Error::from_line_problem(
                path,
                line_number,
                format!("{} is not a point; write `x y`", text::quote_text(line)),
            )
        })
    };
    let points: Vec<_> = text::enumerate_lines(&content).filter(is_point).map(parse_point).collect::<Result<_, _>>()?;
    if points.len() != point_count {
        return Err(Error::from_corruption(path, format!("it has {} points, not {point_count}", points.len())));
    }
    Ok(points)
}
