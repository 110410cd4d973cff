//! The limits of the settings.

use super::settings::{Branch, Head, Recipe};
use super::values::Scaling;
use crate::Error;

const MAX_SIDE: usize = 16_384;
const MAX_GROUPS: usize = 10_000;

fn check_condition(
    is_valid: bool,
    setting: &'static str,
    value: impl std::fmt::Debug,
    reason: &str,
) -> Result<(), Error> {
    if is_valid { Ok(()) } else { Err(Error::from_setting(setting, value, reason)) }
}

fn check_range(setting: &'static str, value: f64, min: f64, max: f64) -> Result<(), Error> {
    check_condition((min..=max).contains(&value), setting, value, &format!("it must be from {min} to {max}"))
}

impl Recipe {
    /// Checks the limits that do not depend on the data.
    pub fn check_limits(&self) -> Result<(), Error> {
        if self.auto.is_some() {
            return Ok(());
        }
        let prepare = &self.prepare;
        for side in prepare.size.into_iter().flatten() {
            check_condition(
                (1..=MAX_SIDE).contains(&side),
                "size",
                side,
                &format!("each side must be from 1 to {MAX_SIDE}"),
            )?;
        }
        check_range("zoom", prepare.zoom, 0.001, 4.0)?;
        prepare.eyes.iter().flatten().flatten().try_for_each(|&fraction| check_range("eyes", fraction, 0.0, 1.0))?;
        check_condition((1e-30..=1e30).contains(&prepare.gain), "gain", prepare.gain, "it must be above 0")?;
        check_condition(
            (1..=256).contains(&self.branches.len()),
            "branch",
            self.branches.len(),
            "a recipe has from 1 to 256 branches",
        )?;
        for branch in &self.branches {
            branch.check_limits(prepare.clips)?;
            let is_weight_valid = branch.weight == 1.0 || self.head.scaling == Scaling::Balanced;
            check_condition(is_weight_valid, "weight", branch.weight, "weights need scaling = \"balanced\"")?;
        }
        self.head.check_limits()
    }
}

impl Branch {
    fn check_limits(&self, is_clip: bool) -> Result<(), Error> {
        check_range("scale", self.scale, 0.001, 4.0)?;
        check_range("smooth", self.smooth, 0.0, 50.0)?;
        check_range("weight", self.weight, 1e-6, 1e6)?;
        check_condition(
            [1, 2, 4, 8].contains(&self.orientations),
            "orientations",
            self.orientations,
            "it must be 1, 2, 4 or 8",
        )?;
        check_condition(self.motion <= 50, "motion", self.motion, "it must be at most 50")?;
        check_condition(
            (1..=1000).contains(&self.time_cells),
            "time_cells",
            self.time_cells,
            "it must be from 1 to 1000",
        )?;
        check_condition(
            (1..=16).contains(&self.lbp_radii.len()),
            "lbp_radii",
            &self.lbp_radii,
            "give from 1 to 16 radii",
        )?;
        self.lbp_radii.iter().try_for_each(|&radius| check_range("lbp_radii", radius, 0.5, 50.0))?;
        check_condition(self.features.len() <= 16, "features", self.features.len(), "give at most 16")?;
        for &cell_count in self.grid.iter().chain(&self.pyramid) {
            check_condition(
                (1..=1024).contains(&cell_count),
                "grid",
                cell_count,
                "grids and pyramids have from 1 to 1024 cells a side",
            )?;
        }
        let size_count = self.filter_size.len();
        let is_size_count_valid = size_count == 1 || size_count == self.filters.len() || self.filters.is_empty();
        check_condition(
            is_size_count_valid,
            "filter_size",
            &self.filter_size,
            "give one size, or one for each entry of `filters`",
        )?;
        for (index, stage) in self.list_filter_stages().into_iter().enumerate() {
            stage.check_limits(if index == 0 { self.input_channel_count(is_clip) } else { 1 })?;
        }
        let group_count = self
            .filters
            .iter()
            .rev()
            .fold(0usize, |child_count, filters| child_count.saturating_mul(*filters).saturating_add(1));
        let reason = format!("that makes {group_count} groups of maps, and the limit is {MAX_GROUPS}");
        check_condition(group_count <= MAX_GROUPS && self.filters.len() <= 16, "filters", &self.filters, &reason)?;
        let needs_features = self.source == "local" || (self.is_filterless() && !self.is_histogram());
        let has_maps = !needs_features || !self.features.is_empty();
        check_condition(has_maps, "features", &self.features, "without `filters`, there is nothing else to pool")?;
        let is_elementwise = self.mapping.iter().all(|mapping| !mapping.0.is_matrix_function());
        let is_second_order = !self.is_histogram() && self.custom_pooler.is_none();
        let mapping_names: Vec<String> = self.mapping.iter().map(|&mapping| mapping.into()).collect();
        check_condition(
            is_second_order || is_elementwise,
            "mapping",
            mapping_names,
            "only second-order poolers take \"log\" and \"sqrt\"; try \"power:0.5\"",
        )
    }
}

impl Head {
    fn check_limits(&self) -> Result<(), Error> {
        self.c.iter().try_for_each(|&c| check_condition(c > 0.0 && c.is_finite(), "c", c, "it must be above 0"))?;
        check_condition((0.0..f64::INFINITY).contains(&self.epsilon), "epsilon", self.epsilon, "it must be 0 or more")?;
        check_range("gamma", self.gamma, 1e-3, 1e3)?;
        check_condition(self.copies <= 100, "copies", self.copies, "it must be at most 100")?;
        check_range("alpha", self.alpha, 1e-5, 1e6)?;
        check_condition(
            (2..=20_000).contains(&self.wpca_samples),
            "wpca_samples",
            self.wpca_samples,
            "it must be from 2 to 20000",
        )?;
        self.min_recall.map_or(Ok(()), |recall| check_range("min_recall", recall, 0.0, 1.0))
    }
}
