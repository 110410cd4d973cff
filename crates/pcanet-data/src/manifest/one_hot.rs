//! Labels given as one column of zeros and ones for each class.

use crate::table::Row;
use crate::text::{normalise_name, quote_list};

fn parse_bit(cell: &str) -> Option<bool> {
    match cell.replace(',', ".").parse::<f64>().ok()? {
        0.0 => Some(false),
        1.0 => Some(true),
        _ => None,
    }
}

/// The columns that could be one-hot labels. The first pass over the rows removes the others.
#[derive(Default)]
pub(super) struct OneHotColumns(Vec<(usize, String)>);

impl OneHotColumns {
    /// `used_columns` already have another role.
    pub(super) fn new(header: &Row, used_columns: &[Option<usize>]) -> Self {
        let columns = header.cells.iter().map(|name| normalise_name(name)).enumerate();
        Self(columns.filter(|(index, name)| !name.is_empty() && !used_columns.contains(&Some(*index))).collect())
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        self.0.retain(|(index, _)| parse_bit(row.get_cell(*index)).is_some());
        if self.0.len() == 1 {
            self.0.clear();
        }
    }

    pub(super) fn list_names(&self) -> Vec<String> {
        self.0.iter().map(|(_, name)| name.clone()).collect()
    }

    /// `None` if the table has no one-hot columns.
    pub(super) fn parse_label(&self, row: &Row) -> Result<Option<String>, String> {
        let columns = self.0.iter().filter(|(index, _)| parse_bit(row.get_cell(*index)) == Some(true));
        match Vec::from_iter(columns.map(|(_, name)| name))[..] {
            [] if self.0.is_empty() => Ok(None),
            [name] => Ok(Some(name.clone())),
            [] => Err(format!("none of {} is 1; mark one class, or use --label-column", quote_list(self.list_names()))),
            ref names => Err(format!("{} are all 1; mark one class, or use --label-column", quote_list(names))),
        }
    }
}
