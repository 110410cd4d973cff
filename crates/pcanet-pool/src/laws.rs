//! Proptest strategies and property checks for poolers. Requires the feature `laws`.
//!
//! ```
//! use pcanet_pool::{TwoStandmap, laws};
//!
//! laws::check_property(laws::generate_maps(), |maps| laws::check_pixel_order_invariance(&TwoStandmap, &maps));
//! laws::check_property(laws::generate_extreme_maps(), |maps| {
//!     laws::check_finite_output_or_overflow(&TwoStandmap, &maps)
//! });
//! ```

use pcanet_linalg::compute_symmetric_eigen;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};

use crate::{Blocks, Error, Isa, Maps, Pooler, Region, Scratch, SecondOrder};

/// Checks `property` on 48 seeded cases.
///
/// # Panics
/// With the smallest failing case.
pub fn check_property<S: Strategy>(strategy: S, property: impl Fn(S::Value) -> TestCaseResult) {
    let config = Config {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    if let Err(failure) = TestRunner::new(config).run(&strategy, property) {
        panic!("{failure}");
    }
}

fn generate_maps_from(value: BoxedStrategy<f32>) -> impl Strategy<Value = Maps> {
    (1..14usize, 1..20usize, prop_oneof![4 => 1..20usize, 1 => 30..45usize]).prop_flat_map(
        move |(channels, height, width)| {
            prop::collection::vec(value.clone(), channels * height * width).prop_map(move |values| {
                Maps::from_fn(channels, height, width, |c, y, x| values[(c * height + y) * width + x])
            })
        },
    )
}

/// Maps of 1 to 13 channels and 1 to 836 pixels, with non-zero means. The third channel is constant, and
/// the fourth negative.
///
/// Values are multiples of 1/64, so that adding an integer to them is exact.
pub fn generate_maps() -> impl Strategy<Value = Maps> {
    generate_maps_from((-128..192).prop_map(|steps| steps as f32 / 64.0).boxed()).prop_map(|mut maps| {
        if maps.channels() > 2 {
            maps.get_plane_mut(2).fill(0.75);
        }
        if maps.channels() > 3 {
            maps.get_plane_mut(3).iter_mut().for_each(|value| *value -= 4.0);
        }
        maps
    })
}

/// Maps of finite values of any magnitude, from subnormal to the largest.
pub fn generate_extreme_maps() -> impl Strategy<Value = Maps> {
    (-45..39).prop_flat_map(|exponent| {
        generate_maps_from((-3.4f64..3.4).prop_map(move |value| (value * 10f64.powi(exponent)) as f32).boxed())
    })
}

/// A pooler's vector for all of `maps`.
pub fn pool_to_vector(pooler: &dyn Pooler, maps: &Maps) -> Result<Vec<f32>, Error> {
    pooler.pool(maps.view(), &[Region::whole(maps.size())])
}

/// A pooler's matrix for all of `maps`.
pub fn pool_to_matrix(pooler: &SecondOrder, maps: &Maps) -> Result<Vec<f32>, Error> {
    pooler.matrices(maps.view(), &[Region::whole(maps.size())])
}

/// Checks that the absolute error is at most `2e-5 * max(1, max |expected|)`.
pub fn check_close(actual: &[f32], expected: &[f32]) -> TestCaseResult {
    prop_assert_eq!(actual.len(), expected.len());
    let tolerance = 2e-5 * pcanet_linalg::compute_max_abs(expected).max(1.0);
    for (index, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        prop_assert!((actual - expected).abs() <= tolerance, "value {index} is {actual}, not {expected}");
    }
    Ok(())
}

/// The maps with `function(channel, value)` applied to each value.
pub fn map_values(maps: &Maps, function: impl Fn(usize, f32) -> f32) -> Maps {
    let [height, width] = maps.size();
    Maps::from_fn(maps.channels(), height, width, |c, y, x| function(c, maps.view().get_plane(c)[y * width + x]))
}

/// The output is invariant to pixel permutations.
pub fn check_pixel_order_invariance(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    let pixel_count = maps.view().pixel_count();
    // A prime step larger than the pixel count visits every pixel once.
    let shuffled = Maps::from_fn(maps.channels(), 1, pixel_count, |c, _, x| {
        maps.view().get_plane(c)[(x * 1_000_003 + 5) % pixel_count]
    });
    check_close(&pool_to_vector(pooler, &shuffled)?, &pool_to_vector(pooler, maps)?)
}

/// An all-true mask gives the same output as no mask.
pub fn check_all_true_mask_invariance(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    let mask = vec![true; maps.view().pixel_count()];
    check_close(
        &pooler.pool(maps.view(), &[Region::whole(maps.size()).with_mask(&mask)])?,
        &pool_to_vector(pooler, maps)?,
    )
}

fn build_fine_grid(maps: &Maps) -> Result<Vec<Region<'static>>, Error> {
    Ok(Blocks::Grid(maps.size().map(|side| side.min(5))).regions(maps.size())?)
}

