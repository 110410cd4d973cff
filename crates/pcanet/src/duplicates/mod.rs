//! Near-duplicate detection: images that differ only by re-encoding, resizing, flipping, a small crop or brightness.
//!
//! A coarse descriptor proposes candidates in near-linear time. Each is then confirmed by registering one image onto
//! the other, which separates copies from different images of one face or part.

mod neighbours;
mod registration;
mod search;

pub use registration::Signature;
pub use search::{Duplicates, find_duplicate_groups, find_duplicates, match_signatures};
