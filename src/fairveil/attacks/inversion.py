"""Undo a release that maps each group's numbers in a fixed way, as deterministic repair does.

Pairs show each group's map. Tied values land on numbers that only their own group's map gives, so
a released row tells which map made it, and that map can be read backwards.
"""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fairveil.arrays import Floats
from fairveil.attacks.column_scores import Rows, Truth, typical
from fairveil.table.kinds import kind_of, positions

# Only the largest groups have enough pairs to show their maps.
MOST_GROUPS = 32
# A cell that a group's pairs never show counts as this much of a row: the pairs are only a sample.
_UNSEEN_COUNT = 0.1


def invert(
    truths: Mapping[str, Truth], released: pd.DataFrame, training: Rows, groups: Rows
) -> dict[str, Floats]:
    """A guess at each column that is a number or date on both sides, for every row.

    `groups` are those of the `training` rows. Where a map is many to one, the guess is the median.
    """
    names = [
        name
        for name, truth in truths.items()
        if truth.ordered and name in released and kind_of(released[name]) != "category"
    ]
    if not names:
        return {}
    sizes = pd.Series(groups).value_counts(sort=False)
    largest = sizes.sort_values(ascending=False, kind="stable").index[:MOST_GROUPS]
    members = [training[groups == group] for group in largest]
    source = _likeliest_group(released, members)
    guesses = {}
    for name in names:
        cells, guess = positions(released[name]), np.empty(len(released))
        for group, pairs in enumerate(members):
            rows = source == group
            guess[rows] = _backwards(truths[name].values[pairs], cells[pairs], cells[rows])
        guesses[name] = guess
    return guesses


def _likeliest_group(released: pd.DataFrame, members: list[Rows]) -> Rows:
    """Guess which group's map made each row.

    It is naive Bayes on exact cells, so a cell that a map does not give all but rules that map out.
    """
    scores = np.log([[len(rows)] for rows in members]).repeat(len(released), axis=1)
    for _, column in released.items():
        codes, cells = pd.factorize(column, use_na_sentinel=False)
        counts = np.array([np.bincount(codes[rows], minlength=len(cells)) for rows in members])
        seen = counts.any(axis=0)
        counts = counts + _UNSEEN_COUNT
        shares = counts / counts[:, seen].sum(axis=1, keepdims=True)
        scores += np.where(seen, np.log(shares), 0)[:, codes]
    return np.asarray(scores.argmax(axis=0))


def _backwards(originals: Floats, images: Floats, cells: Floats) -> Floats:
    """What `cells` were, by one group's pairs. One that no pair shows is interpolated."""
    codes, shown = pd.factorize(images, use_na_sentinel=False, sort=True)
    meant = typical(originals, codes, len(shown), ordered=True)
    usable = np.isfinite(shown) & np.isfinite(meant)
    between = np.interp(cells, shown[usable], meant[usable]) if usable.any() else np.nan
    found = pd.Index(shown).get_indexer(pd.Index(cells))
    return np.where(found >= 0, meant[found], between)
