//! Model files. Under `cfg(fuzzing)` the checksum is not verified, so corrupt input reaches the validation after it.

#![no_main]

use pcanet::{Maps, Model, Progress};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(model) = Model::from_bytes(bytes) else { return };
    let (recipe, image) = (model.get_recipe(), Maps::from_fn(1, 28, 23, |_, y, x| ((x * y) % 7) as f32 / 7.0));
    // A valid model can still be too expensive to run.
    if recipe.prepare.size.into_iter().flatten().all(|side| side < 100) && model.extractor().width() < 100_000 {
        let _ = model.predict(&vec![image], Progress::default());
    }
});
