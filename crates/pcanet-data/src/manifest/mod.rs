//! Manifests: tables with one row for each sample.

mod columns;
mod identifiers;
mod number;
mod one_hot;
mod paths;

use std::path::{Path, PathBuf};

use self::columns::{Columns, list_roles};
use self::identifiers::IdentifierColumns;
use self::number::Notation;
use self::one_hot::OneHotColumns;
use self::paths::PathResolver;
use crate::item::order_eyes;
use crate::options::Exclusions;
use crate::table::{HeaderQuery, Row, Table};
use crate::text::{normalise_name, quote_text};
use crate::{Error, Inference, Item, Items, Options, Skipped, Source, Split};

struct Manifest {
    table: Table,
    columns: Columns,
    notation: Notation,
    exclusions: Exclusions,
    one_hot: OneHotColumns,
    image_paths: PathResolver,
    /// For masks that are not in the image directory.
    manifest_paths: PathResolver,
    ignore_annotations: bool,
}

pub(crate) fn open_manifest(path: &Path, options: &Options) -> Result<Items, Error> {
    let roles = list_roles(options);
    let score_header = |row: &Row| match roles[0].find_candidates(row).len() {
        0 => 0,
        _ => roles.iter().filter(|role| !role.find_candidates(row).is_empty()).count(),
    };
    let description = format!("a {} column", quote_text(options.path_column.as_deref().unwrap_or("path")));
    let remedy = "add one, or name the column of image paths with --path-column";
    let query =
        HeaderQuery { score: &score_header, description: &description, remedy, sheet: options.sheet.as_deref() };
    let table = Table::open(path, &query).or_else(|error| Table::open_headerless(path).ok_or(error))?;
    let manifest_directory = path.parent().unwrap_or(Path::new("")).to_path_buf();
    let mut manifest = Manifest {
        columns: Columns::from_header(&table, options)?,
        notation: Notation::new(table.get_separator()),
        exclusions: Exclusions::new(&options.exclude)?,
        one_hot: OneHotColumns::default(),
        image_paths: PathResolver::new(
            options.image_directory.clone().unwrap_or(manifest_directory.clone()),
            options.image_directory.is_some(),
        ),
        manifest_paths: PathResolver::new(manifest_directory, false),
        ignore_annotations: options.ignore_annotations,
        table,
    };
    let Columns { path: path_column, label, target, group, split, mask, .. } = manifest.columns;
    let has_groups = group.is_some() || options.group_column.is_some() || options.group_pattern.is_some();
    let mut identifiers = match has_groups || options.ignore_annotations {
        true => IdentifierColumns::default(),
        false => {
            IdentifierColumns::new(&manifest.table.header, &[Some(path_column), label, target, split, mask], label)
        }
    };
    if label.or(target).is_none() && options.label_pattern.is_none() && !options.ignore_annotations {
        manifest.one_hot = OneHotColumns::new(&manifest.table.header, &[Some(path_column), group, split, mask]);
    }
    let ((sample_count, skipped), mut inferences) =
        (manifest.scan_rows(&mut identifiers)?, manifest.describe_columns());
    let groups = identifiers.infer_groups(&manifest.table.header, &mut inferences);
    let groups = groups.map_err(|problem| manifest.table.make_error(&manifest.table.header, None, problem))?;
    let items = manifest.table.read_rows()?.filter_map(move |row| match row {
        Ok(row) if manifest.is_excluded(&row) => None,
        row => Some(row.and_then(|row| manifest.parse_item(&row))),
    });
    let assign_group = move |(index, item): (usize, Result<Item, Error>)| {
        item.map(|item| Item { group: groups.get(index).map(usize::to_string).or(item.group), ..item })
    };
    Ok(Items { inferences, ..Items::new(items.enumerate().map(assign_group), sample_count, skipped) })
}

impl Manifest {
    /// The first pass: counts the samples, infers the decimal separator and detects syntax errors.
    fn scan_rows(&mut self, identifiers: &mut IdentifierColumns) -> Result<(usize, Skipped), Error> {
        let (mut sample_count, mut skipped) = (0, Skipped::default());
        for row in self.table.read_rows()? {
            let row = row?;
            if self.is_excluded(&row) {
                skipped.add_name(row.get_cell(self.columns.path));
                continue;
            }
            sample_count += 1;
            identifiers.add_row(&row);
            self.one_hot.add_row(&row);
            self.columns.iter_numeric().for_each(|column| self.notation.observe_cell(row.get_cell(column)));
        }
        Ok((sample_count, skipped))
    }