/// A block's vector does not depend on which other blocks are pooled with it.
pub fn check_block_independence(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    let blocks = build_fine_grid(maps)?;
    let per_block_vectors: Result<Vec<_>, _> = blocks.chunks(1).map(|block| pooler.pool(maps.view(), block)).collect();
    check_close(&pooler.pool(maps.view(), &blocks)?, &per_block_vectors?.concat())
}

/// Finite input gives finite output, or [`Error::Overflow`] if a magnitude exceeds `1e15`.
pub fn check_finite_output_or_overflow(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    for result in [pool_to_vector(pooler, maps), pooler.pool(maps.view(), &build_fine_grid(maps)?)] {
        match result {
            Ok(vector) => prop_assert!(vector.iter().all(|value| value.is_finite())),
            Err(error) => {
                prop_assert!(error == Error::Overflow && pcanet_linalg::compute_max_abs(maps.data()) > 1e15, "{error}")
            }
        }
    }
    Ok(())
}

/// The output is invariant to a per-channel offset. Holds for central moments.
pub fn check_shift_invariance(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    check_close(
        &pool_to_vector(pooler, &map_values(maps, |c, value| value + 1000.0 * (c as f32 - 3.0)))?,
        &pool_to_vector(pooler, maps)?,
    )
}

/// The output is invariant to a positive per-channel gain. Holds for normalised moments outside the dead zone.
pub fn check_positive_gain_invariance(pooler: &dyn Pooler, maps: &Maps) -> TestCaseResult {
    check_close(
        &pool_to_vector(pooler, &map_values(maps, |c, value| value * 3f32.powi(c as i32 - 6)))?,
        &pool_to_vector(pooler, maps)?,
    )
}

/// Every supported instruction set gives `expected`.
pub fn check_instruction_set_agreement(pooler: &dyn Pooler, maps: &Maps, expected: &[f32]) -> TestCaseResult {
    Isa::list_available().into_iter().try_for_each(|isa| {
        let mut out = vec![f32::NAN; pooler.output_len(maps.channels())];
        pooler.pool_into(maps.view(), &[Region::whole(maps.size())], 0.0, &mut Scratch::new(isa), &mut out)?;
        check_close(&out, expected)
    })
}

/// The matrix equals its transpose.
pub fn check_symmetry(pooler: &SecondOrder, maps: &Maps) -> TestCaseResult {
    let (matrix, n) = (pool_to_matrix(pooler, maps)?, maps.channels());
    prop_assert!((0..n * n).all(|index| matrix[index] == matrix[index % n * n + index / n]));
    Ok(())
}

/// Permuting the channels applies the same permutation to the matrix's rows and columns.
pub fn check_channel_permutation_equivariance(pooler: &SecondOrder, maps: &Maps) -> TestCaseResult {
    let (n, [height, width], original) = (maps.channels(), maps.size(), pool_to_matrix(pooler, maps)?);
    let get_source_channel = |channel: usize| (channel * 8191 + 1) % n;
    let permuted =
        Maps::from_fn(n, height, width, |c, y, x| maps.view().get_plane(get_source_channel(c))[y * width + x]);
    let expected: Vec<f32> =
        (0..n * n).map(|index| original[get_source_channel(index / n) * n + get_source_channel(index % n)]).collect();
    check_close(&pool_to_matrix(pooler, &permuted)?, &expected)
}

/// No eigenvalue is negative beyond rounding. Holds for averages.
pub fn check_positive_semi_definiteness(pooler: &SecondOrder, maps: &Maps) -> TestCaseResult {
    let matrix: Vec<f64> = pool_to_matrix(pooler, maps)?.into_iter().map(f64::from).collect();
    let values = compute_symmetric_eigen(&matrix, maps.channels())?.values;
    prop_assert!(values.iter().all(|&value| value >= -1e-5 * values[0]), "{values:?}");
    Ok(())
}
