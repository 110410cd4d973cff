//! Infers a directory's role from its name.

use crate::Split;

/// The lower-case runs of letters in `name`, split also where a capital follows a lower-case letter.
fn split_words(name: &str) -> Vec<String> {
    let (mut text, mut is_after_lower_case) = (String::new(), false);
    for character in name.chars() {
        text.extend((is_after_lower_case && character.is_uppercase()).then_some(' '));
        text.push(if character.is_alphabetic() { character } else { ' ' });
        is_after_lower_case = character.is_lowercase();
    }
    text.split_whitespace().map(str::to_lowercase).collect()
}

fn is_one_of(name: &str, names: &[&str]) -> bool {
    names.contains(&split_words(name).concat().as_str())
}

/// The split that exactly one word of `name` denotes, as in `seg_train`, `Train_Data`, `test1` or `testset`.
pub fn parse_split_name(name: &str) -> Option<Split> {
    let parse_word = |word: &String| match word.as_str() {
        "pred" | "predict" | "prediction" | "predictions" | "eval" | "evaluation" | "holdout" => Some(Split::Test),
        word => ["", "set", "data", "images"].iter().find_map(|suffix| Split::parse(word.strip_suffix(suffix)?)),
    };
    let splits: Vec<Split> = split_words(name).iter().filter_map(parse_word).collect();
    splits.first().copied().filter(|first| splits.iter().all(|split| split == first))
}

pub fn is_fold_name(name: &str) -> bool {
    is_one_of(name, &["fold", "cvfold", "kfold"]) && name.contains(|character: char| character.is_ascii_digit())
}

pub fn is_image_container_name(name: &str) -> bool {
    is_one_of(name, &["images", "image", "imgs", "img", "jpegimages", "photos"])
}

/// Whether a directory without siblings has a name that is not a class.
pub fn is_generic_name(name: &str) -> bool {
    is_image_container_name(name) || is_one_of(name, &["data", "dataset", "all", "unknown", "unlabeled", "unlabelled"])
}

/// `mask` is also a common class, so such names denote annotations only beside a directory of images.
pub fn is_annotation_name(name: &str, has_image_sibling: bool) -> bool {
    is_one_of(name, &["groundtruth", "groundtruths"])
        || (has_image_sibling && is_one_of(name, &["mask", "masks", "gt", "labels", "annotations", "segmentations"]))
}
