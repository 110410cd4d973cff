use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use indicatif::{ProgressBar, ProgressStyle};

/// Download open benchmark datasets from their authors, then verify and unpack them
#[derive(Args)]
pub struct Fetch {
    /// orl, yale-b, kth-tips, breast-mnist, lfwcrop, fg-net or fashion-mnist
    #[arg(required = true, value_name = "DATASET")]
    names: Vec<String>,
    /// The output directory
    #[arg(long, default_value = "data", value_name = "DIR")]
    data: PathBuf,
}

impl Fetch {
    pub fn fetch_datasets(self) -> Result<()> {
        for name in &self.names {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes}/{total_bytes}, {eta} left")?;
            let bar = ProgressBar::no_length().with_style(style).with_message(name.clone());
            let result = pcanet_benchmarks::fetch_dataset(name, &self.data, &|received_bytes, total_bytes| {
                bar.set_length(total_bytes.unwrap_or(received_bytes));
                bar.set_position(received_bytes);
            });
            bar.finish_and_clear();
            let credit = pcanet_benchmarks::datasets::find_info(name).map_or("", |info| info.credit);
            eprintln!("{name} is in {}. {credit}", result?.display());
        }
        Ok(())
    }
}
