//! Reads CSV, TSV and xlsx tables: detects the separator, sheet and header row, then streams the rows.

mod delimited;
mod headerless;
mod row;
mod workbook;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::row::{Row, Rows};
use crate::Error;
use crate::file_kind::get_extension;
use crate::text::quote_list;

/// The maximum number of non-empty rows to search for the header.
const HEADER_SEARCH_ROWS: usize = 50;
const SEPARATORS: &[u8] = b",;\t|";

#[derive(Clone)]
enum Body {
    Text {
        separator: u8,
    },
    /// Lines of a path, a space and a label.
    Words,
    Sheet {
        name: String,
        rows: Arc<[Row]>,
    },
}

impl Body {
    fn read_rows(&self, path: &Path) -> Result<Rows, Error> {
        match self.clone() {
            Self::Text { separator } => delimited::read_rows(path, separator),
            Self::Words => {
                Ok(Box::new(delimited::read_rows(path, b'\t')?.map(|row| row.map(headerless::split_at_extension))))
            }
            Self::Sheet { rows, .. } => Ok(Box::new((0..rows.len()).map(move |index| Ok(rows[index].clone())))),
        }
    }
}

/// The criteria that identify the header row.
pub struct HeaderQuery<'a> {
    /// Counts the expected columns in a row; 0 if the row cannot be the header.
    pub score: &'a dyn Fn(&Row) -> usize,
    /// The required columns, for error messages, as in "a `path` column".
    pub description: &'a str,
    /// The advice that ends the error message when no header matches.
    pub remedy: &'a str,
    /// The name of the sheet to read, or `None` to search every visible sheet.
    pub sheet: Option<&'a str>,
}

/// A CSV, TSV or xlsx table whose header has been located.
pub struct Table {
    path: PathBuf,
    body: Body,
    /// The header row.
    pub header: Row,
}

impl Table {
    /// Opens `path` and selects the separator, sheet and header row with the highest score.
    pub fn open(path: &Path, query: &HeaderQuery) -> Result<Self, Error> {
        let bodies: Vec<Body> = match get_extension(path).as_str() {
            "xlsx" | "xlsm" => workbook::read_sheets(path, query.sheet)?
                .into_iter()
                .map(|(name, rows)| Body::Sheet { name, rows: rows.into() })
                .collect(),
            format @ ("xls" | "xlsb" | "ods") => {
                return Err(Error::from_unsupported_feature(
                    path,
                    format!("the .{format} format"),
                    "save it as xlsx or CSV",
                ));
            }
            _ if query.sheet.is_some() => {
                return Err(Error::from_problem(path, "a text file has no sheets; remove --sheet"));
            }
            _ => SEPARATORS.iter().map(|&separator| Body::Text { separator }).collect(),
        };
        let (mut candidates, mut widest_row, mut first_error) = (Vec::new(), Row::default(), None);
        for body in bodies {
            let mut best: Option<((usize, usize), Row)> = None;
            for row in body.read_rows(path)?.take(HEADER_SEARCH_ROWS) {
                // A wrong separator can cause parse errors in a valid file, so report them only if no header is found.
                let Ok(row) = row.map_err(|error| first_error.get_or_insert(error)) else { continue };
                let rank = ((query.score)(&row), row.iter_non_empty_cells().count());
                if rank.0 > best.as_ref().map_or(0, |(best, _)| best.0) {
                    best = Some((rank, row));
                } else if rank.1 > widest_row.iter_non_empty_cells().count() {
                    widest_row = row;
                }
                // A title row may match one column by chance. Stop at two matches, since a later header would drop rows.
                if rank.0 > 1 {
                    break;
                }
            }
            candidates.extend(best.map(|(rank, header)| (rank, Self { path: path.into(), body, header })));
        }
        let sheets: Vec<&str> = candidates.iter().filter_map(|(_, table)| table.get_sheet_name()).collect();
        if sheets.len() > 1 {
            let problem =
                format!("sheets {} each have {}; pick one with --sheet", quote_list(sheets), query.description);
            return Err(Error::from_problem(path, problem));
        }
        let best = candidates.into_iter().rev().max_by_key(|(rank, _)| *rank);
        best.map(|(_, table)| table)
            .ok_or_else(|| first_error.unwrap_or_else(|| make_missing_header_error(path, query, &widest_row)))
    }

    /// Opens a text table without a header, whose inferred header has the line number 0.
    pub(crate) fn open_headerless(path: &Path) -> Option<Self> {
        let bodies = SEPARATORS.iter().map(|&separator| Body::Text { separator }).chain([Body::Words]);
        let infer_table = |body: Body| {
            let rows: Vec<Row> = body.read_rows(path).ok()?.take(HEADER_SEARCH_ROWS).collect::<Result<_, _>>().ok()?;
            Some(Self { header: headerless::infer_header(&rows)?, path: path.into(), body })
        };
        bodies.filter_map(infer_table).rev().max_by_key(|table| table.header.cells.len())
    }

    fn get_sheet_name(&self) -> Option<&str> {
        if let Body::Sheet { name, .. } = &self.body { Some(name) } else { None }
    }

    pub(crate) fn get_separator(&self) -> Option<u8> {
        if let Body::Text { separator } = self.body { Some(separator) } else { None }
    }

    /// The data rows, without the repeated headers of concatenated files.
    pub fn read_rows(&self) -> Result<Rows, Error> {
        let header = self.header.clone();
        let is_data = move |row: &Row| row.line_number > header.line_number && row.cells != header.cells;
        Ok(Box::new(self.body.read_rows(&self.path)?.filter(move |row| row.as_ref().map_or(true, &is_data))))
    }

    /// An error located at `row`, and at `column` if given.
    pub fn make_error(&self, row: &Row, column: Option<usize>, problem: impl Into<String>) -> Error {
        let line = self.get_sheet_name().map_or("line".into(), |sheet| format!("sheet `{sheet}`, row"));
        let column = column.map(|column| format!(", column `{}`", self.header.get_cell(column))).unwrap_or_default();
        let location = format!("{}, {line} {}{column}", self.path.display(), row.line_number);
        Error::Invalid { location, problem: problem.into() }
    }
}

fn make_missing_header_error(path: &Path, query: &HeaderQuery, widest_row: &Row) -> Error {
    let context = match widest_row.iter_non_empty_cells().next() {
        Some(_) => format!("row {} has {}", widest_row.line_number, quote_list(widest_row.iter_non_empty_cells())),
        None => "the table is empty".into(),
    };
    Error::from_problem(path, format!("no header with {} ({context}); {}", query.description, query.remedy))
}

/// Reduces a column's name to its letters and digits in lower case, so that `File Name` matches `file_name`.
pub fn normalise_column_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
