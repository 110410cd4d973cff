//! The search. Each candidate branch is extracted once and reduced to its Gram matrix, so concatenating branches is
//! adding matrices, and scoring the sum is one small linear solve.

use pcanet_classify::{Scaler, read_all_rows};
use pcanet_linalg::{Isa, Matrix, Progress, add_scaled};
use rayon::prelude::*;

use super::alignment::Alignment;
use super::cross_validator::{RidgeCrossValidator, RidgeParams, is_significant_improvement};
use super::space::{Candidate, Component, ComponentCost, SearchSpace};
use super::templates::{BranchTemplate, SharedSettings};
use crate::head::balance_variances;
use crate::indices::find_argmin;
use crate::recipe::{Branch, Head, HeadKind, Scaling};
use crate::{Error, Features, Samples};

/// The budget for extracting one image, by [`SearchSpace::estimate_cost`].
const MAX_NANOSECONDS: f64 = 5.5e6;
/// Up to this many samples, heads are solved in their dual form.
const MAX_DUAL_SAMPLES: usize = 6000;
/// The limit on the values that a kernel head stores.
const MAX_KERNEL_VALUES: f64 = 4e7;
/// The limit on the feature values of the branches that are extracted in one pass.
const MAX_BATCH_VALUES: usize = 1 << 27;
const MAX_SMALL_GALLERY_CLASSES: usize = 50;
const MAX_IDENTIFICATION_ERROR: f64 = 0.1;

pub struct Search<'a> {
    pub space: &'a SearchSpace<'a>,
    pub prepared: &'a dyn Samples,
    pub validator: RidgeCrossValidator,
    pub progress: Progress<'a>,
}

fn sum_grams(grams: &[Matrix], weights: &[f64]) -> Matrix {
    let mut sum = Matrix::zeros(grams[0].row_count(), grams[0].row_count());
    for (gram, &weight) in grams.iter().zip(weights).filter(|(_, weight)| **weight > 0.0) {
        add_scaled(Isa::default(), sum.as_mut_slice(), weight as f32, gram.as_slice());
    }
    sum
}

