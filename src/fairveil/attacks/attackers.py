"""The classifiers that guess a group (Taillandier, 2020), and what they are shown of each cell."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import chdtri
from sklearn.base import BaseEstimator
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from fairveil.arrays import Floats
from fairveil.models.classifiers import fit
from fairveil.table.cells import Labels, parse
from fairveil.table.encoding import CellEncoder
from fairveil.table.kinds import Kind, distinct, kind_of, positions

Codes = NDArray[np.intp]
Matrix = NDArray[np.float32]

# In order of preference, where two do equally well.
FULL = ("boosting", "logistic", "cart", "bagging", "mlp", "svm")
QUICK = FULL[:3]
TREES = ("boosting", "cart", "bagging")
ROW_CAPS = {"logistic": 20_000, "bagging": 10_000, "mlp": 5_000, "svm": 4_000}

FEW_VALUES = 16
MAX_CATEGORIES = 30
MAX_PAIRS, KEPT_PAIRS, PAIR_ROWS = 5_000, 3, 5_000


@dataclass(frozen=True)
class Cells:
    """A column's distinct cells. `codes` gives each row's; the rest have one entry to a cell.

    `low` and `high` are NaN for a cell with no number, and `size` counts the values it lists.
    """

    codes: Codes
    low: Floats
    high: Floats
    size: Floats
    ordered: bool

    @classmethod
    def read(cls, column: pd.Series, kind: Kind | None, labels: Labels | None) -> Cells:
        if kind_of(column) != "category":
            values, codes = np.unique(positions(column).clip(-1e300, 1e300), return_inverse=True)
            ordered = kind != "category" or len(values) > MAX_CATEGORIES
            return cls(codes, values, values, np.ones(len(values)), ordered)
        codes, texts = distinct(column)
        cells = [parse(text, labels) for text in texts]
        low, high = np.array([cell.bounds() or (np.nan, np.nan) for cell in cells]).T
        size = np.array([-1 if c.anything else len(c.values) + c.missing / 2 for c in cells], float)
        words = any(cell.values and np.isnan(end) for cell, end in zip(cells, low, strict=True))
        return cls(codes, low, high, size, kind != "category" and not words)

    def binned(self, bins: int, often: float) -> Codes:
        """Coarser codes: a cell seen `often` keeps one. Others share quantile bins, or one code."""
        own = (np.bincount(self.codes) >= often)[self.codes]
        shared = np.zeros(len(own), np.intp)
        if self.ordered and not own.all():
            middles = (self.low / 2 + self.high / 2)[self.codes]
            edges = np.sort(middles[~own])[np.arange(1, bins) * (~own).sum() // bins]
            shared = np.searchsorted(edges, middles, side="right")
        return pd.factorize(np.where(own, bins + self.codes, shared))[0]


@dataclass(frozen=True)
class Feature:
    """One column, row by row: `scaled` for the smooth models and `ranked` for the trees."""

    codes: Codes
    coarse: Codes
    scaled: Matrix
    ranked: Matrix
    looked_up: bool

    @classmethod
    def read(cls, column: pd.Series, kind: Kind | None, labels: Labels | None) -> Feature:
        cells = Cells.read(column, kind, labels)
        count, rows = len(cells.size), len(column)
        kind = "number" if cells.ordered else "category"
        encoder = CellEncoder(
            types={"x": kind}, labels={"x": labels or {}}, max_categories=MAX_CATEGORIES
        )
        examples = column.iloc[np.unique(cells.codes, return_index=True)[1]].to_frame("x")
        encoded = encoder.fit(column.to_frame("x")).transform(examples).to_numpy()
        if cells.ordered:
            shown = [encoded[:, 0], cells.low, cells.high, cells.high - cells.low, cells.size]
        else:
            shown = [np.arange(count), cells.size, *(encoded.T if cells.size.max() > 1 else [])]
        # Ranks keep apart the numbers that a tree's single precision would merge.
        ranks = [np.unique(part, return_inverse=True)[1] for part in shown]
        varied = {rank.tobytes(): rank for rank in ranks if rank.any()} or {b"": ranks[0]}
        scaled = (encoded / np.abs(encoded).max(axis=0).clip(1e-300))[cells.codes]
        scaled -= scaled.mean(axis=0)
        if cells.ordered:
            scaled /= scaled.std(axis=0).clip(1e-15)
        often = 1 if count <= FEW_VALUES else max(rows / (2 * FEW_VALUES), 5)
        return cls(
            codes=cells.codes,
            coarse=cells.binned(2 if rows < 400 else 4, often),
            scaled=scaled.astype(np.float32),
            ranked=np.column_stack(list(varied.values())).astype(np.float32)[cells.codes],
            looked_up=(FEW_VALUES / 2 if cells.ordered else 2) < count < rows,
        )


class Evidence:
    """What the attackers see of any row, given the rows that they train on.

    Trees also get the groups of the training rows that share a row's exact cell, or its cells in
    a telling pair of columns. Greedy splits on binned values would find neither.
    """

    def __init__(
        self, features: Sequence[Feature], groups: Codes, person: Codes, training: Codes, seed: int
    ) -> None:
        self.features, self.groups, self.training = features, groups, training
        rng = np.random.default_rng(seed)
        self.parts = rng.integers(8, size=person.max() + 1)[person[training]]
        self.keys: list[tuple[int, ...]] = [(i,) for i, f in enumerate(features) if f.looked_up]
        people = training[np.unique(person[training], return_index=True)[1]]
        self.keys += _telling_pairs(features, groups, rng.permutation(people)[:PAIR_ROWS], rng)
        self.size = int(groups.max()) + 1
        self.weights = compute_sample_weight("balanced", groups[training])

    def matrix(self, trees: bool, rows: Sequence[Codes]) -> Matrix:
        """An attacker's input for rows that it did not train on. Column i comes from `rows[i]`."""
        return np.hstack([self.block(trees, n, rows) for n in range(len(self.sources(trees)))])

    def sources(self, trees: bool) -> list[tuple[int, ...]]:
        """The columns that each block of the matrix is made from."""
        return [*((i,) for i in range(len(self.features))), *(self.keys if trees else ())]

    def block(self, trees: bool, place: int, rows: Sequence[Codes]) -> Matrix:
        if place < len(self.features):
            feature = self.features[place]
            return (feature.ranked if trees else feature.scaled)[rows[place]]
        key, trained = self.keys[place - len(self.features)], [self.training] * len(rows)
        return self._look_up(self._key(key, trained), ..., self._key(key, rows))

    def training_matrix(self, trees: bool) -> Matrix:
        rows = [self.training] * len(self.features)
        if not trees:
            return self.matrix(trees, rows)
        blocks = [feature.ranked[self.training] for feature in self.features]
        for key in self.keys:
            # No row may look itself up, nor another row of its person.
            codes = self._key(key, rows)
            block = np.zeros((len(codes), 1 if self.size == 2 else 2), np.float32)
            for part in np.unique(self.parts):
                inside = self.parts == part
                block[inside] = self._look_up(codes, ~inside, codes[inside])
            blocks.append(block)
        return np.hstack(blocks)

    def _key(self, columns: tuple[int, ...], rows: Sequence[Codes]) -> Codes:
        if len(columns) == 1:
            return self.features[columns[0]].codes[rows[columns[0]]]
        first, second = (self.features[i].coarse for i in columns)
        return first[rows[columns[0]]] * (second.max() + 1) + second[rows[columns[1]]]

    def _look_up(self, trained: Codes, usable: Any, asked: Codes) -> Matrix:
        """What the training rows that share a cell say of its group.

        With two groups, that is the second's share; with more, the likeliest and its share.
        """
        values, place = np.unique(asked, return_inverse=True)
        slot = np.full(max(trained.max(), values[-1]) + 1, len(values))
        slot[values] = np.arange(len(values))
        cells = slot[trained[usable]] * self.size + self.groups[self.training][usable]
        counts = np.bincount(cells, self.weights[usable], (len(values) + 1) * self.size)
        shares = counts.reshape(-1, self.size) + 1 / self.size
        shares /= shares.sum(axis=1, keepdims=True)
        told = [shares[:, 1]] if self.size == 2 else [shares.argmax(axis=1), shares.max(axis=1)]
        return np.column_stack(told).astype(np.float32)[place]


