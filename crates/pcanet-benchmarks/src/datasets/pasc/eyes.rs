//! PaSC's files of detected eyes, whose columns are not publicly documented.

use std::collections::HashMap;
use std::path::Path;

use crate::datasets::layout::Layout;
use crate::datasets::tree::{self, to_stem_key};
use pcanet_data::file_kind::{get_extension, get_lowercase_name};
use pcanet_data::{Error, text};

/// The eyes of each image, by its key; `None` where detection failed.
pub(super) type Eyes = HashMap<String, Option<[[f32; 2]; 2]>>;

/// Fills in the eyes of the images that are already keys of `eyes`.
pub(super) fn read_eyes(directory: &Path, layout: &Layout, eyes: &mut Eyes) -> Result<(), Error> {
    let files = match &layout.eye_files {
        Some(files) => files.iter().map(|file| directory.join(file)).collect(),
        None => tree::find_files(directory, |path| get_extension(path) == "csv")?,
    };
    for file in files {
        let is_eye_file = layout.eye_files.is_some() || get_lowercase_name(&file).contains("eye");
        let mut parsed_eyes = Vec::new();
        match read_file(&file, layout, eyes, &mut parsed_eyes) {
            Ok(()) => eyes.extend(parsed_eyes),
            // Ignore a file without a valid first record: it holds other metadata.
            Err(_) if !is_eye_file && parsed_eyes.is_empty() => {}
            Err(error) => return Err(error),
        }
    }
    if eyes.values().all(Option::is_none) {
        return Err(Error::from_problem(
            directory,
            "no eye coordinates found; set `eye_files` and `eye_columns` in layout.toml",
        ));
    }
    Ok(())
}

fn read_file(
    path: &Path,
    layout: &Layout,
    requested: &Eyes,
    parsed_eyes: &mut Vec<(String, Option<[[f32; 2]; 2]>)>,
) -> Result<(), Error> {
    let configured_columns = layout.eye_columns.map(|columns| columns.map(|column| column.get() - 1));
    for (line_number, line) in text::enumerate_lines(&text::read_text(path)?) {
        let cells: Vec<&str> = match line.contains(',') {
            true => line.split(',').map(|cell| cell.trim().trim_matches('"')).collect(),
            false => line.split_whitespace().collect(),
        };
        // This also skips the header.
        let image = cells.get(configured_columns.map_or(0, |columns| columns[0])).map(|cell| to_stem_key(cell));
        let Some(image) = image.filter(|image| requested.contains_key(image)) else { continue };
        let make_error = || {
            let problem = "no eye coordinates where expected; correct the line, or set `eye_columns` in layout.toml";
            Error::from_line_problem(path, line_number, problem)
        };
        let columns = match (configured_columns, cells.len()) {
            (Some([_, columns @ ..]), _) => columns,
            (None, 5) => [1, 2, 3, 4],
            (None, 10) => [6, 7, 8, 9],
            _ => return Err(make_error()),
        };
        let values: Vec<&str> =
            columns.iter().map(|&column| cells.get(column).copied()).collect::<Option<_>>().ok_or_else(make_error)?;
        let is_blank = |cell: &&str| cell.is_empty() || cell.eq_ignore_ascii_case("nan") || *cell == "NA";
        let eyes = if values.iter().any(is_blank) {
            None
        } else {
            layout.convert_eyes(text::parse_numbers(values).ok_or_else(make_error)?)
        };
        parsed_eyes.push((image, eyes));
    }
    Ok(())
}
