//! Recipes as TOML.

use std::path::Path;

use serde::Deserialize;
use toml::{Table, Value};

use super::assignment::{find_setting, format_assignments, list_settings};
use super::settings::Recipe;
use crate::error::{Error, RecipeError};

/// The settings that a file sets explicitly, including those equal to their defaults.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ExplicitSettings {
    prepare: Table,
    branch: Vec<Table>,
    head: Table,
}

fn parse_toml<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, RecipeError> {
    toml::from_str(text).map_err(|error| {
        let unknown_field =
            error.message().strip_prefix("unknown field `").and_then(|remainder| remainder.split_once('`'));
        let offset = error.span().map_or(0, |span| span.start);
        let line = 1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count();
        let error = match unknown_field.map(|(key, _)| find_setting(key)) {
            Some(Ok(setting)) => RecipeError::WrongSection { key: setting.key.into(), section: setting.section },
            Some(Err(unknown_key)) => unknown_key,
            None => RecipeError::Syntax { message: error.message().into() },
        };
        RecipeError::AtLine { line, error: error.into() }
    })
}

impl Recipe {
    /// A built-in recipe, or else the TOML file at that path.
    pub fn from_name_or_path(name: &str) -> Result<Self, Error> {
        let path = Path::new(name);
        match Self::named(name) {
            Err(_) if path.is_file() || path.extension().is_some() => {
                let read_recipe = || Self::from_toml(&std::fs::read_to_string(path)?);
                read_recipe().map_err(|error| error.with_path(path))
            }
            result => result,
        }
    }

    /// Parses a recipe. Omitted settings take their defaults. With an `[auto]` section, every setting is pinned.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        let mut recipe: Self = parse_toml(text)?;
        let Some(auto) = &mut recipe.auto else { return Ok(recipe) };
        let ExplicitSettings { prepare, branch, head } = parse_toml(text)?;
        let sections = [&prepare].into_iter().chain(&branch).chain([&head]);
        auto.pinned.splice(..0, sections.flat_map(format_assignments));
        recipe.branches.fill(Default::default());
        Self { name: recipe.name, auto: recipe.auto, branches: recipe.branches, ..Self::default() }.normalise_pins()
    }

    /// The recipe as TOML, with every setting explicit.
    pub fn to_toml(&self) -> String {
        if self.auto.is_some() {
            return self.to_commented_toml();
        }
        toml::to_string(self).expect("every part of a recipe has a TOML form")
    }

    /// The same, with each setting explained where it first appears.
    pub fn to_commented_toml(&self) -> String {
        let mut text = format!("name = {}\n", Value::from(&*self.name));
        if let Some(auto) = &self.auto {
            let pinned = self.normalise_pins().ok().and_then(|recipe| recipe.auto).unwrap_or(auto.clone()).pinned;
            let pinned = Value::from(pinned);
            return format!("{text}\n[auto]\n# KEY=VALUE settings that every candidate keeps.\npinned = {pinned}\n");
        }
        let branches = self.branches.iter().enumerate().map(|(i, branch)| ("branch", Table::try_from(branch), i == 0));
        let sections = [("prepare", Table::try_from(&self.prepare), true)].into_iter().chain(branches);
        for (section, table, has_comments) in sections.chain([("head", Table::try_from(&self.head), true)]) {
            text += &if section == "branch" { "\n[[branch]]\n".into() } else { format!("\n[{section}]\n") };
            let table = table.unwrap_or_default();
            for setting in list_settings().filter(|setting| setting.section == section) {
                let comment = if has_comments { format!("# {}\n", setting.help) } else { String::new() };
                text += &match table.get(setting.key) {
                    Some(value) => format!("{comment}{} = {value}\n", setting.key),
                    None if has_comments => format!("{comment}# {} is not set\n", setting.key),
                    None => continue,
                };
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_recipes_round_trip_through_both_toml_forms() {
        for (name, _) in Recipe::list_names() {
            let recipe = Recipe::named(name).unwrap().with_all(["size=20x30", "positive=01"]).unwrap();
            assert_eq!(Recipe::from_toml(&recipe.to_toml()).unwrap(), recipe);
            assert_eq!(Recipe::from_toml(&recipe.to_commented_toml()).unwrap(), recipe);
        }
    }

    #[test]
    fn every_section_of_an_auto_file_is_pinned_like_an_assignment() {
        let text = "name = 'auto'\n[auto]\npinned = ['Filter-Size=5', 'head=nn']\n[[branch]]\ngrid = 1\n\
                    [head]\nmin_recall = 0.9\npositive = 'Bad'";
        let assignments = ["grid=1", "min_recall=0.9", "positive=Bad", "filter_size=5", "kind=nn"];
        assert_eq!(Recipe::from_toml(text).unwrap(), Recipe::named("auto").unwrap().with_all(assignments).unwrap());
        assert!(Recipe::from_toml("[auto]\npinned = ['gird=4']").unwrap_err().to_string().contains("`grid`"));
        assert!(Recipe::from_toml("[auto]\n[[branch]]\n[[branch]]").is_err());
    }

    #[test]
    fn unknown_keys_are_reported_with_their_line() {
        let message = Recipe::from_toml("[[branch]]\nfilter = [3]").unwrap_err().to_string();
        assert!(message.starts_with("line 2: there is no setting `filter`; did"));
    }
}
