//! Adds a feature source in one file and one registration: `cargo run --release --example own_source`.

use pcanet::source::{
    FeatureSource, GroupRequest, GroupSpec, GroupVisitor, SourceInput, SourceScratch, register_source,
};
use pcanet::{Answers, Error, Maps, Model, Progress, Recipe, Training};

/// One level of the Haar wavelet transform: four maps at half resolution.
#[derive(Debug, Clone, PartialEq)]
struct Haar;

impl FeatureSource for Haar {
    fn describe_groups(&self, input_size: [usize; 2]) -> Vec<GroupSpec> {
        vec![GroupSpec {
            stage: 1,
            channel_count: 4,
            size: input_size.map(|side| side / 2),
            stride: 2,
            receptive_radius: 1,
        }]
    }

    fn visit_groups(
        &self,
        input: SourceInput<'_>,
        _: GroupRequest<'_>,
        _: &SourceScratch,
        visitor: &GroupVisitor<'_>,
    ) -> Result<(), Error> {
        let (pixels, [height, width]) = (input.frame.grey.data(), input.frame.grey.size());
        let mut maps = Maps::from_fn(4, height / 2, width / 2, |band, y, x| {
            let get_term = |corner: usize| {
                let sign = if (band & corner).count_ones().is_multiple_of(2) { 0.5 } else { -0.5 };
                sign * pixels[(2 * y + corner / 2) * width + 2 * x + corner % 2]
            };
            (0..4).map(get_term).sum()
        });
        visitor(0, &mut maps)
    }
}

fn build_recipe() -> Result<Recipe, Error> {
    register_source("haar", |_, _| Ok(Box::new(Haar)));
    Recipe::named("pcanet2")?.with_all(["source=haar", "pooler=covm", "grid=2"])
}

fn main() -> Result<(), Error> {
    let generate_waves =
        |period: f32| Maps::from_fn(1, 48, 48, |_, y, x| 0.5 + 0.5 * ((x + y / 2) as f32 / period).sin());
    let images: Vec<Maps> = [0.7, 0.8, 2.0, 2.4].map(generate_waves).into();
    let labels = ["fine", "fine", "coarse", "coarse"].map(String::from);

    let model = Model::fit(&build_recipe()?, &Training::new(&images, Answers::Classes(&labels)))?;
    let prediction = &model.predict(&vec![generate_waves(2.2)], Progress::default())?[0];
    println!("predicted class: {}", model.classes()[prediction.class]);
    Ok(())
}

#[test]
fn haar_source_meets_the_contract() {
    pcanet::contract::check_source_contract(&build_recipe().unwrap());
}
