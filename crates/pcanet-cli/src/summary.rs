//! The description of a data set that commands print before they start.

use std::collections::BTreeMap;
use std::path::Path;

use pcanet::samples::SampleMetadata;
use pcanet_data::{Inference, Item, Skipped};
use pcanet_eval::check::{Finding, FindingKind};

pub fn format_count(count: usize, singular: &str, plural: &str) -> String {
    format!("{count} {}", if count == 1 { singular } else { plural })
}

/// Joins the first `max_count` texts, and appends the number of omitted ones.
pub fn join_truncated(texts: Vec<String>, max_count: usize, separator: &str) -> String {
    let joined_text = texts[..texts.len().min(max_count)].join(separator);
    if texts.len() > max_count { format!("{joined_text} and {} more", texts.len() - max_count) } else { joined_text }
}

/// Counts, sizes, depths, classes, splits and groups, one line each.
pub fn describe_data(path: &Path, items: &[Item], metadata: &[SampleMetadata]) -> Vec<String> {
    let (samples, sizes) = (format_count(items.len(), "sample", "samples"), describe_images(metadata));
    let mut lines = vec![format!("Read {samples} from {}: {sizes}.", path.display()), describe_labels(items)];
    let splits = count_values(items.iter().filter_map(|item| item.split));
    let splits: Vec<String> = splits.iter().map(|(split, count)| format!("{count} {split:?}").to_lowercase()).collect();
    lines.extend((!splits.is_empty()).then(|| format!("Splits: {}.", splits.join(", "))));
    let group_count = count_values(items.iter().filter_map(|item| item.group.as_ref())).len();
    lines.extend((group_count > 0).then(|| format!("{}.", format_count(group_count, "group", "groups"))));
    lines
}

fn count_values<T: Ord>(values: impl Iterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_default() += 1);
    counts
}

pub fn describe_inferences(inferences: &[Inference]) -> Option<String> {
    (!inferences.is_empty())
        .then(|| format!("Inferred: {}.", Vec::from_iter(inferences.iter().map(Inference::to_string)).join("; ")))
}

fn describe_images(metadata: &[SampleMetadata]) -> String {
    let mut sizes: Vec<[usize; 2]> = metadata.iter().map(|sample| sample.size).collect();
    sizes.sort_by_key(|&[height, width]| (height * width, height));
    sizes.dedup();
    let sizes = match sizes[..] {
        [[a, b], .., [c, d]] => format!("{} sizes from {a} x {b} to {c} x {d}", sizes.len()),
        _ => sizes.iter().map(|[height, width]| format!("{height} high and {width} wide")).collect(),
    };
    let count_samples =
        |predicate: fn(&SampleMetadata) -> bool| metadata.iter().filter(|&sample| predicate(sample)).count();
    let properties = [
        ("in colour", count_samples(|sample| sample.has_colour)),
        ("of 8 bits", count_samples(|sample| sample.pixels.is_8_bit)),
        ("of higher depth", count_samples(|sample| !sample.pixels.is_8_bit)),
        ("of several frames", count_samples(|sample| sample.frame_count > 1)),
        ("with masks", count_samples(|sample| sample.has_mask)),
        ("with eye points", count_samples(|sample| sample.has_eyes)),
    ];
    properties
        .iter()
        .filter(|(_, count)| *count > 0)
        .fold(sizes, |text, (name, count)| format!("{text}, {count} {name}"))
}

fn describe_labels(items: &[Item]) -> String {
    let counts = count_values(items.iter().filter_map(|item| item.label.as_ref()));
    if let (Some(min), Some(max)) = (counts.values().min(), counts.values().max()) {
        let range = if min == max { format!("{min}") } else { format!("{min} to {max}") };
        let names =
            join_truncated(counts.iter().map(|(class, count)| format!("{class} ({count})")).collect(), 10, ", ");
        return format!("{}, {range} each: {names}.", format_count(counts.len(), "class", "classes"));
    }
    match [f64::min, f64::max].map(|select| items.iter().filter_map(|item| item.target).reduce(select)) {
        [Some(min), Some(max)] => format!("Targets range from {min} to {max}."),
        _ => "There are no labels.".into(),
    }
}

pub fn describe_skipped_files(skipped: &Skipped) -> Option<String> {
    let (files, examples) =
        (format_count(skipped.count, "file", "files"), &skipped.examples[..skipped.examples.len().min(3)]);
    (skipped.count > 0).then(|| format!("Skipped {files}, excluded or not images, such as {}.", examples.join(", ")))
}

/// The findings that affect a fit. `pcanet check` prints the others too.
pub fn describe_findings(findings: &[Finding]) -> Vec<String> {
    let duplicates =
        findings.iter().filter(|finding| matches!(finding.kind, FindingKind::Duplicates | FindingKind::NearDuplicates));
    let duplicate_count = duplicates.map(|finding| finding.indices.len() - 1).sum();
    let samples = format_count(duplicate_count, "sample duplicates", "samples duplicate");
    let mut lines =
        Vec::from_iter((duplicate_count > 0).then(|| format!("{samples} an earlier image, exactly or nearly.")));
    for kind in [FindingKind::ConflictingLabels, FindingKind::CaseVariants, FindingKind::UntrainedClass] {
        let descriptions =
            Vec::from_iter(findings.iter().filter(|finding| finding.kind == kind).map(|f| f.description.clone()));
        if !descriptions.is_empty() {
            lines.push(format!(
                "Warning: {}: {}.",
                kind.to_string().to_lowercase(),
                join_truncated(descriptions, 5, "; ")
            ));
        }
    }
    lines
}
