"""How well the best of several attackers guesses each row's group."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from fairveil.arrays import Floats
from fairveil.attacks.attackers import (
    FULL,
    QUICK,
    TREES,
    Codes,
    Evidence,
    Feature,
    even_sample,
    taken_apart,
    train,
)
from fairveil.attacks.inputs import NotRun
from fairveil.attacks.records import AttackerResult, Guess
from fairveil.estimates import Estimate
from fairveil.parallel import run_tasks
from fairveil.table.cells import Labels
from fairveil.table.groups import Groups
from fairveil.table.kinds import Kind

MIN_PEOPLE = 5
FULL_ROWS, QUICK_ROWS, SHUFFLED_ROWS = 100_000, 12_000, 3_000

# People are dealt into hands, in this order. A numbered hand is a fold, scored by attackers
# that trained on the others. The choosing hand picks the best attacker and is used for nothing
# else, so that a lucky attacker's luck is never reported.
_CHOOSING, _TRAINING = -1, -2
_FULL_FOLDS = 3
_QUICK_DEAL = np.array(
    [0, _TRAINING, _CHOOSING, _TRAINING, 0, _TRAINING, _TRAINING, _CHOOSING, 0, _TRAINING]
)


def _deal(folds: int | None, quick: bool) -> Codes:
    """The order of hands. A group that reaches its first four can be trained on and scored."""
    if folds is None and quick:
        return _QUICK_DEAL
    folds = folds or _FULL_FOLDS
    deal = np.full(11 * folds, _CHOOSING)
    deal[np.arange(len(deal)) % 11 % 4 != 3] = np.arange(9 * folds) % folds
    return deal


def guess_group(
    features: pd.DataFrame,
    groups: Groups,
    person: NDArray[np.intp],
    *,
    types: Mapping[str, Kind],
    labels: Mapping[str, Labels],
    seed: int,
    quick: bool,
    workers: int = 1,
    folds: int | None = None,
) -> Guess:
    """Guess the group from cells. Chance is 1 − 1/len(by_group), as rare groups are left out.

    Raises `NotRun` unless two groups have `MIN_PEOPLE` people each.
    """
    dealt = Folds.deal(groups, person, seed, quick, folds)
    columns = features.iloc[dealt.rows].items()
    read = [Feature.read(column, types.get(name), labels.get(name)) for name, column in columns]
    return dealt.contest(read, workers).guess


@dataclass(frozen=True)
class Folds:
    """The table's `rows` that are attacked, with the group, person and hand of each."""

    rows: Codes
    groups: Codes
    person: Codes
    hands: Codes
    names: list[str]
    left_out: int
    sampled: bool
    seed: int
    quick: bool

    @classmethod
    def deal(
        cls, groups: Groups, person: Codes, seed: int, quick: bool, folds: int | None = None
    ) -> Folds:
        rng = np.random.default_rng(seed)
        known = np.flatnonzero(groups.known[groups.codes])
        rows = known[even_sample(groups.codes[known], QUICK_ROWS if quick else FULL_ROWS, rng)]
        codes, people = groups.codes[rows], pd.factorize(person[rows])[0]
        deal = _deal(folds, quick)
        sizes = pd.Series(people).groupby(codes).nunique()
        if len(sizes) < 2:
            raise NotRun(f"{groups.title!r} has fewer than two groups.")
        # Someone whose rows fall in several groups is dealt with the rarest of them.
        rarity = sizes.rank(method="first").loc[codes].to_numpy()
        strata = pd.Series(rarity).groupby(people).min().sample(frac=1, random_state=rng)
        turn = strata.groupby(strata).cumcount().sort_index().to_numpy()
        hands = deal[turn % len(deal)][people]
        needed = pd.Series(hands).where(np.isin(hands, deal[:4]))
        in_each = needed.groupby(codes).nunique() == len(set(deal[:4]))
        kept = sizes.index[(sizes >= MIN_PEOPLE) & in_each].to_numpy()
        if len(kept) < 2:
            raise NotRun(
                f"{groups.title!r} has fewer than two groups of {MIN_PEOPLE} people or more."
            )
        inside = np.isin(codes, kept)
        return cls(
            rows=rows[inside],
            groups=np.searchsorted(kept, codes[inside]),
            person=people[inside],
            hands=hands[inside],
            names=[groups.names[code] for code in kept],
            left_out=len(sizes) - len(kept),
            sampled=len(rows) < len(known),
            seed=seed,
            quick=quick,
        )

    @property
    def chance(self) -> float:
        return 1 - 1 / len(self.names)

    def contest(
        self, features: Sequence[Feature], workers: int, names: Sequence[str] | None = None
    ) -> Contest:
        if not any(feature.codes.any() for feature in features):
            coin = Estimate.exact(self.chance)
            return Contest(self, Guess(coin, None, [], dict.fromkeys(self.names, coin)))
        names = names or (QUICK if self.quick else FULL)
        numbers = range(self.hands.max() + 1)
        runs = run_tasks("Guessing the group", _run_fold, (self, features, names), numbers, workers)
        scored = np.concatenate([np.flatnonzero(self.hands == fold) for fold in numbers])
        results, by_group, distance = {}, {}, {}
        for name in names:
            tries = [run[name] for _, run in runs]
            error, by_group[name] = self.errors(scored, np.concatenate([t.wrong for t in tries]))
            capped = self.sampled or any(t.capped for t in tries)
            results[name] = AttackerResult(name, error, min(t.rows for t in tries), capped)
            distance[name] = abs(np.mean([t.choosing_error for t in tries]) - self.chance)
        best = max(names, key=lambda name: round(distance[name], 9))
        guess = Guess(results[best].balanced_error, best, list(results.values()), by_group[best])
        return Contest(self, guess, runs[0][0], runs[0][1][best].model)

    def rates(self, rows: Codes, wrong: NDArray[np.bool_]) -> Floats:
        return np.bincount(self.groups[rows], wrong) / np.bincount(self.groups[rows])

    def errors(self, rows: Codes, wrong: NDArray[np.bool_]) -> tuple[Estimate, dict[str, Estimate]]:
        """The balanced error and each group's, with intervals that take a person's rows as one."""
        rates = self.rates(rows, wrong)
        held = pd.DataFrame({"group": self.groups[rows], "person": self.person[rows]})
        counts = held.groupby(["group", "person"]).size()
        people = (
            counts.groupby("group").sum() ** 2 / (counts**2).groupby("group").sum()
        ).to_numpy()
        if self.hands.max() > 0:
            # Folds train on each other's rows, which can double the variance of their mean.
            people = people / 2
        mean, size = float(rates.mean()), len(rates)
        effective = size**2 / (1 / people).sum()
        if variance := (rates * (1 - rates) / people).sum() / size**2:
            effective = min(effective, mean * (1 - mean) / variance)
        each = dict(zip(self.names, map(Estimate.wilson, rates, people), strict=True))
        return Estimate.wilson(mean, effective), each


