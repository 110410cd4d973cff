//! Directory layouts and tables as users download or export them.

use pcanet_data::{Dataset, Error, Options, suggest_label_pattern};

use crate::support::{
    TestDirectory, assert_error_contains, collect_labels, encode_pixel, read_first_levels, read_items,
};

/// `split:label:group` of each item, for one image in each of `directories`.
fn read_layout(directories: &str) -> Result<String, Error> {
    let names: Vec<String> = directories.split(' ').map(|directory| format!("{directory}/1.png")).collect();
    let directory = TestDirectory::with_images(&Vec::from_iter(names.iter().map(String::as_str)));
    let mut dataset = Dataset::read(directory.get_path(), &Options::default())?;
    dataset.resolve_splits(directory.get_path())?;
    let describe_item = |item: &pcanet_data::Item| {
        let split = item.split.map(|split| format!("{split:?}"));
        [&split, &item.label, &item.group].map(|value| value.clone().unwrap_or_default()).join(":")
    };
    Ok(Vec::from_iter(dataset.items.iter().map(describe_item)).join(" "))
}

#[test]
fn split_class_and_group_levels_are_found_at_any_depth() {
    for (directories, expected) in [
        ("train/cat/images train/dog/images", "Train:cat: Train:dog:"),
        ("cat/images cat/masks dog/images", ":cat: :dog:"),
        ("mask no_mask", ":mask: :no_mask:"),
        ("Train_Data/a Train_Data/b test1/a valid/b", "Test:a: Train:a: Train:b: Validation:b:"),
        ("training_set/training_set/a training_set/training_set/b testSet/b", "Test:b: Train:a: Train:b:"),
        (
            "seg_train/seg_train/a seg_train/seg_train/b seg_pred/seg_pred seg_test/seg_test/a",
            "Test:: Test:a: Train:a: Train:b:",
        ),
        ("train_cats train_dogs", ":train_cats: :train_dogs:"),
        ("fold_0/a fold_0/b fold_1/a fold_1/b", ":a:fold_0 :b:fold_0 :a:fold_1 :b:fold_1"),
        ("archive/pets/a archive/pets/b", ":a: :b:"),
        ("archive/pets/train/a archive/pets/train/b archive/pets/val/a", "Train:a: Train:b: Test:a:"),
        ("train/a train/b val/c", "Train:a: Train:b: Test:c:"),
        ("train/a train/b test", "Train:a: Train:b:"),
        ("train/a train/b test/unknown val/b", "Train:a: Train:b: Test:b:"),
        ("a/train a/test b/train", "Test:a: Train:a: Train:b:"),
        ("train/a/p1 train/a/p2 train/b test/a/p3 test/a/p4", "Test:a:p3 Test:a:p4 Train:a:p1 Train:a:p2 Train:b:"),
        ("ana/images", ":ana:"),
        ("images", "::"),
    ] {
        assert_eq!(read_layout(directories).unwrap(), expected, "{directories}");
    }
}

#[test]
fn anomaly_sets_and_directories_outside_splits_are_errors() {
    assert_error_contains(read_layout("train/good test/good test/crack ground_truth/crack"), &["`good`", "anomaly"]);
    assert_eq!(read_layout("train/a train/b ground_truth/a").unwrap(), "Train:a: Train:b:");
    assert_error_contains(read_layout("train/a train/b test/a extra/a"), &["extra", "outside the split"]);
}

#[test]
fn suggested_label_pattern_reads_the_classes() {
    for (names, expected) in [
        (["ana.jpg", "ben.jpg", "eva maria.jpg"], ["ana", "ben", "eva maria"]),
        (["cat.12.jpg", "cat.13.jpg", "dog.1.jpg"], ["cat", "cat", "dog"]),
        (["1_cat.png", "2_dog.png", "3_cat.png"], ["cat", "dog", "cat"]),
        (["s1_1.png", "s1_2.png", "s2_1.png"], ["s1", "s1", "s2"]),
    ] {
        let directory = TestDirectory::with_images(&names);
        let label_pattern = suggest_label_pattern(&read_items(directory.get_path(), &Options::default()).unwrap());
        let options = Options { label_pattern: label_pattern.map(String::from), ..Options::default() };
        assert_eq!(collect_labels(&read_items(directory.get_path(), &options).unwrap()), expected);
    }
}

/// `label=level` of each row, where a file's level identifies it.
fn read_table(text: &str, image_directory: Option<&str>) -> Result<String, Error> {
    let directory = TestDirectory::new();
    for (level, name) in
        (1..).zip(["img/7.png", "img/0042.png", "img/cafe\u{301} x.png", "set/3/8.png", "set/4/8.png", "set/4/9.png"])
    {
        directory.write_file(name, encode_pixel(level));
    }
    let options =
        Options { image_directory: image_directory.map(|name| directory.get_path().join(name)), ..Options::default() };
    let describe_item = |item: &pcanet_data::Item| {
        item.frames().map(|_| format!("{}={}", item.label.as_deref().unwrap_or("-"), read_first_levels(item)[0]))
    };
    let items = read_items(&directory.write_file("list.csv", text), &options)?;
    Ok(items.iter().map(describe_item).collect::<Result<Vec<_>, _>>()?.join(" "))
}

#[test]
fn exported_tables_give_their_files_and_labels() {
    for (text, image_directory, expected) in [
        ("filename, cat, dog\nimg/7.png, 1, 0\nimg/0042.png, 0, 1.0\n", None, "cat=1 dog=2"),
        ("id,label\n0042,a\n7,b\n", None, "a=2 b=1"),
        ("id,image_id,label\n1,0042,a\n", None, "a=2"),
        ("path,label\nD:\\lab\\img\\7.png,a\n", Some("img"), "a=1"),
        ("path,label\n/data/upload/3/8.png,a\n/data/upload/4/8.png,b\n", Some("set"), "a=4 b=5"),
        ("img/7.png cat\nimg/caf\u{E9} x.png big dog\n", None, "cat=1 big dog=3"),
        ("cat;img/7.png\ndog;img/0042.png\n", None, "cat=1 dog=2"),
        ("path, label\nimg/7.png, \"Smith, J\"\nimg/0042.png, \"a \"\" b\"\n", None, "Smith, J=1 a \" b=2"),
        ("7.png, \"Smith, J\"\n", Some("img"), "Smith, J=1"),
        ("path,label,split\nimg/7.png,a,train\nimg/0042.png,,test\n", None, "a=1 -=2"),
    ] {
        assert_eq!(read_table(text, image_directory).unwrap(), expected, "{text}");
    }
}

#[test]
fn ambiguous_rows_are_errors_and_a_same_named_file_is_not_substituted() {
    assert_error_contains(
        read_table("filename,cat,dog\nimg/7.png,1,0\nimg/0042.png,1,1\n", None),
        &["line 3", "`cat`, `dog`"],
    );
    assert_error_contains(read_table("id,label\n8,a\n", None), &["line 2", "3/8.png", "4/8.png"]);
    assert_error_contains(read_table("path,label\nD:\\lab\\3\\9.png,a\n", Some("set")), &["3/9.png"]);
    assert_error_contains(read_table("path,label\nother/7.png,a\n", None), &["other/7.png"]);
}
