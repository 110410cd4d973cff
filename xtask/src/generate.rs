use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use pcanet::Maps;
use pcanet_benchmarks::synthetic::{
    CasPealSize, PascSize, UnbcSize, get_unbc_pspi, write_cas_peal, write_pasc, write_unbc,
};

/// Write a full-size synthetic version of a licensed set, to measure time and memory; its accuracy is not meaningful
#[derive(Args)]
pub struct Generate {
    dataset: LicensedDataset,
    /// The output directory
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum LicensedDataset {
    CasPealR1,
    Pasc,
    UnbcMcmaster,
}

impl Generate {
    pub fn run(self) -> Result<()> {
        let directory = self.data.join(self.dataset.to_possible_value().unwrap_or_default().get_name());
        ensure!(
            !directory.exists(),
            "{} exists already, and may be the real set; choose another directory",
            directory.display()
        );
        let items = pcanet_benchmarks::datasets::load_orl(&crate::paths::get_root().join("datasets/orl-13"))?;
        let faces = items
            .iter()
            .map(|item| Ok(item.frames()?.collect::<Result<Vec<_>, _>>()?.remove(0)))
            .collect::<Result<Vec<Maps>>>()?;
        // A subject is a blend of two bundled faces. Noise makes every image distinct, and brow darkness encodes the PSPI score.
        let render_face = |person: usize, variant: usize| {
            let (first, second) = (&faces[person % 13 * 10 + variant % 10], &faces[person / 13 % faces.len()]);
            let (mut rng, pspi_score) =
                (fastrand::Rng::with_seed((person << 20 | variant) as u64), get_unbc_pspi(variant) as f32);
            Maps::from_fn(1, 112, 92, |_, y, x| {
                let brow_gain = if (38..44).contains(&y) { 1.0 - pspi_score / 10.0 } else { 1.0 };
                brow_gain * (0.6 * first.data()[y * 92 + x] + 0.35 * second.data()[y * 92 + x]) + 0.05 * rng.f32()
            })
        };
        match self.dataset {
            LicensedDataset::CasPealR1 => write_cas_peal(&directory, CasPealSize::FULL, &render_face)?,
            LicensedDataset::Pasc => write_pasc(&directory, PascSize::FULL, &render_face)?,
            LicensedDataset::UnbcMcmaster => write_unbc(&directory, UnbcSize::FULL, &render_face)?,
        }
        Ok(())
    }
}
