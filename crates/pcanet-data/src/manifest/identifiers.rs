//! Infers groups from columns such as `patient_id`, whose samples are not independent.

use std::collections::{HashMap, HashSet};

use pcanet_metrics::splits::merge_groups;

use crate::Inference;
use crate::table::{Row, normalise_column_name};
use crate::text::{normalise_name, quote_list};

const ENTITIES: [&str; 27] = [
    "patient",
    "pat",
    "subject",
    "subj",
    "person",
    "participant",
    "individual",
    "donor",
    "animal",
    "plant",
    "case",
    "lesion",
    "part",
    "specimen",
    "slide",
    "study",
    "series",
    "exam",
    "accession",
    "serial",
    "wafer",
    "writer",
    "speaker",
    "user",
    "video",
    "clip",
    "group",
];
const SUFFIXES: [&str; 10] = ["", "id", "no", "nr", "num", "number", "name", "code", "uid", "instanceuid"];
const ABBREVIATIONS: [&str; 2] = ["pid", "mrn"];

fn is_identifier_name(name: &str) -> bool {
    let name = normalise_column_name(name);
    let is_entity = |entity: &&str| {
        name.strip_prefix(entity).is_some_and(|suffix| SUFFIXES.contains(&suffix))
            || name.strip_prefix("id") == Some(entity)
    };
    ENTITIES.iter().any(is_entity) || ABBREVIATIONS.contains(&name.as_str())
}

/// One column's values as integers. Empty cells are all distinct.
#[derive(Default)]
struct EncodedColumn {
    codes_by_value: HashMap<String, usize>,
    codes: Vec<usize>,
}

impl EncodedColumn {
    fn push_cell(&mut self, cell: &str) {
        let row_index = self.codes.len();
        let code = if cell.is_empty() {
            row_index
        } else {
            *self.codes_by_value.entry(normalise_name(cell)).or_insert(row_index)
        };
        self.codes.push(code);
    }
}

fn count_distinct(values: &[usize]) -> usize {
    values.iter().collect::<HashSet<_>>().len()
}

/// Collects the identifier columns of a manifest during its first pass.
#[derive(Default)]
pub(super) struct IdentifierColumns {
    columns: Vec<(usize, EncodedColumn)>,
    label_column: Option<usize>,
    labels: EncodedColumn,
}

impl IdentifierColumns {
    /// `used_columns` already have another role.
    pub(super) fn new(header: &Row, used_columns: &[Option<usize>], label_column: Option<usize>) -> Self {
        let is_identifier =
            |&index: &usize| !used_columns.contains(&Some(index)) && is_identifier_name(header.get_cell(index));
        let columns = (0..header.cells.len()).filter(is_identifier).map(|index| (index, EncodedColumn::default()));
        Self { columns: columns.collect(), label_column, labels: EncodedColumn::default() }
    }

    pub(super) fn add_row(&mut self, row: &Row) {
        self.columns.iter_mut().for_each(|(index, column)| column.push_cell(row.get_cell(*index)));
        if let Some(index) = self.label_column.filter(|_| !self.columns.is_empty()) {
            self.labels.push_cell(row.get_cell(index));
        }
    }

    /// Each row's group, where rows that share a value in any identifier column share one; empty if there is none.
    pub(super) fn infer_groups(self, header: &Row, inferences: &mut Vec<Inference>) -> Result<Vec<usize>, String> {
        let (mut groups, mut names) = (Vec::new(), Vec::new());
        for (index, column) in self.columns {
            let name = header.get_cell(index).to_owned();
            // Codes are first occurrences, so columns that correspond one to one have equal codes.
            if column.codes == self.labels.codes {
                inferences.push(Inference::IdentifierEqualsLabel { column: name });
            } else if count_distinct(&column.codes) > 1 {
                groups = if groups.is_empty() { column.codes } else { merge_groups(&groups, &column.codes) };
                names.push(name);
            }
        }
        if count_distinct(&groups) == 1 {
            let names = quote_list(&names);
            return Err(format!(
                "columns {names} link every row to every other; name the one to group by with --group-column"
            ));
        }
        inferences.extend((!names.is_empty()).then_some(Inference::GroupColumns { columns: names }));
        Ok(groups)
    }
}
