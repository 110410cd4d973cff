//! One byte that selects the file's role, then a `.npy`, `.npz` or IDX file.
#![no_main]

use pcanet_data::{Options, open};
use pcanet_fuzz::write_file;

const TWO_IMAGES: &[u8] = b"\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x05abcdefghij";

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [role, bytes @ ..] = data else { return };
    let (images, labels) = match role % 3 {
        0 => (write_file("images.npy", bytes), None),
        1 => (write_file("images.npz", bytes), None),
        _ => (write_file("two.idx", TWO_IMAGES), Some(write_file("classes.npy", bytes))),
    };
    let Ok(items) = open(&images, &Options { labels, ..Options::default() }) else { return };
    for item in items.take(8).flatten() {
        for frame in item.frames().unwrap().take(4).flatten() {
            assert_eq!(frame.size(), item.read_size().unwrap());
            assert!(matches!(frame.channels(), 1 | 3) && frame.data().iter().all(|value| value.is_finite()));
        }
    }
});
