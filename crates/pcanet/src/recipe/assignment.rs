//! Single settings as `KEY=VALUE`, and the pinned settings of `auto`.

use toml::{Table, Value};

use super::settings::{Auto, Branch, Head, Prepare, Recipe};
use crate::error::{Error, RecipeError};

/// One setting of a recipe.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    pub section: &'static str,
    pub key: &'static str,
    pub help: &'static str,
}

/// Settings whose default is empty, and which the value `none` resets.
const OPTIONAL_KEYS: [&str; 9] =
    ["size", "eyes", "block", "min_recall", "filters", "features", "pyramid", "mapping", "c"];
/// Settings whose value is the user's text, verbatim.
const TEXT_KEYS: [&str; 1] = ["positive"];

pub(super) fn list_settings() -> impl Iterator<Item = Setting> {
    [("prepare", Prepare::HELP), ("branch", Branch::HELP), ("head", Head::HELP)]
        .into_iter()
        .flat_map(|(section, keys)| keys.iter().map(move |(key, help)| Setting { section, key, help: help.trim() }))
        .filter(|setting| setting.key != "custom_pooler")
}

pub(super) fn find_setting(key: &str) -> Result<Setting, RecipeError> {
    list_settings().find(|setting| setting.key == key).ok_or_else(|| RecipeError::UnknownKey {
        key: key.into(),
        suggestion: suggest_name(key, list_settings().map(|setting| setting.key)),
    })
}

/// The candidate nearest to a misspelled `name`, if any is near.
pub(super) fn suggest_name<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<String> {
    let scored_candidates = candidates.map(|candidate| (strsim::jaro_winkler(name, candidate), candidate));
    let (similarity, nearest) = scored_candidates.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (similarity > 0.75).then(|| nearest.into())
}

/// Parses a TOML value, or a shorthand: a bare word, `a,b` or `4x6`.
fn parse_value(text: &str) -> Value {
    let text = text.trim();
    if let Ok(value) = text.parse::<Value>() {
        return value;
    }
    let bracketed = text.strip_prefix('[').and_then(|remainder| remainder.strip_suffix(']'));
    let is_size =
        text.split_once('x').is_some_and(|(a, b)| a.trim().parse::<u64>().is_ok() && b.trim().parse::<u64>().is_ok());
    match bracketed.or((text.contains(',') || is_size).then_some(text)) {
        Some(list) => Value::Array(list.split(if is_size { 'x' } else { ',' }).map(parse_word).collect()),
        None => parse_word(text),
    }
}

fn parse_word(word: &str) -> Value {
    let word = word.trim().to_lowercase();
    word.parse().or_else(|_| word.parse().map(Value::Float)).unwrap_or(Value::String(word))
}

/// Sets one key through the section's TOML form, so that `--set` and files accept the same values.
fn assign_value<T: serde::Serialize + serde::de::DeserializeOwned>(
    section: &mut T,
    key: &str,
    text: &str,
) -> Result<(), String> {
    let mut table = Table::try_from(&*section).map_err(|error| error.to_string())?;
    match (parse_value(text), table.get(key)) {
        _ if TEXT_KEYS.contains(&key) => table.insert(key.into(), text.into()),
        (Value::String(word), _) if OPTIONAL_KEYS.contains(&key) && (word == "none" || word.is_empty()) => {
            table.remove(key)
        }
        (count @ Value::Integer(_), Some(Value::Array(stages))) if key == "filters" => {
            table.insert(key.into(), vec![count; stages.len().max(1)].into())
        }
        (value, _) => table.insert(key.into(), value),
    };
    *section = table.try_into().map_err(|error: toml::de::Error| error.message().to_owned())?;
    Ok(())
}

/// Each entry of a section as `KEY=VALUE`.
pub(super) fn format_assignments(section: &Table) -> impl Iterator<Item = String> {
    section.iter().map(|(key, value)| match value {
        Value::String(text) => format!("{key}={text}"),
        value => format!("{key}={value}"),
    })
}

/// The assignments that turn the default section into `section`.
fn list_changes<T: serde::Serialize + Default>(section: &T) -> Vec<String> {
    let [mut changed, default] = [section, &T::default()].map(|section| Table::try_from(section).unwrap_or_default());
    changed.retain(|key, value| default.get(key) != Some(value));
    format_assignments(&changed).collect()
}

impl Auto {
    /// Whether `key` is pinned.
    pub fn is_pinned(&self, key: &str) -> bool {
        self.pinned.iter().any(|assignment| assignment.split_once('=').is_some_and(|(pinned, _)| pinned == key))
    }
}

