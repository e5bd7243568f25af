"""A Bayesian network, learned through the mechanism's answers, and rows drawn from it.

It follows PrivBayes (Zhang, Cormode, Procopiuc, Srivastava and Xiao, 2017), with the penalty for
expected noise of AIM (McKenna, Mullins, Sheldon and Miklau, 2022).
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from fairveil.privacy.synthetic.bins import Bins
from fairveil.privacy.synthetic.mechanism import Family, Mechanism
from fairveil.privacy.synthetic.shapes import Floats, Shape, nearest_counts, shape_of
from fairveil.progress import step

Codes = NDArray[np.intp]

# Shares of ρ. They are fixed before any row is read, so the steps' costs simply add.
COLUMNS_SHARE, CHOICES_SHARE, RELATIONS_SHARE = 0.2, 0.1, 0.7
MAX_CELLS = 10_000
TRIAL_ROWS = 50_000
RAKING_ROUNDS = 30


@dataclass
class Network:
    """`rows` is the noisy row count. `conditionals` lists parents before their children."""

    rows: float
    rows_error: float
    shapes: dict[str, Shape]
    conditionals: dict[Family, Floats] = field(default_factory=dict)

    def sample(self, rows: int, rng: np.random.Generator) -> dict[str, Codes]:
        """Each column's bins."""
        levels: dict[str, Codes] = {}
        for family, conditional in self.conditionals.items():
            levels[family.child] = _draw(conditional, self.lines(family, levels, rows), rng)
        bins = {}
        for name, shape in self.shapes.items():
            members = shape.levels == np.arange(len(shape.level_shares))[:, None]
            bins[name] = _draw(members * shape.shares, levels.pop(name), rng)
        return bins

    def lines(self, family: Family, levels: Mapping[str, Codes], rows: int) -> Codes:
        """Each row's combination of the family's parents."""
        lines = np.zeros(rows, dtype=np.intp)
        for name in family.parents:
            lines = lines * len(self.shapes[name].level_shares) + levels[name]
        return lines


def learn(
    mechanism: Mechanism, bins: Mapping[str, Bins], rho: float, target: str | None
) -> Network:
    links = len(bins) - 1
    network = _columns(mechanism, bins, rho * (COLUMNS_SHARE if links else 1), target)
    mechanism.coarsen(network.shapes)
    shares = {name: shape.level_shares for name, shape in network.shapes.items()}
    sizes = {name: len(levels) for name, levels in shares.items()}
    # Rows drawn along the way show how often the network makes each combination of parents.
    rng = np.random.default_rng(0)
    trial: dict[str, Codes] = {}

    def add(family: Family, counts: Floats) -> None:
        lines = network.lines(family, trial, TRIAL_ROWS)
        weights = np.bincount(lines, minlength=len(counts)) / TRIAL_ROWS
        network.conditionals[family] = conditional = _raked(counts, weights, shares[family.child])
        trial[family.child] = _draw(conditional, lines, rng)

    root = min(sizes, key=sizes.__getitem__) if target is None else target
    add(Family(root, ()), shares[root][None])
    with step("Choosing and measuring relations", links) as advance:
        for _ in range(links):
            each = rho * RELATIONS_SHARE / links
            error = mechanism.error(each)
            bonuses = _candidates(sizes, list(trial), error)
            family = mechanism.choose(bonuses, rho * CHOICES_SHARE / links)
            counts = nearest_counts(mechanism.measure(family, each, "relate"), network.rows)
            # A line that is lost in the noise falls back on the child's own distribution.
            add(family, counts + error * shares[family.child])
            advance()
    return network


def _columns(
    mechanism: Mechanism, bins: Mapping[str, Bins], rho: float, target: str | None
) -> Network:
    each = rho / len(bins)
    error = mechanism.error(each)
    noisy = {name: mechanism.measure(Family(name, ()), each, "count")[0] for name in bins}
    # Every column counts the same rows, and one with fewer bins counts them better.
    precision = [1 / len(counts) for counts in noisy.values()]
    rows = max(1.0, float(np.average([c.sum() for c in noisy.values()], weights=precision)))
    shapes = {
        name: shape_of(bins[name], counts, rows, error, is_target=name == target)
        for name, counts in noisy.items()
    }
    return Network(rows, error / math.sqrt(sum(precision)), shapes)


def _candidates(sizes: Mapping[str, int], placed: list[str], error: float) -> dict[Family, float]:
    """Each way to add a column, with the noise that its counts would carry as a negative bonus."""
    bonuses = {}
    for parents in (group for n in range(3) for group in combinations(placed, n)):
        lines = math.prod(sizes[name] for name in parents)
        for child, size in sizes.items():
            if child not in placed and lines * size <= MAX_CELLS:
                bonuses[Family(child, parents)] = -math.sqrt(2 / math.pi) * error * lines * size
    return bonuses


def _raked(counts: Floats, weights: Floats, shares: Floats) -> Floats:
    """Lines that sum to 1, scaled so that their weighted mean is the child's own `shares`."""
    for _ in range(RAKING_ROUNDS):
        counts = counts / counts.sum(axis=1, keepdims=True)
        counts = counts * (shares / (weights @ counts))
    return counts / counts.sum(axis=1, keepdims=True)


def _draw(table: Floats, lines: Codes, rng: np.random.Generator) -> Codes:
    """An index for each row, in the proportions of its line of `table`.

    Evenly spaced draws, dealt at random, add less error than independent ones.
    """
    shuffled = rng.permutation(len(lines))
    order = shuffled[np.argsort(lines[shuffled].astype(np.uint16), kind="stable")]
    ends = np.cumsum(np.bincount(lines))
    drawn = np.empty(len(lines), dtype=np.intp)
    for line, rows in enumerate(np.split(order, ends[:-1])):
        if len(rows):
            cumulative = np.cumsum(table[line])
            points = (np.arange(1, len(rows) + 1) - rng.random()) / len(rows)
            drawn[rows] = np.searchsorted(cumulative, points * cumulative[-1])
    return drawn
