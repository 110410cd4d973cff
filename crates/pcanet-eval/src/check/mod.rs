//! Finds problems in a data set without training, and reports them.

mod findings;
mod report;

pub use findings::{Finding, FindingKind, find_problems};
pub use report::render_check_report;
