//! The estimators against scikit-learn and direct solutions, and numerical edge cases.

use std::assert_matches;

use nalgebra::DMatrix;
use pcanet_classify::*;
use pcanet_linalg::{Matrix, Progress};
use serde_json::Value;

/// The features of `scikit_learn.py`, with its results.
fn load_references() -> Vec<(Matrix, Value)> {
    let cases: Vec<Value> = serde_json::from_str(include_str!("scikit_learn.json")).unwrap();
    let generate_value = |i: usize, j: usize| {
        ((i * i * 31 + j * j * 17 + i * j * 13 + (i % 3) * (j % 4) * 40) % 101) as f32 / 101.0
            + ((i % 3) * (j % 2)) as f32 / 4.0
            + 2.0
    };
    let get_dimension = |case: &Value, axis: usize| case["shape"][axis].as_u64().unwrap() as usize;
    cases
        .into_iter()
        .map(|case| (Matrix::from_fn(get_dimension(&case, 0), get_dimension(&case, 1), generate_value), case))
        .collect()
}

fn generate_matrix(rows: usize, columns: usize, density: f32) -> Matrix {
    let mut rng = fastrand::Rng::with_seed(10);
    Matrix::from_fn(rows, columns, |_, _| if rng.f32() < density { rng.f32() } else { 0.0 })
}

fn compute_objective(model: &Linear, output: usize, features: &Matrix, loss: impl Fn(usize, f64) -> f64) -> f64 {
    let (scores, weights) = (model.scores(features.view()).unwrap(), model.get_weights().get_row(output));
    let losses = scores.iter_rows().enumerate().map(|(i, scores)| loss(i, scores[output].into()));
    weights.iter().map(|&w| f64::from(w * w) / 2.0).sum::<f64>() + losses.sum::<f64>()
}

fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    assert!(
        actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
        "{actual:?} {expected:?}"
    );
}

#[test]
fn svc_reaches_the_objective_of_scikit_learn() {
    for (features, reference) in load_references() {
        let (labels, weights): (Vec<usize>, _) =
            ((0..features.row_count()).map(|i| i % 3).collect(), vec![1.0, 2.0, 0.5]);
        let svc = Svc { c: 0.5, class_weights: ClassWeights::Explicit(weights.clone()), ..Svc::default() };
        let (model, convergence) = svc.fit(&features, &labels, Progress::default()).unwrap();
        assert!(convergence.converged);
        for class in 0..3 {
            let compute_loss = |i: usize, score: f64| {
                0.5 * weights[i % 3] * (1.0 - if i % 3 == class { score } else { -score }).max(0.0).powi(2)
            };
            assert!(
                (compute_objective(&model, class, &features, compute_loss) / reference["svc"][class].as_f64().unwrap()
                    - 1.0)
                    .abs()
                    < 1e-3
            );
        }
    }
}

#[test]
fn svr_reaches_the_objective_of_scikit_learn() {
    for (features, reference) in load_references() {
        let compute_target = |(i, x): (usize, &[f32])| f64::from(50.0 + 3.0 * x[0] - 2.0 * x[1]) + (i % 5) as f64;
        let targets: Vec<f64> = features.iter_rows().enumerate().map(compute_target).collect();
        let (model, convergence) = Svr::default().fit(&features, &targets, Progress::default()).unwrap();
        let actual =
            compute_objective(&model, 0, &features, |i, score| 0.1 * ((targets[i] - score).abs() - 0.1).max(0.0));
        assert!(convergence.converged && (actual / reference["svr"].as_f64().unwrap() - 1.0).abs() < 1e-3);
    }
}

#[test]
fn wpca_agrees_with_scikit_learn() {
    for (features, reference) in load_references() {
        let wpca = WpcaParams::new(4).fit(&features, Progress::default()).unwrap();
        let actual =
            wpca.transform(Matrix::from_fn(3, features.column_count(), |i, j| features.get_row(i)[j] + 0.25)).unwrap();
        assert_close(actual.as_slice(), &serde_json::from_value::<Vec<f32>>(reference["wpca"].clone()).unwrap(), 5e-5);
    }
}

