"""Converts Python values to the arguments of the native module, with as few copies as possible."""

import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
Callback: TypeAlias = Callable[[str, int, int], None]
Runner: TypeAlias = tuple[int, Callback | None]


def create_runner(n_jobs: int | None) -> Runner:
    """``None`` is every core, or as many as joblib allows this worker."""
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    return (
        effective_n_jobs(n_jobs) if n_jobs is not None else int(thread_limit) if thread_limit.isdecimal() else 0
    ), None


@contextmanager
def track_progress(n_jobs: int | None, progress: bool | Callback) -> Iterator[Runner]:
    """A runner that calls `progress`, or shows a bar if that is ``True``."""
    if callable(progress) or not progress:
        yield create_runner(n_jobs)[0], progress if callable(progress) else None
        return
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress=True needs tqdm: pip install tqdm") from error
    with tqdm(leave=False) as bar:

        def update_bar(task: str, done: int, total: int) -> None:
            if task != bar.desc or done < bar.n:
                bar.set_description_str(task)
                bar.reset(total)
            bar.update(done - bar.n)

        yield create_runner(n_jobs)[0], update_bar


def format_assignments(settings: Mapping[str, Any] | None) -> list[str]:
    def format_value(value: Any) -> str:
        if value is None:
            return "none"
        return value if isinstance(value, str) else json.dumps(np.asarray(value).tolist())

    return [f"{key}={format_value(value)}" for key, value in (settings or {}).items()]


def _convert_pixels(values: Any) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"images must hold real numbers, not {array.dtype}")
    is_integer = array.dtype.kind in "iu"
    if is_integer and array.dtype.name not in ("uint8", "uint16", "int16"):
        raise ValueError(
            f"the range of {array.dtype} pixels is unknown; give uint8, uint16, int16, or floats from 0 to 1"
        )
    is_native_type = is_integer or array.dtype.itemsize in (4, 8)
    return np.require(array, array.dtype.newbyteorder("=") if is_native_type else np.float32, "A")


def _to_batch_view(array: NDArray[Any], clips: bool) -> NDArray[Any]:
    """A view with the axes sample, frame, channel, row and column."""
    shape = array.shape
    if not clips:
        array = array[:, None]
    if array.ndim == 4:
        array = array[..., None]
    if array.ndim != 5 or array.shape[-1] not in (1, 3):
        frames = "frames, " if clips else ""
        raise ValueError(
            f"expected samples of shape ({frames}height, width) or ({frames}height, width, 1 or 3), but got "
            f"{shape[1:]}; wrap a single image in a list, give flat rows an image_shape, and clips clips=True"
        )
    return np.moveaxis(array, -1, 2)


def _convert_image(image: Any, image_shape: Sequence[int] | None, clips: bool) -> Any:
    if isinstance(image, str | os.PathLike):
        return os.fspath(image)
    if hasattr(image, "getexif"):
        from PIL import Image, ImageOps

        image = ImageOps.exif_transpose(image)
        if image.has_transparency_data and not image.mode.startswith("I"):
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        if image.mode == "I" and 0 <= image.getextrema()[0] and image.getextrema()[1] < 2**16:
            image = np.asarray(image, np.uint16)
        elif image.mode not in ("L", "RGB", "F") and not image.mode.startswith("I"):
            image = image.convert("RGB")
    array = _convert_pixels(image)
    return _to_batch_view((array.reshape(image_shape) if image_shape and array.ndim == 1 else array)[None], clips)


def convert_images(
    X: Any, image_shape: Sequence[int] | None, clips: bool, masks: Any = None, eyes: Any = None
) -> tuple[list[Any], list[Floats] | None, list[Any] | None]:
    if isinstance(X, str | os.PathLike) or not hasattr(X, "__len__"):
        raise ValueError(f"expected an array or a list of images, but got {type(X).__name__}; wrap one image in a list")
    array = None if isinstance(X, list | tuple) else np.asarray(X)
    if array is None or array.dtype.kind in "OU":
        parts = [_convert_image(image, image_shape, clips) for image in (X if array is None else array.ravel())]
    else:
        if image_shape and array.ndim == 2:
            if array.shape[1] != np.prod(image_shape):
                raise ValueError(f"rows of {array.shape[1]} values are not images of image_shape {image_shape}")
            array = array.reshape(len(array), *image_shape)
        elif array.ndim == 3 + clips and array.shape[-1] in (1, 3, 4) and not image_shape:
            raise ValueError(
                f"the shape {array.shape} is that of one sample with {array.shape[-1]} channels; wrap a single image "
                "in a list, or state image_shape if the images really are that narrow"
            )
        parts = [_to_batch_view(_convert_pixels(array), clips)]
    if len(X) == 0:
        raise ValueError("there are no images")
    if masks is not None:
        masks = [np.asarray(np.asarray(mask) != 0, np.float32) for mask in masks]
        if any(mask.ndim != 2 for mask in masks):
            raise ValueError("each mask must have the shape (height, width)")
    return parts, masks, None if eyes is None else np.asarray(eyes, float).reshape(-1, 2, 2).tolist()
