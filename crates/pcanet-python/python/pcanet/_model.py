"""The base of the image estimators: a native model, its file, its filters and its features."""

import os
from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from . import _arguments, _native
from ._arguments import Callback, Floats


class ModelEstimator(BaseEstimator):
    image_shape: Sequence[int] | None
    clips: bool
    n_jobs: int | None
    progress: bool | Callback
    model_: _native.Model

    def _convert_images(self, X: Any, masks: Any = None, eyes: Any = None) -> Any:
        return _arguments.convert_images(X, self.image_shape, self.clips, masks, eyes)

    def _track_progress(self) -> Any:
        return _arguments.track_progress(self.n_jobs, self.progress)

    def _get_model(self) -> _native.Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _extract_features(self, X: Any, masks: Any, eyes: Any) -> Floats:
        with self._track_progress() as runner:
            return self._get_model().extract_features(self._convert_images(X, masks, eyes), runner)

    @property
    def filters_(self) -> list[Floats]:
        """Each stage's filters, of shape ``(filters, channels, k, k)``."""
        return self._get_model().list_filters()

    @property
    def recipe_(self) -> str:
        """The resolved recipe, as TOML. It can be given as `recipe` again."""
        return self._get_model().recipe

    def maps(self, image: Any, branch: int = 0) -> list[Floats]:
        """Each group of one image's responses, of shape ``(filters + 1, height, width)``; the last map is the BFD.

        The first stage's group comes first, then the group made from each of its maps.
        """
        return self._get_model().compute_response_maps(
            self._convert_images([image]), branch, _arguments.create_runner(self.n_jobs)
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the model file, which `pcanet.load` and the command line read."""
        self._get_model().save(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = self.image_shape is not None
        tags.input_tags.three_d_array = True
        return tags
