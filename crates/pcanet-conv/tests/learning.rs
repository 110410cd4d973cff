//! Filters against a direct eigendecomposition of the patches.

use nalgebra::DMatrix;
use pcanet_conv::{Network, Scratch, Stage};
use pcanet_linalg::{Maps, MapsRef, Padding};

const STAGES: [Stage; 3] =
    [Stage { size: 5, filters: 4 }, Stage { size: 3, filters: 3 }, Stage { size: 3, filters: 2 }];

fn generate_images(channels: usize) -> Vec<Maps> {
    let mut rng = fastrand::Rng::with_seed(7);
    let evaluate_sinusoid =
        |c: usize, y: usize, x: usize| ((x * (c + 2)) as f32 / 5.0).sin() + (y as f32 / 3.0 + x as f32 / 7.0).cos();
    (0..4).map(|i| Maps::from_fn(channels, 14 + i, 23 - i, |c, y, x| evaluate_sinusoid(c, y, x) + rng.f32())).collect()
}

fn assert_leading_eigenvectors(weights: &[f32], inputs: &[MapsRef<'_>], k: usize) {
    let mut patches: Vec<f64> = Vec::new();
    for input in inputs {
        let [height, width] = input.size();
        for patch_offset in (0..=height - k).flat_map(|y| (0..=width - k).map(move |x| y * width + x)) {
            for plane in input.planes() {
                let patch = (0..k * k).map(|i| f64::from(plane[patch_offset + i / k * width + i % k]));
                let mean = patch.clone().sum::<f64>() / (k * k) as f64;
                patches.extend(patch.map(|value| value - mean));
            }
        }
    }
    let patch_len = inputs[0].channels() * k * k;
    let patches = DMatrix::from_vec(patch_len, patches.len() / patch_len, patches);
    let vectors = (&patches * patches.transpose()).svd(true, false).u.unwrap();
    for (filter, expected) in weights.chunks(patch_len).zip(vectors.column_iter()) {
        let sign = expected[expected.iamax()].signum();
        assert!(filter.iter().zip(&expected).all(|(&a, b)| (f64::from(a) - sign * b).abs() < 3e-6));
    }
}

#[test]
fn filters_are_leading_eigenvectors_of_stage_input() {
    for (channels, rectify) in [(1, false), (3, false), (1, true)] {
        let images = generate_images(channels);
        let views: Vec<_> = images.iter().map(Maps::view).collect();
        let network = Network::new(Padding::Reflect, rectify).learn(&STAGES, &views).unwrap();
        assert_leading_eigenvectors(network.get_banks()[0].get_weights(), &views, 5);
        for stage in 1..3 {
            let groups = views
                .iter()
                .flat_map(|&image| network.groups(image).unwrap().into_iter().zip(Network::list_group_stages(&STAGES)));
            let mut groups: Vec<Maps> =
                groups.filter(|(_, group_stage)| group_stage + 1 == stage).map(|(maps, _)| maps).collect();
            groups.iter_mut().flat_map(Maps::data_mut).filter(|_| rectify).for_each(|value| *value = value.abs());
            let inputs: Vec<_> = groups
                .iter()
                .flat_map(|maps| (0..maps.channels()).map(|c| maps.view().slice_channels(c..c + 1)))
                .collect();
            assert_leading_eigenvectors(network.get_banks()[stage].get_weights(), &inputs, 3);
        }
    }
}

#[test]
fn merged_statistics_equal_single_pass_statistics() {
    let network = Network::new(Padding::Zeros, false);
    let accumulate_images = |images: &[Maps]| {
        let mut statistics = network.create_statistics(STAGES[0], 1).unwrap();
        images.iter().for_each(|image| {
            network.accumulate_statistics(image.view(), &mut statistics, &Scratch::default()).unwrap()
        });
        statistics
    };
    let images = generate_images(1);
    let mut merged = accumulate_images(&images[..1]);
    merged.merge(&accumulate_images(&images[1..])).unwrap();
    assert!(
        merged.get_sums().iter().zip(accumulate_images(&images).get_sums()).all(|(a, b)| (a - b).abs() <= 1e-12 * b)
    );
}

#[test]
fn constant_images_give_zero_mean_filters() {
    let constant = Maps::from_fn(1, 9, 9, |_, _, _| 0.7);
    let network =
        Network::new(Padding::Reflect, false).learn(&[Stage { size: 3, filters: 8 }], &[constant.view()]).unwrap();
    assert!(network.get_banks()[0].get_weights().chunks(9).all(|filter| filter.iter().sum::<f32>().abs() < 1e-6));
}

#[test]
fn invalid_stage_errors_name_setting_and_limit() {
    let images = generate_images(1);
    let get_message = |size, filters| {
        Network::new(Padding::Zeros, false)
            .learn(&[Stage { size, filters }], &[images[0].view()])
            .unwrap_err()
            .to_string()
    };
    assert!(get_message(3, 10).contains("filters = 10") && get_message(3, 10).contains("1 to 8"));
    assert!(get_message(4, 2).contains("filter_size = 4"));
    assert!(get_message(15, 2).contains("14 x 23 image is smaller than the 15 x 15 filter"));
}
