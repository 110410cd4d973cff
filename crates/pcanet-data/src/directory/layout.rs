//! Assigns a role to each level of a directory tree, by one rule applied from the root down.
//!
//! Sibling directories are splits if they are named as splits, and groups if they are named as folds. Otherwise the
//! first level with several siblings holds the classes, and the next such level the groups. A directory without
//! siblings is a wrapper, unless no later level can be the class.

use std::collections::BTreeSet;

use super::names::{is_fold_name, is_generic_name, parse_split_name};
use crate::text::normalise_name;
use crate::{Inference, Split};

/// The annotations of the samples in one directory.
#[derive(Debug, Clone, Default)]
pub struct Roles {
    pub split: Option<Split>,
    pub label: Option<String>,
    pub group: Option<String>,
    /// The innermost wrapper that could be the class.
    fallback_label: Option<String>,
    /// The path from the root, with placeholders for the levels that have a role.
    pattern: Vec<String>,
}

/// The index of a directory that holds samples, and its path components below the current level.
type Entry<'a> = (usize, &'a [String]);

/// Each path's roles, and a description of the layout.
pub fn infer_layout(paths: &[&[String]]) -> (Vec<Roles>, Option<Inference>) {
    let mut layout =
        Layout { roles: vec![Roles::default(); paths.len()], classes: BTreeSet::new(), wrappers: Vec::new() };
    layout.visit_level(paths.iter().copied().enumerate().collect(), Roles::default());
    let most_specific_roles =
        layout.roles.iter().rev().max_by_key(|roles| (roles.label.is_some(), roles.group.is_some()));
    let pattern = most_specific_roles.map(|roles| roles.pattern.join("/")).filter(|pattern| !pattern.is_empty());
    (layout.roles, pattern.map(|pattern| Inference::Layout { pattern, wrappers: layout.wrappers }))
}

struct Layout {
    roles: Vec<Roles>,
    /// The classes found so far. The training split is visited first, so its classes disambiguate the others.
    classes: BTreeSet<String>,
    /// The wrappers above the class level whose names could be classes.
    wrappers: Vec<String>,
}

fn are_split_names(names: &[&str]) -> bool {
    let splits: Vec<Split> = names.iter().filter_map(|name| parse_split_name(name)).collect();
    let has_several_kinds = splits.iter().any(|split| *split != splits[0]);
    match splits.len() == names.len() {
        true => names.len() == 1 || has_several_kinds,
        false => has_several_kinds && splits.contains(&Split::Train) && 2 * splits.len() >= names.len(),
    }
}

impl Layout {
    fn visit_level(&mut self, mut entries: Vec<Entry<'_>>, parent: Roles) {
        let leaf_entries: Vec<Entry<'_>> = entries.extract_if(.., |(_, path)| path.is_empty()).collect();
        for &(index, _) in &leaf_entries {
            self.roles[index] = parent.clone();
            let roles = &mut self.roles[index];
            if let (None, Some(name)) = (&roles.label, roles.fallback_label.take()) {
                roles
                    .pattern
                    .iter_mut()
                    .rfind(|part| **part == name)
                    .into_iter()
                    .for_each(|part| *part = "<class>".into());
                self.wrappers.retain(|wrapper| *wrapper != name);
                self.classes.insert(roles.label.insert(normalise_name(&name)).clone());
            }
        }
        entries.sort_by_cached_key(|(_, path)| (parse_split_name(&path[0]), &path[0]));
        let children: Vec<&[Entry<'_>]> = entries.chunk_by(|a, b| a.1[0] == b.1[0]).collect();
        let names: Vec<&str> = children.iter().map(|child| child[0].1[0].as_str()).collect();
        let (are_splits, are_folds) = (are_split_names(&names), names.iter().all(|name| is_fold_name(name)));
        for (child, &name) in children.iter().zip(&names) {
            let (mut roles, is_known_class) = (parent.clone(), self.classes.contains(&normalise_name(name)));
            let has_siblings = names.len() > 1 || (!leaf_entries.is_empty() && parent.label.is_none());
            let placeholder = if are_splits && parent.split.is_none() {
                (roles.split, roles.fallback_label) = (parse_split_name(name), None);
                "<split>"
            } else if are_folds && parent.group.is_none() {
                (roles.group, roles.fallback_label) = (Some(name.into()), None);
                "<group>"
            } else if parent.label.is_none() && (has_siblings || is_known_class) {
                self.classes.insert(roles.label.insert(normalise_name(name)).clone());
                "<class>"
            } else if has_siblings && parent.group.is_none() {
                roles.group = Some(name.into());
                "<group>"
            } else {
                if parent.label.is_none() && !is_generic_name(name) && !are_splits {
                    roles.fallback_label = Some(name.into());
                    self.wrappers.push(name.into());
                }
                name
            };
            roles.pattern.push(placeholder.into());
            self.visit_level(child.iter().map(|&(index, path)| (index, &path[1..])).collect(), roles);
        }
    }
}
