from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float32]
_Runner: TypeAlias = tuple[int, Callable[[str, int, int], None] | None]
_Input: TypeAlias = tuple[list[Any], list[_Floats] | None, list[Any] | None]
_Recipe: TypeAlias = tuple[str, list[str]]
_Solver: TypeAlias = tuple[float, float, int]
_FittedLinear: TypeAlias = tuple[_Floats, list[float], int, str | None]

VERSION: str

class Model:
    recipe: str
    task: str
    classes: list[str]
    notes: list[str]
    convergence_warnings: list[str]
    feature_count: int
    takes_clips: bool
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def save(self, path: str | PathLike[str]) -> None: ...
    @staticmethod
    def fit(
        recipe: _Recipe,
        input: _Input,
        targets: list[str] | list[float] | None,
        groups: list[int] | None,
        seed: int,
        runner: _Runner,
    ) -> Model: ...
    @staticmethod
    def fit_partitions(
        recipe: _Recipe, summaries: list[str], sum_statistics: Callable[[Model, int], list[float]]
    ) -> Model: ...
    @staticmethod
    def summarise_samples(input: _Input, runner: _Runner) -> str: ...
    def compute_statistics(
        self, input: _Input, start: int, total_count: int, runner: _Runner
    ) -> NDArray[np.float64]: ...
    def extract_features(self, input: _Input, runner: _Runner) -> _Floats: ...
    def predict(self, input: _Input, field: str, runner: _Runner) -> NDArray[Any] | None: ...
    def verify(self, input: _Input, runner: _Runner) -> tuple[bool, float, float]: ...
    def enroll(self, input: _Input, labels: list[str], runner: _Runner) -> Model: ...
    def compute_response_maps(self, input: _Input, branch: int, runner: _Runner) -> list[_Floats]: ...
    def list_filters(self) -> list[_Floats]: ...

class Wpca:
    sample_count: int
    component_count: int
    @staticmethod
    def fit(rows: _Floats, component_count: int, max_samples: int, runner: _Runner) -> Wpca: ...
    def transform(self, rows: _Floats, runner: _Runner) -> _Floats: ...
    def get_components(self) -> _Floats: ...
    def get_mean(self) -> list[float]: ...

class CosineNn:
    @staticmethod
    def fit(rows: _Floats, labels: Sequence[int], runner: _Runner) -> CosineNn: ...
    def compute_scores(self, rows: _Floats, runner: _Runner) -> _Floats: ...

def fit_svc(
    rows: _Floats, labels: list[int], weights: list[float], settings: _Solver, runner: _Runner
) -> _FittedLinear: ...
def fit_svr(
    rows: _Floats, targets: list[float], epsilon: float, settings: _Solver, runner: _Runner
) -> _FittedLinear: ...
def compute_linear_scores(weights: _Floats, intercepts: list[float], rows: _Floats, runner: _Runner) -> _Floats: ...
def pool_maps(
    maps: _Floats, masks: NDArray[np.bool_] | None, settings: list[str], returns_matrices: bool, runner: _Runner
) -> _Floats: ...
