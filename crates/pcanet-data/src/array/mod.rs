//! Random access to the values of `.npy` and IDX arrays.

mod flattened;
mod header;
mod row;
mod store;

pub(crate) use header::Kind;
pub use row::ArrayRow;
pub(crate) use row::Batch;
pub(crate) use store::Array;
