//! SMIC and CASME II.

use std::path::Path;

use super::layout::Layout;
use super::open_sets::make_clip_item;
use super::tree::{self, get_parent, get_parent_name};
use pcanet_data::file_kind::{get_extension, get_lowercase_name};
use pcanet_data::table::{HeaderQuery, Row, Table, normalise_column_name};
use pcanet_data::text::quote_text;
use pcanet_data::{Error, Item};

/// SMIC's cropped micro-expression clips, by default from the high-speed camera. The group is the person.
pub fn load_smic(directory: &Path) -> Result<Vec<Item>, Error> {
    let layout = Layout::read(directory)?;
    let root = tree::find_directory(directory, "SMIC_all_cropped").unwrap_or_else(|_| directory.into());
    let camera = tree::find_directory(&root, layout.camera.as_deref().unwrap_or("HS"))?;
    let mut items = Vec::new();
    for clip in tree::find_clip_directories(&camera)? {
        let kind = get_parent(get_parent(&clip));
        if get_lowercase_name(kind) == "micro" {
            items.push(make_clip_item(clip.clone(), get_parent_name(&clip).to_lowercase(), get_parent_name(kind)));
        }
    }
    if items.is_empty() { Err(tree::make_missing_error(&camera, "clips in `s<N>/micro/<class>`")) } else { Ok(items) }
}

/// The classes of the standard five-class task, which excludes sadness and fear.
const FIVE_CLASSES: [&str; 5] = ["disgust", "happiness", "others", "repression", "surprise"];

/// CASME II's cropped clips, by default those of the five-class task. The group is the person.
pub fn load_casme2(directory: &Path) -> Result<Vec<Item>, Error> {
    let layout = Layout::read(directory)?;
    let cropped = tree::find_directory(directory, "Cropped")?;
    let table = open_coding_sheet(directory, &layout)?;
    let [subject, clip, emotion] = find_coding_columns(&table.header).unwrap_or_default();
    let classes = layout.classes.unwrap_or_else(|| FIVE_CLASSES.map(String::from).into());
    let mut items = Vec::new();
    for row in table.read_rows()? {
        let row = row?;
        let make_error = |column, problem: &str| {
            table.make_error(&row, Some(column), format!("{} {problem}", quote_text(row.get_cell(column))))
        };
        let label = row.get_cell(emotion).to_lowercase();
        if !classes.iter().any(|class| class.eq_ignore_ascii_case(&label)) {
            if FIVE_CLASSES.contains(&label.as_str()) || matches!(label.as_str(), "sadness" | "fear") {
                continue;
            }
            return Err(make_error(
                emotion,
                "is not a known emotion; correct it, or list it in layout.toml's `classes`",
            ));
        }
        let subject_number: u8 =
            row.get_cell(subject).parse().map_err(|_| make_error(subject, "is not a subject; write its number"))?;
        let person = format!("sub{subject_number:02}");
        let directory = cropped.join(&person).join(row.get_cell(clip));
        if row.get_cell(clip).is_empty() || !directory.is_dir() {
            return Err(make_error(clip, &format!("has no directory in Cropped/{person}; unpack the whole set")));
        }
        items.push(make_clip_item(directory, label, person));
    }
    if items.is_empty() { Err(tree::make_missing_error(directory, "clips of the chosen classes")) } else { Ok(items) }
}

fn find_coding_columns(header: &Row) -> Option<[usize; 3]> {
    let find_column = |name| header.cells.iter().position(|cell| normalise_column_name(cell) == name);
    Some([find_column("subject")?, find_column("filename")?, find_column("estimatedemotion")?])
}

fn open_coding_sheet(directory: &Path, layout: &Layout) -> Result<Table, Error> {
    let query = HeaderQuery {
        score: &|row| usize::from(find_coding_columns(row).is_some()),
        description: "the columns `Subject`, `Filename` and `Estimated Emotion`",
        remedy: "name the coding sheet in layout.toml, as `coding`",
        sheet: None,
    };
    if let Some(file) = &layout.coding {
        return Table::open(&directory.join(file), &query);
    }
    let files = tree::find_files(directory, |path| matches!(get_extension(path).as_str(), "xlsx" | "csv"))?;
    let (mut sheets, errors): (Vec<_>, Vec<_>) =
        files.iter().map(|file| Table::open(file, &query)).partition(Result::is_ok);
    if sheets.len() > 1 {
        return Err(Error::from_problem(directory, format!("there are several coding sheets; {}", query.remedy)));
    }
    sheets
        .pop()
        .or(errors.into_iter().next())
        .unwrap_or_else(|| Err(tree::make_missing_error(directory, "`CASME2-coding-*.xlsx`")))
}
