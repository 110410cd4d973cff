use std::f32::consts::SQRT_2;

use pcanet_linalg::{Isa, compute_dot, compute_max_abs};

use crate::Error;

/// A function applied to each pooled block.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mapping {
    /// The log-Euclidean mapping (Arsigny et al. 2007): each eigenvalue `l` becomes `ln(max(l + ridge, floor))`.
    Log {
        /// Added to the diagonal first.
        ridge: f32,
        /// The minimum eigenvalue, above zero, which keeps the logarithm of a singular matrix finite.
        floor: f32,
    },
    /// The matrix square root: each eigenvalue `l` becomes `sqrt(max(l, 0))`.
    Sqrt,
    /// `sign(v) |v|^p` on each entry, for `p` above 0 and at most 1.
    Power(f32),
    /// Scales the block to unit L2 norm. A zero block is unchanged.
    L2,
}

impl Mapping {
    /// The matrix logarithm with eigenvalues of at least `1e-6`.
    pub const LOG: Self = Self::Log { ridge: 0.0, floor: 1e-6 };

    /// Whether the mapping acts on eigenvalues rather than on entries.
    pub fn is_matrix_function(self) -> bool {
        matches!(self, Self::Log { .. } | Self::Sqrt)
    }

    /// Checks the mapping's parameters.
    pub fn check_parameters(self) -> Result<(), Error> {
        let limit = match self {
            Self::Log { ridge, floor } if !(ridge >= 0.0 && floor > 0.0 && (ridge + floor).is_finite()) => {
                "the ridge must not be negative, and the floor must be above 0"
            }
            Self::Power(power) if !(power > 0.0 && power <= 1.0) => "the power must be above 0 and at most 1",
            _ => return Ok(()),
        };
        Err(pcanet_linalg::Error::from_setting("mapping", self, limit).into())
    }

    pub(crate) fn map_eigenvalue(self, value: f32) -> f32 {
        match self {
            Self::Log { ridge, floor } => (value + ridge).max(floor).ln(),
            _ => value.max(0.0).sqrt(),
        }
    }

    /// Applies a signed power or L2 normalisation to any vector, such as a histogram. A no-op for matrix functions.
    pub fn transform(self, values: &mut [f32]) {
        #[inline(always)]
        fn map_magnitudes(values: &mut [f32], function: impl Fn(f32) -> f32) {
            values.iter_mut().for_each(|value| *value = function(value.abs()).copysign(*value));
        }
        let isa = Isa::default();
        isa.vectorize(
            #[inline(always)]
            || match self {
                Self::Power(0.5) => map_magnitudes(values, f32::sqrt),
                Self::Power(0.75) => map_magnitudes(values, |value| value.sqrt() * value.sqrt().sqrt()),
                Self::Power(power) => map_magnitudes(values, |value| value.powf(power)),
                Self::L2 => {
                    // Dividing by `max_abs` first prevents overflow and underflow of the squares.
                    let max_abs = compute_max_abs(values);
                    if max_abs > 0.0 {
                        values.iter_mut().for_each(|value| *value /= max_abs);
                        let scale = compute_dot(isa, values, values).sqrt().recip();
                        values.iter_mut().for_each(|value| *value *= scale);
                    }
                }
                Self::Log { .. } | Self::Sqrt => {}
            },
        );
    }

    /// Transforms a weighted triangle, so that the result is the weighted triangle of the mapped matrix.
    pub(crate) fn transform_triangle(self, triangle: &mut [f32], order: usize, include_diagonal: bool) {
        self.transform(triangle);
        if let Self::Power(power) = self {
            let (weight, mut start) = (SQRT_2.powf(1.0 - power), 0);
            for off_diagonal_len in (0..order).rev() {
                start += usize::from(include_diagonal);
                triangle[start..start + off_diagonal_len].iter_mut().for_each(|entry| *entry *= weight);
                start += off_diagonal_len;
            }
        }
    }
}
