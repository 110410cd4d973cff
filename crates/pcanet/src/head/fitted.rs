use pcanet_classify::{CosineNn, Kernel, Linear, Rows, Scaler, Subset, WithinClassWhitening, Wpca, iter_batches};
use pcanet_linalg::Matrix;

use crate::Error;

#[derive(Debug, Clone, Default)]
pub struct FittedHead {
    pub projection: Projection,
    pub predictor: Predictor,
}

/// The transforms before the predictor, in order.
#[derive(Debug, Clone, Default)]
pub struct Projection {
    pub scaler: Option<Scaler>,
    pub wpca: Option<Wpca>,
    pub whitening: Option<WithinClassWhitening>,
}

#[derive(Debug, Clone, Default)]
pub enum Predictor {
    #[default]
    None,
    Nearest(CosineNn),
    Linear(Linear),
    Kernel(Kernel),
}

impl Projection {
    pub fn transform(&self, mut rows: Matrix) -> Result<Matrix, pcanet_classify::Error> {
        if let Some(scaler) = &self.scaler {
            scaler.transform(&mut rows)?;
        }
        if let Some(wpca) = &self.wpca {
            rows = wpca.transform(rows)?;
        }
        if let Some(whitening) = &self.whitening {
            whitening.transform(&mut rows)?;
        }
        Ok(rows)
    }

    /// The transformed rows of `source`, computed on each read.
    pub fn transform_lazily<'a>(&'a self, source: &'a dyn Rows) -> impl Rows + 'a {
        ProjectedRows { projection: self, source }
    }
}

struct ProjectedRows<'a> {
    projection: &'a Projection,
    source: &'a dyn Rows,
}

impl Rows for ProjectedRows<'_> {
    fn sample_count(&self) -> usize {
        self.source.sample_count()
    }

    fn feature_count(&self) -> usize {
        self.projection.wpca.as_ref().map_or(self.source.feature_count(), Wpca::component_count)
    }

    fn read_rows(&self, indices: &[usize]) -> Result<Matrix, pcanet_classify::Error> {
        if self.projection.wpca.is_none() {
            return self.projection.transform(self.source.read_rows(indices)?);
        }
        // The source's rows may be far wider than the result, so they are read in batches.
        let mut projected = Matrix::zeros(0, self.feature_count());
        for batch in iter_batches(&Subset(self.source, indices)) {
            projected.append_rows(&self.projection.transform(batch?)?);
        }
        Ok(projected)
    }
}

impl Predictor {
    pub fn compute_scores(&self, projected: &Matrix) -> Result<Matrix, Error> {
        Ok(match self {
            Self::None => Matrix::zeros(projected.row_count(), 0),
            Self::Nearest(nearest) => nearest.compute_scores(projected.view())?,
            Self::Kernel(kernel) => kernel.compute_scores(projected.view())?,
            Self::Linear(linear) => linear.scores(projected.view())?,
        })
    }
}

impl FittedHead {
    pub fn compute_scores(&self, features: Matrix) -> Result<Matrix, Error> {
        self.predictor.compute_scores(&self.projection.transform(features)?)
    }
}
