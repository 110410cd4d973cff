//! The recipe `auto`.

mod common;

use common::*;
use pcanet::{Answers, Maps, Model, Progress, Training};

#[test]
fn chosen_recipe_keeps_pins_and_reproduces_the_model() {
    let (data, probes) = (
        load_faces(|person, image_index| person < 4 && image_index < 5),
        load_faces(|person, image_index| person < 4 && image_index >= 5),
    );
    let model = fit_classifier("auto grid=3 size=56x46", &data);
    assert!(
        model.get_recipe().branches.iter().all(|branch| branch.grid == [3, 3])
            && model.get_recipe().prepare.size == Some([56, 46])
    );
    let refitted_model = Model::fit(
        &pcanet::Recipe::from_toml(&model.get_recipe().to_commented_toml()).unwrap(),
        &Training::new(&data.0, Answers::Classes(&data.1)),
    )
    .unwrap();
    assert_eq!(
        refitted_model.predict(&probes.0, Progress::default()).unwrap(),
        model.predict(&probes.0, Progress::default()).unwrap()
    );
    assert!(compute_accuracy(&model, &probes) >= 0.95);
}

#[test]
fn auto_uses_colour_and_position_at_any_bit_depth() {
    // Two colours of one brightness; and a dim mark on the left or on the right.
    let compute_tint = |i: usize, c: usize, _| [[0.587f32, -0.299, 0.0], [-0.587, 0.299, 0.0]][i % 2][c] * 0.1;
    let compute_mark = |i: usize, _, x: usize| if x / 4 == [1, 6][i % 2] { 0.3f32 } else { 0.0 };
    for (depth, signal) in [(1.0, &compute_tint as &dyn Fn(usize, usize, usize) -> f32), (1.0 / 256.0, &compute_mark)] {
        let generate_sample = |i: usize| {
            let noise = generate_noise(i as u64, 1, [32, 32]);
            (
                Maps::from_fn(3, 32, 32, |c, y, x| depth * (0.1 + 0.5 * noise.data()[y * 32 + x] + signal(i, c, x))),
                (i % 2).to_string(),
            )
        };
        assert!(
            compute_accuracy(
                &fit_classifier("auto", &(0..40).map(generate_sample).unzip()),
                &(40..100).map(generate_sample).unzip()
            ) > 0.95,
            "{depth}"
        );
    }
}

#[test]
fn auto_fits_tiny_sets_and_extreme_aspect_ratios() {
    for (size, count) in [([3, 3], 4), ([1, 40], 2), ([8, 8], 30), ([9, 300], 6), ([40, 40], 1)] {
        let data = (0..count).map(|i| (generate_noise(i, 1, size), (i % 2).to_string())).unzip();
        assert_eq!(fit_classifier("auto", &data).predict(&data.0, Progress::default()).unwrap().len(), count as usize);
    }
}
