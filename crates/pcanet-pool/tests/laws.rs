//! Mathematical properties of the poolers, and numerical edge cases.

use nalgebra::DMatrix;
use pcanet_pool::laws::{self, check_close, pool_to_matrix, pool_to_vector};
use pcanet_pool::*;
use proptest::prelude::*;
use proptest::test_runner::TestCaseResult;

fn list_base_poolers() -> Vec<SecondOrder> {
    Moment::ALL
        .iter()
        .flat_map(|&moment| [Operation::Average, Operation::Max].map(|op| SecondOrder::new(moment, op)))
        .collect()
}

/// The base poolers, with and without mappings that are smooth enough to compare within a tolerance.
fn list_mapped_poolers() -> Vec<SecondOrder> {
    let mappings = [Mapping::Log { ridge: 0.1, floor: 1e-6 }, Mapping::Power(1.0)];
    list_base_poolers()
        .into_iter()
        .flat_map(|pooler| mappings.map(|mapping| pooler.clone().then(mapping).ok()).into_iter().chain([Some(pooler)]))
        .flatten()
        .collect()
}

fn check_poolers(
    poolers: impl IntoIterator<Item = SecondOrder>,
    property: impl Fn(&SecondOrder, &Maps) -> TestCaseResult,
) {
    let poolers: Vec<_> = poolers.into_iter().collect();
    laws::check_property(laws::generate_maps(), |maps| poolers.iter().try_for_each(|pooler| property(pooler, &maps)));
}

fn compute_reference(pooler: &SecondOrder, maps: &Maps) -> Vec<f32> {
    let pixel_count = maps.view().pixel_count() as f64;
    let normalise_plane = |plane: &[f32]| {
        let mean = if pooler.get_moment().is_central() {
            plane.iter().map(|&v| f64::from(v)).sum::<f64>() / pixel_count
        } else {
            0.0
        };
        let deviation = (plane.iter().map(|&v| (f64::from(v) - mean).powi(2)).sum::<f64>() / pixel_count).sqrt();
        let scale = if !pooler.get_moment().is_normalised() {
            1.0
        } else if deviation > 0.0 {
            1.0 / deviation
        } else {
            0.0
        };
        plane.iter().map(|&v| (f64::from(v) - mean) * scale).collect::<Vec<_>>()
    };
    let p: Vec<_> = maps.view().planes().map(normalise_plane).collect();
    let is_average = pooler.get_operation() == Operation::Average;
    let diagonal_offset = usize::from(is_average && pooler.get_moment().is_normalised());
    let compute_entry = |(i, j): (usize, usize)| {
        let products = p[i].iter().zip(&p[j]).map(|(a, b)| a * b);
        let pooled = if is_average { products.sum::<f64>() / pixel_count } else { products.fold(f64::MIN, f64::max) };
        (pooled * if i == j { 1.0 } else { 2f64.sqrt() }) as f32
    };
    (0..p.len()).flat_map(|i| (i + diagonal_offset..p.len()).map(move |j| (i, j))).map(compute_entry).collect()
}

#[test]
fn matrices_are_symmetric() {
    check_poolers(list_mapped_poolers(), laws::check_symmetry);
}

#[test]
fn output_is_invariant_to_pixel_order() {
    check_poolers(list_mapped_poolers(), |pooler, maps| laws::check_pixel_order_invariance(pooler, maps));
}

#[test]
fn matrices_are_equivariant_to_channel_permutation() {
    check_poolers(list_mapped_poolers(), laws::check_channel_permutation_equivariance);
}

#[test]
fn averages_are_positive_semi_definite() {
    check_poolers(
        Moment::ALL.map(|moment| SecondOrder::new(moment, Operation::Average)),
        laws::check_positive_semi_definiteness,
    );
}

#[test]
fn max_is_at_least_average() {
    check_poolers(Moment::ALL.map(|moment| SecondOrder::new(moment, Operation::Max)), |max, maps| {
        let average = pool_to_matrix(&SecondOrder::new(max.get_moment(), Operation::Average), maps)?;
        prop_assert!(pool_to_matrix(max, maps)?.iter().zip(average).all(|(&max, average)| max >= average - 1e-5));
        Ok(())
    });
}

