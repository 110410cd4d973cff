//! An image file of any format, which is recognised by its content.
#![no_main]

use pcanet_data::Item;
use pcanet_fuzz::write_file;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let item = Item::from_file(write_file("image.dcm", data));
    // Larger images would only exceed the fuzzer's memory limit.
    let Some(size) = item.read_size().ok().filter(|[height, width]| height * width <= 1 << 20) else { return };
    for frame in item.frames().into_iter().flatten().take(4).flatten() {
        assert_eq!(frame.size(), size);
        assert!(matches!(frame.channels(), 1 | 3) && frame.data().iter().all(|value| value.is_finite()));
    }
});