@dataclass(frozen=True)
class Contest:
    """A guess, with the best attacker as it was trained for the first fold."""

    folds: Folds
    guess: Guess
    evidence: Evidence | None = None
    model: BaseEstimator | None = None

    def rises(self) -> list[float]:
        """For each column, the rise in error when it is shuffled. Empty with no attacker."""
        if self.evidence is None:
            return []
        return run_tasks("Shuffling columns", _shuffle_columns, self, [self.evidence])[0]


@dataclass(frozen=True)
class _Try:
    wrong: NDArray[np.bool_]
    choosing_error: float
    rows: int
    capped: bool
    model: BaseEstimator | None


def _run_fold(
    shared: tuple[Folds, Sequence[Feature], Sequence[str]], fold: int
) -> tuple[Evidence, dict[str, _Try]]:
    folds, features, names = shared
    scoring, choosing = (np.flatnonzero(folds.hands == hand) for hand in (fold, _CHOOSING))
    training = np.flatnonzero((folds.hands != fold) & (folds.hands != _CHOOSING))
    asked, seed = np.concatenate([scoring, choosing]), folds.seed + fold + 1
    evidence = Evidence(features, folds.groups, folds.person, training, seed)
    shown = {
        trees: (evidence.training_matrix(trees), evidence.matrix(trees, [asked] * len(features)))
        for trees in {name in TREES for name in names}
    }
    tries = {}
    for name in names:
        trained_on, unseen = shown[name in TREES]
        model, rows = train(name, trained_on, folds.groups[training], seed, folds.quick)
        wrong, choosing_wrong = np.split(
            model.predict(unseen) != folds.groups[asked], [len(scoring)]
        )
        error = float(folds.rates(choosing, choosing_wrong).mean())
        tries[name] = _Try(wrong, error, rows, rows < len(training), None if fold else model)
    return evidence, tries


def _shuffle_columns(contest: Contest, evidence: Evidence) -> list[float]:
    folds, trees, count = contest.folds, contest.guess.best in TREES, len(evidence.features)
    assert contest.model is not None
    prepared, model = taken_apart(contest.model)
    rng = np.random.default_rng(folds.seed)
    rows = np.flatnonzero(folds.hands == 0)
    rows = rows[even_sample(folds.groups[rows], SHUFFLED_ROWS, rng)]
    sources = evidence.sources(trees)
    blocks = [evidence.block(trees, place, [rows] * count) for place in range(len(sources))]
    runs = [slice(*ends) for ends in pairwise(np.cumsum([0, *(one.shape[1] for one in blocks)]))]
    whole = prepared(np.hstack(blocks), slice(None))

    def error(shown: Floats) -> float:
        return float(folds.rates(rows, model.predict(shown) != folds.groups[rows]).mean())

    def shuffled(column: int) -> Floats:
        """Only its own blocks are made again, or the work would grow with the columns' square."""
        shown, taken = whole.copy(), [rows] * count
        taken[column] = rng.permutation(rows)
        for place, run in enumerate(runs):
            if column in sources[place]:
                shown[:, run] = prepared(evidence.block(trees, place, taken), run)
        return shown

    untouched = error(whole)
    return [error(shuffled(column)) - untouched for column in range(count)]
