//! The flags that select and change a recipe.

use clap::Args;
use pcanet::Recipe;

use crate::outputs::Outputs;

#[derive(Args)]
#[command(next_help_heading = "Method")]
pub struct RecipeArguments {
    /// A recipe's name (see `pcanet recipe`) or TOML file
    #[arg(long, default_value = "auto", value_name = "NAME|FILE")]
    recipe: String,
    /// Change one setting, such as grid=4; under `auto`, pin it. Can be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<String>,
    /// With two classes, the minimum recall of the positive one, such as 0.95
    #[arg(long, value_name = "FRACTION")]
    min_recall: Option<f64>,
    /// The class that --min-recall applies to [default: the rarer one]
    #[arg(long, value_name = "CLASS", requires = "min_recall")]
    positive: Option<String>,
    /// The seed of the splits
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

impl RecipeArguments {
    pub fn build_recipe(&self, outputs: &Outputs) -> anyhow::Result<Recipe> {
        outputs.check_inputs(Recipe::named(&self.recipe).is_err().then_some(&self.recipe))?;
        let recall_settings = [
            self.min_recall.map(|recall| format!("min_recall={recall}")),
            self.positive.as_ref().map(|class| format!("positive={class}")),
        ];
        let recipe = Recipe::from_name_or_path(&self.recipe)?.with_all(&self.settings)?;
        Ok(recipe.with_all(recall_settings.into_iter().flatten())?)
    }
}
