"""Times the peers, and the pcanet package if it is installed, for `cargo xtask bench`.

It reads one JSON request per line, loads the arrays from the directory in `argv[1]`, and replies with each
implementation's minimum time in milliseconds. Everything runs on one thread.
"""

import importlib
import importlib.util
import json
import os
import sys
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

# The libraries size their thread pools when they are imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1", JAX_PLATFORMS="cpu")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

import faiss  # noqa: E402
import jax  # noqa: E402
import numpy as np  # noqa: E402
import timm  # noqa: E402
import torch  # noqa: E402
from networks import Networks, compute_second_moments  # noqa: E402
from PIL import Image  # noqa: E402
from pyriemann.geometry.base import logm  # noqa: E402
from skimage.feature import local_binary_pattern  # noqa: E402
from sklearn import decomposition, svm  # noqa: E402

NETWORK_METHODS = {"pcanet2": "extract_pcanet2", "pcanet": "extract_pcanet", "learn": "compute_patch_scatter"}
Times = dict[str, float]
pcanet: Any = importlib.util.find_spec("pcanet") and importlib.import_module("pcanet")


def measure_min_time(operation: Callable[[], Any], item_count: int = 1) -> float:
    loop_start, times = time.perf_counter(), list[float]()
    while time.perf_counter() - loop_start < (10 if len(times) < 3 else 1):
        start = time.perf_counter()
        operation()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times) / item_count


def time_pcanet(make_operation: Callable[[], Callable[[], Any]], item_count: int = 1) -> Times:
    return {"pcanet": measure_min_time(make_operation(), item_count)} if pcanet else {}


def time_saved_model(method: str, images: Any) -> Times:
    def make_operation() -> Callable[[], Any]:
        model = pcanet.load("model")
        return partial(getattr(model, method, None) or model.extract, images)

    return time_pcanet(make_operation, len(images))


def time_torch(function: Callable[..., Any], batches: list[torch.Tensor], per_image: bool) -> Times:
    torch.compiler.reset()
    times = {}
    for name, variant in ("PyTorch", function), ("torch.compile", torch.compile(function, dynamic=False)):
        for batch in batches:
            variant(batch)
        times[name] = min(
            measure_min_time(partial(variant, batch), len(batch) if per_image else 1) for batch in batches
        )
    return times


