//! Per-pixel encodings that precede pooling: binary hash codes, the binary feature difference (BFD), local binary
//! patterns (LBP) and other local features; and histograms of the discrete ones.
//!
//! ```
//! use pcanet_encode::{Bfd, Codes};
//! use pcanet_linalg::{MapsRef, Region};
//!
//! // Two maps of 1 x 4 pixels.
//! let maps = MapsRef::new(&[1.0, 1.0, -1.0, -1.0, 1.0, -1.0, 1.0, 1.0], 2, 1, 4)?;
//! let mut codes = Codes::default();
//! codes.binarise(maps, 0.0);
//! assert_eq!(codes.values(), [0b11, 0b10, 0b01, 0b01]);
//!
//! let (mut histogram, mut difference) = ([0.0; 4], [0.0; 4]);
//! codes.histogram(&Region::whole(maps.size()), &mut histogram);
//! assert_eq!(histogram, [0.0, 2.0, 1.0, 1.0]);
//! Bfd::INTEGER.encode(&codes, &mut difference);
//! assert_eq!(difference, [0.0; 4]);
//! # Ok::<(), pcanet_linalg::Error>(())
//! ```

mod bfd;
mod codes;
mod features;
mod lbp;

pub use bfd::Bfd;
pub use codes::{Codes, DEAD_ZONE, Response, compute_flatness_threshold};
pub use features::{Feature, Frame, LocalFeatures};
pub use lbp::UNIFORM_BINS;

const MAX_HASH_BITS: usize = u16::BITS as usize;

/// A histogram that would be too large.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the message describes the variant")]
pub enum Error {
    #[error(
        "hashing {bits} filters needs 2^{bits} bins ({:.1e} bytes) for each block; the limit is {} filters in the last \
         stage, so lower `filters` or use a second-order pooler",
        4.0 * 2f64.powf(*bits as f64),
        MAX_HASH_BITS
    )]
    TooManyBins { bits: usize },
}
