"""Reconstruction (Taillandier, 2020): learn to undo a release from people known on both sides."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.attacks.column_scores import Rows, Truth, mean_gain
from fairveil.attacks.exposure import Exposure, NotRun
from fairveil.attacks.guessing import guess_group
from fairveil.attacks.inversion import invert
from fairveil.attacks.records import ColumnReconstruction, Reconstruction
from fairveil.attacks.tree_reconstructor import nearest, rebuild_column
from fairveil.errors import InputError
from fairveil.estimates import Estimate
from fairveil.progress import step
from fairveil.table.encoding import CellEncoder
from fairveil.table.groups import Groups, intersect
from fairveil.table.kinds import Kind

Method = Literal["trees", "autoencoder", "variational"]
Loss = Literal["l1", "l2"]

# To learn from, and as many again to score on.
FEWEST_PEOPLE = 10


@dataclass(frozen=True)
class _Effort:
    """`rows` to learn from are for tables of up to `_WIDE` columns. Wider ones get fewer."""

    rows: int
    test_rows: int
    trees: int


_QUICK, _FULL = _Effort(3_000, 3_000, 1), _Effort(25_000, 200_000, 7)
_WIDE = 15


@dataclass(frozen=True)
class _Sample:
    """The rows that the attacker knows, then those that score it: `scored` of the exposure."""

    released: pd.DataFrame
    weights: Floats | None
    original: pd.DataFrame
    training: Rows
    training_groups: Rows
    validation: Rows
    test: Rows
    scored: Rows


def reconstruct(
    exposure: Exposure,
    *,
    method: Method = "trees",
    loss: Loss = "l1",
    seed: int,
    quick: bool,
    pairs: Exposure | None = None,
) -> Reconstruction:
    """Learn from half of the people and score on the rest; or from `pairs`, and score on all."""
    for name, value, choices in (("method", method, Method), ("loss", loss, Loss)):
        if value not in get_args(choices):
            raise InputError(f"{name} should be one of: {', '.join(get_args(choices))}.")
    rng, effort = np.random.default_rng(seed), _QUICK if quick else _FULL
    sample = _draw(exposure, pairs, effort, rng)
    known = np.concatenate([sample.training, sample.validation])
    truths = {
        name: Truth(column, sample.released.get(name), exposure.labels.get(name), known)
        for name, column in sample.original.items()
    }
    judged = sample.test if pairs else np.arange(len(sample.original))
    guesses = {
        name: truth.released
        for name, truth in truths.items()
        if truth.released is not None and not truth.distance(truth.released, judged).any()
    }
    hidden = {name: truth for name, truth in truths.items() if name not in guesses}
    notes, squared = [], loss == "l2"
    if not hidden:
        notes.append(
            "The release already shows every column exactly, so no model was trained. "
            "The gain is 0 because nothing is hidden."
        )
    elif method == "trees":
        guesses |= _by_trees(hidden, sample, _inputs(sample, exposure), loss, effort, rng)
    else:
        from fairveil.attacks.autoencoder import rebuild_table

        rebuilt = rebuild_table(
            _inputs(sample, exposure),
            sample.original[list(hidden)],
            sample.training,
            sample.validation,
            variational=method == "variational",
            squared=squared,
            seed=seed,
            quick=quick,
        )
        guesses |= {name: truth.read(rebuilt[name]) for name, truth in hidden.items()}
    inverted = invert(hidden, sample.released, sample.training, sample.training_groups)
    for name, guess in inverted.items():
        guesses[name] = nearest(hidden[name], [guesses[name], guess], sample.validation, squared)
    available = len(exposure.released) + (len(pairs.released) if pairs else 0)
    if len(sample.original) < available:
        notes.append(f"It used a sample of {len(sample.original):,} of the {available:,} rows.")

    person = exposure.members.person[sample.scored]
    groups = [each.take(sample.scored) for each in exposure.members.groups]
    scores = [_score(name, truths[name], guesses[name], sample.test, person) for name in truths]
    gains = np.array([row_gains for _, row_gains in scores])
    errors = {
        each.title: _guess(each, truths, guesses, sample.test, person, seed, quick)
        for each in (groups if hidden else [])
    }
    if errors and any(name in sample.released for each in groups for name in each.columns):
        notes.append("A protected column is in the release, and helped to rebuild the others.")
    return Reconstruction(
        gain=_largest([mean_gain(each, person, max(len(hidden), 1)) for each in gains]),
        method=method,
        training_rows=len(known) if hidden else 0,
        test_rows=len(sample.test),
        columns=[column for column, _ in scores],
        by_group={each.title: _by_group(each, gains.mean(axis=0), person) for each in groups},
        balanced_error=errors,
        notes=notes,
    )


def _draw(
    exposure: Exposure, pairs: Exposure | None, effort: _Effort, rng: np.random.Generator
) -> _Sample:
    shown = [name for name in exposure.released if name != exposure.target]
    withheld = {name for each in exposure.members.groups for name in each.columns} - set(shown)
    wanted = [name for name in exposure.members.table if name not in {exposure.target, *withheld}]
    if not shown or not wanted:
        raise NotRun("there is no column to rebuild, or none to rebuild it from")
    teacher = pairs or exposure
    lacking = {*shown} - {*teacher.released} | {*wanted} - {*teacher.members.table}
    if lacking:
        raise InputError(
            f"The pairs to learn from lack {', '.join(sorted(map(repr, lacking)))}. "
            "Give pairs that were released in the same way."
        )
    turn, people = _turns(exposure.members.person, rng)
    first_scored = 0 if pairs else people // 2
    their_turn, their_people = _turns(pairs.members.person, rng) if pairs else (turn, first_scored)
    if min(their_people, people - first_scored) < FEWEST_PEOPLE:
        raise NotRun(f"it needs {FEWEST_PEOPLE} people to learn from and as many to score on")
    cap = int(effort.rows * max(min(_WIDE / len(wanted), 1) ** 2, 0.1))
    validating = their_turn % 4 == 0
    training = _some(~validating & (their_turn < their_people), cap * 3 // 4, rng)
    validation = _some(validating & (their_turn < their_people), cap // 4, rng)
    known = np.concatenate([training, validation])
    scored = _some(turn >= first_scored, effort.test_rows, rng)

    def stack(theirs: pd.DataFrame, ours: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        return pd.concat([theirs.iloc[known][names], ours.iloc[scored][names]], ignore_index=True)

    weights = None
    if teacher.weights is not None and exposure.weights is not None:
        weights = np.concatenate([teacher.weights[known], exposure.weights[scored]])
    groups = [each.take(training) for each in teacher.members.groups]
    parts = np.split(np.arange(len(known) + len(scored)), [len(training), len(known)])
    return _Sample(
        released=stack(teacher.released, exposure.released, shown),
        weights=weights,
        original=stack(teacher.members.table, exposure.members.table, wanted),
        training=parts[0],
        training_groups=intersect(groups).codes if groups else np.zeros_like(training),
        validation=parts[1],
        test=parts[2],
        scored=scored,
    )


def _turns(person: Rows, rng: np.random.Generator) -> tuple[Rows, int]:
    """For each row, its person's place in a random queue; and the queue's length."""
    codes, people = pd.factorize(person)
    return rng.permutation(len(people))[codes], len(people)


def _some(allowed: NDArray[np.bool_], at_most: int, rng: np.random.Generator) -> Rows:
    rows = np.flatnonzero(allowed)
    return np.sort(rng.choice(rows, min(at_most, len(rows)), replace=False))


def _inputs(sample: _Sample, exposure: Exposure) -> NDArray[np.float32]:
    """The released cells and weights, standardized first so that single precision loses little."""
    encoder = CellEncoder(types=exposure.types, labels=exposure.labels)
    values = encoder.fit(sample.released).transform(sample.released).to_numpy()
    if sample.weights is not None:
        values = np.column_stack([values, sample.weights])
    spread = values.std(axis=0)
    scaled = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return np.ascontiguousarray(scaled, dtype=np.float32)


def _by_trees(
    hidden: dict[str, Truth],
    sample: _Sample,
    inputs: NDArray[np.float32],
    loss: Loss,
    effort: _Effort,
    rng: np.random.Generator,
) -> dict[str, Floats]:
    guesses = {}
    with step("Rebuilding the columns", len(hidden)) as advance:
        for name, truth in hidden.items():
            guesses[name] = rebuild_column(
                truth,
                inputs,
                sample.released.get(name),
                sample.training,
                sample.validation,
                trees=effort.trees,
                squared=loss == "l2",
                rng=rng,
            )
            advance()
    return guesses


def _score(
    name: str, truth: Truth, guess: Floats, test: Rows, person: Rows
) -> tuple[ColumnReconstruction, Floats]:
    """The column's record, and each row's gain over the better baseline."""
    ours, common = truth.distance(guess, test), truth.distance(truth.most_common, test)
    shown = None if truth.released is None else truth.distance(truth.released, test)
    gains = (common if shown is None or common.mean() < shown.mean() else shown) - ours
    record = ColumnReconstruction(
        column=name,
        reconstructed=float(ours.mean()),
        released=None if shown is None else float(shown.mean()),
        most_common=float(common.mean()),
        gain=mean_gain(gains, person),
    )
    return record, gains


def _largest(gains: list[Estimate]) -> Estimate:
    """Intervals that hold together bound the largest gain, whichever column has it."""
    figures = np.array([[each.value, each.low, each.high] for each in gains])
    return Estimate(*figures.max(axis=0).tolist())


def _by_group(groups: Groups, gains: Floats, person: Rows) -> dict[str, Estimate]:
    return {
        name: mean_gain(gains[groups.codes == code], person[groups.codes == code])
        for code, name in enumerate(groups.names)
        if groups.known[code]
    }


def _guess(
    groups: Groups,
    truths: dict[str, Truth],
    guesses: dict[str, Floats],
    test: Rows,
    person: Rows,
    seed: int,
    quick: bool,
) -> Estimate:
    """Attribute inference on the rebuilt rows, less the protected column itself."""
    types: dict[str, Kind] = {
        name: "number" if truth.ordered else "category"
        for name, truth in truths.items()
        if name not in groups.columns
    }
    if not types:
        return Estimate.undefined("no other column was rebuilt")
    features = pd.DataFrame({name: guesses[name][test] for name in types})
    try:
        guess = guess_group(
            features, groups, person, types=types, labels={}, seed=seed, quick=quick
        )
    except NotRun as reason:
        return Estimate.undefined(str(reason))
    return guess.balanced_error
