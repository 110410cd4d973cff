//! Runs the methods of one table and formats its section.

use std::path::Path;

use super::load::{LoadedDataset, Protocol};
use super::published;
use pcanet::samples::{CachedSamples, PreparedSamples, scan_samples};
use pcanet::{Error, Recipe, Samples};

use crate::protocol::{matrix, pairs};
use pcanet_eval::{Files, FoldResult, Job, Labelled, Method, Peer, Row, Run, Study, format_markdown};

/// The cache size for prepared images; sufficient for all of UNBC.
const IMAGE_CACHE_BYTES: usize = 3300 << 20;

/// A dataset with its protocol and table.
pub struct Benchmark {
    /// The path of its directory, relative to the data directory.
    pub name: &'static str,
    /// The protocol, in a sentence or two.
    pub summary: &'static str,
    pub(super) load: fn(&Path, u64) -> Result<LoadedDataset, Error>,
    /// Settings for every recipe except `auto`, fixed before any evaluation on test data.
    pub(super) settings: &'static str,
    /// The table's lines: a name, a recipe, and its further settings.
    pub(super) methods: fn() -> Vec<[&'static str; 3]>,
    /// The table's groups of columns: a name, and further settings.
    pub(super) variants: &'static [[&'static str; 2]],
    /// The metrics to report, each with its display name.
    pub(super) metrics: &'static [[&'static str; 2]],
}

/// Which methods to run.
#[derive(Default)]
pub struct Selection<'a> {
    /// Recipes to run instead of the table's own, by name or path.
    pub recipes: Vec<String>,
    /// `KEY=VALUE,VALUE...` settings, of which every combination runs. Without recipes, they change `pcanet2`.
    pub settings: Vec<String>,
    /// Run only these lines of the table, if not empty.
    pub methods: Vec<String>,
    /// `KEY=VALUE` settings to apply one at a time, after a run of the unchanged recipe.
    pub pinned_settings: Vec<String>,
    /// External methods to run as well, each with its row name.
    pub peers: Vec<(&'a str, Peer<'a>)>,
}

/// Every combination of the settings' values. Commas separate values, except inside brackets.
fn expand_combinations(settings: &[String]) -> Vec<Vec<String>> {
    settings.iter().fold(vec![Vec::new()], |combinations, setting| {
        let (key, values) = setting.split_at(setting.find('=').map_or(0, |index| index + 1));
        let mut depth = 0;
        let is_top_level_comma = |character| {
            depth += i32::from(character == '[') - i32::from(character == ']');
            character == ',' && depth == 0
        };
        let values: Vec<&str> = values.split(is_top_level_comma).collect();
        combinations
            .iter()
            .flat_map(|prefix| values.iter().map(|value| [&prefix[..], &[format!("{key}{value}")]].concat()))
            .collect()
    })
}

/// One method under one variant.
struct Entry<'a> {
    name: String,
    variant: &'static str,
    method: Method<'a>,
}

impl Selection<'_> {
    fn is_ablation(&self) -> bool {
        !self.recipes.is_empty() || !self.settings.is_empty() || !self.pinned_settings.is_empty()
    }
}

impl Benchmark {
    /// Whether the set is one of those under `few-label/`, which share one table.
    pub fn is_few_label(&self) -> bool {
        self.name.starts_with("few-label/")
    }