def time_network(job: str, **shape: int) -> Times:
    images = np.load("images.npy")
    _, height, width, channels = images.shape
    networks = Networks(channels, **shape)
    sizes = {1, max(1, min(len(images), 100_000 // (height * width)))}
    batches = [torch.from_numpy(images[:size]).permute(0, 3, 1, 2).contiguous() for size in sizes]
    times = time_torch(getattr(networks, NETWORK_METHODS[job]), batches, True)
    if job == "learn":
        return times | time_pcanet(lambda: partial(pcanet.PCANetII().fit, images), len(images))
    if job == "pcanet2":
        compiled = jax.jit(networks.extract_pcanet2_jax)

        def run_batch(array: jax.Array) -> None:
            jax.block_until_ready(compiled(array))

        for array in (arrays := [jax.numpy.asarray(batch.numpy()) for batch in batches]):
            run_batch(array)
        times["JAX"] = min(measure_min_time(partial(run_batch, array), len(array)) for array in arrays)
    return times | time_saved_model("transform", images)


def time_lbp(grid: int, **_: int) -> Times:
    images = np.load("images.npy")
    grey = (255 * images[0, ..., 0]).astype(np.uint8)
    rows, columns = (np.arange(side) * grid // side for side in grey.shape)
    first_bins = 59 * (rows[:, None] * grid + columns)

    def compute_histograms() -> np.ndarray:
        codes = local_binary_pattern(grey, 8, 2, "nri_uniform").astype(int)
        return np.sqrt(np.bincount((first_bins + codes).ravel(), minlength=59 * grid**2))

    return {"scikit-image": measure_min_time(compute_histograms)} | time_saved_model("transform", images)


def time_photos(**shape: int) -> Times:
    paths, function = [f"photos/{name}" for name in os.listdir("photos")], Networks(1, **shape).extract_pcanet2

    def read_image(path: str) -> torch.Tensor:
        with Image.open(path) as image:
            image.draft("L", image.size)
            return torch.from_numpy(np.asarray(image.resize((130, 150), Image.Resampling.BILINEAR), np.float32) / 255)

    def run_batch(variant: Callable[..., list[torch.Tensor]], paths: list[str]) -> None:
        np.save("features.npy", [torch.cat(variant(read_image(path)[None, None])).numpy() for path in paths])

    compiled = torch.compile(function, dynamic=False)
    run_batch(compiled, paths[:1])
    variants = {"Pillow, PyTorch": function, "Pillow, torch.compile": compiled}
    times = {name: measure_min_time(partial(run_batch, variant, paths[:40]), 40) for name, variant in variants.items()}
    extract = pcanet and pcanet.load("model").extract
    return times | time_pcanet(lambda: lambda: np.save("features.npy", extract(paths)), len(paths))


def time_prediction() -> Times:
    resnet = timm.create_model("resnet18").eval().to(memory_format=torch.channels_last)
    batches = [torch.rand(size, 3, 224, 224).contiguous(memory_format=torch.channels_last) for size in (1, 8)]
    peer_ms = min(measure_min_time(partial(resnet, batch), len(batch)) for batch in batches)
    return {"ResNet-18 at 224 x 224, PyTorch": peer_ms} | time_saved_model("predict", np.load("images.npy"))


def time_pooling(pooler: str, mapping: str, grid: int) -> Times:
    maps = np.load("maps.npy")
    points = Networks(1, 3, 1, grid).split_blocks(torch.from_numpy(maps), torch.permute).contiguous()
    if mapping == "log":
        times = {"pyRiemann": measure_min_time(lambda: logm(compute_second_moments(points, False).numpy()))}
    elif pooler == "2maxp":
        times = time_torch(lambda points: (points[:, None] * points[:, :, None]).amax(-1), [points], False)
    else:
        times = time_torch(partial(compute_second_moments, standardise=pooler == "2standmap"), [points], False)
    settings = {"channel_axis": 1, "mapping": mapping, "grid": grid}
    return times | time_pcanet(lambda: partial(pcanet.SecondOrderPooling(pooler, **settings).transform, maps))


def time_linear_svm(regression: bool, c: float) -> Times:
    """liblinear regularises its intercept, so each solver stops within 0.1% of its own optimum."""
    rows, targets = np.load("rows.npy"), np.load("targets.npy")
    rows_float64 = rows.astype(float)

    def fit_svm(dual: bool, tolerance: float) -> Any:
        settings = {"C": c, "dual": dual, "tol": tolerance, "max_iter": 100_000, "random_state": 0}
        return (svm.LinearSVR(epsilon=0.1, **settings) if regression else svm.LinearSVC(**settings)).fit(
            rows_float64, targets
        )

    def compute_objective(model: Any) -> float:
        scores = rows_float64 @ np.atleast_2d(model.coef_).T + model.intercept_
        if regression:
            losses = np.maximum(0, np.abs(targets[:, None] - scores) - 0.1)
        else:
            losses = np.maximum(0, 1 - np.where(targets[:, None] == model.classes_, scores, -scores)) ** 2
        return float((np.square(model.coef_).sum() + np.square(model.intercept_).sum()) / 2 + c * losses.sum())

    max_objective, times = 1.001 * compute_objective(fit_svm(regression or len(rows) < rows.shape[1], 1e-5)), {}
    for dual in (True,) if regression else (True, False):
        tolerance = next(t for t in np.logspace(0, -7, 15) if compute_objective(fit_svm(dual, t)) <= max_objective)
        times[f"liblinear, {'dual' if dual else 'primal'}"] = measure_min_time(partial(fit_svm, dual, tolerance))
    return times | time_pcanet(
        lambda: partial((pcanet.LinearSVR if regression else pcanet.LinearSVC)(c).fit, rows, targets)
    )


def time_wpca() -> Times:
    """For all components with n_features >> n_samples, the full solver is faster than randomised SVD and ARPACK."""
    rows = np.load("rows.npy")
    peer_ms = measure_min_time(partial(decomposition.PCA(1039, whiten=True, svd_solver="full").fit, rows))
    return {"scikit-learn": peer_ms} | time_pcanet(lambda: partial(pcanet.WPCA(1039).fit, rows))


def time_search() -> Times:
    gallery, queries = np.load("rows.npy"), np.load("queries.npy")
    unit_gallery, index = gallery / np.linalg.norm(gallery, axis=1, keepdims=True), faiss.IndexFlatIP(gallery.shape[1])
    index.add(unit_gallery)
    times = {
        "NumPy": measure_min_time(lambda: (queries @ unit_gallery.T).argmax(1)),
        "faiss": measure_min_time(partial(index.search, queries, 1)),
    }
    return times | time_pcanet(
        lambda: partial(pcanet.CosineNN().fit(gallery, np.arange(len(gallery))).predict, queries)
    )


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    jobs: dict[str, Callable[..., Times]] = {job: partial(time_network, job) for job in NETWORK_METHODS}
    jobs |= {"svm": time_linear_svm, "lbp": time_lbp, "photos": time_photos, "predict": time_prediction}
    jobs |= {"pool": time_pooling, "wpca": time_wpca, "search": time_search}
    print("{}", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        print(json.dumps(jobs[request.pop("job")](**request)), flush=True)
