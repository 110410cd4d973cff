/// An error from a view, a region or a decomposition.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe each variant")]
pub enum Error {
    #[error("{len} values do not form an array of shape {shape:?}; check the order and size of the axes")]
    Shape { len: usize, shape: Vec<usize> },
    #[error("{setting} = {value} is not possible: {limit}")]
    Setting { setting: &'static str, value: String, limit: String },
    #[error("the input holds a NaN or an infinity; replace or remove such values")]
    NotFinite,
    #[error("the eigenvalues of a {order} x {order} matrix did not converge; rescale the input")]
    NoConvergence { order: usize },
    #[error("a {order} x {order} system is singular; raise the regularisation")]
    Singular { order: usize },
}

impl Error {
    /// The error for a `setting` whose `value` violates `limit`.
    pub fn from_setting(setting: &'static str, value: impl std::fmt::Debug, limit: impl Into<String>) -> Self {
        Self::Setting { setting, value: format!("{value:?}"), limit: limit.into() }
    }
}

/// Checks that `len` equals the product of `shape`.
pub(crate) fn check_shape(len: usize, shape: &[usize]) -> Result<(), Error> {
    match shape.iter().try_fold(1usize, |product, &n| product.checked_mul(n)) {
        Some(product) if product == len => Ok(()),
        _ => Err(Error::Shape { len, shape: shape.to_vec() }),
    }
}