def _telling_pairs(
    features: Sequence[Feature], groups: Codes, rows: Codes, rng: np.random.Generator
) -> list[tuple[int, ...]]:
    """The pairs whose chi-squared with the group most exceeds what each has alone."""
    truth = np.unique(groups[rows], return_inverse=True)[1]
    shares = np.bincount(truth) / len(truth)

    def association(codes: Codes) -> Floats:
        size = len(shares)
        counts = np.bincount(codes * size + truth, minlength=(codes.max() + 1) * size)
        table = counts.reshape(-1, size)
        table = table[table.any(axis=1)]
        expected = table.sum(axis=1, keepdims=True) * shares
        return np.array([((table - expected) ** 2 / expected).sum(), (len(table) - 1) * (size - 1)])

    coarse = [feature.coarse[rows] for feature in features]
    alone = [association(codes) for codes in coarse]
    pairs = list(itertools.combinations(range(len(coarse)), 2))
    pairs = [pairs[i] for i in rng.permutation(len(pairs))[:MAX_PAIRS]]
    strength: dict[tuple[int, ...], float] = {}
    for a, b in pairs:
        together = association(coarse[a] * (coarse[b].max() + 1) + coarse[b])
        gain, freedom = together - alone[a] - alone[b]
        strength[a, b] = gain / chdtri(max(freedom, 1), 0.05 / len(pairs))
    strongest = sorted(strength, key=lambda pair: -strength[pair])[:KEPT_PAIRS]
    return [pair for pair in strongest if strength[pair] > 1]


