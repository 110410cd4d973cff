//! Verification on a masked matrix of scores, as PaSC defines it.

use std::time::Instant;

use pcanet::{Error, Recipe};
use pcanet_metrics::Scores;

use super::pairs::FAR;
use pcanet_eval::{FoldResult, Job, Row, Run, Study, annotate_rows};

/// Whether each genuine pair was accepted, and its query's subject.
type Hits = Vec<(bool, usize)>;

/// Every query against every target.
pub struct Scenario {
    pub name: String,
    /// Indices of samples; `None` for an image that could not be aligned, whose pairs all get the minimum score.
    pub queries: Vec<Option<usize>>,
    pub targets: Vec<Option<usize>>,
    /// For each query and target: genuine, impostor, or not counted.
    pub mask: Vec<Option<bool>>,
    pub notes: Vec<String>,
}

/// The TAR at one threshold for the whole matrix. The threshold is a point on the ROC curve, not a fitted parameter.
pub fn evaluate_matrix(
    study: &Study<'_>,
    recipe: &Recipe,
    train: &[usize],
    scenarios: &[Scenario],
    run: &Run<'_>,
) -> Result<Vec<Row>, Error> {
    let layout: Vec<_> =
        scenarios.iter().map(|scenario| (&scenario.queries, &scenario.targets, &scenario.mask)).collect();
    let (outcome, results) = run.checkpoints.load_or_compute((study.compute_checkpoint_key(recipe, run)?, train, layout), || {
        let start = Instant::now();
        let model = study.fit(recipe, &Job { train: train.to_vec(), ..Job::default() }, run)?.model;
        let mut sample_indices: Vec<usize> = scenarios
            .iter()
            .flat_map(|scenario| scenario.queries.iter().chain(&scenario.targets))
            .flatten()
            .copied()
            .collect();
        sample_indices.sort_unstable();
        sample_indices.dedup();
        let vectors = study.embed_normalised(&model, &sample_indices, run)?;
        let select_vectors = |indices: &[Option<usize>]| {
            vectors.select_rows(
                &indices
                    .iter()
                    .map(|index| index.map_or(0, |index| sample_indices.partition_point(|&other| other < index)))
                    .collect::<Vec<_>>(),
            )
        };
        let score_scenario = |scenario: &Scenario| {
            let (cosines, target_count) = (
                select_vectors(&scenario.queries).view().multiply_matrix(select_vectors(&scenario.targets).view().transpose()),
                scenario.targets.len(),
            );
            let iter_scored_pairs = || {
                scenario.mask.iter().zip(cosines.as_slice()).enumerate().filter_map(|(flat_index, (genuine, &cosine))| {
                    let query = scenario.queries[flat_index / target_count];
                    Some((query.and(scenario.targets[flat_index % target_count]).map_or(f32::MIN, |_| cosine), (*genuine)?, query))
                })
            };
            let scores = Scores::from_pairs(iter_scored_pairs().map(|(score, genuine, _)| (score, genuine)))?;
            let point = scores.at_far(FAR);
            let genuine = iter_scored_pairs().filter(|&(_, genuine, _)| genuine);
            let hits: Hits = genuine
                .map(|(score, _, query)| {
                    (score > point.threshold, query.map_or(usize::MAX, |query| study.groups[query]))
                })
                .collect();
            let (name, auc, eer) = (&scenario.name, 100.0 * scores.auc(), 100.0 * scores.compute_eer());
            Ok((
                hits,
                format!(
                    "on {name}, the floor rule's threshold of {:.4} gave a FAR of {:.5}; AUC {auc:.1}, EER {eer:.1}",
                    point.threshold, point.far
                ),
            ))
        };
        let results = scenarios.iter().map(score_scenario).collect::<Result<Vec<_>, Error>>()?;
        Ok((
            FoldResult::from_model(&model)
                .with_elapsed_time(start),
            results,
        ))
    })?;
    let make_row = |(scenario, (hits, note)): (&Scenario, (Hits, String))| {
        let row =
            Row::from_rate("TAR at FAR 0.01", hits.iter().map(|hit| hit.0), hits.iter().map(|hit| hit.1).collect());
        Row { protocol: scenario.name.clone(), notes: [vec![note], scenario.notes.clone()].concat(), ..row }
    };
    Ok(annotate_rows(scenarios.iter().zip(results).map(make_row).collect(), &[outcome], &[]))
}
