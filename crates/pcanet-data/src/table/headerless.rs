//! Tables without a header: an image path on each row, with at most one label or target.

use std::path::Path;

use super::row::Row;
use crate::file_kind::FileKind;

fn is_image_name(text: &str) -> bool {
    let path = Path::new(text);
    path.extension().is_some()
        && matches!(FileKind::from_path(path), kind if kind.is_image() || kind == FileKind::Video)
}

/// Splits a line such as `my images/7.png cat` at the first space after an image's extension.
pub(super) fn split_at_extension(row: Row) -> Row {
    let line = row.cells.join(" ");
    let boundary = line.match_indices(' ').map(|(index, _)| index).find(|&index| is_image_name(&line[..index]));
    let cells =
        boundary.map_or_else(|| vec![line.clone()], |index| vec![line[..index].into(), line[index..].trim().into()]);
    Row { cells, ..row }
}

/// The header that `rows`, the first of a table, imply. Values are targets if they are numbers and some is fractional.
pub(super) fn infer_header(rows: &[Row]) -> Option<Row> {
    let column_count = rows.first()?.cells.iter().rposition(|cell| !cell.is_empty())? + 1;
    let path_index = (0..column_count).find(|&index| rows.iter().all(|row| is_image_name(row.get_cell(index))))?;
    if column_count > 2 {
        return None;
    }
    let values: Option<Vec<f64>> =
        rows.iter().map(|row| row.get_cell(1 - path_index).replace(',', ".").parse().ok()).collect();
    let annotation =
        if values.is_some_and(|values| values.iter().any(|value| value.fract() != 0.0)) { "target" } else { "label" };
    let cells = (0..column_count).map(|index| if index == path_index { "path" } else { annotation }.into()).collect();
    Some(Row { line_number: 0, cells })
}
