"""Second-order pooling of feature maps from any source."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from . import _arguments, _native
from ._arguments import Floats


class SecondOrderPooling(TransformerMixin, BaseEstimator):
    """Pools feature maps or sets of tokens, such as a neural network's. It is stateless, so `fit` is optional.

    Parameters
    ----------
    pooler : ``"2standmap"`` (correlation), ``"covm"`` (``np.cov(bias=True)``), ``"2avep"``, ``"2avep-normalised"``,
        ``"2maxp"``, ``"2maxp-normalised"``, ``"2maxp-central"`` or ``"2maxp-standardised"``.
    channel_axis : the axis of the batch that holds the channels: 1 for ``(n, channels, height, width)``, -1 for
        ``(n, height, width, channels)`` or ``(n, tokens, channels)``. It has no default, since a wrong axis would
        raise no error.
    mapping : one or more of ``"log"``, ``"log:RIDGE"``, ``"sqrt"``, ``"power:P"`` and ``"l2"``, applied in order.
    grid : the rows and columns of blocks, or one number for both.
    output : ``"vector"`` for the upper triangles, with off-diagonal entries times sqrt(2), or ``"matrix"``.
    n_jobs : the number of threads; ``None`` is all cores.
    """

    def __init__(
        self,
        pooler: str = "2standmap",
        *,
        channel_axis: int | None = None,
        mapping: str | Sequence[str] | None = None,
        grid: int | Sequence[int] = 1,
        output: str = "vector",
        n_jobs: int | None = None,
    ) -> None:
        self.pooler = pooler
        self.channel_axis = channel_axis
        self.mapping = mapping
        self.grid = grid
        self.output = output
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> "SecondOrderPooling":
        """Checks the settings on the first sample."""
        self.transform(X[:1])
        return self

    def transform(self, X: Any, *, masks: Any = None) -> Floats:
        """Pools a batch, or a list of samples of different sizes. `masks` has the batch's shape without the channels.

        Vectors have the shape ``(n, features)``. Matrices have ``(n, channels, channels)``, or with several blocks
        ``(n, blocks, channels, channels)``.
        """
        if self.output not in ("vector", "matrix"):
            raise ValueError(f'output must be "vector" or "matrix", not {self.output!r}')
        if not isinstance(X, list | tuple):
            return self._pool_batch(np.asarray(X), masks)
        sample_masks = [None] * len(X) if masks is None else [np.asarray(mask)[None] for mask in masks]
        return np.concatenate(
            [self._pool_batch(np.asarray(sample)[None], mask) for sample, mask in zip(X, sample_masks, strict=True)]
        )

    def _pool_batch(self, batch: Any, masks: Any) -> Floats:
        if batch.ndim not in (3, 4) or batch.dtype.kind not in "biuf":
            raise ValueError(f"expected real maps with 4 axes or token sets with 3, not {batch.dtype} {batch.shape}")
        if self.channel_axis is None or not 0 < abs(self.channel_axis) < batch.ndim:
            raise ValueError("set channel_axis: 1 for (n, channels, height, width), -1 for (n, tokens, channels)")
        maps = np.moveaxis(np.require(batch, np.float32, "A"), self.channel_axis, 1)
        masks = None if masks is None else np.asarray(masks, bool)[:, None]
        if masks is not None and masks.ndim != maps.ndim:
            raise ValueError("there must be one mask for each sample, as large as its maps")
        if maps.ndim == 3:
            maps, masks = maps[:, :, None], None if masks is None else masks[:, :, None]
        settings = _arguments.format_assignments({"pooler": self.pooler, "mapping": self.mapping, "grid": self.grid})
        pooled = _native.pool_maps(
            maps, masks, settings, self.output == "matrix", _arguments.create_runner(self.n_jobs)
        )
        if self.output == "vector":
            return pooled
        sample_count, channel_count = maps.shape[:2]
        block_count = pooled.shape[1] // channel_count**2
        return pooled.reshape(sample_count, *([block_count] if block_count > 1 else []), channel_count, channel_count)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
