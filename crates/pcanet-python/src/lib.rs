//! `pcanet._native`: passes NumPy arrays to the crates. The estimators around it are in `python/pcanet`.

mod heads;
mod images;
mod model;
mod partitions;
mod pooling;
mod runner;

use numpy::{IntoPyArray, PyArray2, PyArrayMethods, PyReadonlyArray2, PyUntypedArrayMethods};
use pcanet_linalg::{Matrix, MatrixRef};
use pyo3::prelude::*;

#[pymodule]
mod _native {
    #[pymodule_export]
    use crate::{
        heads::{CosineNn, Wpca, compute_linear_scores, fit_svc, fit_svr},
        model::Model,
        pooling::pool_maps,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

type Array2<'py> = Bound<'py, PyArray2<f32>>;

/// Transfers the matrix's buffer to NumPy.
fn to_array(py: Python<'_>, matrix: Matrix) -> PyResult<Array2<'_>> {
    let shape = [matrix.row_count(), matrix.column_count()];
    matrix.into_data().into_pyarray(py).reshape(shape)
}

/// Borrows a C-contiguous array.
fn to_view<'a>(array: &'a PyReadonlyArray2<'_, f32>) -> PyResult<MatrixRef<'a>> {
    if !array.is_c_contiguous() {
        return Err(runner::to_value_error("the array must be C-contiguous"));
    }
    MatrixRef::new(array.as_slice()?, array.shape()[0], array.shape()[1]).map_err(runner::to_value_error)
}
