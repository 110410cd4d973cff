use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use npyz::{AutoSerialize, WriteOptions, WriterBuilder};
use pcanet::{Features, Model};
use pcanet_eval::Files;

use crate::data_arguments::DataArguments;
use crate::outputs::{OutputKind, Outputs, write_file};
use crate::terminal::Terminal;

/// Write each sample's feature vector, before scaling and WPCA, as one float32 row in input order
#[derive(Args)]
#[command(after_help = "Example:\n  pcanet extract photos.model photos/ -o features.npy")]
pub struct Extract {
    /// A file from `pcanet fit`
    model: PathBuf,
    /// The NumPy file to write
    #[arg(long, short, value_name = "FILE.npy")]
    output: PathBuf,
    #[command(flatten)]
    data: DataArguments,
}

impl Extract {
    pub fn execute_command(self, terminal: &Terminal) -> Result<()> {
        let (model, outputs) = (Model::load(&self.model)?, Outputs::new(OutputKind::Data, [&self.output])?);
        outputs.check_inputs([&self.model])?;
        let (extractor, stream) = (model.extractor(), self.data.open_stream(Some(&model), &outputs, terminal)?);
        let (row_count, column_count) = (stream.sample_count, extractor.width());
        write_file(&self.output, |write_bytes| {
            let header = WriteOptions::new_header_only().dtype(f32::default_dtype());
            write_bytes(
                &header.shape(&[row_count as u64, column_count as u64]).writer(Vec::new()).write_header_only()?,
            )?;
            let mut rows = Vec::new();
            stream.for_each_batch(|items| {
                rows.resize(items.len() * column_count, 0.0);
                Features::new(extractor, &extractor.prepare_samples(&Files(items)), terminal.get_silent_progress())
                    .extract_into(&Vec::from_iter(0..items.len()), &mut rows)?;
                write_bytes(bytemuck::cast_slice(&rows))
            })
        })?;
        terminal
            .print_message(format_args!("Wrote {row_count} x {column_count} features to {}.", self.output.display()));
        Ok(())
    }
}