#[test]
fn svr_intercept_is_not_regularised() {
    let features = Matrix::from_fn(10, 1, |i, _| i as f32 / 10.0);
    let targets: Vec<f64> = (0..10).map(|i| 100.0 + f64::from(i) / 10.0).collect();
    let (model, _) = Svr { epsilon: 0.0, ..Svr::default() }.fit(&features, &targets, Progress::default()).unwrap();
    assert_close(model.get_weights().as_slice(), &[0.25], 1e-5);
    // At w = 0.25, the optimal intercepts are the medians of the residuals 100 + 0.75 x.
    assert!((100.299..=100.376).contains(&model.get_intercepts()[0]), "{model:?}");
}

#[test]
fn iteration_limit_reports_duality_gap() {
    let labels: Vec<usize> = (0..300).map(|i| i % 2).collect();
    let (_, convergence) = Svc { c: 100.0, max_passes: 2, ..Svc::default() }
        .fit(&generate_matrix(300, 5, 1.0), &labels, Progress::default())
        .unwrap();
    assert!(
        !convergence.converged
            && convergence.pass_count == 2
            && convergence.duality_gap > 1e-3
            && convergence.format_warning().unwrap().contains("duality gap of")
    );
}

#[test]
fn pass_count_is_stable_from_20k_to_200k_samples() {
    let pass_counts = [20_000, 200_000].map(|sample_count| {
        let features = generate_matrix(sample_count, 8, 1.0);
        let labels: Vec<usize> = features
            .iter_rows()
            .enumerate()
            .map(|(i, x)| usize::from(x[0] + x[1] > 0.7 + (i % 7) as f32 / 10.0))
            .collect();
        let (_, convergence) = Svc::default().fit(&features, &labels, Progress::default()).unwrap();
        assert!(convergence.converged);
        convergence.pass_count
    });
    assert!(pass_counts[1] <= pass_counts[0] + pass_counts[0] / 2, "{pass_counts:?}");
}

#[test]
fn full_rank_wpca_maps_training_rows_to_regular_simplex() {
    let features = generate_matrix(5, 100, 1.0);
    let mut whitened = WpcaParams::new(5).fit(&features, Progress::default()).unwrap().transform(features).unwrap();
    assert_eq!(whitened.column_count(), 4);
    // Unit variance on all n - 1 components gives the Gram matrix (n - 1) (I - 1 / n).
    let expected = Matrix::from_fn(5, 5, |i, j| 4.0 * (f32::from(i == j) - 0.2));
    assert_close(whitened.view().compute_gram().as_slice(), expected.as_slice(), 1e-5);
    normalise_rows(&mut whitened);
    assert_close(
        whitened.view().compute_gram().as_slice(),
        Matrix::from_fn(5, 5, |i, j| if i == j { 1.0 } else { -0.25 }).as_slice(),
        2e-6,
    );
}

#[test]
fn sparse_rows_match_dense_rows() {
    let all_rows = generate_matrix(100, 5000, 0.05);
    let (training, queries) =
        (all_rows.select_rows(&(0..30).collect::<Vec<_>>()), all_rows.select_rows(&(30..100).collect::<Vec<_>>()));
    let table = Table::from_rows(&training).unwrap();
    assert!(matches!(table, Table::Sparse(_)) && read_all_rows(&table).unwrap() == training);
    assert_close(
        table.compute_products(queries.view()).unwrap().as_slice(),
        queries.view().multiply_matrix(training.view().transpose()).as_slice(),
        1e-5,
    );

    // A constant offset leaves the components unchanged but makes the rows dense.
    let shift_rows =
        |rows: &Matrix| Matrix::from_fn(rows.row_count(), rows.column_count(), |i, j| rows.get_row(i)[j] + 1.0);
    let [dual, primal] =
        [&training, &shift_rows(&training)].map(|rows| WpcaParams::new(29).fit(rows, Progress::default()).unwrap());
    assert_matches!((dual.get_basis(), primal.get_basis()), (Basis::Dual { .. }, Basis::Primal(_)));
    let expected = primal.transform(shift_rows(&queries)).unwrap().view().compute_gram();
    assert_close(dual.transform(queries).unwrap().view().compute_gram().as_slice(), expected.as_slice(), 2e-6);
}

