//! Groups from the PatientID of DICOM files.

use std::collections::HashMap;
use std::hash::Hash;

use pcanet_metrics::splits::merge_groups;

use crate::Item;
use crate::decode::read_dicom_header;
use crate::file_kind::FileKind;

/// An unreadable header gives `None`, and its error when the pixels are read.
fn read_patient_key(item: &Item) -> Option<u64> {
    let path = item.list_files().into_iter().next().filter(|path| FileKind::from_path(path) == FileKind::Dicom)?;
    read_dicom_header(&path).ok()?.patient_key
}

/// The index of each value's first occurrence. Every `None` is distinct.
fn encode_values<T: Eq + Hash>(values: impl Iterator<Item = Option<T>>) -> Vec<usize> {
    let mut first_indices = HashMap::new();
    values
        .enumerate()
        .map(|(index, value)| value.map_or(index, |value| *first_indices.entry(value).or_insert(index)))
        .collect()
}

/// Merges the groups of items that share a patient, and returns whether any do. Groups become indices, so that no
/// identifier leaves this function. An anonymiser's constant ID, or one that equals the label, is ignored.
pub(crate) fn group_by_patient(items: &mut [Item]) -> bool {
    let patients = encode_values(items.iter().map(read_patient_key));
    let is_informative = patients.iter().enumerate().any(|(index, &first)| first != index)
        && patients.iter().any(|&first| first != 0)
        && patients != encode_values(items.iter().map(|item| item.label.as_ref()));
    if is_informative {
        let groups = merge_groups(&patients, &encode_values(items.iter().map(|item| item.group.as_ref())));
        items.iter_mut().zip(groups).for_each(|(item, group)| item.group = Some(group.to_string()));
    }
    is_informative
}
