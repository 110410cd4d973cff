//! Infers the role of each PaSC protocol file, since the file names are not publicly documented.

use std::path::{Path, PathBuf};

use super::mask::MaskFile;
use super::sigset::Sigset;
use crate::datasets::layout::ScenarioFiles;
use crate::datasets::tree::{self, to_stem_key};
use pcanet_data::Error;
use pcanet_data::file_kind::{get_extension, get_file_name, get_lowercase_name};
use pcanet_data::table::normalise_column_name;
use pcanet_data::text::quote_list;

pub(super) struct Protocol<'a> {
    directory: &'a Path,
    sigsets: Vec<PathBuf>,
    masks: Vec<MaskFile>,
    lists: Vec<PathBuf>,
}

/// The scenario that a file's name suggests.
fn infer_scenario(path: &Path) -> &'static str {
    match normalise_column_name(&get_file_name(path)) {
        name if name.contains("nonfrontal") => "non-frontal",
        name if name.contains("frontal") => "frontal",
        _ => "all",
    }
}

impl<'a> Protocol<'a> {
    pub(super) fn scan(directory: &'a Path) -> Result<Self, Error> {
        let mut protocol = Self { directory, sigsets: Vec::new(), masks: Vec::new(), lists: Vec::new() };
        for path in
            tree::find_files(directory, |path| matches!(get_extension(path).as_str(), "xml" | "mtx" | "mask" | "txt"))?
        {
            match get_extension(&path).as_str() {
                "xml" => protocol.sigsets.extend(Sigset::read_if_stills(&path)?.map(|sigset| sigset.path)),
                "txt" => protocol.lists.push(path),
                _ => protocol.masks.extend(MaskFile::open(&path)?),
            }
        }
        Ok(protocol)
    }

    /// The file that `layout.toml` names as `setting`, or else the only candidate.
    fn select_file<'b>(
        &self,
        setting: &str,
        configured: &Option<PathBuf>,
        candidates: impl Iterator<Item = &'b PathBuf>,
    ) -> Result<Option<PathBuf>, Error> {
        let candidates: Vec<&PathBuf> = candidates.collect();
        match (configured, &candidates[..]) {
            (Some(file), _) => Ok(Some(self.directory.join(file))),
            (None, [] | [_]) => Ok(candidates.first().map(|&path| path.clone())),
            (None, _) => {
                let names = quote_list(candidates.iter().map(|path| get_file_name(path)));
                Err(Error::from_problem(
                    self.directory,
                    format!("{names} all match `{setting}`; set it in layout.toml"),
                ))
            }
        }
    }

    pub(super) fn read_training_sigset(&self, configured: &Option<PathBuf>) -> Result<Option<Sigset>, Error> {
        let candidates = self.sigsets.iter().filter(|path| get_lowercase_name(path).contains("train"));
        self.select_file("training", configured, candidates)?.as_deref().map(Sigset::read).transpose()
    }

    pub(super) fn find_frontal_list(&self, configured: &Option<PathBuf>) -> Result<Option<PathBuf>, Error> {
        self.select_file("frontal_list", configured, self.lists.iter().filter(|path| infer_scenario(path) == "frontal"))
    }

    /// The query and target signature sets, identified by file name or by a mask's header.
    pub(super) fn read_sigsets(
        &self,
        scenario: &str,
        configured: &ScenarioFiles,
    ) -> Result<Option<[Sigset; 2]>, Error> {
        let find_sigset = |role_index: usize, role: &str, configured| {
            let is_named_by_mask = |path: &Path| {
                self.masks.iter().any(|mask| mask.sigsets[role_index] == to_stem_key(&get_file_name(path)))
            };
            let is_candidate = |path: &&PathBuf| {
                infer_scenario(path) == scenario && (get_lowercase_name(path).contains(role) || is_named_by_mask(path))
            };
            self.select_file(&format!("{scenario}.{role}"), configured, self.sigsets.iter().filter(is_candidate))
        };
        match (find_sigset(0, "query", &configured.query)?, find_sigset(1, "target", &configured.target)?) {
            (Some(query), Some(target)) => Ok(Some([Sigset::read(&query)?, Sigset::read(&target)?])),
            (None, None) => Ok(None),
            _ => Err(self.make_missing_sigsets_error(scenario)),
        }
    }

    pub(super) fn make_missing_sigsets_error(&self, scenario: &str) -> Error {
        let problem = format!(
            "no pair of signature sets found; unpack the protocol package here, or set `{scenario}.query` and \
             `{scenario}.target` in layout.toml"
        );
        Error::from_problem(self.directory, problem)
    }

    /// The official mask: one whose header names `sigsets`, or else one with the same shape.
    pub(super) fn read_mask(
        &self,
        scenario: &str,
        configured: &ScenarioFiles,
        sigsets: &[Sigset; 2],
    ) -> Result<Option<Vec<Option<bool>>>, Error> {
        let keys = sigsets.each_ref().map(|sigset| to_stem_key(&get_file_name(&sigset.path)));
        let shape = sigsets.each_ref().map(|sigset| sigset.recordings.len());
        let has_dedicated_sigsets = scenario != "all" && infer_scenario(&sigsets[0].path) == scenario;
        let scenario_masks =
            self.masks.iter().filter(|mask| has_dedicated_sigsets || infer_scenario(&mask.path) == scenario);
        let (by_name, unmatched_masks): (Vec<_>, Vec<_>) = scenario_masks.partition(|mask| mask.sigsets == keys);
        let by_shape = unmatched_masks.into_iter().filter(|mask| by_name.is_empty() && mask.shape == shape);
        let candidates = by_name.iter().copied().chain(by_shape).map(|mask| &mask.path);
        let Some(path) = self.select_file(&format!("{scenario}.mask"), &configured.mask, candidates)? else {
            return Ok(None);
        };
        MaskFile::open(&path)?
            .ok_or_else(|| Error::from_corruption(&path, "it has no BEE mask header"))?
            .read_values(shape)
            .map(Some)
    }
}
