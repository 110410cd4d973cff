//! Benchmarks whose inputs are feature maps or vectors.

use anyhow::Result;
use pcanet::{Maps, Matrix, Progress, Recipe};
use pcanet_classify::{CosineNn, Svc, Svr, WpcaParams};
use pcanet_pool::{Pooler, Scratch};
use serde_json::json;

use super::session::{Session, measure_min_time};
use crate::timing::Timing;

fn make_timing(job: String, rust_ms: f64) -> Timing {
    Timing { job, rust_ms: Some(rust_ms), ..Timing::default() }
}

pub fn time_pooling(session: &mut Session) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(0);
    let unmapped_cases = [
        ("2maxp", 16, 56),
        ("covm", 8, 56),
        ("covm", 32, 56),
        ("covm", 256, 14),
        ("2standmap", 8, 56),
        ("2standmap", 32, 56),
        ("2standmap", 256, 14),
    ];
    for (pooler, channels, side, mapping) in unmapped_cases
        .map(|(pooler, channels, side)| (pooler, channels, side, "none"))
        .into_iter()
        .chain([("covm", 11, 8, "log")])
    {
        // Small maps are pooled as a grid in one call, like the blocks of an image.
        let (count, grid) = if mapping == "log" { (8, 11) } else { (32, 1) };
        let batch: Vec<Maps> =
            (0..count).map(|_| Maps::from_fn(channels, side * grid, side * grid, |_, _, _| rng.f32() - 0.3)).collect();
        let branch = Recipe::named("pcanet2")?
            .with_all([format!("pooler={pooler}"), format!("mapping={mapping}"), format!("grid={grid}")])?
            .branches
            .remove(0);
        let (Some(second_order), regions) =
            (branch.build_second_order_pooler()?, branch.build_blocks().regions(batch[0].size())?)
        else {
            continue;
        };
        let (mut output, mut scratch) =
            (Matrix::zeros(count, regions.len() * second_order.output_len(channels)), Scratch::default());
        let rust_ms = measure_min_time(1, || {
            batch.iter().enumerate().try_for_each(|(i, maps)| {
                second_order.pool_into(maps.view(), &regions, 0.0, &mut scratch, output.get_row_mut(i))
            })
        })?;
        session.write_array(
            "maps.npy",
            &[count, channels, side * grid, side * grid],
            batch.iter().flat_map(Maps::data).copied(),
        )?;
        let job = match mapping {
            "log" => {
                format!("covariance and matrix logarithm of {} blocks of {channels} channels", count * regions.len())
            }
            _ => format!("{pooler} of {count} maps of {channels} x {side} x {side}"),
        };
        session.compare_with_peers(
            make_timing(job, rust_ms),
            json!({ "job": "pool", "pooler": pooler, "mapping": mapping, "grid": grid }),
        )?;
    }
    Ok(())
}

/// Standardised rows of a rank-20 signal plus uniform noise.
fn generate_rows(session: &Session, name: &str, sample_count: usize, feature_count: usize) -> Result<Matrix> {
    let mut rng = fastrand::Rng::with_seed(sample_count as u64);
    let mut make_random_matrix =
        |rows, columns, scale: f32| Matrix::from_fn(rows, columns, |_, _| scale * (2.0 * rng.f32() - 1.0));
    let mut rows = make_random_matrix(sample_count, feature_count, 1.0);
    rows.add_product(
        make_random_matrix(sample_count, 20, 0.3).view(),
        make_random_matrix(20, feature_count, 1.0).view(),
    );
    pcanet_classify::Scaler::fit_standard(&rows)?.transform(&mut rows)?;
    session.write_array(name, &[sample_count, feature_count], rows.as_slice().iter().copied())?;
    Ok(rows)
}

pub fn time_heads(session: &mut Session) -> Result<()> {
    let (progress, mut rng) = (Progress::default(), fastrand::Rng::with_seed(0));
    for (sample_count, feature_count) in [(500, 10_000), (20_000, 300)] {
        let features = generate_rows(session, "rows.npy", sample_count, feature_count)?;
        let targets: Vec<f64> =
            features.iter_rows().map(|row| f64::from(row[..9].iter().sum::<f32>() / 3.0 + rng.f32() - 0.5)).collect();
        let labels: Vec<usize> = features.iter_rows().map(|row| pcanet_classify::find_best_class(&row[..5])).collect();
        let svc = Svc { c: 0.01, ..Svc::default() };
        session.write_array("targets.npy", &[sample_count], labels.iter().map(|&label| label as f32))?;
        let rust_ms = measure_min_time(1, || svc.fit(&features, &labels, progress))?;
        session.compare_with_peers(
            make_timing(format!("SVC, {sample_count} x {feature_count}, 5 classes"), rust_ms),
            json!({ "job": "svm", "regression": false, "c": svc.c }),
        )?;
        let svr = Svr { c: 0.01, ..Svr::default() };
        session.write_array("targets.npy", &[sample_count], targets.iter().map(|&target| target as f32))?;
        let rust_ms = measure_min_time(1, || svr.fit(&features, &targets, progress))?;
        session.compare_with_peers(
            make_timing(format!("SVR, {sample_count} x {feature_count}"), rust_ms),
            json!({ "job": "svm", "regression": true, "c": svr.c }),
        )?;
    }

    let features = generate_rows(session, "rows.npy", 1040, 73_205)?;
    let rust_ms = measure_min_time(1, || WpcaParams::new(1039).fit(&features, progress))?;
    session.compare_with_peers(make_timing("WPCA, 1040 x 73,205 to 1039".into(), rust_ms), json!({ "job": "wpca" }))?;

    let (gallery, queries) =
        (generate_rows(session, "rows.npy", 2000, 4000)?, generate_rows(session, "queries.npy", 1000, 4000)?);
    let classifier = CosineNn::fit(&gallery, &Vec::from_iter(0..2000))?;
    let rust_ms = measure_min_time(1, || {
        classifier.compute_scores(queries.view()).map(|scores| pcanet_classify::best_classes(&scores))
    })?;
    session.compare_with_peers(
        make_timing("cosine search, 1000 queries in 2000 x 4000".into(), rust_ms),
        json!({ "job": "search" }),
    )
}