    fn build_entries<'a>(&self, selection: &Selection<'a>) -> Result<Vec<Entry<'a>>, Error> {
        let mut lines: Vec<(String, &str, &str, Vec<String>)> = Vec::new();
        if selection.is_ablation() {
            for recipe in
                selection.recipes.iter().map(String::as_str).chain(selection.recipes.is_empty().then_some("pcanet2"))
            {
                let method_settings =
                    (self.methods)().iter().find(|[name, ..]| *name == recipe).map_or("", |[.., settings]| settings);
                let make_line = |overrides: Vec<String>| {
                    ([&[recipe.to_owned()], &overrides[..]].concat().join(" "), recipe, method_settings, overrides)
                };
                let pinned_overrides = selection.pinned_settings.iter().map(|setting| vec![setting.clone()]);
                lines.extend(
                    expand_combinations(&selection.settings).into_iter().chain(pinned_overrides).map(make_line),
                );
            }
        } else {
            let is_requested = |[name, ..]: &[&str; 3]| {
                selection.methods.is_empty() || selection.methods.iter().any(|requested| requested == name)
            };
            lines.extend(
                (self.methods)()
                    .into_iter()
                    .filter(is_requested)
                    .map(|[name, recipe, method_settings]| (name.into(), recipe, method_settings, Vec::new())),
            );
        }
        let mut entries = Vec::new();
        for (name, recipe, method_settings, overrides) in lines {
            let mut add_entry = |variant, method| entries.push(Entry { name: name.clone(), variant, method });
            let base_recipe = match recipe {
                "mean" | "median" => {
                    add_entry("", if recipe == "mean" { Method::Mean } else { Method::Median });
                    continue;
                }
                // The loaders resample 8-bit images, after which a nearly black one looks like another value scale.
                name => Recipe::from_name_or_path(name)?.with("check_range=false")?,
            };
            // `auto` and recipe files are complete, so the benchmark's settings do not apply.
            if base_recipe.auto.is_some() || Recipe::named(recipe).is_err() {
                add_entry("", Method::Recipe(base_recipe.with_all(&overrides)?.into()));
                continue;
            }
            for [variant, settings] in self.variants {
                let fixed_settings =
                    [self.settings, method_settings, settings].into_iter().flat_map(str::split_whitespace);
                // The papers' heads do not correct for the class sizes.
                add_entry(
                    variant,
                    Method::Recipe(
                        base_recipe
                            .clone()
                            .with("prior=training")?
                            .with_all(fixed_settings)?
                            .with_all(&overrides)?
                            .into(),
                    ),
                );
            }
        }
        entries.extend(selection.peers.iter().map(|&(name, peer)| Entry {
            name: name.into(),
            variant: "",
            method: Method::Peer(peer),
        }));
        Ok(entries)
    }

    /// Runs the selected methods on the set in `directory`, on the same splits. Calls `on_start` before each method.
    pub fn run(
        &self,
        directory: &Path,
        selection: &Selection<'_>,
        run: &Run<'_>,
        on_start: &dyn Fn(&str),
    ) -> Result<Vec<Row>, Error> {
        let entries = self.build_entries(selection)?;
        let LoadedDataset { items, prepare, protocol, has_groups } = (self.load)(directory, run.seed)?;
        let files = Files(&items);
        let prepared = PreparedSamples::new(&files, &prepare, false);
        // The few-label sets keep their colour, as they do under `pcanet evaluate`.
        let inputs: &dyn Samples = if self.is_few_label() { &files } else { &prepared };
        let samples = CachedSamples::new(inputs, IMAGE_CACHE_BYTES);
        scan_samples(&samples, run.progress)?;
        let groups = if has_groups { Labelled::encode_groups(&items) } else { (0..items.len()).collect() };
        let study = Study::new(&samples, Labelled::from_items(&items)?, groups);
        let mut rows: Vec<Row> = Vec::new();
        for entry in &entries {
            on_start(format!("{} {}", entry.name, entry.variant).trim());
            for mut row in evaluate_method(&study, &protocol, &entry.method, run)? {
                let Some([_, display_name]) = self.metrics.iter().find(|[metric, _]| *metric == row.metric) else {
                    continue;
                };
                let variant =
                    if entry.variant.is_empty() && self.variants[0][0] == "nn" { "own head" } else { entry.variant };
                row.protocol = [&row.protocol, variant].join(", ").trim_end_matches(", ").to_owned();
                (row.dataset, row.method, row.metric, row.seed) =
                    (self.name.into(), entry.name.clone(), (*display_name).into(), run.seed);
                let reference_row =
                    rows.iter().find(|other| (&other.protocol, &other.metric) == (&row.protocol, &row.metric));
                reference_row
                    .filter(|_| selection.is_ablation())
                    .into_iter()
                    .for_each(|reference_row| row.set_difference_from(reference_row));
                rows.push(row);
            }
        }
        Ok(rows)
    }

    /// The set's Markdown section: its rows in `rows`, or "Not run", then the published results.
    pub fn format_section(&self, rows: &[Row]) -> String {
        let rows: Vec<Row> = rows.iter().filter(|row| row.dataset == self.name).cloned().collect();
        let instructions = crate::datasets::find_info(self.name).map_or("", |info| info.how_to_obtain);
        let table = if rows.is_empty() {
            format!("**Not run.** To obtain it, {instructions}.\n")
        } else {
            format_markdown(&rows)
        };
        let settings =
            self.settings.split_whitespace().map(|setting| format!("`{setting}`")).collect::<Vec<_>>().join(", ");
        let settings =
            if settings.is_empty() { settings } else { format!(" Fixed beforehand, except for `auto`: {settings}.") };
        format!("## {}\n\n{}{settings}\n\n{table}{}", self.name, self.summary, published::format_table(self.name))
    }
}

