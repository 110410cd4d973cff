//! Image preprocessing in f32: grey and RGB conversion, resizing, smoothing and alignment.
//!
//! ```
//! use pcanet_linalg::Maps;
//!
//! let photo = Maps::from_fn(3, 480, 360, |channel, y, x| ((channel + y + x) % 256) as f32 / 255.0);
//! let small = pcanet_prepare::resize(pcanet_prepare::grey(photo.view())?.view(), [150, 130])?;
//! assert_eq!((small.channels(), small.size()), (1, [150, 130]));
//! # Ok::<(), pcanet_prepare::Error>(())
//! ```

mod colour;
mod resample;
mod warp;

pub use colour::{convert_to_rgb, grey};
pub use resample::{Orientation, resize, smooth_gaussian};
pub use warp::Warp;

/// `[x, y]` of the eye on the image's left, then of the other. Pixel centres have zero-based integer coordinates.
pub type Eyes = [[f32; 2]; 2];

/// An invalid image or preprocessing parameter.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("an image has 1 channel (grey) or 3 (RGB), not {channels}; check the order of the axes")]
    Channels { channels: usize },
    #[error("cannot resize {from:?} to {to:?}; each side must be from 1 to 2^32 - 1")]
    Size { from: [usize; 2], to: [usize; 2] },
    #[error("the eye points {eyes:?} must be finite and at least one pixel apart")]
    Eyes { eyes: Eyes },
    #[error("the eye points {eyes:?} lie outside the {} x {} image; give x and then y, in pixels", size[0], size[1])]
    EyesOutside { eyes: Eyes, size: [usize; 2] },
}
