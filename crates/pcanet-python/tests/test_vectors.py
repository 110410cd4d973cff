import numpy as np
import pytest
from sklearn import decomposition, exceptions, neighbors, svm
from sklearn.utils.estimator_checks import parametrize_with_checks

import pcanet

rng = np.random.default_rng(0)


@parametrize_with_checks([pcanet.WPCA(), pcanet.CosineNN(), pcanet.LinearSVC(), pcanet.LinearSVR()])
def test_estimator_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(200, 20), (30, 500)])
def test_the_heads_agree_with_scikit_learn(shape):
    X, probes = rng.normal(size=(2, *shape)) * np.linspace(1, 3, shape[1])
    labels, targets = np.array(list("abc"))[X[:, :3].argmax(1)], 40 + X[:, 0] + rng.normal(size=len(X))
    whitened = decomposition.PCA(5, whiten=True, svd_solver="full").fit(X).transform(probes)
    np.testing.assert_allclose(pcanet.WPCA(5).fit(X).transform(probes), whitened, atol=2e-3)
    nearest = neighbors.KNeighborsClassifier(1, metric="cosine").fit(X, labels)
    assert (pcanet.CosineNN().fit(X, labels).predict(probes) == nearest.predict(probes)).all()
    expected = svm.SVR(kernel="linear", C=0.1, tol=1e-6).fit(X, targets).predict(probes)
    np.testing.assert_allclose(pcanet.LinearSVR(tol=1e-5).fit(X, targets).predict(probes), expected, atol=0.05)


@pytest.mark.parametrize("head", [pcanet.WPCA(3), pcanet.CosineNN(), pcanet.LinearSVC(), pcanet.LinearSVR()])
def test_misaligned_rows_are_accepted(head):
    X, y = rng.random((30, 20), np.float32), np.arange(30) % 3
    misaligned = np.frombuffer(b"-" + X.tobytes(), np.float32, offset=1).reshape(X.shape)
    compute_output = getattr(head, "predict", None) or head.transform
    head.fit(X, y)
    expected = compute_output(X)
    head.fit(misaligned, y)
    np.testing.assert_array_equal(compute_output(misaligned), expected)


def test_solver_warns_at_max_iter():
    with pytest.warns(exceptions.ConvergenceWarning, match="duality gap"):
        assert not pcanet.LinearSVC(100, max_iter=1).fit(rng.normal(size=(99, 3)), np.arange(99) % 2).converged_


def test_pooling_agrees_with_numpy_in_any_layout():
    maps = rng.normal(size=(3, 6, 5, 8))
    points = maps.reshape(3, 6, -1)
    for axis, batch in [(1, maps), (-1, maps.transpose(0, 2, 3, 1).copy()), (2, points.transpose(0, 2, 1))]:
        covariances = pcanet.SecondOrderPooling("covm", channel_axis=axis, output="matrix").fit_transform(batch)
        np.testing.assert_allclose(covariances, [np.cov(sample, bias=True) for sample in points], atol=1e-5)
    vectors = pcanet.SecondOrderPooling(channel_axis=1).transform([points[0], points[1, :, :9]])
    np.testing.assert_allclose(vectors[1], np.corrcoef(points[1, :, :9])[np.triu_indices(6, 1)] * 2**0.5, atol=1e-5)
    masks = np.broadcast_to(np.arange(40) < 9, (3, 40))
    np.testing.assert_allclose(
        pcanet.SecondOrderPooling(channel_axis=1).transform(points, masks=masks)[1], vectors[1], atol=1e-6
    )
    assert pcanet.SecondOrderPooling(channel_axis=1, grid=2, mapping="log", output="matrix").transform(maps).shape == (
        3,
        4,
        6,
        6,
    )


@pytest.mark.parametrize(
    ("settings", "batch", "message"),
    [
        ({}, np.ones((2, 3, 4)), "channel_axis"),
        ({"channel_axis": 1}, np.full((2, 3, 4), np.nan), "NaN"),
        ({"channel_axis": 1}, np.ones((2, 3)), "axes"),
        ({"channel_axis": 1, "pooler": "2maxp", "mapping": "log"}, np.ones((2, 3, 4)), "indefinite"),
    ],
)
def test_pooling_errors_name_the_cause(settings, batch, message):
    with pytest.raises(ValueError, match=message):
        pcanet.SecondOrderPooling(**settings).transform(batch)
