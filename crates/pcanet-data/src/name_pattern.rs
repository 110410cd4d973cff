//! Labels and groups from file names.

use std::collections::HashSet;

use regex::Regex;

use crate::text::normalise_name;
use crate::{Error, Item};

/// A regular expression whose first capture group, or else whole match, is an annotation.
pub(crate) struct NamePattern {
    flag: &'static str,
    regex: Regex,
}

impl NamePattern {
    pub(crate) fn new(flag: &'static str, pattern: &str) -> Result<Self, Error> {
        let regex = Regex::new(pattern).map_err(|error| Error::Setting {
            flag,
            value: pattern.into(),
            problem: format!("write a regular expression such as ^(\\d+)_\n{error}"),
        })?;
        Ok(Self { flag, regex })
    }

    pub(crate) fn match_item(&self, item: &Item) -> Result<String, Error> {
        let file_name = item.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let captures = self.regex.captures(file_name);
        let text = captures.and_then(|captures| captures.iter().skip(1).flatten().next().or(captures.get(0)));
        text.map(|text| normalise_name(text.as_str())).filter(|text| !text.is_empty()).ok_or_else(|| Error::Invalid {
            location: item.name.clone(),
            problem: format!(
                "the name does not match {} `{}`; change the pattern or use --exclude",
                self.flag, self.regex
            ),
        })
    }
}

/// A pattern that reads two or more classes from the items' file names, such as `cat.12.jpg` or `ana.jpg`.
pub fn suggest_label_pattern(items: &[Item]) -> Option<&'static str> {
    // The stem without a trailing number, its first word, its last word, and the whole stem.
    const PATTERNS: [&str; 4] =
        [r"^(.+?)[._ -]*\d*\.[^.]+$", r"^([^._ -]+)[._ -]", r"([^._ -]+)\.[^.]+$", r"^(.+)\.[^.]+$"];
    let count_classes = |pattern: &&'static str| {
        let compiled = NamePattern::new("--label-pattern", pattern).ok()?;
        let classes: HashSet<String> =
            items.iter().map(|item| compiled.match_item(item).ok()).collect::<Option<_>>()?;
        (classes.len() > 1).then_some((classes.len(), *pattern))
    };
    PATTERNS.iter().filter_map(count_classes).min_by_key(|&(class_count, _)| class_count).map(|(_, pattern)| pattern)
}
