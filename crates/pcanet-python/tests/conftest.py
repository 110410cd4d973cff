from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[3]


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def paths():
    return [
        ROOT / f"datasets/orl-13/s{person}/{image_number}.pgm" for person in (5, 10, 22) for image_number in range(1, 7)
    ]


@pytest.fixture(scope="session")
def faces(paths):
    return np.stack([np.asarray(Image.open(path)) for path in paths])


@pytest.fixture(scope="session")
def people(paths):
    return np.array([path.parent.name for path in paths])
