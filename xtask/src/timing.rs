//! One measurement of `cargo xtask bench`.

use serde::{Deserialize, Serialize};

/// The suffix of the groups that were measured with `--avx2`.
pub const ON_AVX2: &str = ", restricted to AVX2";

/// One job's minimum wall times, in milliseconds.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timing {
    pub group: String,
    pub job: String,
    pub rust_ms: Option<f64>,
    pub command_ms: Option<f64>,
    pub python_ms: Option<f64>,
    /// Every peer that was timed.
    pub peers: Vec<(String, f64)>,
    pub remark: String,
}

impl Timing {
    pub fn merge_minimum(&mut self, repetition: Self) {
        if repetition.rust_ms < self.rust_ms {
            self.remark = repetition.remark;
        }
        for (time, other) in [
            (&mut self.rust_ms, repetition.rust_ms),
            (&mut self.command_ms, repetition.command_ms),
            (&mut self.python_ms, repetition.python_ms),
        ] {
            *time = time.zip(other).map(|(time, other)| time.min(other));
        }
        self.peers.iter_mut().zip(repetition.peers).for_each(|((_, time), (_, other))| *time = time.min(other));
    }
}
