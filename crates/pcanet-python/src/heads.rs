//! The heads on feature vectors.

use numpy::PyReadonlyArray2;
use pcanet_classify::{
    Basis, ClassWeights, Convergence, Linear, Svc, Svr, Table, WpcaParams, iter_batches, read_all_rows,
};
use pcanet_linalg::Matrix;
use pyo3::prelude::*;

use crate::runner::{Runner, to_value_error};
use crate::{Array2, to_array, to_view};

type Rows<'py> = PyReadonlyArray2<'py, f32>;

fn to_matrix(rows: &Rows<'_>) -> PyResult<Matrix> {
    // Unpickled buffers may be misaligned.
    let aligned = rows.py().import("numpy")?.call_method1("require", (rows.as_any(), "float32", "CA"))?;
    read_all_rows(&to_view(&aligned.extract()?)?).map_err(to_value_error)
}

/// The weights, the intercepts, the pass count, and a warning if the solver stopped early.
type FittedLinear<'py> = (Array2<'py>, Vec<f32>, usize, Option<String>);

fn to_fitted_linear(py: Python<'_>, (linear, convergence): (Linear, Convergence)) -> PyResult<FittedLinear<'_>> {
    Ok((
        to_array(py, linear.get_weights().clone())?,
        linear.get_intercepts().to_vec(),
        convergence.pass_count,
        convergence.format_warning(),
    ))
}

#[pyfunction]
pub fn fit_svc<'py>(
    py: Python<'py>,
    rows: Rows<'_>,
    labels: Vec<usize>,
    weights: Vec<f64>,
    settings: (f64, f64, usize),
    runner: Runner,
) -> PyResult<FittedLinear<'py>> {
    let (rows, (c, tolerance, max_passes)) = (to_view(&rows)?, settings);
    let svc = Svc { c, class_weights: ClassWeights::Explicit(weights), tolerance, max_passes };
    to_fitted_linear(py, runner.run_task(py, |progress| svc.fit(&rows, &labels, progress))?)
}

#[pyfunction]
pub fn fit_svr<'py>(
    py: Python<'py>,
    rows: Rows<'_>,
    targets: Vec<f64>,
    epsilon: f64,
    settings: (f64, f64, usize),
    runner: Runner,
) -> PyResult<FittedLinear<'py>> {
    let (rows, (c, tolerance, max_passes)) = (to_view(&rows)?, settings);
    to_fitted_linear(
        py,
        runner.run_task(py, |progress| Svr { c, epsilon, tolerance, max_passes }.fit(&rows, &targets, progress))?,
    )
}

#[pyfunction]
pub fn compute_linear_scores<'py>(
    py: Python<'py>,
    weights: Rows<'_>,
    intercepts: Vec<f32>,
    rows: Rows<'_>,
    runner: Runner,
) -> PyResult<Array2<'py>> {
    let (linear, rows) = (Linear::new(to_matrix(&weights)?, intercepts).map_err(to_value_error)?, to_view(&rows)?);
    to_array(py, runner.run_task(py, |_| linear.scores(rows))?)
}

#[pyclass(frozen, module = "pcanet._native")]
pub struct Wpca(pcanet_classify::Wpca);

#[pymethods]
impl Wpca {
    #[new]
    fn new(mean: Vec<f32>, components: Rows<'_>, sample_count: usize) -> PyResult<Self> {
        pcanet_classify::Wpca::new(mean, Basis::Primal(to_matrix(&components)?), sample_count)
            .map(Self)
            .map_err(to_value_error)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(&[f32], Array2<'py>, usize)> {
        Ok((self.get_mean(), self.get_components(py)?, self.sample_count()))
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        rows: Rows<'_>,
        component_count: usize,
        max_samples: usize,
        runner: Runner,
    ) -> PyResult<Self> {
        let rows = to_view(&rows)?;
        runner
            .run_task(py, |progress| WpcaParams { component_count, max_samples }.fit(&rows, progress)?.into_primal())
            .map(Self)
    }

    fn transform<'py>(&self, py: Python<'py>, rows: Rows<'_>, runner: Runner) -> PyResult<Array2<'py>> {
        let (rows, mut output) = (to_view(&rows)?, Matrix::zeros(0, self.0.component_count()));
        runner.run_task(py, |progress| {
            iter_batches(&rows).try_for_each(|batch| {
                output.append_rows(&self.0.transform(batch?)?);
                Ok::<_, pcanet::Error>(progress.report("projecting", output.row_count(), rows.row_count())?)
            })
        })?;
        to_array(py, output)
    }

    fn get_components<'py>(&self, py: Python<'py>) -> PyResult<Array2<'py>> {
        // Both constructors make the basis primal.
        let (Basis::Primal(components) | Basis::Dual { mixtures: components, .. }) = self.0.get_basis();
        to_array(py, components.clone())
    }

    fn get_mean(&self) -> &[f32] {
        self.0.get_mean()
    }

    #[getter]
    fn sample_count(&self) -> usize {
        self.0.sample_count()
    }

    #[getter]
    fn component_count(&self) -> usize {
        self.0.component_count()
    }
}

#[pyclass(frozen, module = "pcanet._native")]
pub struct CosineNn(pcanet_classify::CosineNn);

#[pymethods]
impl CosineNn {
    #[new]
    fn new(unit_rows: Rows<'_>, labels: Vec<usize>) -> PyResult<Self> {
        pcanet_classify::CosineNn::new(Table::Dense(to_matrix(&unit_rows)?), labels).map(Self).map_err(to_value_error)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> PyResult<(Array2<'py>, &[usize])> {
        Ok((to_array(py, read_all_rows(self.0.get_gallery()).map_err(to_value_error)?)?, self.0.get_labels()))
    }

    #[staticmethod]
    fn fit(py: Python<'_>, rows: Rows<'_>, labels: Vec<usize>, runner: Runner) -> PyResult<Self> {
        let rows = to_view(&rows)?;
        runner.run_task(py, |_| pcanet_classify::CosineNn::fit(&rows, &labels)).map(Self)
    }

    fn compute_scores<'py>(&self, py: Python<'py>, rows: Rows<'_>, runner: Runner) -> PyResult<Array2<'py>> {
        let rows = to_view(&rows)?;
        to_array(py, runner.run_task(py, |_| self.0.compute_scores(rows))?)
    }
}
