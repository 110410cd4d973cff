use std::collections::{BTreeMap, BTreeSet};

use pcanet::samples::SampleMetadata;
use pcanet::validation::find_duplicate_groups;
use pcanet_data::{Item, Split};

/// A class with fewer samples cannot be in every one of five folds.
const MIN_CLASS_SIZE: usize = 5;
/// An image is a size outlier if its area or aspect ratio differs from the median by more than these factors.
const MAX_AREA_RATIO: f64 = 8.0;
const MAX_ASPECT_RATIO: f64 = 2.5;

/// The kinds of problem, by descending severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum FindingKind {
    #[error("Unreadable files")]
    Unreadable,
    #[error("Duplicates with conflicting labels")]
    ConflictingLabels,
    #[error("Leaks across splits")]
    SplitLeak,
    #[error("Classes missing from the training split")]
    UntrainedClass,
    #[error("Class names that differ only in case")]
    CaseVariants,
    #[error("Duplicates")]
    Duplicates,
    #[error("Near-duplicates")]
    NearDuplicates,
    #[error("Blank images")]
    Blank,
    #[error("Odd-sized images")]
    OddSize,
    #[error("Classes of fewer than {MIN_CLASS_SIZE} samples")]
    TinyClass,
}

/// One problem.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// Its kind.
    pub kind: FindingKind,
    /// The files or classes concerned. It never holds a group's name, which may identify a patient.
    pub description: String,
    /// The items concerned.
    pub indices: Vec<usize>,
}

fn group_by_key<K: Ord>(keys: impl Iterator<Item = Option<K>>) -> BTreeMap<K, Vec<usize>> {
    let mut groups = BTreeMap::<K, Vec<usize>>::new();
    keys.enumerate()
        .filter_map(|(index, key)| Some((index, key?)))
        .for_each(|(index, key)| groups.entry(key).or_default().push(index));
    groups
}

fn has_distinct_values<T: PartialEq>(indices: &[usize], get_value: impl Fn(usize) -> T) -> bool {
    indices.iter().any(|&index| get_value(index) != get_value(indices[0]))
}

fn describe_items(kind: FindingKind, items: &[Item], indices: &[usize], suffix: &str) -> Finding {
    let names: Vec<&str> = indices.iter().take(4).map(|&index| items[index].name.as_str()).collect();
    let remainder =
        if indices.len() > names.len() { format!(" and {} more", indices.len() - names.len()) } else { String::new() };
    Finding { kind, description: format!("{}{remainder}{suffix}", names.join(" and ")), indices: indices.to_vec() }
}

/// The problems among readable `items`, whose metadata is `metadata`, ordered by kind.
pub fn find_problems(items: &[Item], metadata: &[SampleMetadata]) -> Vec<Finding> {
    let mut findings =
        [find_duplicates(items, metadata), find_anomalous_images(items, metadata), find_class_problems(items)].concat();
    let groups = group_by_key(items.iter().map(|item| item.group.as_ref())).into_values();
    for mut group in groups.filter(|group| has_distinct_values(group, |index| items[index].split)) {
        group.dedup_by_key(|index| items[*index].split);
        findings.push(describe_items(FindingKind::SplitLeak, items, &group, " are in one group"));
    }
    findings.sort_by_key(|finding| finding.kind);
    findings
}

fn find_duplicates(items: &[Item], metadata: &[SampleMetadata]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for group in
        group_by_key(find_duplicate_groups(metadata).into_iter().map(Some)).values().filter(|group| group.len() > 1)
    {
        let is_near_duplicate = has_distinct_values(group, |index| metadata[index].fingerprint);
        findings.push(describe_items(
            if is_near_duplicate { FindingKind::NearDuplicates } else { FindingKind::Duplicates },
            items,
            group,
            "",
        ));
        let labelled_indices: Vec<usize> =
            group.iter().copied().filter(|&i| items[i].label.is_some() || items[i].target.is_some()).collect();
        // One image may hold several labelled regions or faces.
        if has_distinct_values(&labelled_indices, |i| (&items[i].label, items[i].target))
            && !has_distinct_values(group, |i| (&items[i].mask, items[i].eyes))
        {
            findings.push(describe_items(FindingKind::ConflictingLabels, items, &labelled_indices, ""));
        }
        if has_distinct_values(group, |index| items[index].split) {
            findings.push(describe_items(FindingKind::SplitLeak, items, group, " are one image"));
        }
    }
    findings
}

fn find_anomalous_images(items: &[Item], metadata: &[SampleMetadata]) -> Vec<Finding> {
    let measure_size = |sample: &SampleMetadata| {
        let [height, width] = sample.size.map(|side| (side as f64).ln());
        [height + width, height - width]
    };
    let medians = [0, 1].map(|i| {
        pcanet_metrics::compute_quantile(&mut Vec::from_iter(metadata.iter().map(|s| measure_size(s)[i])), 0.5)
    });
    let mut findings = Vec::new();
    for (index, sample) in metadata.iter().enumerate() {
        let ([log_area, log_aspect], [height, width]) = (measure_size(sample), sample.size);
        if (log_area - medians[0]).abs() > MAX_AREA_RATIO.ln()
            || (log_aspect - medians[1]).abs() > MAX_ASPECT_RATIO.ln()
        {
            findings.push(describe_items(
                FindingKind::OddSize,
                items,
                &[index],
                &format!(" is {height} high and {width} wide"),
            ));
        }
        findings.extend(sample.is_blank().then(|| describe_items(FindingKind::Blank, items, &[index], "")));
    }
    findings
}

fn find_class_problems(items: &[Item]) -> Vec<Finding> {
    let classes = group_by_key(items.iter().map(|item| item.label.as_ref()));
    let train_classes = BTreeSet::from_iter(
        items.iter().filter(|item| item.split == Some(Split::Train)).filter_map(|item| item.label.as_ref()),
    );
    let (mut findings, mut spellings) = (Vec::new(), BTreeMap::<String, Vec<(&str, usize)>>::new());
    for (class, indices) in &classes {
        let describe_class =
            |kind| Finding { kind, description: format!("`{class}` has {}", indices.len()), indices: indices.clone() };
        findings.extend((indices.len() < MIN_CLASS_SIZE).then(|| describe_class(FindingKind::TinyClass)));
        let is_untrained = !train_classes.is_empty() && !train_classes.contains(class);
        findings.extend(is_untrained.then(|| describe_class(FindingKind::UntrainedClass)));
        spellings.entry(class.to_lowercase()).or_default().push((class, indices[0]));
    }
    for variants in spellings.into_values().filter(|variants| variants.len() > 1) {
        let (names, indices): (Vec<&str>, Vec<usize>) = variants.into_iter().unzip();
        findings.push(Finding {
            kind: FindingKind::CaseVariants,
            description: format!("`{}`", names.join("` and `")),
            indices,
        });
    }
    findings
}
