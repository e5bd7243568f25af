"""The treatments that follow from a secret: shifts, swaps, noise, PRAM and pseudonyms.

A person's equal values in a column share one draw. Else their rows would average it away.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes
from fairveil.plan.base import folded
from fairveil.privacy.secret import DIGITS, LETTERS, KeyedDraws, Secret, spelled
from fairveil.privacy.treatments.coarsening import Treatments, as_numbers, rounded
from fairveil.table.cells import cell_column
from fairveil.table.kinds import FIRST_MOMENT, LAST_MOMENT, distinct, loose, positions
from fairveil.table.order import in_order

_LETTER_COUNT = 6
PSEUDONYM = rf"[{LETTERS}]{{{_LETTER_COUNT}}}-[0-9]{{{DIGITS}}}"

People = tuple[Indexes, pd.Index]


def perturb(
    exact: pd.Series,
    treatments: Treatments,
    secret: Secret,
    people: People | None,
    values: Sequence[str] | None = None,
) -> pd.Series:
    """A column with all its treatments. `people` has each row's person, and each person's ID.

    PRAM draws among `values`, or else among those of the column.
    """
    name, column, person = str(exact.name), exact, people[0] if people else None
    rule = treatments.rules[name]
    # Another table, or next year's, may spell the name in another case.
    name = folded(name) if secret.shared else name
    if rule.shift_days:
        column = _shifted(column, _offsets(rule.shift_days, secret, people, len(column)))
    if rule.swap or rule.noise:
        # Two releases that scaled the same draws would give the values back.
        rng = secret.rng(name, rule.swap, rule.noise)
        units, firsts = draws_of(column, person)
        numbers = positions(column)[firsts]
        if rule.swap:
            numbers = _swapped(numbers, rule.swap, rng)
        if rule.noise:
            draws = _keyed(column, people, secret, name, rule.noise) or rng
            noisy = numbers + draws.normal(0, rule.noise, len(numbers))
            numbers = rounded(noisy, noise_step(rule.noise))
        column = as_numbers(numbers[units], column)
    column = treatments.coarsen(column)
    if rule.pram:
        draws = _keyed(column, people, secret, name, rule.pram) or secret.rng(name, rule.pram)
        column = _randomized(column, rule.pram, draws, person, values)
    if rule.pseudonym:
        rows, texts = distinct(column)
        column = cell_column(rows, pseudonyms(texts, name, secret), column)
    return column


def draws_of(column: pd.Series, person: Indexes | None) -> tuple[Indexes, Indexes]:
    """Each row's draw, and each draw's first row."""
    if person is None:
        return np.arange(len(column)), np.arange(len(column))
    codes, values = pd.factorize(column, use_na_sentinel=False)
    _, firsts, units = np.unique(
        person * len(values) + codes, return_index=True, return_inverse=True
    )
    return units, firsts


def _keyed(
    column: pd.Series, people: People | None, secret: Secret, *purpose: object
) -> KeyedDraws | None:
    """A value that is released again must get the same draw, or the two would be averaged."""
    if people is None or not secret.shared:
        return None
    (rows, texts), firsts = distinct(column), draws_of(column, people[0])[1]
    pairs = zip(people[1][people[0][firsts]], rows[firsts], strict=True)
    return KeyedDraws(secret, [repr((who, texts[row])) for who, row in pairs], *purpose)


def _offsets(most: int, secret: Secret, people: People | None, rows: int) -> Indexes:
    """From -most to most days, and never 0. The column plays no part, so intervals are kept."""
    if people is None:
        drawn = secret.rng("shift", most).integers(2 * most, size=rows)
    else:
        drawn = (secret.numbers(people[1], "shift", most) % (2 * most)).astype(np.intp)[people[0]]
    return drawn - most + (drawn >= most)


def _shifted(column: pd.Series, offsets: Indexes) -> pd.Series:
    moved = column.to_numpy("datetime64[us]") + offsets.astype("timedelta64[D]")
    kept = np.minimum(np.maximum(moved, FIRST_MOMENT), LAST_MOMENT)
    return pd.Series(kept, column.index, name=column.name)


def swap_reach(share: float, count: int) -> int:
    """The most ranks by which a value moves."""
    return max(math.floor(share * count), 1)


def _swapped(values: Floats, share: float, rng: np.random.Generator) -> Floats:
    """Rank swapping, after Moore (1996): values are paired at random within runs of ranks."""
    known = rng.permutation(np.flatnonzero(~np.isnan(values)))
    ranked = known[np.argsort(values[known], kind="stable")]
    # Runs are of even length and start at even ranks, so that at most one value has no partner.
    width = (swap_reach(share, len(ranked)) + 1) // 2 * 2
    runs = (np.arange(len(ranked)) + 2 * rng.integers(width // 2)) // width
    paired = ranked[np.lexsort([rng.random(len(ranked)), runs])]
    left, right = paired[: len(paired) // 2 * 2].reshape(-1, 2).T
    swapped = values.copy()
    swapped[left], swapped[right] = values[right], values[left]
    return swapped


def noise_step(deviation: float) -> float:
    """What noisy values are rounded to. It follows from the plan, so no row affects another."""
    return 1.0 if deviation >= 1 else float(f"1e{math.floor(math.log10(deviation)) - 1}")


def pram_values(column: pd.Series) -> list[str]:
    return sorted(filter(None, distinct(column)[1]))


def _randomized(
    column: pd.Series,
    chance: float,
    rng: np.random.Generator | KeyedDraws,
    person: Indexes | None,
    values: Sequence[str] | None,
) -> pd.Series:
    """PRAM (Gouweleeuw and others, 1998): with this chance, any one of the other values."""
    values = pram_values(column) if values is None else values
    if (count := len(values)) < 2:
        return column
    (rows, texts), (units, firsts) = distinct(column), draws_of(column, person)
    place = {loose(value): n for n, value in enumerate(values)}
    place |= {value: n for n, value in enumerate(values)}
    codes = np.array([place.get(t, place.get(loose(t), count)) for t in texts], np.intp)[rows]
    steps = rng.integers(1, count, len(firsts)) * (rng.random(len(firsts)) < chance)
    moved = np.where(codes < count, (codes + steps[units]) % count, count)
    drawn = cell_column(moved, [*values, ""], column).cat.remove_unused_categories()
    return in_order(drawn, list(column.cat.categories)) if column.cat.ordered else drawn


def pseudonyms(texts: Sequence[str], name: str, secret: Secret) -> list[str]:
    """About 59 bits each, so that two of ten million values share one less than once in 10,000."""
    letters, digits = np.divmod(secret.numbers(texts, "pseudonym", name), 10**DIGITS)
    codes = spelled(letters, _LETTER_COUNT, digits)
    return [text and code for text, code in zip(texts, codes, strict=True)]