#[test]
fn wpca_subsamples_evenly_above_max_samples() {
    let features = generate_matrix(60, 40, 1.0);
    let subsampled_wpca =
        WpcaParams { component_count: 5, max_samples: 20 }.fit(&features, Progress::default()).unwrap();
    let subsample_indices: Vec<usize> = (0..60).step_by(3).collect();
    assert_eq!(
        subsampled_wpca,
        WpcaParams::new(5).fit(&features.select_rows(&subsample_indices), Progress::default()).unwrap()
    );
}

#[test]
fn more_than_two_to_the_31_values_stream_without_overflow() {
    struct LargeSource;
    impl Rows for LargeSource {
        fn sample_count(&self) -> usize {
            (1 << 19) + 1024
        }
        fn feature_count(&self) -> usize {
            4096
        }
        fn read_rows(&self, indices: &[usize]) -> Result<Matrix, Error> {
            let mut rows = Matrix::zeros(indices.len(), 4096);
            indices
                .iter()
                .enumerate()
                .for_each(|(row, &index)| rows.get_row_mut(row)[4095] = f32::from(index >= 1 << 19));
            Ok(rows)
        }
    }
    assert_close(&Scaler::fit_standard(&LargeSource).unwrap().get_mean()[4094..], &[0.0, 1.0 / 513.0], 1e-9);
}

#[test]
fn standardisation_removes_offsets_and_zeroes_constant_features() {
    let mut rows = Matrix::new(vec![1e6, 7.0, 1e6 + 4.0, 7.0], 2, 2).unwrap();
    Scaler::fit_standard(&rows).unwrap().transform(&mut rows).unwrap();
    assert_eq!(rows.as_slice(), [-1.0, 0.0, 1.0, 0.0]);
}

#[test]
fn nearest_neighbour_scores_are_max_cosine_per_class() {
    let mut model =
        CosineNn::fit(&Matrix::new(vec![2.0, 0.0, 0.0, 3.0, -1.0, 0.0], 3, 2).unwrap(), &[0, 0, 1]).unwrap();
    model.enroll(Matrix::new(vec![6.0, 8.0], 1, 2).unwrap(), &[2]).unwrap();
    let scores = model.compute_scores(Matrix::new(vec![3.0, 4.0, 0.0, 0.0], 2, 2).unwrap().view()).unwrap();
    assert_close(scores.as_slice(), &[0.8, -0.6, 1.0, 0.0, 0.0, 0.0], 1e-6);
}

#[test]
fn ridge_fit_and_held_out_predictions_match_normal_equations() {
    for (rows, columns) in [(30, 6), (12, 40)] {
        let (features, targets) =
            (generate_matrix(rows, columns, 1.0), Matrix::from_fn(rows, 2, |i, k| (i * (k + 2) % 5) as f32));
        let mut centred = features.clone();
        Scaler::fit(&features, |factors| factors.fill(1.0)).unwrap().transform(&mut centred).unwrap();
        let lambda = 0.3 * centred.as_slice().iter().map(|value| value * value).sum::<f32>() / rows as f32;
        let design =
            DMatrix::from_fn(rows, columns + 1, |i, j| f64::from(features.get_row(i).get(j).copied().unwrap_or(1.0)));
        let solve_directly = |first_row: usize| {
            let (x, y) = (
                design.rows(first_row, rows - first_row),
                DMatrix::from_row_slice(rows, 2, targets.as_slice()).cast::<f64>(),
            );
            let penalty =
                DMatrix::from_fn(
                    columns + 1,
                    columns + 1,
                    |i, j| if i == j && i < columns { lambda.into() } else { 0.0 },
                );
            let weights = (x.transpose() * x + penalty).try_inverse().unwrap()
                * x.transpose()
                * y.rows(first_row, rows - first_row);
            (&design * weights).transpose().cast::<f32>()
        };
        let ridge = Ridge { alpha: 0.3 };
        assert_close(
            ridge.fit(&features, &targets, Progress::default()).unwrap().scores(features.view()).unwrap().as_slice(),
            solve_directly(0).as_slice(),
            1e-5,
        );
        let held_out = ridge.predict_held_out(&centred.view().compute_gram(), &targets, &[vec![0, 1, 2]]).unwrap();
        assert_close(&held_out.as_slice()[..6], &solve_directly(3).as_slice()[..6], 1e-5);
    }
}

