"""Recognise faces, textures, medical images and clips from few examples, with scikit-learn's interface.

Images are given as an array of shape ``(n, height, width)`` or ``(n, height, width, channels)``; as a list of arrays,
Pillow images or paths; or as flat rows together with ``image_shape``. uint8 and uint16 values are divided by their
type's maximum, int16 values become ``(value + 1024) / 4095`` as in DICOM files, and floats are taken as they are,
nominally from 0 to 1.
"""

from ._features import PCANet, PCANetII
from ._heads import WPCA, CosineNN, LinearSVC, LinearSVR
from ._native import VERSION
from ._pipelines import ImageClassifier, ImageRegressor, load
from ._pooling import SecondOrderPooling

__version__ = VERSION
__all__ = [
    "WPCA",
    "CosineNN",
    "ImageClassifier",
    "ImageRegressor",
    "LinearSVC",
    "LinearSVR",
    "PCANet",
    "PCANetII",
    "SecondOrderPooling",
    "load",
]
