use std::path::PathBuf;

use numpy::{IntoPyArray, PyArray1, PyArray2, PyArray3, PyArray4, PyArrayMethods};
use pcanet::samples::{DataSummary, scan_samples};
use pcanet::{
    Answers, Diagnostic, Extractor, Features, Maps, Matrix, Partition, Prediction, Recipe, Samples, Task, Training,
};
use pyo3::prelude::*;

use crate::images::{Images, Input};
use crate::partitions::fit_partitions;
use crate::runner::{Runner, to_exception, to_value_error};
use crate::{Array2, to_array};

/// A fitted pipeline. It is immutable: `enroll` returns a new model.
#[pyclass(frozen, module = "pcanet._native")]
pub struct Model(pcanet::Model);

/// A recipe's name, path or TOML text, and `KEY=VALUE` settings.
#[derive(FromPyObject)]
pub struct RecipeSpec(String, Vec<String>);

impl RecipeSpec {
    fn build_recipe(&self) -> PyResult<Recipe> {
        let recipe =
            if self.0.contains('\n') { Recipe::from_toml(&self.0) } else { Recipe::from_name_or_path(&self.0) };
        recipe.and_then(|recipe| recipe.with_all(&self.1)).map_err(to_exception)
    }
}

#[derive(FromPyObject)]
pub enum Targets {
    Labels(Vec<String>),
    Numbers(Vec<f64>),
}

type Array3<'py> = Bound<'py, PyArray3<f32>>;

