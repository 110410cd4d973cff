"""Filter learning and feature extraction over Dask arrays, on any Dask scheduler. Needs ``pcanet[dask]``.

An array's first axis is the samples, and its chunk sizes may be unknown. Chunks that split other axes are merged.
"""

from typing import Any, TypeVar

import dask.array as da
import numpy as np
from dask.base import compute
from dask.delayed import delayed
from numpy.typing import NDArray

from . import _arguments, _native
from ._features import Extractor
from ._model import ModelEstimator

__all__ = ["fit", "transform"]

FittedExtractor = TypeVar("FittedExtractor", bound=Extractor)


class _ChunkWorker:
    """The operations on one chunk. It holds only the estimator's input settings, so it is cheap to serialise."""

    def __init__(self, estimator: ModelEstimator) -> None:
        self.image_shape, self.clips, self.n_jobs = estimator.image_shape, estimator.clips, estimator.n_jobs

    def _convert_chunk(self, chunk: NDArray[Any]) -> Any:
        return _arguments.convert_images(chunk, self.image_shape, self.clips)

    def summarise_chunk(self, chunk: NDArray[Any]) -> tuple[int, str]:
        runner = _arguments.create_runner(self.n_jobs)
        return len(chunk), _native.Model.summarise_samples(self._convert_chunk(chunk), runner) if len(chunk) else ""

    def compute_statistics(self, chunk: NDArray[Any], model: _native.Model, start: int, total_count: int) -> Any:
        runner = _arguments.create_runner(self.n_jobs)
        return model.compute_statistics(self._convert_chunk(chunk), start, total_count, runner)

    def extract_features(self, chunk: NDArray[Any], model: _native.Model) -> NDArray[np.float32]:
        if len(chunk) == 0:
            return np.zeros((0, model.feature_count), np.float32)
        return model.extract_features(self._convert_chunk(chunk), _arguments.create_runner(self.n_jobs))


def _merge_image_axes(images: Any) -> Any:
    images = da.asarray(images)
    if any(np.isnan(size) for size in images.shape[1:]):
        raise ValueError("the image axes have unknown chunk sizes; call compute_chunk_sizes() on the array")
    return images.rechunk(dict.fromkeys(range(1, images.ndim), -1))


def fit(estimator: FittedExtractor, images: Any) -> FittedExtractor:
    """Fits a `PCANet` or `PCANetII`, in one pass over `images` to resolve the recipe and one for each stage."""
    if not isinstance(estimator, Extractor):
        raise TypeError("only PCANet and PCANetII can be fitted on a Dask array; fit a head on their features")
    worker, chunks = _ChunkWorker(estimator), _merge_image_axes(images).to_delayed().ravel()
    sizes, summaries = zip(*compute(*map(delayed(worker.summarise_chunk), chunks)), strict=True)
    starts = np.cumsum([0, *sizes]).tolist()

    def sum_statistics(model: _native.Model, total_count: int) -> list[float]:
        compute_statistics = delayed(worker.compute_statistics)
        terms = [compute_statistics(chunks[i], model, starts[i], total_count) for i in np.flatnonzero(sizes)]
        # A tree reduction keeps few partial sums in memory.
        while len(terms) > 1:
            terms = [delayed(sum)(terms[start : start + 8]) for start in range(0, len(terms), 8)]
        sums: list[float] = terms[0].compute().tolist()
        return sums

    summaries = tuple(summary for summary in summaries if summary)
    estimator.model_ = _native.Model.fit_partitions(estimator._build_recipe(), list(summaries), sum_statistics)
    return estimator


def transform(estimator: ModelEstimator, images: Any) -> Any:
    """A lazy float32 array of shape ``(n, features)``, with one chunk for each chunk of `images`."""
    model, images = estimator._get_model(), _merge_image_axes(images)
    return images.map_blocks(
        _ChunkWorker(estimator).extract_features,
        model,
        chunks=(images.chunks[0], (model.feature_count,)),
        drop_axis=list(range(1, images.ndim)),
        new_axis=1,
        meta=np.empty((0, 0), np.float32),
    )
