//! Each set's samples, preparation and splits.

use std::path::Path;

use pcanet::Error;
use pcanet::recipe::Prepare;
use pcanet::samples::encode_labels;

use pcanet_data::{Item, Split as Partition};
use pcanet_metrics::splits::{Split, split_k_fold, split_leave_one_group_out, split_random_per_class};

use crate::datasets::{self, Pair};
use crate::protocol::matrix::Scenario;
use pcanet_eval::{Job, Labelled, to_source_error};

pub struct LoadedDataset {
    pub items: Vec<Item>,
    /// The preprocessing that the protocol applies for every method.
    pub prepare: Prepare,
    pub protocol: Protocol,
    /// Whether the items' groups identify subjects, rather than reporting subsets.
    pub has_groups: bool,
}

pub enum Protocol {
    Folds {
        name: &'static str,
        jobs: Vec<Job>,
        /// A protocol with fewer folds, for `auto` and the peers.
        reduced_folds: Option<(&'static str, Vec<Job>)>,
        /// Named subsets of the test set, as ascending indices, to report separately.
        subsets: Vec<(String, Vec<usize>)>,
    },
    Pairs(Vec<Vec<Pair>>),
    Matrix {
        train: Vec<usize>,
        scenarios: Vec<Scenario>,
    },
}

fn to_jobs(splits: &[Split]) -> Vec<Job> {
    splits.iter().map(Job::from).collect()
}

fn make_fold_protocol(name: &'static str, splits: &[Split]) -> Protocol {
    Protocol::Folds { name, jobs: to_jobs(splits), reduced_folds: None, subsets: Vec::new() }
}

fn make_ungrouped(items: Vec<Item>, protocol: Protocol) -> LoadedDataset {
    LoadedDataset { items, prepare: Prepare::default(), protocol, has_groups: false }
}

fn make_alignment(size: [usize; 2]) -> Prepare {
    Prepare { size: Some(size), eyes: Some(Prepare::FACE_EYES), ..Prepare::default() }
}

fn find_indices(items: &[Item], predicate: impl Fn(&Item) -> bool) -> Vec<usize> {
    (0..items.len()).filter(|&index| predicate(&items[index])).collect()
}

fn get_predefined_split(items: &[Item]) -> Split {
    Split::from_predicate(items.len(), |index| items[index].split == Some(Partition::Test))
}

fn split_by_subject(items: Vec<Item>, prepare: Prepare) -> LoadedDataset {
    let protocol =
        make_fold_protocol("leave one subject out", &split_leave_one_group_out(&Labelled::encode_groups(&items)));
    LoadedDataset { items, prepare, protocol, has_groups: true }
}

fn prepare_clips(items: Result<Vec<Item>, pcanet_data::Error>, size: [usize; 2]) -> Result<LoadedDataset, Error> {
    Ok(split_by_subject(
        items.map_err(to_source_error)?,
        Prepare { size: Some(size), clips: true, ..Prepare::default() },
    ))
}

pub fn load_orl(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    let items = datasets::load_orl(directory).map_err(to_source_error)?;
    let one_shot_splits: Vec<Split> = split_leave_one_group_out(&Labelled::encode_groups(&items))
        .into_iter()
        .map(|Split { train, test }| Split { train: test, test: train })
        .collect();
    Ok(make_ungrouped(items, make_fold_protocol("one shot", &one_shot_splits)))
}

pub fn load_yale_b(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    let items = datasets::load_yale_b(directory).map_err(to_source_error)?;
    let split = get_predefined_split(&items);
    let make_subset = |index: u8| {
        (
            format!("subset {index}"),
            find_indices(&items, |item| item.split == Some(Partition::Test) && item.group == Some(index.to_string())),
        )
    };
    let subsets = (1..=5).map(make_subset).chain([("all probes".into(), split.test.clone())]).collect();
    let protocol = Protocol::Folds { name: "", jobs: to_jobs(&[split]), reduced_folds: None, subsets };
    Ok(LoadedDataset {
        prepare: Prepare { size: Some(Prepare::FACE_SIZE), ..Prepare::default() },
        ..make_ungrouped(items, protocol)
    })
}

pub fn load_kth_tips(directory: &Path, seed: u64) -> Result<LoadedDataset, Error> {
    let items = datasets::load_kth_tips(directory).map_err(to_source_error)?;
    let classes = encode_labels(items.iter().map(|item| &item.label));
    let splits: Vec<Split> =
        (0..10).map(|index| split_random_per_class(&classes, 40, seed.wrapping_mul(10).wrapping_add(index))).collect();
    Ok(make_ungrouped(items, make_fold_protocol("ten splits", &splits)))
}

fn with_predefined_split(items: Result<Vec<Item>, pcanet_data::Error>) -> Result<LoadedDataset, Error> {
    let items = items.map_err(to_source_error)?;
    let protocol = make_fold_protocol("own split", &[get_predefined_split(&items)]);
    Ok(make_ungrouped(items, protocol))
}

pub fn load_breast_mnist(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    with_predefined_split(datasets::load_breast_mnist(directory))
}

pub fn load_fashion(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    with_predefined_split(datasets::load_fashion_mnist(directory))
}

pub fn load_few_label(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    with_predefined_split(datasets::load_few_label(directory))
}

pub fn load_weizmann(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    prepare_clips(datasets::load_weizmann(directory), [72, 90])
}

pub fn load_smic(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    prepare_clips(datasets::load_smic(directory), [96, 80])
}

pub fn load_casme2(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    prepare_clips(datasets::load_casme2(directory), [96, 80])
}

pub fn load_fg_net(directory: &Path, seed: u64) -> Result<LoadedDataset, Error> {
    let mut loaded = split_by_subject(
        datasets::load_fg_net(directory).map_err(to_source_error)?,
        make_alignment(Prepare::FACE_SIZE),
    );
    let ten_folds = split_k_fold(&vec![0; loaded.items.len()], &Labelled::encode_groups(&loaded.items), 10, seed)?;
    if let Protocol::Folds { reduced_folds, .. } = &mut loaded.protocol {
        *reduced_folds = Some(("ten folds by subject", to_jobs(&ten_folds)));
    }
    Ok(loaded)
}

pub fn load_unbc(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    Ok(split_by_subject(datasets::load_unbc(directory).map_err(to_source_error)?, make_alignment([128, 128])))
}

pub fn load_lfw(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    let datasets::Pairs { items, folds } = datasets::load_lfw_pairs(directory).map_err(to_source_error)?;
    Ok(make_ungrouped(items, Protocol::Pairs(folds)))
}

pub fn load_cas_peal(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    let (dataset, mut items) = (datasets::load_cas_peal(directory).map_err(to_source_error)?, Vec::new());
    let mut append_items = |new_items: Vec<Item>| {
        items.extend_from_slice(&new_items);
        (items.len() - new_items.len()..items.len()).collect::<Vec<_>>()
    };
    let (filter_train, train) = (append_items(dataset.training), append_items(dataset.gallery));
    let subsets: Vec<_> = dataset.probes.into_iter().map(|(name, probes)| (name, append_items(probes))).collect();
    let job = Job {
        train,
        filter_train,
        test: subsets.iter().flat_map(|(_, probes)| probes).copied().collect(),
        pairs: Vec::new(),
    };
    let protocol = Protocol::Folds { name: "", jobs: vec![job], reduced_folds: None, subsets };
    Ok(LoadedDataset { prepare: make_alignment(Prepare::FACE_SIZE), ..make_ungrouped(items, protocol) })
}

pub fn load_pasc(directory: &Path, _: u64) -> Result<LoadedDataset, Error> {
    let (dataset, mut items) = (datasets::load_pasc(directory).map_err(to_source_error)?, Vec::new());
    let mut push_if_aligned = |item: Item| {
        item.eyes?;
        items.push(Item { group: item.label.clone(), ..item });
        Some(items.len() - 1)
    };
    let indices: Vec<Option<usize>> = dataset.items.into_iter().map(&mut push_if_aligned).collect();
    let (training_count, train) =
        (dataset.training.len(), dataset.training.into_iter().filter_map(push_if_aligned).collect::<Vec<_>>());
    if train.is_empty() {
        return Err(Error::Source(format!(
            "{}: no training images with eye points were found, and fitting must not use the test images; name the training \
             signature set in layout.toml",
            directory.display()
        ).into()));
    }
    let convert_scenario = |original: datasets::Scenario| {
        let [queries, targets] = [original.queries, original.targets]
            .map(|original_indices| original_indices.iter().map(|&index| indices[index]).collect::<Vec<_>>());
        let (name, unaligned_count) =
            (original.name, queries.iter().chain(&targets).filter(|index| index.is_none()).count());
        let notes = [
            (unaligned_count > 0).then(|| {
                format!("on {name}, {unaligned_count} images have no eye points, so their pairs get the minimum score")
            }),
            (train.len() < training_count).then(|| {
                format!("{} training images have no eye points and were excluded", training_count - train.len())
            }),
            (!original.official_mask).then(|| {
                format!("on {name}, the mask was derived from the subjects' names and is not the official one")
            }),
        ];
        Scenario { name, queries, targets, mask: original.mask, notes: notes.into_iter().flatten().collect() }
    };
    let scenarios = dataset.scenarios.into_iter().map(convert_scenario).collect();
    Ok(LoadedDataset {
        items,
        prepare: make_alignment([128, 128]),
        protocol: Protocol::Matrix { train, scenarios },
        has_groups: true,
    })
}
