"""Writes scikit_learn.json, the reference values for heads.rs: python scikit_learn.py > scikit_learn.json"""

import json

import numpy as np
from sklearn.decomposition import PCA
from sklearn.svm import SVC, SVR


def generate_features(rows, columns):
    i, j = np.mgrid[:rows, :columns]
    return (((i * i * 31 + j * j * 17 + i * j * 13 + (i % 3) * (j % 4) * 40) % 101) / 101 + (i % 3) * (j % 2) / 4) + 2


def compute_squared_hinge_objective(x, y, c):
    """The objective with a free intercept: a hard-margin SVM whose kernel has 1 / (2 C) added to its diagonal."""
    svc = SVC(kernel="precomputed", C=1e9, tol=1e-8).fit(x @ x.T + np.diag(0.5 / c), y)
    w = svc.dual_coef_[0] @ x[svc.support_]
    return w @ w / 2 + c @ np.maximum(0, 1 - y * (x @ w + svc.intercept_[0])) ** 2


def compute_reference(rows, columns):
    x, labels = generate_features(rows, columns), np.arange(rows) % 3
    targets = 50 + 3 * x[:, 0] - 2 * x[:, 1] + np.arange(rows) % 5
    svr = SVR(kernel="linear", C=0.1, epsilon=0.1, tol=1e-8).fit(x, targets)
    errors = np.maximum(0, np.abs(targets - svr.predict(x)) - 0.1)
    costs = 0.5 * np.array([1.0, 2.0, 0.5])[labels]
    return {
        "shape": [rows, columns],
        "svc": [compute_squared_hinge_objective(x, np.where(labels == k, 1, -1), costs) for k in range(3)],
        "svr": (svr.coef_[0] @ svr.coef_[0]) / 2 + 0.1 * errors.sum(),
        "wpca": PCA(4, whiten=True, svd_solver="full").fit(x).transform(x[:3] + 0.25).ravel().tolist(),
    }


print(json.dumps([compute_reference(150, 12), compute_reference(40, 90)], indent=1))
