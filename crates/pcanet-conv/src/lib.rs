//! PCANet's filter stages (Chan et al. 2015): learning them from images, and applying them.
//!
//! A stage's filters are the leading eigenvectors of the scatter of its input's `k x k` patches, each minus its own
//! mean. The first stage spans the image's channels. Each later stage has one bank, learned from all the maps of the
//! previous stage and applied to each. A *group* is the response maps of one input.
//!
//! ```
//! use pcanet_conv::{Network, Stage};
//! use pcanet_linalg::{Maps, Padding};
//!
//! let image = Maps::from_fn(1, 40, 30, |_, y, x| ((y * y + 3 * x * y) % 17) as f32 / 17.0);
//! let stages = [Stage { size: 5, filters: 4 }, Stage { size: 3, filters: 6 }];
//! let network = Network::new(Padding::Reflect, false).learn(&stages, &[image.view()])?;
//! let groups = network.groups(image.view())?;
//! assert_eq!(groups.iter().map(Maps::channels).collect::<Vec<_>>(), [4, 6, 6, 6, 6]);
//! # Ok::<(), pcanet_conv::Error>(())
//! ```

mod bank;
mod network;

pub use bank::{Bank, Stage, Statistics};
pub use network::{Group, Network, Scratch};

const MAX_FILTER_SIZE: usize = 31;

/// An error from learning or applying filters.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("filter_size = {size} is not possible: it must be odd, from 3 to {}", MAX_FILTER_SIZE)]
    FilterSize { size: usize },
    #[error(
        "filters = {filters} is not possible: mean-removed {size} x {size} patches give from 1 to {max_filters} \
         filters; lower filters or raise filter_size"
    )]
    FilterCount { filters: usize, size: usize, max_filters: usize },
    #[error("the {} x {} image is smaller than the {size} x {size} filter; lower filter_size or enlarge it", image[0], image[1])]
    ImageTooSmall { image: [usize; 2], size: usize },
    #[error("the filters span {expected} channels but the input has {found}")]
    Channels { expected: usize, found: usize },
    #[error("there are no images to learn filters from")]
    NoImages,
    #[error("statistics of different patch shapes cannot be merged")]
    Mismatch,
    #[error(transparent)]
    Numeric(#[from] pcanet_linalg::Error),
}
