use std::ops::Range;

use pcanet_classify::*;
use pcanet_linalg::Progress;
use pcanet_metrics::splits::Split;

use super::fitted::{FittedHead, Predictor, Projection};
use crate::indices::{find_argmin, space_evenly};
use crate::recipe::{Head, HeadKind, Scaling};
use crate::training::Targets;
use crate::{Diagnostic, Error};

/// Regularised variances need no more rows, and a set whose features are not stored would be extracted once more.
const MAX_BALANCING_ROWS: usize = 8192;

/// Replaces one branch's variances by the factors that give it a total variance of `weight`.
///
/// Each factor is proportional to `1 / sqrt(variance + mean variance)`, so that near-constant features are not amplified.
pub fn balance_variances(variances: &mut [f64], weight: f64) {
    let mean_variance = variances.iter().sum::<f64>() / variances.len() as f64;
    let total: f64 = variances.iter().map(|variance| variance / (variance + mean_variance)).sum();
    for variance in variances {
        *variance = if *variance > 0.0 { (weight / total / (*variance + mean_variance)).sqrt() } else { 0.0 };
    }
}

/// Fits a head on any subset of the training samples.
#[derive(Clone, Copy)]
pub struct HeadTrainer<'a> {
    pub settings: &'a Head,
    /// Each branch's columns and weight.
    pub branches: &'a [(Range<usize>, f64)],
    pub rows: &'a dyn Rows,
    /// Each sample's row followed by those of its augmented copies; `rows` if `settings.copies` is 0.
    pub augmented_rows: &'a dyn Rows,
    pub targets: &'a Targets,
    pub progress: Progress<'a>,
}

