use std::collections::HashMap;
use std::path::Path;

use super::tree::{self, Index};
use pcanet_data::{Error, Item, text};

/// Two images to compare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pair {
    /// An index into [`Pairs::items`].
    pub first: usize,
    /// Another index into [`Pairs::items`].
    pub second: usize,
    /// Whether both show one person.
    pub is_genuine: bool,
}

/// A verification protocol made of folds of pairs.
#[derive(Debug, Clone)]
pub struct Pairs {
    /// Each image once, in order of first mention. The label is the person.
    pub items: Vec<Item>,
    /// The pairs of each fold.
    pub folds: Vec<Vec<Pair>>,
}

/// LFW or LFWcrop, with the pairs listed in `pairs.txt`.
pub fn load_lfw_pairs(directory: &Path) -> Result<Pairs, Error> {
    let pairs_path = tree::find_file(directory, "pairs.txt")?;
    let images = Index::new(tree::find_images(directory)?);
    let content = text::read_text(&pairs_path)?;
    let mut lines = text::enumerate_lines(&content);
    let (first_line, counts) = lines.next().unwrap_or((1, ""));
    let counts: Vec<Option<u16>> = counts.split_whitespace().map(|token| token.parse().ok()).collect();
    let [Some(fold_count @ (1..)), Some(pairs_per_kind @ (1..))] = counts[..] else {
        return Err(Error::from_line_problem(
            &pairs_path,
            first_line,
            "not the counts of folds and pairs; write them as in `10 300`",
        ));
    };

    let (mut items, mut indices, mut pairs) = (Vec::new(), HashMap::new(), Vec::new());
    for (line_number, line) in lines {
        let is_genuine = (pairs.len() / usize::from(pairs_per_kind)).is_multiple_of(2);
        let expected_format = if is_genuine { "name 1 2" } else { "name 1 other_name 2" };
        let make_malformed_error = || {
            Error::from_line_problem(
                &pairs_path,
                line_number,
                format!("{} does not have the expected format; write `{expected_format}`", text::quote_text(line)),
            )
        };
        let mut index_image = |person: &str, image_number: &str| {
            let stem = format!("{person}_{:04}", image_number.parse::<u32>().map_err(|_| make_malformed_error())?);
            if !indices.contains_key(&stem) {
                // Append an extension, so that a dot in `stem` is not parsed as the start of one.
                items.push(Item {
                    label: Some(person.into()),
                    ..images.make_item(&format!("{stem}.jpg"), &pairs_path, line_number)?
                });
            }
            Ok::<_, Error>(*indices.entry(stem).or_insert(items.len() - 1))
        };
        let (first, second) = match line.split_whitespace().collect::<Vec<_>>()[..] {
            [person, first, second] if is_genuine => (index_image(person, first)?, index_image(person, second)?),
            [person, first, other, second] if !is_genuine => (index_image(person, first)?, index_image(other, second)?),
            _ => return Err(make_malformed_error()),
        };
        pairs.push(Pair { first, second, is_genuine });
    }
    let fold_size = 2 * usize::from(pairs_per_kind);
    if pairs.len() != fold_size.saturating_mul(fold_count.into()) {
        return Err(Error::from_corruption(
            &pairs_path,
            format!("{} pairs do not form {fold_count} folds of {fold_size}", pairs.len()),
        ));
    }
    Ok(Pairs { items, folds: pairs.chunks(fold_size).map(<[Pair]>::to_vec).collect() })
}
