use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use pcanet::{Model, Verification};
use pcanet_eval::Files;

use crate::data_arguments::read_single_item;

/// Decide whether two images show the same person or class
#[derive(Args)]
#[command(after_help = "\
For a model that needs eye points or masks, give each as a manifest of one row.

Example:
  pcanet verify faces.model passport.png visitor.jpg")]
pub struct Verify {
    /// A file from `pcanet fit`
    model: PathBuf,
    /// The first image or clip
    a: PathBuf,
    /// The second image or clip
    b: PathBuf,
}

impl Verify {
    pub fn execute_command(self) -> Result<()> {
        let (model, pair) = (Model::load(&self.model)?, [read_single_item(&self.a)?, read_single_item(&self.b)?]);
        pair.iter().try_for_each(|item| Files::check_item_kind(&model, item))?;
        let Verification { score, threshold, far, pair_count, is_same } = model.verify(&Files(&pair))?;
        let decision = if is_same { "same" } else { "different" };
        let rule = format!("for a false accept rate of at most 0.01; {far:.4} on {pair_count} impostor pairs");
        Ok(writeln!(std::io::stdout(), "score: {score:.5}\nthreshold: {threshold:.5} ({rule})\ndecision: {decision}")?)
    }
}