fn to_maps_array(py: Python<'_>, maps: Maps) -> PyResult<Array3<'_>> {
    let shape = [maps.channels(), maps.size()[0], maps.size()[1]];
    maps.into_data().into_pyarray(py).reshape(shape)
}

impl Model {
    fn read_images<'a>(&self, input: &'a Input<'_>) -> PyResult<Images<'a>> {
        let images = input.to_images()?;
        images.check_files(&self.0).map_err(to_exception)?;
        Ok(images)
    }
}

#[pymethods]
impl Model {
    #[new]
    fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
        pcanet::Model::from_bytes(bytes).map(Self).map_err(to_exception)
    }

    fn __getnewargs__(&self) -> PyResult<(Vec<u8>,)> {
        let mut bytes = Vec::new();
        self.0.write_to(&mut bytes).map_err(to_exception)?;
        Ok((bytes,))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        py.detach(|| pcanet::Model::load(path)).map(Self).map_err(to_exception)
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save(path)).map_err(to_exception)
    }

    #[staticmethod]
    fn fit(
        py: Python<'_>,
        recipe: RecipeSpec,
        input: Input<'_>,
        targets: Option<Targets>,
        groups: Option<Vec<usize>>,
        seed: u64,
        runner: Runner,
    ) -> PyResult<Self> {
        let (recipe, images) = (recipe.build_recipe()?, input.to_images()?);
        let answers = match &targets {
            Some(Targets::Labels(labels)) => Answers::Classes(labels),
            Some(Targets::Numbers(targets)) => Answers::Numbers(targets),
            None => Answers::None,
        };
        let fit_model = |progress: pcanet::Progress<'_>| {
            pcanet::Model::fit(
                &recipe,
                &Training { groups: groups.as_deref(), seed, progress, ..Training::new(&images, answers) },
            )
        };
        runner.run_task(py, fit_model).map(Self)
    }

    /// Learns filters from partitions. `sum_statistics(model, total_count)` returns the sum of each partition's
    /// [`Model::compute_statistics`], and `summaries` holds each one's [`Model::summarise_samples`].
    #[staticmethod]
    fn fit_partitions(recipe: RecipeSpec, summaries: Vec<String>, sum_statistics: Bound<'_, PyAny>) -> PyResult<Self> {
        let sum_statistics = |extractor: &Extractor, total_count: usize| {
            sum_statistics.call1((Self(extractor.clone().into()), total_count))?.extract()
        };
        fit_partitions(&recipe.build_recipe()?, &summaries, &sum_statistics).map(Self)
    }

    /// One partition's summary, as JSON.
    #[staticmethod]
    fn summarise_samples(py: Python<'_>, input: Input<'_>, runner: Runner) -> PyResult<String> {
        let images = input.to_images()?;
        let metadata = runner.run_task(py, |progress| scan_samples(&images, progress))?;
        serde_json::to_string(&DataSummary::from_metadata(&metadata)).map_err(to_value_error)
    }

    /// The next stage's statistics over one partition.
    fn compute_statistics<'py>(
        &self,
        py: Python<'py>,
        input: Input<'_>,
        start: usize,
        total_count: usize,
        runner: Runner,
    ) -> PyResult<Bound<'py, PyArray1<f64>>> {
        let (extractor, images, partition) = (self.0.extractor(), input.to_images()?, Partition { start, total_count });
        let prepared = extractor.prepare_samples(&images);
        Ok(runner
            .run_task(py, |progress| extractor.compute_statistics(&prepared, partition, progress))?
            .into_pyarray(py))
    }

    fn extract_features<'py>(&self, py: Python<'py>, input: Input<'_>, runner: Runner) -> PyResult<Array2<'py>> {
        let (extractor, images) = (self.0.extractor(), self.read_images(&input)?);
        // NumPy allocates, so that too large a result is a MemoryError.
        let rows = py
            .import("numpy")?
            .call_method1("empty", ((images.sample_count(), extractor.width()), "float32"))?
            .cast_into::<PyArray2<f32>>()?;
        let mut writable = rows.readwrite();
        let (output, indices) = (writable.as_slice_mut()?, (0..images.sample_count()).collect::<Vec<_>>());
        runner.run_task(py, |progress| {
            Features::new(extractor, &extractor.prepare_samples(&images), progress).extract_into(&indices, output)
        })?;
        Ok(rows)
    }

    /// The named field of each prediction: `None` if the model was not calibrated for it.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        input: Input<'_>,
        field: &str,
        runner: Runner,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let images = self.read_images(&input)?;
        if field == "is_unknown" {
            self.0.check_open_set().map_err(to_exception)?;
        }
        let predictions = runner.run_task(py, |progress| self.0.predict(&images, progress))?;
        let stack_rows = |get_row: fn(&Prediction) -> Option<&[f32]>| {
            let Some(rows) = predictions.iter().map(get_row).collect::<Option<Vec<&[f32]>>>() else { return Ok(None) };
            let matrix = Matrix::from_fn(rows.len(), rows.first().map_or(0, |row| row.len()), |i, j| rows[i][j]);
            Ok(Some(to_array(py, matrix)?.into_any()))
        };
        let collect_flags =
            |get_flag: fn(&Prediction) -> bool| PyArray1::from_iter(py, predictions.iter().map(get_flag));
        match field {
            "scores" => stack_rows(|prediction| Some(&prediction.scores)),
            "probabilities" => stack_rows(|prediction| prediction.probabilities.as_deref()),
            "interval" => stack_rows(|prediction| prediction.interval.as_ref().map(|interval| &interval[..])),
            "novelty" => stack_rows(|prediction| prediction.novelty.as_ref().map(std::slice::from_ref)),
            "class" => {
                Ok(Some(PyArray1::from_iter(py, predictions.iter().map(|prediction| prediction.class)).into_any()))
            }
            "is_unusual" => Ok(Some(collect_flags(|prediction| prediction.is_unusual()).into_any())),
            "is_unknown" => Ok(Some(collect_flags(|prediction| prediction.is_unknown == Some(true)).into_any())),
            _ => Err(to_value_error(format!("a prediction has no field `{field}`"))),
        }
    }

    fn verify(&self, py: Python<'_>, input: Input<'_>, runner: Runner) -> PyResult<(bool, f32, f32)> {
        let images = self.read_images(&input)?;
        runner.run_task(py, |_| self.0.verify(&images)).map(|result| (result.is_same, result.score, result.threshold))
    }

    fn enroll(&self, py: Python<'_>, input: Input<'_>, labels: Vec<String>, runner: Runner) -> PyResult<Self> {
        let (images, mut model) = (self.read_images(&input)?, self.0.clone());
        runner.run_task(py, |progress| model.enroll(&images, &labels, progress))?;
        Ok(Self(model))
    }

    /// Each group of the first image's responses, followed by its BFD.
    fn compute_response_maps<'py>(
        &self,
        py: Python<'py>,
        input: Input<'_>,
        branch: usize,
        runner: Runner,
    ) -> PyResult<Vec<Array3<'py>>> {
        let images = input.to_images()?;
        let groups = runner.run_task(py, |_| self.0.extractor().compute_response_maps(branch, &images))?.groups;
        groups.into_iter().map(|maps| to_maps_array(py, maps)).collect()
    }

    fn list_filters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyArray4<f32>>>> {
        let to_filter_array = |bank: &pcanet_conv::Bank| {
            PyArray1::from_slice(py, bank.get_weights()).reshape([
                bank.get_stage().filters,
                bank.channel_count(),
                bank.get_stage().size,
                bank.get_stage().size,
            ])
        };
        self.0.extractor().list_banks().map(to_filter_array).collect()
    }

    #[getter]
    fn recipe(&self) -> String {
        self.0.get_recipe().to_toml()
    }

    #[getter]
    fn task(&self) -> &str {
        match self.0.get_task() {
            Task::Classification => "classification",
            Task::Regression => "regression",
            Task::FeatureExtraction => "feature-extraction",
        }
    }

    #[getter]
    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    #[getter]
    fn notes(&self) -> Vec<String> {
        self.0.get_diagnostics().iter().map(ToString::to_string).collect()
    }

    #[getter]
    fn convergence_warnings(&self) -> Vec<String> {
        let diagnostics = self.0.get_diagnostics().iter();
        diagnostics.filter(|d| matches!(d, Diagnostic::NotConverged { .. })).map(ToString::to_string).collect()
    }

    #[getter]
    fn feature_count(&self) -> usize {
        self.0.extractor().width()
    }

    #[getter]
    fn takes_clips(&self) -> bool {
        self.0.get_recipe().prepare.clips
    }
}
