use std::sync::atomic::{AtomicUsize, Ordering};

use pcanet_linalg::{Isa, Matrix, Progress, compute_dot};
use rayon::prelude::*;

use crate::problem::{DualTerm, Problem, Samples};
use crate::rows::centre_columns;
use crate::{Convergence, Error, Linear, Rows, read_all_rows};

/// The per-class weights of the loss.
#[derive(Debug, Clone, PartialEq, Default)]
pub enum ClassWeights {
    /// Weight 1 for every sample.
    #[default]
    Uniform,
    /// Equal total weight per class: a sample's weight is `samples / (classes * samples of its class)`.
    Balanced,
    /// One weight for the samples of each class.
    Explicit(Vec<f64>),
}

/// A one-vs-rest linear support vector classifier.
///
/// Each class minimises `|w|^2 / 2 + C sum(weight_i max(0, 1 - y_i (w . x_i + b))^2)`. The intercept is not regularised.
#[derive(Debug, Clone, PartialEq)]
pub struct Svc {
    /// The inverse regularisation strength, `C`.
    pub c: f64,
    /// The samples' weights.
    pub class_weights: ClassWeights,
    /// The relative duality gap to reach.
    pub tolerance: f64,
    /// The iteration limit, in passes over the samples.
    pub max_passes: usize,
}

/// Linear support vector regression.
///
/// It minimises `|w|^2 / 2 + C sum(max(0, |y_i - w . x_i - b| - epsilon))`. The intercept is not regularised.
#[derive(Debug, Clone, PartialEq)]
pub struct Svr {
    /// The inverse regularisation strength, `C`.
    pub c: f64,
    /// The half-width of the epsilon-insensitive tube.
    pub epsilon: f64,
    /// The relative duality gap to reach.
    pub tolerance: f64,
    /// The iteration limit, in passes over the samples.
    pub max_passes: usize,
}

impl Default for Svc {
    fn default() -> Self {
        Self { c: 1.0, class_weights: ClassWeights::Uniform, tolerance: 1e-3, max_passes: 10_000 }
    }
}

impl Default for Svr {
    /// `C` is the PCANet-II paper's, and `epsilon` LIBSVM's default.
    fn default() -> Self {
        Self { c: 0.1, epsilon: 0.1, tolerance: 1e-3, max_passes: 10_000 }
    }
}

impl Svc {
    /// Fits one score per class. `labels` are zero-based class indices.
    pub fn fit(
        &self,
        source: &dyn Rows,
        labels: &[usize],
        progress: Progress<'_>,
    ) -> Result<(Linear, Convergence), Error> {
        Error::check_lengths(source.sample_count(), labels.len())?;
        Error::check_positive("C", self.c)?;
        let mut class_sizes = vec![0usize; labels.iter().max().map_or(0, |max_label| max_label + 1)];
        labels.iter().for_each(|&label| class_sizes[label] += 1);
        let (class_count, present_class_count) =
            (class_sizes.len(), class_sizes.iter().filter(|&&count| count > 0).count());
        if present_class_count < 2 {
            return Err(Error::InsufficientData {
                estimator: "an SVM",
                required: "2 classes",
                found: present_class_count,
            });
        }
        let weights = match &self.class_weights {
            ClassWeights::Uniform => vec![1.0; class_count],
            ClassWeights::Balanced => class_sizes
                .iter()
                .map(|&count| labels.len() as f64 / (present_class_count * count.max(1)) as f64)
                .collect(),
            ClassWeights::Explicit(weights) => weights.clone(),
        };
        (0..class_count)
            .try_for_each(|class| Error::check_positive("class_weight", weights.get(class).copied().unwrap_or(0.0)))?;
        let build_term = |class: usize, label: usize| {
            let curvature = 0.5 / (self.c * weights[label]);
            let (target, bounds) =
                if label == class { (1.0, [0.0, f64::INFINITY]) } else { (-1.0, [f64::NEG_INFINITY, 0.0]) };
            DualTerm { target, bounds, curvature }
        };
        // Binary classification needs one problem: the second score is the negated first.
        let problem_count = if class_count == 2 { 1 } else { class_count };
        let build_terms = |class| labels.iter().map(|&label| build_term(class, label)).collect();
        let (model, convergence) =
            solve_problems(source, problem_count, &build_terms, (0.0, self.tolerance, self.max_passes), progress)?;
        if class_count > 2 {
            return Ok((model, convergence));
        }
        let weights = Matrix::from_fn(2, source.feature_count(), |class, feature| {
            [1.0, -1.0][class] * model.get_weights().get_row(0)[feature]
        });
        Ok((Linear::new(weights, vec![model.get_intercepts()[0], -model.get_intercepts()[0]])?, convergence))
    }
}

