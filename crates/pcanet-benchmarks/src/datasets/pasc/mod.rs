//! The still images of the Point-and-Shoot Challenge.

mod discover;
mod eyes;
mod mask;
mod sigset;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use self::discover::Protocol;
use self::sigset::{Recording, Sigset};
use super::layout::Layout;
use super::tree::{self, Index, to_stem_key};
use pcanet_data::{Error, Item, text};

/// PaSC's still-image protocol. Labels are subjects; `eyes` is `None` where detection failed.
#[derive(Debug, Clone)]
pub struct Pasc {
    /// The training images; empty if their signature set is absent.
    pub training: Vec<Item>,
    /// `all`, then `frontal` if the frontal images are known.
    pub scenarios: Vec<Scenario>,
    /// Each query and target image once.
    pub items: Vec<Item>,
}

/// A matrix of comparisons.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scenario {
    /// `all` or `frontal`.
    pub name: String,
    /// The rows, as indices into [`Pasc::items`].
    pub queries: Vec<usize>,
    /// The columns, as indices into [`Pasc::items`].
    pub targets: Vec<usize>,
    /// Row by row: `Some(true)` for a genuine pair, `Some(false)` for an impostor and `None` for an ignored pair.
    pub mask: Vec<Option<bool>>,
    /// Whether the mask is the official one. Otherwise it is derived from the subject labels, ignoring self-pairs.
    pub official_mask: bool,
}

impl Scenario {
    /// The frontal scenario, as the chosen rows and columns of this one.
    fn select_frontal(&self, keep_row: impl Fn(usize) -> bool, keep_column: impl Fn(usize) -> bool) -> Self {
        let rows: Vec<usize> = (0..self.queries.len()).filter(|&row| keep_row(row)).collect();
        let columns: Vec<usize> = (0..self.targets.len()).filter(|&column| keep_column(column)).collect();
        Self {
            name: "frontal".into(),
            queries: rows.iter().map(|&row| self.queries[row]).collect(),
            targets: columns.iter().map(|&column| self.targets[column]).collect(),
            mask: rows
                .iter()
                .flat_map(|&row| columns.iter().map(move |&column| self.get_mask_value(row, column)))
                .collect(),
            official_mask: self.official_mask,
        }
    }

    fn get_mask_value(&self, row: usize, column: usize) -> Option<bool> {
        self.mask[row * self.targets.len() + column]
    }
}

/// Collects the evaluation images without duplicates.
struct Images {
    files: Index,
    indices: HashMap<String, usize>,
    items: Vec<Item>,
}

impl Images {
    fn make_item(&self, sigset: &Sigset, recording: &Recording) -> Result<Item, Error> {
        let item = self.files.make_item(&recording.file, &sigset.path, recording.line)?;
        Ok(Item { label: Some(recording.subject.clone()), ..item })
    }

    fn add_sigset(&mut self, sigset: &Sigset) -> Result<Vec<usize>, Error> {
        let get_index = |recording: &Recording| {
            let (item, next_index) = (self.make_item(sigset, recording)?, self.items.len());
            let index = *self.indices.entry(to_stem_key(&recording.file)).or_insert(next_index);
            if index == next_index {
                self.items.push(item);
            }
            Ok(index)
        };
        sigset.recordings.iter().map(get_index).collect()
    }

    fn build_scenario(
        &mut self,
        name: &str,
        sigsets: &[Sigset; 2],
        mask: Option<Vec<Option<bool>>>,
    ) -> Result<Scenario, Error> {
        let (queries, targets, official_mask) =
            (self.add_sigset(&sigsets[0])?, self.add_sigset(&sigsets[1])?, mask.is_some());
        let compare_labels = |query: usize, target: usize| {
            (query != target).then(|| self.items[query].label == self.items[target].label)
        };
        let derive_mask = || {
            queries.iter().flat_map(|&query| targets.iter().map(move |&target| compare_labels(query, target))).collect()
        };
        let mask = mask.unwrap_or_else(derive_mask);
        Ok(Scenario { name: name.into(), queries, targets, mask, official_mask })
    }

    fn read_listed_indices(&self, list: &Path) -> Result<HashSet<usize>, Error> {
        let get_index = |(line_number, line): (usize, &str)| {
            self.indices
                .get(&to_stem_key(line))
                .copied()
                .ok_or_else(|| tree::make_missing_image_error(line, list, line_number))
        };
        text::enumerate_lines(&text::read_text(list)?).map(get_index).collect()
    }
}

/// Loads PaSC's still images. `directory` holds the images and the protocol package, at any depth.
pub fn load_pasc(directory: &Path) -> Result<Pasc, Error> {
    let (layout, protocol) = (Layout::read(directory)?, Protocol::scan(directory)?);
    let mut images =
        Images { files: Index::new(tree::find_images(directory)?), indices: HashMap::new(), items: Vec::new() };
    let sigsets =
        protocol.read_sigsets("all", &layout.all)?.ok_or_else(|| protocol.make_missing_sigsets_error("all"))?;
    let full_scenario = images.build_scenario("all", &sigsets, protocol.read_mask("all", &layout.all, &sigsets)?)?;

    let frontal = if let Some(frontal_sigsets) = protocol.read_sigsets("frontal", &layout.frontal)? {
        Some(images.build_scenario(
            "frontal",
            &frontal_sigsets,
            protocol.read_mask("frontal", &layout.frontal, &frontal_sigsets)?,
        )?)
    } else if let Some(mask) = protocol.read_mask("frontal", &layout.frontal, &sigsets)? {
        let full_matrix = images.build_scenario("frontal", &sigsets, Some(mask))?;
        Some(full_matrix.select_frontal(
            |row| (0..full_matrix.targets.len()).any(|column| full_matrix.get_mask_value(row, column).is_some()),
            |column| (0..full_matrix.queries.len()).any(|row| full_matrix.get_mask_value(row, column).is_some()),
        ))
    } else if let Some(list) = protocol.find_frontal_list(&layout.frontal_list)? {
        let frontal_indices = images.read_listed_indices(&list)?;
        Some(full_scenario.select_frontal(
            |row| frontal_indices.contains(&full_scenario.queries[row]),
            |column| frontal_indices.contains(&full_scenario.targets[column]),
        ))
    } else {
        None
    };

    let mut training = match protocol.read_training_sigset(&layout.training)? {
        Some(sigset) => {
            sigset.recordings.iter().map(|recording| images.make_item(&sigset, recording)).collect::<Result<_, _>>()?
        }
        None => Vec::new(),
    };
    let mut items = images.items;
    let mut eyes = items.iter().chain(&training).map(|item| (to_stem_key(&item.name), None)).collect();
    eyes::read_eyes(directory, &layout, &mut eyes)?;
    for item in items.iter_mut().chain(&mut training) {
        item.eyes = eyes[&to_stem_key(&item.name)];
    }
    Ok(Pasc { training, scenarios: [Some(full_scenario), frontal].into_iter().flatten().collect(), items })
}
