"""Array types, and the step from probabilities to the model's stored costs."""

import numpy as np
from numpy.typing import NDArray

from unbake._methods.model import BIT

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Costs = NDArray[np.uint8]


def quantised(bits: Floats) -> Costs:
    return np.clip(np.rint(bits * BIT), 0, 255).astype(np.uint8)


def bits_of(probabilities: Floats) -> Floats:
    return -np.log2(np.maximum(probabilities, 1e-30))


def code_points(text: str) -> Ints:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def interpolated(counts: Floats, lower_order: Floats) -> Floats:
    """Witten-Bell smoothing: a context that is followed by many things trusts its counts less."""
    variety = np.minimum(counts, 1).sum(-1, keepdims=True) + 1
    return np.asarray((counts + variety * lower_order) / (counts.sum(-1, keepdims=True) + variety))
