//! The metrics against scikit-learn on random scores with ties, and the guarantees of the splits.

use pcanet_metrics::*;

macro_rules! reference {
    ($name:literal as $type:ty) => {{
        let references: serde_json::Value = serde_json::from_str(include_str!("scikit_learn.json")).unwrap();
        serde_json::from_value::<$type>(references[$name].clone()).unwrap()
    }};
}

fn assert_close(actual: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let actual: Vec<f64> = actual.into_iter().collect();
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12),
        "{actual:?}"
    );
}

#[test]
fn verification_agrees_with_scikit_learn() {
    let scores =
        Scores::from_pairs(reference!("scores" as Vec<f32>).into_iter().zip(reference!("genuine" as Vec<bool>)))
            .unwrap();
    let (far, tar) = (reference!("far" as Vec<f64>), reference!("tar" as Vec<f64>));
    assert_close(scores.compute_roc().map(|point| point.far), &far);
    assert_close(scores.compute_roc().map(|point| point.tar), &tar);
    assert_close([scores.auc(), scores.compute_eer()], &[reference!("auc" as f64), reference!("eer" as f64)]);
    for requested_far in [0.0, 0.01, 0.1, 0.5, 1.0] {
        let expected_tar =
            far.iter().zip(&tar).filter(|(far, _)| **far <= requested_far).map(|(_, &tar)| tar).fold(0.0, f64::max);
        assert!(scores.at_far(requested_far).far <= requested_far && scores.at_far(requested_far).tar == expected_tar);
    }
}

#[test]
fn classification_agrees_with_scikit_learn() {
    let (true_classes, table) = (reference!("truth" as Vec<usize>), reference!("table" as Vec<Vec<f32>>));
    let ranks: Vec<usize> =
        table.iter().zip(&true_classes).map(|(scores, &true_class)| compute_rank(scores, true_class)).collect();
    assert_close(compute_cmc(&ranks, 3), &reference!("cmc" as Vec<f64>));
    let confusion = Confusion::new(
        true_classes
            .into_iter()
            .zip(table.iter().map(|scores| (0..4).find(|&class| compute_rank(scores, class) == 1).unwrap())),
    );
    assert_eq!(
        (0..16).map(|i| confusion.get_count(i / 4, i % 4)).collect::<Vec<_>>(),
        reference!("confusion" as Vec<Vec<usize>>).concat()
    );
    assert_close(
        [confusion.compute_accuracy(), confusion.compute_balanced_accuracy()],
        &[reference!("accuracy" as f64), reference!("balanced" as f64)],
    );
}

#[test]
fn regression_agrees_with_scikit_learn() {
    let (a, b) = (reference!("a" as Vec<f64>), reference!("b" as Vec<f64>));
    assert_close(
        [compute_mse(&a, &b), compute_mae(&a, &b), compute_pearson(&a, &b)],
        &reference!("errors" as Vec<f64>),
    );
    assert_close(
        [compute_mse_per_group(&[0.0; 3], &[1.0, 3.0, 4.0], &[5, 5, 2]), compute_pearson(&a, &[0.1; 50])],
        &[10.5, 0.0],
    );
}

#[test]
fn tied_scores_give_zero_tar() {
    let scores = Scores::new(vec![0.5; 10], vec![0.5; 300]).unwrap();
    assert_eq!((scores.at_far(0.01).tar, scores.compute_eer()), (0.0, 0.5));
}

#[test]
fn floor_rule_never_exceeds_requested_far() {
    let scores = Scores::new(vec![0.35, 0.45, 0.9, 0.95], vec![0.1, 0.2, 0.3, 0.4]).unwrap();
    assert_eq!(scores.at_far(0.01), OperatingPoint { threshold: 0.4, tar: 0.75, far: 0.0 });
    assert_eq!(scores.at_far(0.49), OperatingPoint { threshold: 0.3, tar: 1.0, far: 0.25 });
    assert_eq!(
        (compute_threshold_at_far(&mut [0.2, 0.4, 0.1, 0.3], 0.49), scores.find_max_accuracy_point().threshold),
        (0.3, 0.4)
    );
}

#[test]
fn intervals_match_reference_values() {
    let wilson = Interval::from_wilson_score(0.8, 100);
    assert!((wilson.low - 0.7112).abs() < 1e-4 && (wilson.high - 0.8666).abs() < 1e-4);
    let (values, ungrouped): (Vec<f64>, Vec<usize>) = (0..400).map(|i| (f64::from(i >= 200), i)).unzip();
    let [ungrouped, grouped] = [ungrouped.clone(), ungrouped.iter().map(|i| i / 25).collect()]
        .map(|groups| Interval::from_bootstrap_mean(&values, &groups));
    // 0.5 +- 1.96 * 0.5 / sqrt(400); the Monte Carlo standard error of each bound is 0.002.
    assert!((ungrouped.low - 0.451).abs() < 0.006 && (ungrouped.high - 0.549).abs() < 0.006, "{ungrouped:?}");
    // The 2.5% and 97.5% quantiles of Binomial(16, 0.5) / 16.
    assert_eq!(grouped, Interval { low: 0.25, high: 0.75 });
}

#[test]
fn folds_are_group_disjoint_and_stratified() {
    let (classes, groups): (Vec<usize>, Vec<usize>) = (0..120).map(|i| (usize::from(i >= 90), i / 3)).unzip();
    let folds = splits::split_k_fold(&classes, &groups, 5, 1).unwrap();
    let mut test_indices: Vec<usize> = folds.iter().flat_map(|fold| fold.test.clone()).collect();
    test_indices.sort_unstable();
    assert!(test_indices.into_iter().eq(0..120));
    for fold in &folds {
        assert!(fold.test.iter().all(|&i| fold.train.iter().all(|&j| groups[i] != groups[j])));
        assert_eq!((fold.test.len(), fold.test.iter().filter(|&&i| classes[i] == 1).count()), (24, 6));
    }
    assert_eq!(
        splits::split_random_per_class(&classes, 4, 0).train.iter().map(|&i| classes[i]).collect::<Vec<_>>(),
        [0, 0, 0, 0, 1, 1, 1, 1]
    );
    assert_eq!(splits::merge_groups(&[0, 0, 1, 1, 2], &[0, 1, 1, 2, 3]), [0, 0, 0, 0, 4]);
}