#[test]
fn kernel_ridge_solves_its_bordered_system() {
    let (features, targets) = (generate_matrix(20, 3, 1.0), Matrix::from_fn(15, 1, |i, _| (i % 4) as f32));
    let training = features.select_rows(&(0..15).collect::<Vec<_>>());
    let x = DMatrix::from_row_slice(20, 3, features.as_slice()).cast::<f64>();
    let total_variance = x.rows(0, 15).row_variance().sum();
    let kernel =
        DMatrix::from_fn(20, 15, |i, j| (-0.7 * (x.row(i) - x.row(j)).norm_squared() / (2.0 * total_variance)).exp());
    let lambda = 0.1 * (1.0 - kernel.rows(0, 15).mean());
    let mut bordered =
        (kernel.rows(0, 15) + DMatrix::identity(15, 15) * lambda).insert_row(15, 1.0).insert_column(15, 1.0);
    bordered[(15, 15)] = 0.0;
    let solution = bordered.try_inverse().unwrap()
        * DMatrix::from_row_slice(15, 1, targets.as_slice()).cast::<f64>().insert_row(15, 0.0);
    let model =
        KernelRidge { ridge: Ridge { alpha: 0.1 }, gamma: 0.7 }.fit(&training, &targets, Progress::default()).unwrap();
    assert_close(
        model.compute_scores(features.view()).unwrap().as_slice(),
        (kernel.insert_column(15, 1.0) * solution).cast::<f32>().as_slice(),
        5e-5,
    );
}

#[test]
fn whitening_shrinks_only_within_class_directions() {
    let rows = Matrix::new(vec![1.0, 1.0, 1.0, -1.0, -1.0, 1.0, -1.0, -1.0], 4, 2).unwrap();
    let mut probe = Matrix::new(vec![5.0, 3.0], 1, 2).unwrap();
    // The scatter is 4 along the second axis, and lambda is 0.25 * 2.
    WithinClassWhitening::fit(&rows, &[0, 0, 1, 1], 9, 0.25, Progress::default())
        .unwrap()
        .transform(&mut probe)
        .unwrap();
    assert_close(probe.as_slice(), &[5.0, 1.0], 2e-6);
}

#[test]
fn ill_conditioned_problems_converge_in_few_passes() {
    let features =
        Matrix::new(generate_matrix(4000, 60, 1.0).as_slice().iter().map(|value| 10.0 * value).collect(), 4000, 60)
            .unwrap();
    let targets: Vec<f64> =
        features.iter_rows().enumerate().map(|(i, x)| f64::from(x[0] - x[1]) + (i % 13) as f64 / 6.0).collect();
    let labels: Vec<usize> = targets.iter().map(|&target| usize::from(target > 3.0)).collect();
    let svr = Svr { c: 1.0, ..Svr::default() }.fit(&features, &targets, Progress::default()).unwrap();
    let svc = Svc { c: 100.0, ..Svc::default() }.fit(&features, &labels, Progress::default()).unwrap();
    assert!(
        [svr.1, svc.1].iter().all(|convergence| convergence.converged && convergence.pass_count < 100),
        "{:?} {:?}",
        svr.1,
        svc.1
    );
    assert_close(&svr.0.get_weights().as_slice()[..3], &[1.0, -1.0, 0.0], 0.015);
}

#[test]
fn row_size_estimate_ignores_leading_zero_rows() {
    let rows = Matrix::from_fn(60, 4096, |i, _| f32::from(i >= 20));
    assert_eq!(Table::estimate_row_bytes(&rows).unwrap(), 4 * 4096);
}
