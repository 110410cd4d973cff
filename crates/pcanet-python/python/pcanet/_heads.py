"""Estimators on feature vectors. They compute in float32."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _native
from ._arguments import Floats, create_runner


def to_decision_function(scores: Floats) -> Floats:
    """For two classes, scikit-learn expects one score: the second class's margin."""
    return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores


def _require_aligned(rows: Any) -> Floats:
    """An unpickled or memory-mapped array may be misaligned."""
    return np.require(rows, np.float32, ["C", "A"])


def _check_positive_integer(name: str, value: Any) -> int:
    if not isinstance(value, int | np.integer) or value < 1:
        raise ValueError(f"{name} must be an integer of at least 1, not {value!r}")
    return int(value)


class _Head(BaseEstimator):
    n_jobs: int | None

    def _validate_rows(self, X: Any) -> Floats:
        check_is_fitted(self)
        return _require_aligned(validate_data(self, X, dtype=np.float32, order="C", reset=False))

    def _validate_training_data(self, X: Any, y: Any) -> tuple[Floats, list[int]]:
        X, y = validate_data(self, X, y, dtype=np.float32, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        return _require_aligned(X), labels.tolist()


class WPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Head):
    """Whitened PCA, as scikit-learn's ``PCA(whiten=True)``, optimised for high-dimensional features.

    Parameters
    ----------
    n_components : the number of components, capped at the rank; ``None`` is all of them.
    max_samples : with more samples and more features than this, it learns from this many evenly spaced samples.
    n_jobs : the number of threads; ``None`` is all cores.
    """

    def __init__(self, n_components: int | None = None, *, max_samples: int = 8192, n_jobs: int | None = None) -> None:
        self.n_components = n_components
        self.max_samples = max_samples
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> "WPCA":
        """Learns from rows of shape ``(n, features)``."""
        X = _require_aligned(validate_data(self, X, dtype=np.float32, order="C", ensure_min_samples=2))
        component_count = (
            len(X) if self.n_components is None else _check_positive_integer("n_components", self.n_components)
        )
        self.model_ = _native.Wpca.fit(
            X, component_count, _check_positive_integer("max_samples", self.max_samples), create_runner(self.n_jobs)
        )
        self.n_components_ = self._n_features_out = self.model_.component_count
        self.n_samples_ = self.model_.sample_count
        if self.n_samples_ < len(X):
            warnings.warn(f"WPCA was learned from {self.n_samples_} evenly spaced samples of {len(X)}", stacklevel=2)
        return self

    def transform(self, X: Any) -> Floats:
        """The whitened rows, of shape ``(n, n_components_)``."""
        rows = self._validate_rows(X)
        return self.model_.transform(rows, create_runner(self.n_jobs))

    @property
    def components_(self) -> Floats:
        """The components, each divided by its standard deviation, of shape ``(n_components_, features)``."""
        return self.model_.get_components()

    @property
    def mean_(self) -> Floats:
        """The mean row, of shape ``(features,)``."""
        return np.array(self.model_.get_mean(), np.float32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class CosineNN(ClassifierMixin, _Head):
    """Nearest neighbour under the cosine. `n_jobs` is the number of threads; ``None`` is all cores."""

    def __init__(self, *, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> "CosineNN":
        """Stores rows of shape ``(n, features)`` with labels of shape ``(n,)``."""
        self.model_ = _native.CosineNn.fit(*self._validate_training_data(X, y), create_runner(self.n_jobs))
        return self

    def similarities(self, X: Any) -> Floats:
        """The cosine to each class's nearest row, of shape ``(n, classes)``."""
        rows = self._validate_rows(X)
        return self.model_.compute_scores(rows, create_runner(self.n_jobs))

    def decision_function(self, X: Any) -> Floats:
        """`similarities`; for two classes the second's margin, of shape ``(n,)``."""
        return to_decision_function(self.similarities(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row, of shape ``(n,)``."""
        class_indices = self.similarities(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[class_indices]
        return labels


class _Linear(_Head):
    C: float
    tol: float
    max_iter: int

    def _get_solver_settings(self) -> tuple[float, float, int]:
        return self.C, self.tol, _check_positive_integer("max_iter", self.max_iter)

    def _store_coefficients(self, solution: tuple[Floats, list[float], int, str | None], outputs: Any) -> None:
        weights, intercepts, self.n_iter_, warning = solution
        self.coef_, self.intercept_ = weights[outputs], np.array(intercepts, np.float32)[outputs]
        self.converged_ = warning is None
        if warning:
            warnings.warn(warning, ConvergenceWarning, stacklevel=3)

    def _compute_scores(self, X: Any) -> Floats:
        rows = self._validate_rows(X)
        weights = _require_aligned(np.atleast_2d(self.coef_))
        scores = _native.compute_linear_scores(
            weights, np.atleast_1d(self.intercept_).tolist(), rows, create_runner(self.n_jobs)
        )
        return scores[:, 0] if len(weights) == 1 else scores


class LinearSVC(ClassifierMixin, _Linear):
    """A linear SVM with the squared hinge loss, one-vs-rest. The intercept is not regularised.

    Parameters
    ----------
    C : the cost of margin violations.
    class_weight : ``None``, ``"balanced"``, or a weight for each label.
    tol : the relative duality gap to reach.
    max_iter : the maximum number of passes over the samples; reaching it gives a ``ConvergenceWarning``.
    n_jobs : the number of threads; ``None`` is all cores.
    """

    def __init__(
        self,
        C: float = 1.0,
        *,
        class_weight: str | Mapping[Any, float] | None = None,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
    ) -> None:
        self.class_weight = class_weight
        self.C, self.tol, self.max_iter, self.n_jobs = C, tol, max_iter, n_jobs

    def fit(self, X: Any, y: Any) -> "LinearSVC":
        """Learns from rows of shape ``(n, features)`` and labels of shape ``(n,)``."""
        X, labels = self._validate_training_data(X, y)
        if len(self.classes_) < 2:
            raise ValueError("an SVM needs at least 2 classes, but the data has 1 class")
        weights = compute_class_weight(self.class_weight, classes=self.classes_, y=self.classes_[labels]).tolist()
        solution = _native.fit_svc(X, labels, weights, self._get_solver_settings(), create_runner(self.n_jobs))
        self._store_coefficients(solution, slice(1 if len(self.classes_) == 2 else 0, None))
        return self

    def decision_function(self, X: Any) -> Floats:
        """Each class's score, of shape ``(n, classes)``; for two classes the second's, of shape ``(n,)``."""
        return self._compute_scores(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of each row, of shape ``(n,)``."""
        scores = self._compute_scores(X)
        labels: NDArray[Any] = self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
        return labels


class LinearSVR(RegressorMixin, _Linear):
    """Linear support vector regression, with the objective of scikit-learn's ``SVR(kernel="linear")``.

    Errors up to `epsilon` have zero loss, and `C` is by default the PCANet-II paper's.
    The other parameters are those of `LinearSVC`.
    """

    def __init__(
        self,
        C: float = 0.1,
        *,
        epsilon: float = 0.1,
        tol: float = 1e-3,
        max_iter: int = 10_000,
        n_jobs: int | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.C, self.tol, self.max_iter, self.n_jobs = C, tol, max_iter, n_jobs

    def fit(self, X: Any, y: Any) -> "LinearSVR":
        """Learns from rows of shape ``(n, features)`` and targets of shape ``(n,)``."""
        X, y = validate_data(self, X, y, dtype=np.float32, order="C", y_numeric=True)
        targets = y.astype(float).tolist()
        self._store_coefficients(
            _native.fit_svr(
                _require_aligned(X), targets, self.epsilon, self._get_solver_settings(), create_runner(self.n_jobs)
            ),
            0,
        )
        return self

    def predict(self, X: Any) -> Floats:
        """The predicted target of each row, of shape ``(n,)``."""
        return self._compute_scores(X)
