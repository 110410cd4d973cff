//! Runs a custom pooler after PCANet's filters: `cargo run --release --example own_pooler`.

use pcanet::{Answers, Maps, MapsRef, Model, Pooler, Progress, Recipe, Training};

/// Each channel's mean magnitude.
#[derive(Debug)]
struct MeanMagnitude;

impl Pooler for MeanMagnitude {
    fn output_len(&self, channels: usize) -> usize {
        channels
    }

    fn pool_block(
        &self,
        block: MapsRef<'_>,
        _flat_threshold: f32,
        output: &mut [f32],
    ) -> Result<(), pcanet_pool::Error> {
        for (output, plane) in output.iter_mut().zip(block.planes()) {
            *output = plane.iter().map(|value| value.abs()).sum::<f32>() / plane.len().max(1) as f32;
        }
        Ok(())
    }
}

fn main() -> Result<(), pcanet::Error> {
    let generate_waves =
        |period: f32| Maps::from_fn(1, 48, 48, |_, y, x| 0.5 + 0.5 * ((x + y / 2) as f32 / period).sin());
    let images: Vec<Maps> = [0.7, 0.8, 2.0, 2.4].map(generate_waves).into();
    let labels = ["fine", "fine", "coarse", "coarse"].map(String::from);

    let mut recipe = Recipe::named("pcanet2")?.with_all(["filters=4", "grid=2"])?;
    recipe.branches[0].pool_with(MeanMagnitude);
    let model = Model::fit(&recipe, &Training::new(&images, Answers::Classes(&labels)))?;

    let prediction = &model.predict(&vec![generate_waves(2.2)], Progress::default())?[0];
    println!("{} features, predicted class: {}", model.extractor().width(), model.classes()[prediction.class]);
    Ok(())
}
