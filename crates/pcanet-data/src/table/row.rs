use crate::Error;

/// A row that is not blank, with its cells trimmed.
#[derive(Debug, Clone, Default)]
pub struct Row {
    /// The line of a text file or the row of a sheet, from 1.
    pub line_number: usize,
    /// The cells, from left to right.
    pub cells: Vec<String>,
}

impl Row {
    /// The cell at `column_index`, or an empty string past the last cell.
    pub fn get_cell(&self, column_index: usize) -> &str {
        self.cells.get(column_index).map_or("", String::as_str)
    }

    pub(super) fn iter_non_empty_cells(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

/// A stream of rows.
pub type Rows = Box<dyn Iterator<Item = Result<Row, Error>> + Send>;
