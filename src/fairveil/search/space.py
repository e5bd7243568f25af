"""The box in which weights are searched. A point of it is a row of numbers from 0 to 1."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.fairness.reweighing import balancing_weights

_MOST_POWER = 2.5
_MOST_TILT = 0.75


class Space:
    """The thesis's box has each weight between 1 and reweighing's W, which often cannot reach
    parity. The wide one raises W to a power, and tilts each group's odds of a favorable outcome.

    `shift` tilts everyone's odds, and `parameters` lists the choices for the model's own.
    """

    def __init__(
        self,
        counts: NDArray[np.intp],
        box: Literal["wide", "thesis"],
        parameters: Mapping[str, Sequence[Any]],
        strength: float = 1.0,
        shift: float = 0.0,
    ) -> None:
        self.counts, self.wide, self.choices = counts, box == "wide", parameters
        self.strength, self.shift = strength, shift
        self.reweighed = balancing_weights(counts)
        self.own = 1 + len(counts) if self.wide else counts.size
        self.size = self.own + len(parameters)

    def anchors(self) -> Floats:
        """No weights, and plain reweighing."""
        points = np.full((2, self.size), 0.5)
        points[:, self.own :] = 0
        if self.wide:
            points[:, 0] = 0, 1 / _MOST_POWER
        else:
            points[:, : self.own] = [[0], [1]]
        return points

    def weights(self, point: Floats) -> Floats:
        """For each group and outcome, with a mean of 1 over the rows."""
        if self.wide:
            rates = self.counts[:, 1:] / self.counts.sum(axis=1, keepdims=True).clip(1)
            tilts = (point[1 : self.own, None] * 2 - 1) * _MOST_TILT
            logs = point[0] * _MOST_POWER * np.log(self.reweighed) + tilts * ([0, 1] - rates)
        else:
            logs = np.log(1 + point[: self.own].reshape(-1, 2) * (self.reweighed - 1))
        weights = np.exp(self.strength * (logs + self.shift * np.array([0, 1])))
        return weights * self.counts.sum() / (weights * self.counts).sum()

    def parameters(self, point: Floats) -> dict[str, Any]:
        places = zip(self.choices.items(), point[self.own :], strict=True)
        return {
            name: values[min(int(at * len(values)), len(values) - 1)]
            for (name, values), at in places
        }

    def sample(self, count: int, rng: np.random.Generator, around: Floats | None = None) -> Floats:
        """Uniform in the whole box, or in the bounding box of `around`."""
        if around is None:
            return rng.random((count, self.size))
        # One point has no extent, and would be tried again and again.
        reach = 0.1 if len(around) == 1 else 0.0
        low, high = around.min(axis=0) - reach, around.max(axis=0) + reach
        return rng.uniform(low.clip(0, 1), high.clip(0, 1), (count, self.size))

    def grid(self, count: int) -> Floats:
        """The finest even grid of at most `count` points. Earlier axes get the spare steps."""
        steps = np.ones(self.size, dtype=np.intp)
        for axis in itertools.cycle(range(self.size)):
            if steps.prod() // steps[axis] * (steps[axis] + 1) > count:
                break
            steps[axis] += 1
        axes = [np.linspace(0, 1, n) if n > 1 else [0.5] for n in steps]
        return np.array(list(itertools.product(*axes)))
