"""The one source of differentially private noise: OpenDP's discrete Laplace mechanism."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairveil.errors import Check, GuaranteeError, InputError
from fairveil.extras import require

MIN_EPSILON = 1e-6


def checked_epsilon(epsilon: Any) -> float:
    if isinstance(epsilon, bool) or not isinstance(epsilon, Real) or not epsilon >= MIN_EPSILON:  # type: ignore[operator]
        raise InputError(
            f"epsilon should be a number of at least {MIN_EPSILON:f}, not {epsilon!r}."
        )
    return float(epsilon)


class Laplace:
    """ε-private release of integers that one row changes by at most `sensitivity` in sum.

    The noise is integer, so no rounding pattern shows the true value, and it cannot be seeded.
    Each call spends `spent`, which is what OpenDP's privacy map reports. An infinite ε adds
    nothing and needs no OpenDP.
    """

    def __init__(self, sensitivity: int, epsilon: float) -> None:
        self.spent = epsilon = checked_epsilon(epsilon)
        self.scale = 0.0
        self._measurement = None
        if math.isinf(epsilon):
            return
        # The map rounds up, so the exact quotient can come out a last digit over ε.
        self.scale = sensitivity / epsilon * (1 + 1e-12)
        require("opendp.mod", "dp").enable_features("contrib")
        domains = require("opendp.domains", "dp")
        self._measurement = require("opendp.measurements", "dp").make_laplace(
            domains.vector_domain(domains.atom_domain(T="i64")),
            require("opendp.metrics", "dp").l1_distance(T="i64"),
            scale=self.scale,
        )
        self.spent = self._measurement.map(sensitivity)
        if not self.spent <= epsilon:
            raise GuaranteeError([Check("epsilon", str(epsilon), str(self.spent), passed=False)])

    def __call__(self, exact: NDArray[np.int64]) -> NDArray[np.int64]:
        integers = exact.astype(np.int64, casting="safe")
        if self._measurement is None:
            return integers
        noisy = self._measurement(integers.ravel().tolist())
        return np.array(noisy, dtype=np.int64).reshape(exact.shape)
