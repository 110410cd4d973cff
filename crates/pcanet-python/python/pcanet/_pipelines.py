"""Whole pipelines from images to predictions."""

import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from . import _arguments, _native
from ._arguments import Callback, Floats
from ._features import PCANetII
from ._heads import to_decision_function
from ._model import ModelEstimator


def _promote_label_type(classes: NDArray[Any], labels: NDArray[Any]) -> np.dtype[Any]:
    """A type of the same kind as `classes` that represents both arrays exactly."""
    candidates = [classes.dtype, *{"b": [], "f": [np.dtype(np.float64)]}.get(classes.dtype.kind, [np.dtype(np.int64)])]
    for dtype in candidates:
        if all(array.astype(dtype).tolist() == array.tolist() for array in (classes, labels)):
            return dtype
    raise ValueError(f"the new labels cannot be represented as {classes.dtype}, the type of classes_")


class Pipeline(ModelEstimator):
    def __init__(
        self,
        recipe: str | os.PathLike[str] = "auto",
        settings: Mapping[str, Any] | None = None,
        *,
        image_shape: Sequence[int] | None = None,
        clips: bool = False,
        random_state: int | None = 0,
        n_jobs: int | None = None,
        progress: bool | Callback = False,
    ) -> None:
        self.recipe = recipe
        self.settings = settings
        self.image_shape = image_shape
        self.clips = clips
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _fit(self, images: Any, targets: list[str] | list[float], groups: Any) -> None:
        recipe = os.fspath(self.recipe), _arguments.format_assignments(self.settings)
        group_indices = None if groups is None else np.unique(column_or_1d(groups), return_inverse=True)[1].tolist()
        with self._track_progress() as runner:
            self.model_ = _native.Model.fit(recipe, images, targets, group_indices, self.random_state or 0, runner)
        for message in self.model_.convergence_warnings:
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _predict(self, field: str, X: Any, masks: Any, eyes: Any) -> NDArray[Any]:
        with self._track_progress() as runner:
            result = self._get_model().predict(self._convert_images(X, masks, eyes), field, runner)
        if result is None:
            raise ValueError(f"the model had too few training samples to calibrate its {field}")
        return result

    @property
    def notes_(self) -> list[str]:
        """The diagnostics of the fit: what `auto` chose, any subsampling, a solver that stopped early."""
        return self._get_model().notes

    def extract(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """The features before scaling and WPCA, of shape ``(n, features)``."""
        return self._extract_features(X, masks, eyes)

    def is_unusual(self, X: Any, *, masks: Any = None, eyes: Any = None) -> NDArray[np.bool_]:
        """Whether each image is unlike the training data, of shape ``(n,)``."""
        return self._predict("is_unusual", X, masks, eyes)


class ImageClassifier(ClassifierMixin, Pipeline):
    """An image classifier.

    Parameters
    ----------
    recipe : a recipe's name, the path of a TOML file, or TOML text.
    settings : changes to the recipe, such as ``{"grid": 4, "head": "svm"}``. Under ``"auto"`` they are pinned.
    random_state : seeds the validation splits.

    The other parameters are those of `PCANet`.
    """

    classes_: NDArray[Any]

    def _set_classes(self, classes: NDArray[Any]) -> None:
        """The native model holds each class as text, in an order that may differ from `classes`."""
        self.classes_ = classes
        class_indices = {name: index for index, name in enumerate(self.model_.classes)}
        self._columns = np.array([class_indices[str(label)] for label in classes])

    @staticmethod
    def _validate_labels(y: Any) -> NDArray[Any]:
        labels: NDArray[Any] = column_or_1d(y, warn=True)
        with warnings.catch_warnings():
            # One image per class is a supported case.
            warnings.filterwarnings("ignore", "The number of unique classes")
            check_classification_targets(labels)
        return labels

    def fit(self, X: Any, y: Any, groups: Any = None, *, masks: Any = None, eyes: Any = None) -> "ImageClassifier":
        """Learns from images and labels of shape ``(n,)``. Samples of one group stay together in validation."""
        labels = self._validate_labels(y)
        self._fit(self._convert_images(X, masks, eyes), [str(label) for label in labels], groups)
        self._set_classes(np.unique(labels))
        return self

    def predict(self, X: Any, *, masks: Any = None, eyes: Any = None) -> NDArray[Any]:
        """The class of each image, of shape ``(n,)``."""
        class_indices = self._predict("class", X, masks, eyes)
        labels: NDArray[Any] = self.classes_[np.argsort(self._columns)[class_indices]]
        return labels

    def predict_proba(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """Calibrated probabilities, of shape ``(n, classes)``."""
        return self._predict("probabilities", X, masks, eyes)[:, self._columns]

    def decision_function(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """The head's scores, of shape ``(n, classes)``; for two classes the second's margin, of shape ``(n,)``."""
        return to_decision_function(self._predict("scores", X, masks, eyes)[:, self._columns])

    def is_unknown(self, X: Any, *, masks: Any = None, eyes: Any = None) -> NDArray[np.bool_]:
        """For a nearest-neighbour model, whether each image belongs to no enrolled class, of shape ``(n,)``."""
        return self._predict("is_unknown", X, masks, eyes)

    def enroll(self, X: Any, y: Any, *, masks: Any = None, eyes: Any = None) -> "ImageClassifier":
        """Adds images of new or known classes to a nearest-neighbour model, without refitting."""
        model, labels = self._get_model(), self._validate_labels(y)
        if (labels.dtype.kind in "OU") != (self.classes_.dtype.kind in "OU"):
            raise ValueError("the new labels must be of the same type as classes_")
        classes = self.classes_
        if labels.dtype.kind in "biuf":
            # The model stores each class as text, so a label must be formatted like classes_: 3, not 3.0.
            dtype = _promote_label_type(classes, labels)
            classes, labels = classes.astype(dtype), labels.astype(dtype)
        classes, names = np.union1d(classes, labels), [str(label) for label in labels]
        with self._track_progress() as runner:
            self.model_ = model.enroll(self._convert_images(X, masks, eyes), names, runner)
        self._set_classes(classes)
        return self

    def verify(self, first: Any, second: Any, *, masks: Any = None, eyes: Any = None) -> tuple[bool, float, float]:
        """Whether two images show the same person or class, with their score and the threshold."""
        return self._get_model().verify(
            self._convert_images([first, second], masks, eyes), _arguments.create_runner(self.n_jobs)
        )


class ImageRegressor(RegressorMixin, Pipeline):
    """An image regressor. The parameters are those of `ImageClassifier`."""

    def fit(self, X: Any, y: Any, groups: Any = None, *, masks: Any = None, eyes: Any = None) -> "ImageRegressor":
        """Learns from images and targets of shape ``(n,)``. Samples of one group stay together in validation."""
        self._fit(self._convert_images(X, masks, eyes), column_or_1d(y, dtype=float, warn=True).tolist(), groups)
        return self

    def predict(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """The predicted target of each image, of shape ``(n,)``."""
        return self._predict("scores", X, masks, eyes)[:, 0]

    def predict_interval(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """The bounds of a prediction interval that has 90% coverage, of shape ``(n, 2)``."""
        return self._predict("interval", X, masks, eyes)


def load(path: str | os.PathLike[str]) -> ImageClassifier | ImageRegressor | PCANetII:
    """Reads a model file that Python or the command line wrote. The file holds class names as text.

    A model without a head is returned as a transformer. Fitting a clone of the result uses the same recipe.
    """
    model = _native.Model.load(path)
    estimator: ImageClassifier | ImageRegressor | PCANetII
    if model.task == "feature-extraction":
        estimator = PCANetII(settings={"recipe": model.recipe}, clips=model.takes_clips)
    else:
        estimator = (ImageClassifier if model.task == "classification" else ImageRegressor)(
            model.recipe, clips=model.takes_clips
        )
    estimator.model_ = model
    if isinstance(estimator, ImageClassifier):
        estimator._set_classes(np.unique(model.classes))
    return estimator
