import _thread
import multiprocessing
import os
import pickle
import re
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import pcanet

SMALL = {"filters": 3, "grid": 2}


def compute_output(estimator, images):
    methods = ("transform", "decision_function", "predict")
    return getattr(estimator, next(name for name in methods if hasattr(estimator, name)))(images)


@pytest.mark.parametrize(
    "estimator",
    [
        pcanet.PCANet(**SMALL),
        pcanet.PCANetII(**SMALL),
        pcanet.ImageClassifier(settings={"size": 32}),
        pcanet.ImageRegressor("pcanet2", SMALL),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimator_contract_on_images(estimator, faces, people):
    y, before = people if is_classifier(estimator) else np.arange(len(faces)) // 6, estimator.get_params()
    with pytest.raises(NotFittedError):
        compute_output(estimator, faces)
    expected = compute_output(estimator.fit(faces, y), faces)
    assert estimator.get_params() == before == clone(estimator).get_params()
    with pytest.raises(NotFittedError):
        compute_output(clone(estimator), faces)
    np.testing.assert_array_equal(compute_output(pickle.loads(pickle.dumps(estimator)), faces), expected)
    refitted = clone(estimator).set_params(n_jobs=1).fit(255 - faces[3:], y[3:]).fit(faces, y)
    np.testing.assert_array_equal(compute_output(refitted, faces), expected)
    np.testing.assert_allclose(compute_output(estimator, faces[::-1])[::-1], expected, atol=1e-4)
    np.testing.assert_allclose(
        np.concatenate([compute_output(estimator, [face]) for face in faces]), expected, atol=1e-4
    )


def test_every_form_of_the_same_images_gives_the_same_features(faces, paths):
    model = pcanet.PCANetII(**SMALL, image_shape=(112, 92)).fit(faces)
    expected, floats = model.transform(faces), faces / np.float32(255)
    forms = [
        floats,
        faces / 255,
        np.asfortranarray(floats),
        np.frombuffer(b"-" + floats.tobytes(), np.float32, offset=1).reshape(faces.shape),
        faces.astype(">u2") * np.uint16(257),
        faces[:, ::-1].copy()[:, ::-1],
        faces[..., None].repeat(3, axis=-1),
        faces.reshape(len(faces), -1),
        list(faces),
        paths,
        np.array(paths, str),
        [Image.open(path).convert("RGBA") for path in paths],
    ]
    for form in forms:
        np.testing.assert_allclose(model.transform(form), expected, atol=2e-3)
    assert model.transform([faces[0], faces[1, :50, :70]]).shape == (2, expected.shape[1])


@pytest.mark.parametrize("dtype", ["<i2", ">i2"])
def test_int16_arrays_use_the_hounsfield_scale(faces, dtype):
    model = pcanet.PCANetII(**SMALL).fit(faces)
    units = faces.astype(np.int16) * 16 - 1024
    np.testing.assert_array_equal(model.transform(units.astype(dtype)), model.transform((units + 1024.0) / 4095))


def test_filters_are_the_patches_principal_components_and_maps_their_responses(faces):
    model = pcanet.PCANetII(**SMALL).fit(faces[:2])
    patches = np.lib.stride_tricks.sliding_window_view(faces[:2] / 255, (5, 5), axis=(1, 2)).reshape(-1, 25)
    patches = patches - patches.mean(1, keepdims=True)
    filters, groups = model.filters_[0].reshape(3, 25), model.maps(faces[0])
    np.testing.assert_allclose(
        np.abs(filters @ np.linalg.eigh(patches.T @ patches)[1][:, :-4:-1]), np.eye(3), atol=1e-4
    )
    assert [group.shape for group in groups] == [(4, 112, 92)] * 4
    np.testing.assert_allclose(groups[0][:3, 2:-2, 2:-2].reshape(3, -1), filters @ patches[: 108 * 88].T, atol=1e-5)


def test_labels_keep_their_type_and_order(faces):
    labels = np.repeat([10, 9, 100], 6)
    model = pcanet.ImageClassifier("pcanet2", SMALL).fit(faces[:12], labels[:12])
    assert (model.decision_function(faces[:12]) > 0).tolist() == [True] * 6 + [False] * 6
    assert model.enroll(faces[12:], labels[12:]).classes_.tolist() == [9, 10, 100]
    assert (model.predict(faces) == labels).all()
    assert (model.classes_[model.predict_proba(faces).argmax(1)] == labels).all()
    assert model.verify(faces[0], faces[0])[0] and not model.verify(faces[0], faces[7])[0]


def test_grid_search_runs_a_pipeline_in_worker_processes(faces, people):
    pipeline = make_pipeline(pcanet.PCANetII(**SMALL), pcanet.WPCA(5), pcanet.LinearSVC())
    assert GridSearchCV(pipeline, {"pcanetii__grid": [2, 3]}, cv=3, n_jobs=2).fit(faces, people).best_score_ > 0.9


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_extraction_works_after_a_fork(faces):
    model = pcanet.PCANetII(**SMALL).fit(faces)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(model.transform, (faces,)).get(60), model.transform(faces))


def test_gil_is_released_and_ctrl_c_interrupts(faces, request):
    # A shell starts background jobs with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    steps, started = [], threading.Event()

    def record_step(task, done, total):
        steps.append(total)
        started.set()

    threading.Thread(target=lambda: started.wait() and _thread.interrupt_main(), daemon=True).start()
    model = pcanet.PCANetII(progress=record_step)
    with pytest.raises(KeyboardInterrupt):
        model.fit(np.broadcast_to(faces[0], (1_000_000, 112, 92)))
    assert steps[0] == 1_000_000 and not hasattr(model, "model_")


def test_model_files_are_shared_with_the_command_line(root, tmp_path, paths, faces, people):
    def run_command(*arguments):
        command = [os.environ.get("PCANET_COMMAND") or pytest.skip("set PCANET_COMMAND"), *map(str, arguments)]
        return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout

    python_model = pcanet.ImageClassifier("lbp").fit(faces, people)
    python_model.save(tmp_path / "python.model")
    assert run_command("predict", tmp_path / "python.model", paths[7]).splitlines()[1].split(",")[1] == "s10"
    run_command("fit", root / "datasets/orl-13", "--recipe", "lbp", "-o", tmp_path / "cli.model")
    command_model = pcanet.load(tmp_path / "cli.model")
    assert (command_model.predict(faces) == people).all()
    np.testing.assert_array_equal(clone(command_model).fit(faces, people).extract(faces), python_model.extract(faces))


@pytest.mark.parametrize(
    ("images", "error", "message"),
    [
        (np.zeros((20, 20)), ValueError, "wrap a single image"),
        (np.zeros((2, 3, 20, 20)), ValueError, "1 or 3"),
        (np.full((2, 20, 20), np.nan), ValueError, "image 0: .* NaN"),
        (np.zeros((2, 0, 20)), ValueError, "no pixels"),
        (np.zeros((20, 20, 3)), ValueError, "wrap a single image"),
        (np.zeros((2, 2, 2)), ValueError, "smaller than the 5 x 5 filter"),
        ([], ValueError, "no images"),
        (["missing.png"], FileNotFoundError, "missing.png"),
    ],
)
def test_invalid_images_raise_standard_errors(images, error, message):
    with pytest.raises(error, match=message):
        pcanet.PCANetII(**SMALL).fit(images)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_documented_examples_run(root, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (root / page).read_text(), re.DOTALL)
    assert examples
    exec(os.linesep.join(examples), {"__name__": "example"})


def test_guards_of_the_command_line_apply(faces, people):
    with pytest.raises(ValueError, match="no threshold for unknown classes"):
        pcanet.ImageClassifier("lbp", {"head": "ridge"}).fit(faces, people).is_unknown(faces)
    model = pcanet.ImageClassifier("lbp", {"min_recall": 0.8}).fit(faces[:12], people[:12])
    with pytest.raises(ValueError, match="min_recall"):
        model.enroll(faces[12:], people[12:])
    assert len(model.classes_) == 2


@pytest.mark.parametrize("label", [300, -1, 3.0, 2**40])
def test_enrolled_label_keeps_its_value(faces, label):
    model = pcanet.ImageClassifier("lbp").fit(faces[:12], np.repeat(np.uint8([44, 255]), 6))
    assert model.enroll(faces[12:], [label] * 6).predict(faces).tolist() == [44] * 6 + [255] * 6 + [label] * 6


@pytest.mark.parametrize(
    "convert", [np.float32, lambda images: np.uint16(images) * 16, np.int32], ids=["floats", "12 bits", "int32"]
)
def test_another_value_scale_is_an_error(faces, people, convert):
    model = pcanet.ImageClassifier("lbp").fit(faces, people)
    with pytest.raises(ValueError, match=r"its values span|range of int32"):
        model.predict(convert(faces))
