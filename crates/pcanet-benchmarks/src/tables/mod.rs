//! The benchmark tables: the splits of each set, the methods to compare, and the published results.

mod benchmark;
mod catalogue;
mod load;
mod published;

pub use benchmark::{Benchmark, Selection};
pub use catalogue::BENCHMARKS;