impl Search<'_> {
    pub fn find_best_candidate(&self) -> Result<Candidate, Error> {
        if let Some(candidate) = self.find_identification_candidate()? {
            return Ok(candidate);
        }
        let (space, shared) = (self.space, self.select_shared_settings()?);
        let components = space.list_components(shared, &BranchTemplate::ALL, 0..space.scales.len())?;
        let branches = components.iter().map(|&c| space.build_branch(shared, c)).collect::<Result<Vec<_>, _>>()?;
        let costs = components.iter().map(|&c| space.estimate_cost(shared, c)).collect::<Result<Vec<_>, _>>()?;
        let grams = self.compute_grams(&branches)?;
        let weights = self.prune_to_budget(&grams, self.select_weights(&grams, &components)?, &costs)?;
        let selected = (0..weights.len()).filter(|&index| weights[index] > 0.0);
        let feature_count = selected.clone().map(|index| costs[index].feature_count).sum();
        let head = self.select_head(&sum_grams(&grams, &weights), feature_count, weights.iter().sum())?;
        let components = selected.map(|index| Component { weight: weights[index], ..components[index] }).collect();
        Ok(Candidate { shared, components, head })
    }

    /// A small gallery of aligned images is separated by almost any candidate, so its loss cannot rank them, and the
    /// best may accept impostors. Returns the fixed candidate for aligned images, unless its error rate is too high.
    fn find_identification_candidate(&self) -> Result<Option<Candidate>, Error> {
        let (space, class_count) = (self.space, self.space.class_count());
        let is_nearest = space.get_pinned_head_kind()?.is_none_or(|kind| kind == HeadKind::Nn);
        if !is_nearest || class_count > MAX_SMALL_GALLERY_CLASSES || space.data.sample_count() > 12 * class_count {
            return Ok(None);
        }
        let alignment = match Alignment::estimate_alignment(self.prepared)? {
            Alignment::Texture => return Ok(None),
            Alignment::Registered => Alignment::Loose { is_symmetric: false },
            loose => loose,
        };
        let Ok(candidate) = space.choose_by_rule(alignment) else { return Ok(None) };
        let branches = candidate.components.iter().map(|&component| space.build_branch(candidate.shared, component));
        let grams = self.compute_grams(&branches.collect::<Result<Vec<_>, _>>()?)?;
        let error_rate = self.validator.compute_nn_error(&sum_grams(&grams, &vec![1.0; grams.len()]));
        Ok((error_rate <= MAX_IDENTIFICATION_ERROR).then_some(candidate))
    }

    /// The feature count up to which the head's problem fits in memory.
    fn get_max_features(&self) -> f64 {
        match self.space.data.sample_count() {
            sample_count @ ..=MAX_DUAL_SAMPLES => (3e8 / sample_count as f64).min(80_000.0),
            _ if self.space.class_count() == 0 => 10_000.0,
            sample_count => (1.4e9 / sample_count as f64).min(50_000.0),
        }
    }

    /// Each branch's Gram matrix after balanced scaling.
    fn compute_grams(&self, mut branches: &[Branch]) -> Result<Vec<Matrix>, Error> {
        let mut grams = Vec::new();
        while !branches.is_empty() {
            let columns = self.space.build_extractor(branches.to_vec())?.get_layout().list_branch_columns();
            let batch_size =
                columns.partition_point(|c| c.end * self.prepared.sample_count() <= MAX_BATCH_VALUES).max(1);
            let mut extractor =
                self.space.build_extractor(branches.split_off(..batch_size).unwrap_or_default().to_vec())?;
            extractor.learn_prepared(self.prepared, self.progress)?;
            let (mut features, columns) =
                (read_all_rows(&Features::new(&extractor, self.prepared, self.progress))?, &columns[..batch_size]);
            let balance_branches =
                |variances: &mut [f64]| columns.iter().for_each(|c| balance_variances(&mut variances[c.clone()], 1.0));
            Scaler::fit(&features, balance_branches)?.transform(&mut features)?;
            grams.extend(columns.iter().map(|columns| features.view().slice_columns(columns.clone()).compute_gram()));
        }
        Ok(grams)
    }

    /// The loss of each weighting of `grams`, under the kind of head that the sample count allows.
    fn compute_losses(&self, grams: &[Matrix], weightings: &[Vec<f64>]) -> Result<Vec<f64>, Error> {
        let is_dual = self.space.data.sample_count() <= MAX_DUAL_SAMPLES;
        let params = if is_dual { RidgeParams::DEFAULT } else { RidgeParams { gamma: 0.0, alpha: 0.1 } };
        let compute_loss = |weights: &Vec<f64>| {
            self.progress.report("validating", 0, 1)?;
            if weights.iter().all(|&weight| weight == 0.0) {
                return Ok(f64::INFINITY);
            }
            self.validator.compute_loo_loss(sum_grams(grams, weights), params)
        };
        weightings.par_iter().with_max_len(1).map(compute_loss).collect()
    }

    /// The loss of each alternative, on the proxy templates at the proxy level.
    fn compute_proxy_losses(&self, alternatives: &[SharedSettings]) -> Result<Vec<f64>, Error> {
        let (space, level) = (self.space, self.space.get_proxy_level());
        let (mut branches, mut alternative_indices) = (Vec::new(), Vec::new());
        for (index, &shared) in alternatives.iter().enumerate() {
            // Pinned settings may make the proxy templates or level invalid.
            let components = space
                .list_components(shared, &BranchTemplate::PROXIES, level..level + 1)
                .or_else(|_| space.list_components(shared, &BranchTemplate::ALL, 0..1))?;
            for component in components {
                branches.push(space.build_branch(shared, component)?);
                alternative_indices.push(index);
            }
        }
        let to_weights = |index: usize| alternative_indices.iter().map(|&other| f64::from(other == index)).collect();
        self.compute_losses(&self.compute_grams(&branches)?, &Vec::from_iter((0..alternatives.len()).map(to_weights)))
    }

    /// Coordinate descent, where a value must significantly improve on the default or simpler one.
    fn select_shared_settings(&self) -> Result<SharedSettings, Error> {
        let (space, initial) = (self.space, self.space.get_initial_settings());
        let mut best = (initial, self.compute_proxy_losses(&[initial])?[0]);
        let min_side = space.get_level_size(space.get_proxy_level()).into_iter().min().unwrap_or(1);
        let keys = ["grid", "colour", "motion", "orientations", "filter_size", "smooth"];
        for key in keys.into_iter().filter(|key| !space.auto.is_pinned(key)) {
            let current = best.0;
            let alternatives: Vec<SharedSettings> = match key {
                "grid" => {
                    let is_feasible = |grid: &usize| {
                        3 * grid <= min_side + 4 && (grid * grid * 700) as f64 <= self.get_max_features()
                    };
                    [2, 4, 8].into_iter().filter(is_feasible).map(|grid| SharedSettings { grid, ..current }).collect()
                }
                "colour" if current.colour => vec![SharedSettings { colour: false, ..current }],
                "motion" if space.prepare.clips => vec![SharedSettings { motion: 4, ..current }],
                // Each set of orientations contains the previous one, so stop at the first that raises the loss.
                "orientations" => {
                    for orientations in [2, 4, 8] {
                        let shared = SharedSettings { orientations, ..current };
                        let loss = self.compute_proxy_losses(&[shared])?[0];
                        if is_significant_improvement(loss, best.1) {
                            best = (shared, loss);
                        } else if is_significant_improvement(best.1, loss) {
                            break;
                        }
                    }
                    continue;
                }
                "filter_size" => vec![SharedSettings { filter_size: 5, ..current }],
                "smooth" => vec![SharedSettings { smooth: 0.8, ..current }],
                _ => continue,
            };
            for (&shared, loss) in alternatives.iter().zip(self.compute_proxy_losses(&alternatives)?) {
                best = if is_significant_improvement(loss, best.1) { (shared, loss) } else { best };
            }
        }
        Ok(best.0)
    }

    /// From equal weights, drops or triples a whole template or level while that significantly lowers the loss.
    fn select_weights(&self, grams: &[Matrix], components: &[Component]) -> Result<Vec<f64>, Error> {
        let template_masks = BranchTemplate::ALL.map(|t| components.iter().map(|c| c.template == t).collect());
        let level_masks =
            (0..self.space.scales.len()).map(|level| components.iter().map(|c| c.level == level).collect());
        let masks: Vec<Vec<bool>> = template_masks.into_iter().chain(level_masks).collect();
        let mut weights = vec![1.0; components.len()];
        for _ in 0..if self.space.auto.is_pinned("weight") { 0 } else { 4 } {
            let scale_weights = |mask: &Vec<bool>, factor: f64| {
                weights.iter().zip(mask).map(|(&w, &is_scaled)| if is_scaled { w * factor } else { w }).collect()
            };
            let neighbours = masks.iter().flat_map(|mask| [scale_weights(mask, 0.0), scale_weights(mask, 3.0)]);
            let mut weightings: Vec<Vec<f64>> =
                [weights.clone()].into_iter().chain(neighbours.filter(|other| *other != weights)).collect();
            let losses = self.compute_losses(grams, &weightings)?;
            let best = find_argmin(&losses);
            if !is_significant_improvement(losses[best], losses[0]) {
                break;
            }
            weights = weightings.swap_remove(best);
        }
        Ok(weights)
    }

    /// Drops the components with the least benefit per cost, until the feature and time budgets are met.
    fn prune_to_budget(
        &self,
        grams: &[Matrix],
        mut weights: Vec<f64>,
        costs: &[ComponentCost],
    ) -> Result<Vec<f64>, Error> {
        type GetCost = fn(&ComponentCost) -> f64;
        let budgets: [(GetCost, f64); 2] =
            [(|cost| cost.feature_count, self.get_max_features()), (|cost| cost.nanoseconds, MAX_NANOSECONDS)];
        let list_selected = |weights: &[f64]| Vec::from_iter((0..weights.len()).filter(|&index| weights[index] > 0.0));
        let find_exceeded_budget = |weights: &[f64]| {
            let sum_costs =
                |get_cost: GetCost| list_selected(weights).iter().map(|&i| get_cost(&costs[i])).sum::<f64>();
            budgets.into_iter().find(|&(get_cost, budget)| sum_costs(get_cost) > budget)
        };
        while let (Some((get_cost, _)), selected @ [_, _, ..]) =
            (find_exceeded_budget(&weights), &list_selected(&weights)[..])
        {
            let drop_component =
                |&index: &usize| weights.iter().enumerate().map(|(i, &w)| if i == index { 0.0 } else { w }).collect();
            let weightings: Vec<_> = selected.iter().map(drop_component).chain([weights.clone()]).collect();
            let losses = self.compute_losses(grams, &weightings)?;
            // The factor 0.998 drops the highest cost first among components that do not affect the loss.
            let compute_benefit =
                |i: usize| (losses[i] - losses[selected.len()] * 0.998) / get_cost(&costs[selected[i]]);
            let mut order: Vec<usize> = (0..selected.len()).collect();
            order.sort_by(|&a, &b| compute_benefit(a).total_cmp(&compute_benefit(b)));
            for &i in &order[..(selected.len() / 4).max(1)] {
                weights[selected[i]] *= f64::from(find_exceeded_budget(&weights).is_none());
            }
        }
        Ok(weights)
    }

    fn select_head(&self, gram: &Matrix, feature_count: f64, total_weight: f64) -> Result<Head, Error> {
        let (sample_count, class_count) = (self.space.data.sample_count(), self.space.class_count());
        let (pinned_kind, is_dual) = (self.space.get_pinned_head_kind()?, sample_count <= MAX_DUAL_SAMPLES);
        // Many classes of few samples indicate identification, which needs enrolment and verification.
        let is_identification =
            sample_count <= 12 * class_count && (class_count >= 10 || self.validator.compute_nn_error(gram) == 0.0);
        if class_count > 0 && pinned_kind.map_or(is_identification || class_count > 200, |kind| kind == HeadKind::Nn) {
            return Ok(self.space.build_nearest_head());
        }
        let gammas: &[f64] = match pinned_kind {
            Some(HeadKind::Kernel) => &[0.25, 0.5, 1.0],
            None if is_dual && sample_count as f64 * feature_count <= MAX_KERNEL_VALUES => &[0.0, 0.25, 0.5, 1.0],
            _ => &[0.0],
        };
        let grid =
            gammas.iter().flat_map(|&gamma| [1.0, 0.3, 0.1, 0.03, 0.01].map(|alpha| RidgeParams { gamma, alpha }));
        let grid: Vec<RidgeParams> = grid.collect();
        let losses = grid.par_iter().map(|&params| self.validator.compute_loo_loss(gram.clone(), params));
        let RidgeParams { gamma, alpha } = grid[find_argmin(&losses.collect::<Result<Vec<_>, _>>()?)];
        // The subsample's best alpha is too small for the full set, whose system is closer to square.
        let alpha = if is_dual { alpha } else { alpha.max(0.3) };
        let kind = match gamma {
            0.0 if !is_dual && class_count > 0 => HeadKind::Svm,
            0.0 => HeadKind::Ridge,
            _ => HeadKind::Kernel,
        };
        // With the squared hinge loss, C = 1 / (2 lambda) matches ridge's regularisation.
        let c = vec![0.5 / (alpha.max(0.1) * total_weight)];
        Ok(Head { kind, scaling: Scaling::Balanced, alpha, gamma: gamma.max(0.25), c, ..Head::default() })
    }
}
