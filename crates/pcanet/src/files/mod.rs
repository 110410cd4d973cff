//! Output files that are validated early, written atomically and locked against concurrent updates.

mod atomic;
mod lock;

pub(crate) use atomic::{Visibility, write_with_visibility};
pub use atomic::{check_output_path, write_atomically};
pub(crate) use lock::FileLock;