fn evaluate_method(
    study: &Study<'_>,
    protocol: &Protocol,
    method: &Method<'_>,
    run: &Run<'_>,
) -> Result<Vec<Row>, Error> {
    // Verification compares embeddings, so only `auto` needs a head, for model selection.
    let headless_method = match method {
        Method::Recipe(recipe) if recipe.auto.is_none() => {
            Method::Recipe(Recipe::clone(recipe).with("head=none")?.into())
        }
        other => other.clone(),
    };
    let set_protocol = |name: &str, rows: Vec<Row>| {
        rows.into_iter().map(|row| Row { protocol: name.into(), ..row }).collect::<Vec<_>>()
    };
    match (protocol, &headless_method) {
        (Protocol::Pairs(folds), _) => {
            Ok(set_protocol("ten folds of pairs", pairs::evaluate_pairs(study, &headless_method, folds, run)?))
        }
        (Protocol::Matrix { train, scenarios }, Method::Recipe(recipe)) => {
            matrix::evaluate_matrix(study, recipe, train, scenarios, run)
        }
        (Protocol::Matrix { .. }, _) => Ok(Vec::new()),
        (Protocol::Folds { name, jobs, reduced_folds, subsets }, _) => {
            let is_expensive =
                matches!(method, Method::Peer(_)) || matches!(method, Method::Recipe(recipe) if recipe.auto.is_some());
            let (name, jobs): (&str, &[Job]) =
                reduced_folds.as_ref().filter(|_| is_expensive).map_or((name, jobs), |(name, jobs)| (name, jobs));
            let outcomes = study.run_jobs(method, jobs, run)?;
            let evaluate_subset = |(name, indices): &(String, Vec<usize>)| {
                let filter_outcome = |outcome: &FoldResult| {
                    let predictions = outcome
                        .predictions
                        .iter()
                        .filter(|prediction| indices.binary_search(&prediction.index).is_ok())
                        .cloned()
                        .collect();
                    FoldResult { predictions, ..outcome.clone() }
                };
                set_protocol(name, study.figures(&outcomes.iter().map(filter_outcome).collect::<Vec<_>>()))
            };
            Ok(if subsets.is_empty() {
                set_protocol(name, study.figures(&outcomes))
            } else {
                subsets.iter().filter(|subset| !subset.1.is_empty()).flat_map(evaluate_subset).collect()
            })
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn commas_outside_brackets_separate_values() {
        let actual = super::expand_combinations(&["grid=4,6".into(), "filters=[8,8],[4]".into()]);
        let expected = ["grid=4 filters=[8,8]", "grid=4 filters=[4]", "grid=6 filters=[8,8]", "grid=6 filters=[4]"];
        assert_eq!(actual.iter().map(|settings| settings.join(" ")).collect::<Vec<_>>(), expected);
    }
}
