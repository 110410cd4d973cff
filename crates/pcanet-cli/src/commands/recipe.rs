use std::io::Write;

use anyhow::Result;
use clap::Args;
use pcanet::Recipe;

/// List the recipes, or print one as commented TOML
#[derive(Args)]
#[command(
    after_help = "Example:\n  pcanet recipe pcanet2 > mine.toml && pcanet fit photos/ --recipe mine.toml -o photos.model"
)]
pub struct ShowRecipe {
    /// A recipe's name or file
    name: Option<String>,
}

impl ShowRecipe {
    pub fn execute_command(self) -> Result<()> {
        let text = match self.name {
            Some(name) => Recipe::from_name_or_path(&name)?.to_commented_toml(),
            None => Recipe::list_names().map(|(name, summary)| format!("{name:14}{summary}\n")).collect(),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}
