//! Turns a decoder's panic into an error for one file.

use std::cell::Cell;
use std::iter::from_fn;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::Once;

use crate::{Error, Frames};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn catch_panic<T>(path: &Path, decode: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    // A fuzzer must see every panic.
    if cfg!(fuzzing) {
        return decode();
    }
    install_panic_hook();
    let was_decoding = IS_DECODING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    result.unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(Error::from_corruption(path, format!("the decoder panicked: {}", message.unwrap_or("no message"))))
    })
}

/// Ends at the first error, so that a decoder is not used again after a panic.
pub(super) fn guard_frames(path: &Path, frames: Frames) -> Frames {
    let (path, mut pending) = (path.to_owned(), Some(frames));
    Box::new(from_fn(move || {
        let mut frames = pending.take()?;
        let frame = catch_panic(&path, || frames.next().transpose()).transpose()?;
        pending = frame.is_ok().then_some(frames);
        Some(frame)
    }))
}

/// Silences the panics that `catch_panic` reports, and passes all others to the previous hook.
fn install_panic_hook() {
    static INSTALLATION: Once = Once::new();
    INSTALLATION.call_once(|| {
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if cfg!(panic = "abort") || !IS_DECODING.get() {
                previous_hook(info);
            }
        }));
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Maps;

    #[test]
    fn a_panic_in_a_lazy_frame_is_the_final_error() {
        let frames = (0..3).map(|index| if index == 1 { panic!("index {index}") } else { Ok(Maps::zeros(1, 1, 1)) });
        let results: Vec<_> = guard_frames(Path::new("a.tif"), Box::new(frames)).collect();
        let [Ok(_), Err(error)] = &results[..] else { panic!("{results:?}") };
        assert!(error.to_string().contains("a.tif") && error.to_string().contains("index 1"), "{error}");
        assert!(!IS_DECODING.get());
    }
}