impl Svr {
    /// Fits one score, the predicted target.
    pub fn fit(
        &self,
        source: &dyn Rows,
        targets: &[f64],
        progress: Progress<'_>,
    ) -> Result<(Linear, Convergence), Error> {
        Error::check_lengths(source.sample_count(), targets.len())?;
        Error::check_positive("C", self.c)?;
        Error::check_finite(&targets.iter().map(|&target| target as f32).collect::<Vec<_>>())?;
        if !(0.0..f64::INFINITY).contains(&self.epsilon) {
            return Err(pcanet_linalg::Error::from_setting("epsilon", self.epsilon, "it must be 0 or more").into());
        }
        let build_terms =
            |_| targets.iter().map(|&target| DualTerm { target, bounds: [-self.c, self.c], curvature: 0.0 }).collect();
        solve_problems(source, 1, &build_terms, (self.epsilon, self.tolerance, self.max_passes), progress)
    }
}

fn solve_problems(
    source: &dyn Rows,
    problem_count: usize,
    terms: &(dyn Fn(usize) -> Vec<DualTerm> + Sync),
    (epsilon, tolerance, max_passes): (f64, f64, usize),
    progress: Progress<'_>,
) -> Result<(Linear, Convergence), Error> {
    // With an unregularised intercept, centring leaves the optimum unchanged and speeds up convergence.
    let mut rows = read_all_rows(source)?;
    let mean = centre_columns(&mut rows)?;
    let squared_norms: Vec<f32> = rows.iter_rows().map(|row| compute_dot(Isa::default(), row, row)).collect();
    Error::check_finite(&squared_norms)?;
    // With fewer samples than features, computing the Gram matrix costs less than it saves per pass.
    let gram = (rows.row_count() <= rows.column_count().min(1000 * problem_count).min(8192))
        .then(|| rows.view().compute_gram());
    let samples =
        Samples { matrix: gram.as_ref().unwrap_or(&rows), is_gram: gram.is_some(), squared_norms: &squared_norms };
    let solved_count = AtomicUsize::new(0);
    let solve_problem = |index| {
        let problem = Problem { samples, terms: terms(index), epsilon, tolerance, max_passes };
        let solution = problem
            .solve_dual(&|| progress.report("training the SVM", solved_count.load(Ordering::Relaxed), problem_count));
        solved_count.fetch_add(1, Ordering::Relaxed);
        solution
    };
    let solutions =
        (0..problem_count).into_par_iter().with_max_len(1).map(solve_problem).collect::<Result<Vec<_>, _>>()?;
    let coefficients =
        Matrix::from_fn(problem_count, samples.matrix.column_count(), |problem, i| solutions[problem].coefficients[i]);
    let weights = if samples.is_gram { coefficients.view().multiply_matrix(rows.view()) } else { coefficients };
    let convergence =
        solutions.iter().map(|solution| solution.convergence).fold(solutions[0].convergence, Convergence::merge_worst);
    Ok((Linear::from_centred(weights, solutions.iter().map(|solution| solution.intercept), &mean)?, convergence))
}