#[test]
fn covm_equals_2avep_minus_mean_outer_product() {
    check_poolers([TwoAveP.into()], |raw, maps| {
        let n = maps.channels();
        let mean: Vec<f32> = maps.view().planes().map(|plane| plane.iter().sum::<f32>() / plane.len() as f32).collect();
        let expected: Vec<f32> =
            pool_to_matrix(raw, maps)?.iter().enumerate().map(|(i, raw)| raw - mean[i / n] * mean[i % n]).collect();
        check_close(&pool_to_vector(&raw.clone().with_means(), maps)?[n * (n + 1) / 2..], &mean)?;
        check_close(&pool_to_matrix(&CovM.into(), maps)?, &expected)
    });
}

#[test]
fn central_moments_are_shift_invariant() {
    check_poolers(
        list_mapped_poolers().into_iter().filter(|pooler| pooler.get_moment().is_central()),
        |pooler, maps| laws::check_shift_invariance(pooler, maps),
    );
}

#[test]
fn standmap_lies_between_minus_one_and_one() {
    check_poolers([TwoStandmap.into()], |pooler, maps| {
        prop_assert!(pool_to_matrix(pooler, maps)?.iter().all(|entry| entry.abs() <= 1.0));
        Ok(())
    });
}

#[test]
fn normalised_moments_are_invariant_to_positive_gains() {
    let normalised = list_mapped_poolers().into_iter().filter(|pooler| pooler.get_moment().is_normalised());
    check_poolers(normalised, |pooler, maps| laws::check_positive_gain_invariance(pooler, maps));
}

#[test]
fn exp_inverts_log_and_square_inverts_sqrt() {
    check_poolers([CovM.into(), TwoAveP.into()], |pooler, maps| {
        let n = maps.channels();
        let compute_mapped =
            |mapping| Ok::<_, Error>(DMatrix::from_vec(n, n, pool_to_matrix(&pooler.clone().then(mapping)?, maps)?));
        let original = DMatrix::from_vec(n, n, pool_to_matrix(pooler, maps)?);
        let regularised = &original + DMatrix::identity(n, n) * 0.01;
        check_close(
            compute_mapped(Mapping::Log { ridge: 0.01, floor: 1e-6 })?.exp().as_slice(),
            regularised.as_slice(),
        )?;
        check_close(compute_mapped(Mapping::Sqrt)?.pow(2).as_slice(), original.as_slice())
    });
}

#[test]
fn power_and_l2_act_on_the_matrix_entries() {
    check_poolers(list_base_poolers(), |pooler, maps| {
        [0.3, 0.5, 0.75].into_iter().try_for_each(|power| {
            let powered: Vec<f32> =
                pool_to_matrix(pooler, maps)?.iter().map(|entry| entry.abs().powf(power).copysign(*entry)).collect();
            let norm = powered.iter().map(|entry| entry * entry).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            let expected: Vec<f32> = powered.iter().map(|entry| entry / norm).collect();
            check_close(
                &pool_to_matrix(&pooler.clone().then(Mapping::Power(power))?.then(Mapping::L2)?, maps)?,
                &expected,
            )
        })
    });
}

#[test]
fn all_true_mask_equals_no_mask() {
    check_poolers(list_mapped_poolers(), |pooler, maps| laws::check_all_true_mask_invariance(pooler, maps));
}

#[test]
fn blocks_are_independent() {
    let with_means = list_base_poolers().into_iter().map(SecondOrder::with_means);
    check_poolers(list_mapped_poolers().into_iter().chain(with_means), |pooler, maps| {
        laws::check_block_independence(pooler, maps)
    });
}

#[test]
fn finite_input_gives_finite_output_or_an_overflow_error() {
    let mappings = [Mapping::LOG, Mapping::Sqrt, Mapping::Power(0.5), Mapping::L2];
    let poolers: Vec<_> = list_base_poolers()
        .iter()
        .flat_map(|pooler| mappings.map(|mapping| pooler.clone().then(mapping)))
        .flatten()
        .chain(list_base_poolers())
        .collect();
    laws::check_property(laws::generate_extreme_maps(), |maps| {
        poolers.iter().try_for_each(|pooler| laws::check_finite_output_or_overflow(pooler, &maps))
    });
}