impl Recipe {
    /// Applies one `KEY=VALUE`.
    ///
    /// A branch's key changes every branch, and `branch.N.KEY` only branch `N`, from 0. `head` is short for `head.kind`.
    /// In the recipe `auto`, the setting is pinned.
    pub fn with(mut self, assignment: &str) -> Result<Self, Error> {
        let (path, text) = assignment
            .split_once('=')
            .ok_or_else(|| RecipeError::InvalidAssignment { assignment: assignment.into() })?;
        let path = path.trim().to_lowercase().replace('-', "_").replace("color", "colour");
        let (scope, key) = if path == "head" { ("head", "kind") } else { path.rsplit_once('.').unwrap_or(("", &path)) };
        let (section, branch_count) = (find_setting(key)?.section, self.branches.len());
        if self.auto.is_some() && scope.starts_with("branch.") {
            return Err(RecipeError::NumberedAutoBranch { key: key.into() }.into());
        }
        let branch_index = scope
            .strip_prefix("branch.")
            .and_then(|index| index.parse::<usize>().ok())
            .filter(|&index| section == "branch" && index < branch_count);
        if !(scope.is_empty() || scope == section || branch_index.is_some()) {
            return Err(RecipeError::InvalidScope { path: path.clone(), key: key.into(), branch_count }.into());
        }
        if let Some(auto) = &mut self.auto {
            // Validates the value now, before any search.
            Self { branches: vec![Branch::default()], ..Self::default() }.with(assignment)?;
            auto.pinned.push(format!("{key}={text}"));
            return Ok(self);
        }
        let result = match section {
            "prepare" => assign_value(&mut self.prepare, key, text),
            "head" => assign_value(&mut self.head, key, text),
            _ => {
                let selected_range = branch_index.map_or(0..branch_count, |index| index..index + 1);
                self.branches[selected_range].iter_mut().try_for_each(|branch| {
                    let custom_pooler = branch.custom_pooler.take().filter(|_| key != "pooler");
                    assign_value(branch, key, text).map(|()| branch.custom_pooler = custom_pooler)
                })
            }
        };
        result.map_err(|reason| RecipeError::InvalidValue { key: key.into(), value: text.into(), reason })?;
        Ok(self)
    }

    /// Applies each `KEY=VALUE` in order.
    pub fn with_all(self, assignments: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Error> {
        assignments.into_iter().try_fold(self, |recipe, assignment| recipe.with(assignment.as_ref()))
    }

    /// For `auto`, turns every non-default setting of the other sections into a pin, and validates and normalises all
    /// pins as [`Recipe::with`] does. Any other recipe is unchanged.
    pub(crate) fn normalise_pins(&self) -> Result<Self, Error> {
        let Some(auto) = &self.auto else { return Ok(self.clone()) };
        if self.branches.len() > 1 || self.branches.iter().any(|branch| branch.custom_pooler.is_some()) {
            let key = if self.branches.len() > 1 { "each setting" } else { "a built-in pooler" };
            return Err(RecipeError::NumberedAutoBranch { key: key.into() }.into());
        }
        Self { name: self.name.clone(), auto: Some(Auto::default()), ..Self::default() }
            .with_all(list_changes(&self.prepare))?
            .with_all(self.branches.iter().flat_map(list_changes))?
            .with_all(list_changes(&self.head))?
            .with_all(&auto.pinned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recipe::Stages;

    #[test]
    fn shorthand_values_parse_like_toml() {
        let parse_branch = |setting| Recipe::named("pcanet2").unwrap().with(setting).unwrap().branches.remove(0);
        for setting in ["grid=4x6", "grid=4,6", "branch.grid=[4, 6]", "branch.0.GRID = 4 x 6"] {
            assert_eq!(parse_branch(setting).grid, [4, 6]);
        }
        assert_eq!(
            ["filters=8", "filters=[8]", "filters=none"].map(|setting| parse_branch(setting).filters),
            [vec![8, 8], vec![8], vec![]]
        );
        assert_eq!(
            ["stages=last", "stages=2", "stages=1,2"].map(|setting| parse_branch(setting).stages),
            [Stages::Last, Stages::Listed(vec![2]), Stages::Listed(vec![1, 2])]
        );
        assert_eq!((parse_branch("scale=.5").scale, parse_branch("smooth=1").smooth), (0.5, 1.0));
        assert!(parse_branch("color=True").colour);
    }

    #[test]
    fn misspelled_names_get_suggestions() {
        let get_message = |setting| Recipe::named("auto").unwrap().with(setting).unwrap_err().to_string();
        assert!(get_message("gird=4").contains("did you mean `grid`?"));
        assert!(get_message("pooler=cov").contains("`covm`"));
        assert!(get_message("grid=-1").starts_with("grid = -1 is not possible"));
        assert!(Recipe::named("pcanet-2").unwrap_err().to_string().contains("did you mean `pcanet2`?"));
    }

    #[test]
    fn fields_set_on_auto_become_pins() {
        let mut recipe = Recipe::named("auto").unwrap();
        recipe.head.min_recall = Some(0.9);
        assert_eq!(recipe.normalise_pins().unwrap(), Recipe::named("auto").unwrap().with("min_recall=0.9").unwrap());
    }
}