    fn describe_columns(&self) -> Vec<Inference> {
        let (get_name, columns) = (|index| self.table.header.get_cell(index).to_owned(), self.one_hot.list_names());
        let annotation = self.columns.label.or(self.columns.target).filter(|_| !self.ignore_annotations).map(get_name);
        let roles = if self.table.header.line_number == 0 {
            Inference::NoHeader
        } else {
            Inference::Columns { path: get_name(self.columns.path), annotation }
        };
        [roles].into_iter().chain((!columns.is_empty()).then_some(Inference::OneHotLabels { columns })).collect()
    }

    fn is_excluded(&self, row: &Row) -> bool {
        self.exclusions.contains(Path::new(row.get_cell(self.columns.path).replace('\\', "/").trim_start_matches("./")))
    }

    fn parse_item(&self, row: &Row) -> Result<Item, Error> {
        let column_count = self.table.header.cells.len();
        if self.table.get_separator().is_some() && row.cells.iter().skip(column_count).any(|cell| !cell.is_empty()) {
            let problem =
                format!("more cells than the header's {column_count}; put quotes around values with the separator");
            return Err(self.table.make_error(row, None, problem));
        }
        let name = self.parse_cell(row, self.columns.path, Ok)?;
        let path = self.parse_cell(row, self.columns.path, |cell| self.image_paths.resolve_path(cell))?;
        // A missing image is reported when it is read. A summary row such as "Total" is an error in the table.
        if !self.ignore_annotations && path.extension().is_none() && !path.exists() {
            let problem = format!("there is no {}; give the file's full name, or remove the row", path.display());
            return Err(self.table.make_error(row, Some(self.columns.path), problem));
        }
        let parse_name = |cell: &str| Ok(normalise_name(cell));
        let parse_split = |cell| {
            Split::parse(cell)
                .ok_or_else(|| format!("{} is not a split; write train, validation or test", quote_text(cell)))
        };
        let split = self.parse_annotation(row, self.columns.split, parse_split)?;
        // The test split may be unlabelled.
        let select_column = |column: Option<usize>| {
            column.filter(|&index| split != Some(Split::Test) || !row.get_cell(index).is_empty())
        };
        let one_hot_label =
            self.one_hot.parse_label(row).map_err(|problem| self.table.make_error(row, None, problem))?;
        Ok(Item {
            label: self.parse_annotation(row, select_column(self.columns.label), parse_name)?.or(one_hot_label),
            target: self.parse_annotation(row, select_column(self.columns.target), |cell| self.notation.parse(cell))?,
            group: self.parse_annotation(row, self.columns.group, parse_name)?,
            split,
            mask: self
                .columns
                .mask
                .map(|column| row.get_cell(column))
                .filter(|cell| !cell.is_empty())
                .map(|cell| self.resolve_mask_path(cell)),
            eyes: self.parse_eyes(row)?,
            ..Item::new(name, Source::from_file_or_directory(path))
        })
    }

    fn parse_cell<'a, T>(
        &self,
        row: &'a Row,
        column: usize,
        parse: impl Fn(&'a str) -> Result<T, String>,
    ) -> Result<T, Error> {
        let value = match row.get_cell(column) {
            "" => Err("the cell has no value; fill it in, or remove the row".into()),
            cell if cell.contains('\n') && self.table.get_separator().is_some() => {
                Err("the cell spans several lines; check its quotation marks".into())
            }
            cell => parse(cell),
        };
        value.map_err(|problem| self.table.make_error(row, Some(column), problem))
    }

    fn parse_annotation<'a, T>(
        &self,
        row: &'a Row,
        column: Option<usize>,
        parse: impl Fn(&'a str) -> Result<T, String>,
    ) -> Result<Option<T>, Error> {
        let value = column.map(|column| self.parse_cell(row, column, parse)).transpose();
        if self.ignore_annotations { Ok(value.unwrap_or(None)) } else { value }
    }

    fn resolve_mask_path(&self, cell: &str) -> PathBuf {
        let manifest_relative_path = self.manifest_paths.join_path(cell);
        match self.image_paths.join_path(cell) {
            path if path.exists() => path,
            _ if manifest_relative_path.exists() => manifest_relative_path,
            _ => self.image_paths.resolve_path(cell).unwrap_or(manifest_relative_path),
        }
    }

    fn parse_eyes(&self, row: &Row) -> Result<Option<[[f32; 2]; 2]>, Error> {
        let has_values = |columns: &[usize; 4]| columns.iter().any(|&column| !row.get_cell(column).is_empty());
        let Some(columns) = self.columns.eyes.filter(has_values) else { return Ok(None) };
        let mut values = [0.0; 4];
        for (value, column) in values.iter_mut().zip(columns) {
            *value = self.parse_cell(row, column, |cell| self.notation.parse(cell))? as f32;
        }
        let eyes = order_eyes(values).filter(|_| values.iter().all(|value| value.is_finite()));
        let problem = "the eyes are not two distinct points; correct them, or leave all four cells empty";
        eyes.map(Some).ok_or_else(|| self.table.make_error(row, None, problem))
    }
}