def even_sample(groups: Codes, at_most: int, rng: np.random.Generator) -> Codes:
    """Up to `at_most` rows, taken from each group in turn so that small groups stay whole."""
    if len(groups) <= at_most:
        return np.arange(len(groups))
    rows = rng.permutation(len(groups))
    turn = pd.Series(groups[rows]).groupby(groups[rows]).cumcount().to_numpy()
    return np.sort(rows[np.argsort(turn, kind="stable")[:at_most]])


def train(name: str, X: Matrix, y: Codes, seed: int, quick: bool) -> tuple[BaseEstimator, int]:
    """The attacker, trained as though the groups were of one size, and how many rows it saw."""
    rng = np.random.default_rng(seed)
    rows = even_sample(y, ROW_CAPS.get(name, len(y)), rng)
    seen = len(rows)
    if name == "mlp":
        # It takes no class weights, so its rows are drawn evenly from the groups.
        weights = compute_sample_weight("balanced", y[rows])
        rows = rng.choice(rows, max(2 * seen, 2_000), p=weights / weights.sum())
    model = _model(name, X[rows], int(y.max()) + 1, int(rng.integers(2**31)), quick)
    return fit(model, X[rows], y[rows]), seen


def _model(name: str, X: Matrix, groups: int, seed: int, quick: bool) -> BaseEstimator:
    balanced = {"class_weight": "balanced", "random_state": seed}
    leaf = int(np.clip(len(X) // (30 * groups), 1, 20))
    if name == "boosting":
        # Each round grows a tree for every group, so many groups get fewer rounds.
        rounds = min(30 if quick else 60, 5 + len(X) // 30) * 2 // groups
        boosting = HistGradientBoostingClassifier(
            max_iter=max(rounds, 3),
            learning_rate=0.2 if quick else 0.15,
            max_leaf_nodes=16 if quick else 31,
            min_samples_leaf=max(leaf, 2),
            l2_regularization=1.0,
            early_stopping=False,
            **balanced,
        )
        # Its own binning is very slow with class weights, so it is given columns already binned.
        edges = [_bin_edges(column) for column in X.T]
        return make_pipeline(FunctionTransformer(_bin, kw_args={"edges": edges}), boosting)
    if name == "logistic":
        return LogisticRegression(max_iter=100, tol=1e-3, **balanced)
    if name == "cart":
        return DecisionTreeClassifier(min_samples_leaf=leaf, **balanced)
    if name == "bagging":
        tree = DecisionTreeClassifier(min_samples_leaf=min(leaf, 5), **balanced)
        return BaggingClassifier(tree, n_estimators=10, random_state=seed)
    if name == "mlp":
        return MLPClassifier(
            (64,), alpha=0.05, learning_rate_init=0.005, max_iter=10, random_state=seed
        )
    # A radial kernel through landmarks: the exact one is too slow to score every row.
    gamma = 1 / max(float(X.var(axis=0).sum()), 1e-9)
    kernel = Nystroem(gamma=gamma, n_components=min(200, len(X)), random_state=seed)
    return make_pipeline(kernel, LinearSVC(dual=False, tol=1e-2, **balanced))


def taken_apart(model: BaseEstimator) -> tuple[Callable[[Matrix, slice], Any], BaseEstimator]:
    """What an attacker does to a run of its inputs one by one, and the model that follows."""
    if isinstance(model, Pipeline) and isinstance(model[0], FunctionTransformer):
        edges = model[0].kw_args["edges"]
        return lambda X, run: _bin(X, edges[run]).astype(np.float64), model[-1]
    return lambda X, _: X, model


def _bin_edges(column: Matrix) -> Matrix:
    values = np.unique(column)
    if len(values) > 255:
        values = np.unique(np.quantile(column, np.linspace(0, 1, 255), method="nearest"))
    return (values[:-1] + values[1:]) / 2


def _bin(X: Matrix, edges: Sequence[Matrix]) -> Codes:
    return np.column_stack(list(map(np.searchsorted, edges, X.T)))
