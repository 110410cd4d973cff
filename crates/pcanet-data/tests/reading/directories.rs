use pcanet_data::{Dataset, Options, Split, open};

use crate::support::{TestDirectory, assert_error_contains, collect_labels, decode_frames, read_items};

#[test]
fn non_image_files_are_skipped_and_upper_case_extensions_are_read() {
    let directory =
        TestDirectory::with_images(&["a/10.JPG", "a/2.png", "a/no_extension", "a/._x.jpg", "__MACOSX/a/2.png"]);
    for file_name in ["a/.DS_Store", "a/Thumbs.db", "README"] {
        directory.write_file(file_name, "not an image");
    }
    let Dataset { items, skipped, .. } = Dataset::read(directory.get_path(), &Options::default()).unwrap();
    let expected = ["2.png", "10.JPG", "no_extension"].map(|name| directory.get_path().join("a").join(name));
    assert!(items.iter().map(|item| &item.name).eq(expected.iter().map(|path| path.to_str().unwrap())));
    assert_eq!(skipped.count, 5);
}

#[test]
#[cfg(unix)]
fn special_class_names_remain_distinct() {
    let directory =
        TestDirectory::with_images(&["01/a.png", "1/a.png", "NA/a.png", "=SUM(A1)/a.png", "<b>/deep/a.png"]);
    assert_eq!(
        collect_labels(&read_items(directory.get_path(), &Options::default()).unwrap()),
        ["01", "1", "<b>", "=SUM(A1)", "NA"]
    );
}

#[test]
fn grey_and_colour_files_share_a_directory() {
    let directory = TestDirectory::with_images(&["a.pgm"]);
    directory.write_file("b.ppm", "P3 1 1 255 1 2 3\n");
    let items = read_items(directory.get_path(), &Options::default()).unwrap();
    assert!(items.iter().map(|item| decode_frames(item).unwrap()[0].channels()).eq([1, 3]));
    assert_eq!(collect_labels(&items), ["-", "-"]);
}

#[test]
fn an_unsupported_image_is_listed_and_fails_when_read() {
    let directory = TestDirectory::with_images(&["a.png", "b.jxl"]);
    assert_error_contains(
        decode_frames(&read_items(directory.get_path(), &Options::default()).unwrap()[1]),
        &["b.jxl", "not supported"],
    );
}

#[test]
fn directories_named_after_splits_are_not_classes() {
    let directory = TestDirectory::with_images(&["Train/cat/a.png", "val/dog/a.png"]);
    let items = read_items(directory.get_path(), &Options::default()).unwrap();
    assert_eq!(collect_labels(&items), ["cat", "dog"]);
    assert_eq!([items[0].split, items[1].split], [Some(Split::Train), Some(Split::Validation)]);
    let vehicles = TestDirectory::with_images(&["train/a.png", "bus/a.png"]);
    assert_eq!(collect_labels(&read_items(vehicles.get_path(), &Options::default()).unwrap()), ["bus", "train"]);
}

#[test]
fn unlabelled_image_is_an_error_unless_annotations_are_ignored() {
    let directory = TestDirectory::with_images(&["overview.png", "cat/a.png"]);
    assert_error_contains(read_items(directory.get_path(), &Options::default()), &["overview.png", "--exclude"]);
    assert_eq!(
        read_items(directory.get_path(), &Options { ignore_annotations: true, ..Options::default() }).unwrap().len(),
        2
    );
}

#[test]
fn globs_exclude_and_a_pattern_gives_groups() {
    let directory = TestDirectory::with_images(&["cat/p7_a.png", "cat/p7_a_MASK.png", "cat/old/x.png", "dog/b.png"]);
    let exclude = ["*_mask.png", "old", "dog/*"].map(String::from).to_vec();
    let options = Options { exclude, group_pattern: Some(r"^p(\d+)_".into()), ..Options::default() };
    let mut items = open(directory.get_path(), &options).unwrap();
    assert_eq!((items.sample_count(), items.get_skipped().count), (Some(1), 3));
    assert_eq!(items.next().unwrap().unwrap().group.unwrap(), "7");
    assert_error_contains(
        read_items(directory.get_path(), &Options { exclude: Vec::new(), ..options }),
        &["x.png", "--group-pattern"],
    );
}

#[test]
fn empty_input_and_inapplicable_options_are_errors() {
    let directory = TestDirectory::new();
    assert_error_contains(open(directory.get_path(), &Options::default()), &["no images"]);
    assert_error_contains(
        open(&directory.get_path().join("absent"), &Options::default()),
        &["absent", "check the path"],
    );
    let options = Options { label_column: Some("kind".into()), ..Options::default() };
    assert_error_contains(open(directory.get_path(), &options), &["--label-column needs a manifest"]);
}

#[test]
#[cfg(target_os = "linux")]
fn symlinks_and_non_unicode_names_are_read_and_cycles_are_rejected() {
    use std::os::unix::{ffi::OsStrExt, fs::symlink};
    let directory = TestDirectory::with_images(&["a/1.png"]);
    let join_path = |name: &[u8]| directory.get_path().join(std::ffi::OsStr::from_bytes(name));
    symlink(join_path(b"a"), join_path(b"b")).unwrap();
    symlink(join_path(b"a/1.png"), join_path(b"a/caf\xE9.png")).unwrap();
    let items = read_items(directory.get_path(), &Options::default()).unwrap();
    assert_eq!(items.iter().filter(|item| decode_frames(item).is_ok()).count(), 4);
    symlink(directory.get_path(), join_path(b"a/up")).unwrap();
    assert_error_contains(read_items(directory.get_path(), &Options::default()), &["up", "cycle"]);
}
