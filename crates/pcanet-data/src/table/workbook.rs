//! The rows of an xlsx file.

use std::fs::File;
use std::io::BufReader;
use std::path::Path;

use calamine::{Data, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::row::Row;
use crate::error::{AtPath, Error};
use crate::text::{quote_list, quote_text};

type Workbook = Xlsx<BufReader<File>>;

/// Bounds the memory of a sheet with large column indices.
const MAX_CELLS: usize = 20_000_000;

/// The named sheet, or else every visible one.
pub(super) fn read_sheets(path: &Path, requested_sheet: Option<&str>) -> Result<Vec<(String, Vec<Row>)>, Error> {
    let map_error = |error| Error::from_corruption(path, error);
    let mut workbook = Xlsx::new(BufReader::new(File::open(path).with_path(path)?)).map_err(map_error)?;
    let worksheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    let selected_sheets = worksheets.filter(|sheet| match requested_sheet {
        Some(name) => sheet.name.trim().to_lowercase() == name.trim().to_lowercase(),
        None => sheet.visible == SheetVisible::Visible,
    });
    let names: Vec<String> = selected_sheets.map(|sheet| sheet.name.clone()).collect();
    if let Some(name) = requested_sheet.filter(|_| names.is_empty()) {
        let problem = format!("no sheet {}; choose from {}", quote_text(name), quote_list(workbook.sheet_names()));
        return Err(Error::from_problem(path, problem));
    }
    let read_sheet = |name: String| match read_rows(&mut workbook, &name).map_err(map_error)? {
        Some(rows) => Ok((name, rows)),
        None => Err(Error::from_unsupported_feature(path, "a sheet of over 20 million cells", "save it as CSV")),
    };
    names.into_iter().map(read_sheet).collect()
}

/// Reads cell by cell: calamine's ranges are dense, so one distant cell would allocate gigabytes.
fn read_rows(workbook: &mut Workbook, sheet: &str) -> Result<Option<Vec<Row>>, XlsxError> {
    let mut cells = workbook.worksheet_cells_reader(sheet)?;
    let (mut rows, mut cell_count) = (Vec::<Row>::new(), 0);
    while let Some(cell) = cells.next_cell()? {
        let text = format_cell(cell.get_value().clone().into());
        let (line_number, column) = (cell.get_position().0 as usize + 1, cell.get_position().1 as usize);
        if text.is_empty() {
            continue;
        }
        let mut row =
            rows.pop_if(|row| row.line_number == line_number).unwrap_or(Row { line_number, cells: Vec::new() });
        let added_count = (column + 1).saturating_sub(row.cells.len());
        cell_count += added_count;
        if cell_count > MAX_CELLS {
            return Ok(None);
        }
        row.cells.resize(row.cells.len() + added_count, String::new());
        row.cells[column] = text;
        rows.push(row);
    }
    Ok(Some(rows))
}

fn format_cell(value: Data) -> String {
    match value {
        // Format a date as text, so that its serial number is not parsed as a target.
        Data::DateTime(date) if (0.0..3e6).contains(&date.as_f64()) => {
            let (year, month, day, hour, minute, second, _) = date.to_ymd_hms_milli();
            let text = format!("{year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            text.trim_end_matches(" 00:00:00").to_owned()
        }
        // A failed formula must not become a class called #N/A.
        Data::Error(_) | Data::DateTime(_) => String::new(),
        other => other.to_string().trim().to_owned(),
    }
}
