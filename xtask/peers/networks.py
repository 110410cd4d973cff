"""PCANet and PCANet-II in idiomatic PyTorch and JAX.

Batches are (n, channels, height, width).
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import conv2d, unfold


class Networks:
    def __init__(self, channels: int, k: int, filters: int, grid: int = 1) -> None:
        self.k, self.filters, self.grid = k, filters, grid
        self.banks = torch.randn(filters, channels, k, k), torch.randn(filters, 1, k, k)
        self.upper_indices = torch.triu_indices(filters + 1, filters + 1, 1)

    def apply_stages(self, images: Tensor) -> list[Tensor]:
        first = conv2d(images, self.banks[0], padding=self.k // 2)
        return [first, conv2d(first.flatten(0, 1)[:, None], self.banks[1], padding=self.k // 2)]

    def split_blocks(self, maps: Any, transpose: Callable[..., Any]) -> Any:
        """Equal blocks of either framework's maps, as (blocks, channels, pixels)."""
        grid, (_, channels, height, width) = self.grid, maps.shape
        cropped = maps[..., : height // grid * grid, : width // grid * grid]
        cells = cropped.reshape(-1, channels, grid, height // grid, grid, width // grid)
        return transpose(cells, (0, 2, 4, 1, 3, 5)).reshape(-1, channels, (height // grid) * (width // grid))

    def extract_pcanet2(self, images: Tensor) -> list[Tensor]:
        vectors = []
        for maps in self.apply_stages(images):
            bits = (maps > 0).float()
            mean = bits.mean((2, 3), keepdim=True)
            energy = mean.square().sum(1, keepdim=True)
            distance = (energy + (bits * (1 - 2 * mean)).sum(1, keepdim=True)).sqrt()
            stack = torch.cat([maps, distance * (bits.sum(1, keepdim=True) >= energy)], 1)
            vectors.append(
                compute_second_moments(self.split_blocks(stack, torch.permute), True)[
                    :, self.upper_indices[0], self.upper_indices[1]
                ]
            )
        return vectors

    def extract_pcanet(self, images: Tensor) -> Tensor:
        bit_weights = 2 ** torch.arange(self.filters, dtype=torch.int32)[:, None, None]
        codes = self.split_blocks(
            ((self.apply_stages(images)[1] > 0) * bit_weights).sum(1, keepdim=True), torch.permute
        )[:, 0]
        return torch.zeros(len(codes), 2**self.filters).scatter_add_(1, codes, torch.ones(codes.shape))

    def compute_patch_scatter(self, images: Tensor) -> list[Tensor]:
        """Both stages' patch scatter. Patch means can be projected out of the small matrices afterwards."""
        responses = conv2d(images, self.banks[0], padding=self.k // 2).flatten(0, 1)[:, None]
        return [(patches @ patches.mT).sum(0) for patches in (unfold(images, self.k), unfold(responses, self.k))]

    def extract_pcanet2_jax(self, images: jax.Array) -> list[jax.Array]:
        first = jax.lax.conv(images, self.banks[0].numpy(), (1, 1), "SAME")
        second = jax.lax.conv(first.reshape(-1, 1, *first.shape[2:]), self.banks[1].numpy(), (1, 1), "SAME")
        rows, columns = np.triu_indices(self.filters + 1, 1)
        vectors = []
        for maps in first, second:
            bits = (maps > 0).astype(jnp.float32)
            mean = bits.mean((2, 3), keepdims=True)
            energy = jnp.square(mean).sum(1, keepdims=True)
            distance = jnp.sqrt(energy + (bits * (1 - 2 * mean)).sum(1, keepdims=True))
            stack = jnp.concatenate([maps, distance * (bits.sum(1, keepdims=True) >= energy)], 1)
            points = self.split_blocks(stack, jnp.transpose)
            points -= points.mean(-1, keepdims=True)
            covariance = points @ points.mT
            scale = jax.lax.rsqrt(jnp.diagonal(covariance, axis1=1, axis2=2) + 1e-9)
            vectors.append((covariance * scale[:, None] * scale[..., None])[:, rows, columns])
        return vectors


def compute_second_moments(points: Tensor, standardise: bool) -> Tensor:
    centred = points - points.mean(-1, keepdim=True)
    scatter = centred @ centred.mT
    if not standardise:
        return scatter / points.shape[-1]
    scale = (scatter.diagonal(dim1=1, dim2=2) + 1e-9).rsqrt()
    return scatter * scale[:, None] * scale[..., None]
