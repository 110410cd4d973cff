"""Writes scikit_learn.json, the reference values for metrics.rs: python scikit_learn.py > scikit_learn.json"""

import json

import numpy as np
from sklearn import metrics

rng = np.random.default_rng(0)
genuine = rng.random(200) < 0.4
scores = np.round(4 * (rng.normal(size=200) + genuine)) / 4
far, tar, _ = metrics.roc_curve(genuine, scores, drop_intermediate=False)
truth, table = rng.choice(4, 60, p=[0.5, 0.3, 0.1, 0.1]), rng.integers(0, 4, (60, 4))
a, b = rng.integers(0, 9, (2, 50))
# scikit-learn gives ties to the higher class, and pcanet to the lower.
top_k_accuracies = [metrics.top_k_accuracy_score(3 - truth, table[:, ::-1], k=k) for k in (1, 2, 3)]
values = {
    "genuine": genuine,
    "scores": scores,
    "far": far,
    "tar": tar,
    "auc": metrics.roc_auc_score(genuine, scores),
    "eer": np.interp(0, far + tar - 1, far),
    "truth": truth,
    "table": table,
    "cmc": top_k_accuracies,
    "confusion": metrics.confusion_matrix(truth, table.argmax(1)),
    "accuracy": metrics.accuracy_score(truth, table.argmax(1)),
    "balanced": metrics.balanced_accuracy_score(truth, table.argmax(1)),
    "a": a,
    "b": b,
    "errors": [metrics.mean_squared_error(a, b), metrics.mean_absolute_error(a, b), np.corrcoef(a, b)[0, 1]],
}
print(json.dumps({name: np.asarray(value).tolist() for name, value in values.items()}))