#[test]
fn every_instruction_set_matches_f64_reference() {
    check_poolers(list_base_poolers(), |pooler, maps| {
        laws::check_instruction_set_agreement(pooler, maps, &compute_reference(pooler, maps))
    });
}

#[test]
fn sequence_matches_concatenated_frames() {
    check_poolers(list_mapped_poolers(), |pooler, maps| {
        let ([frames, width], scratch) = (maps.size(), &mut Scratch::default());
        let regions = [Region { frames: Some(frames / 2..frames), ..Region::whole([1, width]) }];
        let (mut sequence, mut out) = (Sequence::new(pooler), vec![0.0; pooler.output_len(maps.channels())]);
        for (pass, t) in (0..Sequence::pass_count(pooler)).flat_map(|pass| (0..frames).map(move |t| (pass, t))) {
            let frame = Maps::from_fn(maps.channels(), 1, width, |c, _, x| maps.view().get_plane(c)[t * width + x]);
            sequence.add_frame(pass, t, frame.view(), &regions, scratch)?;
        }
        sequence.write_vectors(0.0, scratch, &mut out)?;
        check_close(&out, &pooler.pool(maps.view(), &[Region::new(frames / 2..frames, 0..width)])?)
    });
}

#[test]
fn pooling_512_channels_matches_f64_reference() {
    let maps = Maps::from_fn(512, 3, 190, |c, y, x| ((c * 31 + y * 7 + x * x * (c % 5 + 1)) % 64) as f32 / 32.0);
    for pooler in [TwoStandmap.into(), TwoMaxP.into()] {
        laws::check_instruction_set_agreement(&pooler, &maps, &compute_reference(&pooler, &maps)).unwrap();
    }
}

#[test]
fn log_of_rank_deficient_covariance_uses_eigenvalue_floor() {
    let log =
        SecondOrder::from(CovM).then(Mapping::LOG).unwrap().pool_points(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3).unwrap();
    // The covariance is 2.25 in every entry: eigenvalue 6.75 along (1, 1, 1), and 0 (floored to 1e-6) twice.
    let off_diagonal = (6.75f32.ln() - 1e-6f32.ln()) / 3.0;
    let (diagonal, weighted) = (1e-6f32.ln() + off_diagonal, off_diagonal * std::f32::consts::SQRT_2);
    check_close(&log, &[diagonal, weighted, weighted, diagonal, weighted, diagonal]).unwrap();
}

#[test]
fn constant_channel_has_zero_correlation() {
    let maps = Maps::new(vec![1.0, 2.0, 3.0, 4.0, 5.0, 5.0, 5.0, 5.0], 2, 1, 4).unwrap();
    assert_eq!(pool_to_vector(&TwoStandmap, &maps).unwrap(), [0.0]);
}

#[test]
fn covariance_is_accurate_under_large_offset() {
    let maps = Maps::from_fn(4, 40, 40, |c, y, x| 1e4 + 0.1 * (((c + 1) * (y * 40 + x)).pow(2) as f32).sin());
    let (actual, expected) = (pool_to_vector(&CovM, &maps).unwrap(), compute_reference(&CovM.into(), &maps));
    assert!(expected[0] > 1e-3 && actual.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-9));
    laws::check_positive_semi_definiteness(&CovM.into(), &maps).unwrap();
}

#[test]
fn invalid_input_is_rejected() {
    for (pooler, pixel_count) in
        list_base_poolers().into_iter().flat_map(|pooler| [(pooler.clone(), 9), (pooler, 2000)])
    {
        let maps = Maps::from_fn(2, 1, pixel_count, |c, _, x| if (c, x) == (1, 3) { f32::NAN } else { 1.0 });
        assert!(pool_to_vector(&pooler, &maps).unwrap_err().to_string().contains("NaN"));
        let blocks = Blocks::Grid([1, pixel_count.min(50)]).regions(maps.size()).unwrap();
        assert!(pooler.pool(maps.view(), &blocks).unwrap_err().to_string().contains("NaN"));
        assert!(pooler.pool(maps.view(), &[Region::new(0..2, 0..1)]).is_err());
    }
    assert_eq!(SecondOrder::from(TwoMaxP).then(Mapping::Sqrt), Err(Error::Indefinite));
}