impl HeadTrainer<'_> {
    pub fn fit(self, indices: &[usize], diagnostics: &mut Vec<Diagnostic>) -> Result<FittedHead, Error> {
        let (projection, rows) = (self.fit_projection(indices, diagnostics)?, Subset(self.rows, indices));
        let targets = self.targets.select_samples(indices);
        let predictor = self.fit_predictor(&projection.transform_lazily(&rows), &targets, diagnostics)?;
        Ok(FittedHead { projection, predictor })
    }

    /// Whether the subset has two classes, or two regression samples.
    pub fn can_fit(self, indices: &[usize]) -> bool {
        match self.targets {
            Targets::Classes { labels, .. } => indices.iter().any(|&index| labels[index] != labels[indices[0]]),
            Targets::Numbers(_) => indices.len() >= 2,
            Targets::None => false,
        }
    }

    pub fn fit_projection(self, indices: &[usize], diagnostics: &mut Vec<Diagnostic>) -> Result<Projection, Error> {
        let (settings, variant_count) = (self.settings, 1 + self.settings.copies);
        let augmented_indices: Vec<usize> =
            indices.iter().flat_map(|index| index * variant_count..(index + 1) * variant_count).collect();
        let (rows, augmented_rows) = (Subset(self.rows, indices), Subset(self.augmented_rows, &augmented_indices));
        let mut projection = Projection { scaler: self.fit_scaler(&augmented_rows)?, ..Projection::default() };
        if settings.wpca > 0 {
            let params = WpcaParams { component_count: settings.wpca, max_samples: settings.wpca_samples };
            let wpca = params.fit(&projection.transform_lazily(&rows), self.progress)?;
            if wpca.sample_count() < indices.len() {
                diagnostics.push(Diagnostic::WpcaSubsampled { sample_count: wpca.sample_count() });
            }
            if wpca.component_count() < params.component_count {
                diagnostics.push(Diagnostic::WpcaRankLimited { component_count: wpca.component_count() });
            }
            projection.wpca = Some(wpca);
        }
        if settings.whiten > 0 {
            // In regression, each sample and its copies form a class.
            let samples = augmented_indices.iter().map(|row| row / variant_count);
            let labels: Vec<usize> = samples.map(|i| self.targets.get_labels().map_or(i, |labels| labels[i])).collect();
            let whitening = {
                let projected = projection.transform_lazily(&augmented_rows);
                WithinClassWhitening::fit(&projected, &labels, settings.whiten, settings.alpha, self.progress)?
            };
            projection.whitening = Some(whitening);
        }
        Ok(projection)
    }

    fn fit_scaler(self, rows: &dyn Rows) -> Result<Option<Scaler>, Error> {
        let balance_branches = |variances: &mut [f64]| {
            for (columns, weight) in self.branches {
                balance_variances(&mut variances[columns.clone()], *weight);
            }
        };
        Ok(match self.settings.scaling {
            Scaling::None => None,
            Scaling::Standard => Some(Scaler::fit_standard(rows)?),
            Scaling::Balanced => Some(Scaler::fit(
                &Subset(rows, &space_evenly(rows.sample_count(), MAX_BALANCING_ROWS)),
                balance_branches,
            )?),
        })
    }

    fn fit_predictor(
        self,
        rows: &dyn Rows,
        targets: &Targets,
        diagnostics: &mut Vec<Diagnostic>,
    ) -> Result<Predictor, Error> {
        let (settings, progress, ridge) = (self.settings, self.progress, Ridge { alpha: self.settings.alpha });
        let (linear, convergence) = match (settings.kind, targets) {
            (HeadKind::None, _) | (_, Targets::None) => return Ok(Predictor::None),
            (HeadKind::Nn, Targets::Classes { labels, .. }) => {
                return Ok(Predictor::Nearest(CosineNn::fit(rows, labels)?));
            }
            (HeadKind::Ridge, _) => return Ok(Predictor::Linear(ridge.fit(rows, &targets.to_matrix(), progress)?)),
            (HeadKind::Kernel, _) => {
                let kernel_ridge = KernelRidge { ridge, gamma: settings.gamma };
                return Ok(Predictor::Kernel(kernel_ridge.fit(rows, &targets.to_matrix(), progress)?));
            }
            (_, Targets::Classes { labels, .. }) => {
                let class_weights =
                    if settings.balance_classes { ClassWeights::Balanced } else { ClassWeights::Uniform };
                Svc { c: settings.c[0], class_weights, ..Svc::default() }.fit(rows, labels, progress)?
            }
            (_, Targets::Numbers(values)) => {
                Svr { c: settings.c[0], epsilon: settings.epsilon, ..Svr::default() }.fit(rows, values, progress)?
            }
        };
        diagnostics.extend(convergence.format_warning().map(|message| Diagnostic::NotConverged { message }));
        Ok(Predictor::Linear(linear))
    }

    /// The SVM's cost: the candidate with the lowest held-out error, and the smallest on a tie.
    pub fn select_cost(self, folds: &[Split]) -> Result<f64, Error> {
        let (targets, mut candidates) = (self.targets, self.settings.c.clone());
        candidates.sort_by(f64::total_cmp);
        if candidates.is_empty() {
            return Ok(if matches!(targets, Targets::Numbers(_)) { Svr::default().c } else { Svc::default().c });
        }
        let mut errors = vec![0.0; candidates.len()];
        for fold in folds.iter().filter(|fold| candidates.len() > 1 && self.can_fit(&fold.train)) {
            let projection = self.fit_projection(&fold.train, &mut Vec::new())?;
            let read_projected = |indices| read_all_rows(&projection.transform_lazily(&Subset(self.rows, indices)));
            let (train_rows, test_rows) = (read_projected(&fold.train)?, read_projected(&fold.test)?);
            let train_targets = targets.select_samples(&fold.train);
            for (&c, error) in candidates.iter().zip(&mut errors) {
                let trainer = HeadTrainer { settings: &Head { c: vec![c], ..self.settings.clone() }, ..self };
                let predictor = trainer.fit_predictor(&train_rows, &train_targets, &mut Vec::new())?;
                for (scores, &index) in predictor.compute_scores(&test_rows)?.iter_rows().zip(&fold.test) {
                    *error += match targets {
                        Targets::Classes { labels, .. } => f64::from(find_best_class(scores) != labels[index]),
                        Targets::Numbers(values) => (f64::from(scores[0]) - values[index]).abs(),
                        Targets::None => 0.0,
                    };
                }
            }
        }
        Ok(candidates[find_argmin(&errors)])
    }
}
