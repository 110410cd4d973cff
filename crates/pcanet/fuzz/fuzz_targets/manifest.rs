//! One byte of options, then a text manifest.
#![no_main]

use pcanet_data::{Options, open};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [flags, text @ ..] = data else { return };
    pcanet_fuzz::write_file("7.png", b"");
    let options = Options {
        ignore_annotations: flags & 1 != 0,
        target_column: (flags & 2 != 0).then(|| "label".into()),
        group_pattern: (flags & 4 != 0).then(|| r"^(\w)".into()),
        label_pattern: (flags & 16 != 0).then(|| r"^(\w)".into()),
        image_directory: (flags & 32 != 0).then(|| pcanet_fuzz::get_scratch_directory().into()),
        exclude: (flags & 8 != 0).then(|| "*.gif".into()).into_iter().collect(),
        ..Options::default()
    };
    let Ok(items) = open(&pcanet_fuzz::write_file("manifest.csv", text), &options) else { return };
    let expected_count = items.sample_count();
    let items: Vec<_> = items.collect();
    assert_eq!(Some(items.len()), expected_count);
    for item in items.into_iter().flatten() {
        assert!(item.target.is_none_or(f64::is_finite));
        assert!(item.eyes.iter().flatten().flatten().all(|value| value.is_finite()));
    }
});
