//! Output files: their validation before any work, and atomic writing.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use pcanet_data::Item;
use pcanet_data::file_kind::FileKind;

#[derive(Clone, Copy, PartialEq)]
pub enum OutputKind {
    Model,
    Image,
    /// A table, an array or a report.
    Data,
}

/// The canonical paths of a command's outputs that already exist.
#[derive(Default)]
pub struct Outputs(Vec<PathBuf>);

impl Outputs {
    /// Fails if an output cannot be written, if two are the same file, or if one would replace a model or an image
    /// with another kind of file.
    pub fn new<'a>(kind: OutputKind, paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let mut targets = Vec::new();
        for path in paths {
            let Some(target) = pcanet::check_output_path(path)? else { continue };
            ensure!(!targets.contains(&target), "two outputs are the same file, {}; name another", path.display());
            let (is_model, is_image) =
                (pcanet::Model::is_model_file(&target), target.is_file() && FileKind::from_path(&target).is_image());
            ensure!(!is_model || kind == OutputKind::Model, "{} is a model; write to another file", path.display());
            ensure!(!is_image || kind == OutputKind::Image, "{} is an image; write to another file", path.display());
            targets.push(target);
        }
        targets.retain(|target| target.exists());
        Ok(Self(targets))
    }

    /// Fails if an output is one of `inputs`, under any name.
    pub fn check_inputs(&self, inputs: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        for input in inputs.into_iter().take_while(|_| !self.0.is_empty()) {
            // Comparing opens the file, which would block on a pipe.
            let input = input.as_ref();
            let is_output =
                input.is_file() && self.0.iter().any(|output| same_file::is_same_file(input, output).unwrap_or(false));
            ensure!(!is_output, "{} is an input of this command; write to another file", input.display());
        }
        Ok(())
    }

    /// Fails if an output is a file of `item`.
    pub fn check_item(&self, item: &Item) -> Result<()> {
        if self.0.is_empty() { Ok(()) } else { self.check_inputs(item.list_files()) }
    }
}

/// Writes a file atomically. `write_content` receives a function that appends bytes.
pub fn write_file(
    path: &Path,
    write_content: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
) -> Result<()> {
    pcanet::write_atomically(path, |file| {
        write_content(&mut |bytes| file.write_all(bytes).map_err(|error| anyhow!("{}: {error}", path.display())))
    })
}
