"""Evaluates a frozen pretrained network on the images and splits that `cargo xtask reproduce-tables --resnet` writes.

Images are resized to 224 x 224, and the features are the network's pooled output. Every head is selected on the
training set. The few-label sets use kernel ridge regression, selected by leave-one-out error. The other sets use cosine
nearest neighbour with one image per class, else logistic regression; ridge for regression; and for pairs, cosine
similarity after whitened PCA to 200 dimensions.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timm
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, normalize
from torch.nn.functional import interpolate

BATCH_SIZE = 4
IMAGE_SIZE = 224
IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]
RIDGE_ALPHAS = (0.01, 0.03, 0.1, 0.3, 1.0)

# A function from a normalised batch to feature vectors, and the feature count.
Network = tuple[Callable[[torch.Tensor], torch.Tensor], int]


def load_resnet18() -> Network:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    return model.to(memory_format=torch.channels_last), model.num_features


def load_dinov2_small() -> Network:
    from transformers import AutoModel

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    return lambda batch: model(batch).pooler_output, model.config.hidden_size


NETWORK_LOADERS = {"resnet-18": load_resnet18, "dinov2-small": load_dinov2_small}


@torch.inference_mode()
def extract_features(network: Network, pixels: np.ndarray, shapes: list[list[int]], resize_mode: str) -> np.ndarray:
    """`pixels` concatenates images whose (channels, height, width) are in `shapes`."""
    forward, feature_count = network
    arrays = np.split(pixels, np.cumsum(np.prod(shapes, axis=1))[:-1])
    images = [torch.from_numpy(array).reshape(1, *shape) for array, shape in zip(arrays, shapes, strict=True)]
    # Preallocated, because small results allocated between large temporaries fragment the heap.
    features = torch.empty(len(images), feature_count)
    for start in range(0, len(images), BATCH_SIZE):
        indices = slice(start, start + BATCH_SIZE)
        resized = [interpolate(image, IMAGE_SIZE, mode=resize_mode, antialias=True) for image in images[indices]]
        batch = torch.cat([(image - IMAGENET_MEAN) / IMAGENET_STD for image in resized])
        features[indices] = forward(batch.contiguous(memory_format=torch.channels_last))
    return features.numpy()


def compute_ridge_scores(train_features: np.ndarray, labels: np.ndarray, test_features: np.ndarray) -> np.ndarray:
    """Returns the test scores of the kernel and alpha with the lowest leave-one-out squared error."""
    train_count = len(train_features)
    features = np.concatenate([train_features, test_features]).astype(float)
    features -= features[:train_count].mean(0)
    features /= np.sqrt(np.square(features[:train_count]).sum(1).mean())
    one_hot = (labels[:, None] == np.unique(labels)).astype(float)
    prior, train = one_hot.mean(0), features[:train_count]
    candidates = []
    # The constant term of each kernel acts as the intercept.
    for kernel in linear_kernel(features, train) + 1, rbf_kernel(features, train, gamma=0.25) + 1:
        gram = kernel[:train_count]
        variance = gram.diagonal().mean() - gram.mean()
        for alpha in RIDGE_ALPHAS:
            inverse = np.linalg.inv(gram + alpha * variance * np.eye(train_count))
            coefficients = inverse @ (one_hot - prior)
            loo_error = np.square(coefficients / inverse.diagonal()[:, None]).sum()
            candidates.append((loo_error, kernel[train_count:] @ coefficients + prior))
    return min(candidates, key=lambda candidate: candidate[0])[1]


def compute_logistic_scores(train_features: np.ndarray, labels: np.ndarray, test_features: np.ndarray) -> np.ndarray:
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
    parameter_grid = {"logisticregression__C": np.logspace(-3, 1, 5)}
    search = GridSearchCV(model, parameter_grid, cv=StratifiedKFold(5, shuffle=True, random_state=0))
    scores = search.fit(train_features, labels).decision_function(test_features)
    return np.c_[-scores, scores] if scores.ndim == 1 else scores


def evaluate_job(features: np.ndarray, request: dict[str, Any], job: dict[str, Any]) -> dict[str, Any]:
    """Returns the JSON form of `pcanet_eval::FoldResult`."""
    train, test, targets = job["train"], job["test"], np.array(request["targets"])
    if job["pairs"]:
        pairs = normalize(PCA(200, whiten=True).fit(features[train]).transform(features))[np.array(job["pairs"])]
        return {"similarities": (pairs[:, 0] * pairs[:, 1]).sum(1).tolist()}
    if targets.dtype.kind == "f":
        model, groups = make_pipeline(StandardScaler(), Ridge()), np.array(request["groups"])
        search = GridSearchCV(model, {"ridge__alpha": np.logspace(0, 4, 9)}, cv=GroupKFold(5))
        values = search.fit(features[train], targets[train], groups=groups[train]).predict(features[test])
        return {"predictions": [{"index": i, "value": float(value)} for i, value in zip(test, values, strict=True)]}
    classes = np.unique(targets[train])
    if len(classes) == len(train):
        classes, scores = targets[train], normalize(features[test]) @ normalize(features[train]).T
    else:
        compute_scores = compute_ridge_scores if request["few_label"] else compute_logistic_scores
        scores = compute_scores(features[train], targets[train], features[test])
    predictions = []
    for index, row in zip(test, scores, strict=True):
        order = np.argsort(-row)
        rank, margin = list(classes[order]).index(targets[index]) + 1, float(row[order[0]] - row[order[1]])
        predictions.append({"index": index, "class": classes[order[0]], "rank": rank, "value": margin})
    return {"predictions": predictions}


def run_request(directory: Path) -> list[dict[str, Any]]:
    request = json.loads((directory / "request.json").read_text())
    network, pixels = NETWORK_LOADERS[request["network"]](), np.fromfile(directory / "pixels", np.float32)
    features = extract_features(network, pixels, request["shapes"], "bilinear" if request["few_label"] else "bicubic")
    return [evaluate_job(features, request, job) for job in request["jobs"]]


if __name__ == "__main__":
    print(json.dumps(run_request(Path(sys.argv[1]))))
