"""Transformers from images to feature vectors."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from . import _arguments, _native
from ._arguments import Callback, Floats
from ._model import ModelEstimator

Self = TypeVar("Self", bound="Extractor")


class Extractor(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ModelEstimator):
    _RECIPE: ClassVar[str]
    settings: Mapping[str, Any] | None

    def _build_recipe(self) -> tuple[str, list[str]]:
        """Every parameter but the runtime ones is the recipe setting of the same name."""
        settings = dict(self.settings or {})
        if "recipe" in settings:
            return settings.pop("recipe"), _arguments.format_assignments(settings)
        runtime_keys = ("settings", "image_shape", "clips", "n_jobs", "progress")
        parameters = {key: value for key, value in self.get_params().items() if key not in runtime_keys}
        return self._RECIPE, _arguments.format_assignments(parameters) + _arguments.format_assignments(settings)

    @property
    def _n_features_out(self) -> int:
        return self._get_model().feature_count

    def fit(self: Self, X: Any, y: Any = None, *, masks: Any = None, eyes: Any = None) -> Self:
        """Learns the filters. `masks` is ``(n, height, width)``; `eyes` is ``(n, 2, 2)``, x and y of each eye."""
        with self._track_progress() as runner:
            self.model_ = _native.Model.fit(
                self._build_recipe(), self._convert_images(X, masks, eyes), None, None, 0, runner
            )
        return self

    def transform(self, X: Any, *, masks: Any = None, eyes: Any = None) -> Floats:
        """The features, as float32 of shape ``(n, features)``."""
        return self._extract_features(X, masks, eyes)

    def fit_transform(self, X: Any, y: Any = None, *, masks: Any = None, eyes: Any = None) -> Floats:
        """`fit`, then `transform`."""
        return self.fit(X, masks=masks, eyes=eyes)._extract_features(X, masks, eyes)


class PCANet(Extractor):
    """PCANet (Chan et al. 2015): square roots of block histograms of hashed filter responses.

    Parameters
    ----------
    filters : the number of filters in each stage.
    filter_size : their odd kernel size, for all stages or for each.
    grid : the rows and columns of blocks, or one number for both.
    colour : whether first-stage filters span R, G and B.
    settings : any other recipe settings, such as ``{"size": (64, 64)}``. The key ``"recipe"`` names another
        recipe to start from, such as ``"lbp"``; the parameters above then do not apply.
    image_shape : the shape of one image, if X holds flattened images.
    clips : whether arrays have an axis of frames after that of samples.
    n_jobs : the number of threads; ``None`` is all cores.
    progress : ``True`` for a tqdm bar, or a ``callback(task, done, total)``.
    """

    _RECIPE = "pcanet"

    def __init__(
        self,
        filters: int | Sequence[int] = (8, 8),
        filter_size: int | Sequence[int] = 5,
        grid: int | Sequence[int] = 11,
        *,
        colour: bool = False,
        settings: Mapping[str, Any] | None = None,
        image_shape: Sequence[int] | None = None,
        clips: bool = False,
        n_jobs: int | None = None,
        progress: bool | Callback = False,
    ) -> None:
        self.filters = filters
        self.filter_size = filter_size
        self.grid = grid
        self.colour = colour
        self.settings = settings
        self.image_shape = image_shape
        self.clips = clips
        self.n_jobs = n_jobs
        self.progress = progress


class PCANetII(Extractor):
    """PCANet-II (Fan et al. 2018): second-order pooling of filter responses and their binary feature difference.

    Parameters
    ----------
    bfd : ``"float"`` (BFD-F), ``"integer"`` (BFD-I) or ``"none"``.
    pooler : ``"2standmap"``, which departs from the paper's equation 4; ``"covm"``, which is as printed; or any other.

    The other parameters are those of `PCANet`.
    """

    _RECIPE = "pcanet2"

    def __init__(
        self,
        filters: int | Sequence[int] = (10, 10),
        filter_size: int | Sequence[int] = 5,
        grid: int | Sequence[int] = 11,
        *,
        bfd: str = "float",
        pooler: str = "2standmap",
        colour: bool = False,
        settings: Mapping[str, Any] | None = None,
        image_shape: Sequence[int] | None = None,
        clips: bool = False,
        n_jobs: int | None = None,
        progress: bool | Callback = False,
    ) -> None:
        self.bfd = bfd
        self.pooler = pooler
        self.filters, self.filter_size, self.grid, self.colour = filters, filter_size, grid, colour
        self.settings, self.image_shape, self.clips = settings, image_shape, clips
        self.n_jobs, self.progress = n_jobs, progress
