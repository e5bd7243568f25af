"""Checks cells that follow from a secret, as far as the original alone can tell."""

from __future__ import annotations

import numpy as np
import pandas as pd

from fairveil.arrays import Floats, Indexes, Mask
from fairveil.compat import TEXT
from fairveil.findings import Check
from fairveil.formats import percent
from fairveil.plan.treatments import Treatment
from fairveil.privacy.treatments.cells import ends_of
from fairveil.privacy.treatments.coarsening import Treatments, bounded, period_starts
from fairveil.privacy.treatments.perturbing import (
    PSEUDONYM,
    draws_of,
    noise_step,
    swap_reach,
)
from fairveil.table.cells import Labels, parse
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain
from fairveil.table.kinds import distinct, kind_of, positions

# A sound file fails a statistical check about this often, and a draw lies this far out less often.
_CHANCE, _DEVIATIONS = 1e-9, 8
_LONGEST = {"year": 366, "quarter": 92, "month": 31, "week": 7}
_SLACK = 1e-6


def are_pseudonyms(column: pd.Series) -> bool:
    """Whether every cell is missing, or holds only values in the form of our pseudonyms."""
    texts = pd.Series(distinct(column)[1], dtype=TEXT)
    return bool(texts.str.fullmatch(rf"|\*|{PSEUDONYM}|\{{(?:{PSEUDONYM}\|?)+\}}\??").all())


def secret_checks(
    table: pd.DataFrame,
    exact: pd.DataFrame,
    rows: Indexes,
    person: Indexes | None,
    treatments: Treatments,
    labels: dict[str, Labels],
) -> list[Check]:
    """One for each column of `table`, whose row i was made from row `rows[i]` of `exact`."""
    checks, whose = [], rows if person is None else person[rows]
    # The offsets that each person's shifted dates allow so far.
    least, most = np.full((2, whose.max(initial=0) + 1), [[-np.inf], [np.inf]])
    for name, cells in table.items():
        rule, truth, own = treatments.rules[name], exact[name], labels.get(name)
        units, firsts = draws_of(truth, person)
        draws = units[rows]
        if rule.pseudonym:
            asked = "one pseudonym for each value, and no real value"
            fault = _of_pseudonyms(cells, truth.take(rows))
        elif rule.pram:
            asked = f"the column's own values, each changed with the chance {rule.pram:g}"
            coarse = treatments.coarsen(truth)
            fault = _of_pram(cells, coarse, rows, draws, rule.pram, own)
        elif rule.shift_days:
            asked = f"one offset a person, of 1 to {rule.shift_days} days"
            fault = _of_shifts(cells, truth.take(rows), rule, whose, least, most)
        else:
            asked = f"each within reach of its {' and '.join(rule.among('swap', 'noise'))}"
            numbers = positions(truth)
            fault = _of_numbers(cells, numbers[rows], numbers[firsts], draws, rule, own)
        title = f"treatment of {name}"
        checks.append(Check("treatment", title, asked, fault or "as asked", not fault, (name,)))
    return checks


def _wrong(rows: Mask) -> str | None:
    return f"{rows.sum():,} cells that are not" if rows.any() else None


def _of_pseudonyms(cells: pd.Series, truth: pd.Series) -> str | None:
    (codes, texts), (real, values) = distinct(cells), distinct(truth)
    if not are_pseudonyms(cells) or set(texts) & set(values) - {""}:
        return "cells that are not pseudonyms"
    single = np.array([text[:1] not in ("*", "{") for text in texts], dtype=bool)[codes]
    pairs = pd.DataFrame({"code": codes, "real": real})[single].drop_duplicates()
    blanks = (np.array(texts)[codes] == "") != (np.array(values)[real] == "")
    if pairs.code.is_unique and pairs.real.is_unique and not blanks[single].any():
        return None
    return "pseudonyms that do not match the values one to one"


def _of_pram(
    cells: pd.Series,
    coarse: pd.Series,
    rows: Indexes,
    draws: Indexes,
    chance: float,
    labels: Labels | None,
) -> str | None:
    from scipy.stats import binomtest

    coverage, blank = Coverage(cells, Domain(coarse), labels), coarse.isna().to_numpy()[rows]
    sound = np.where(blank, coverage.missing[coverage.rows], coverage.counts()[coverage.rows] > 0)
    if fault := _wrong(~sound):
        return fault
    # Among ranges and sets, or where rows were left out by their cells, the share is another.
    exact = all(parse(text, labels).exact for text in distinct(cells)[1])
    counted = ~blank & ~pd.Index(draws).duplicated()
    if not (exact and len(rows) == len(coarse) and coverage.domain.missing > 1 and counted.any()):
        return None
    changed = ~coverage.true_of(coarse.take(rows))[counted]
    if binomtest(int(changed.sum()), len(changed), chance).pvalue < _CHANCE:
        return f"{percent(changed.mean())} changed"
    return None


def _of_shifts(
    cells: pd.Series, truth: pd.Series, rule: Treatment, whose: Indexes, least: Floats, most: Floats
) -> str | None:
    assert rule.shift_days
    (low, high, missing), dates = ends_of(cells, None), positions(truth)
    unsound = np.where(np.isnan(dates), missing == 0, np.isnan(low))
    if rule.unit:
        # The last day of a cell's last period.
        later = np.nan_to_num(high, posinf=0) + _LONGEST[rule.unit]
        nexts = positions(period_starts(pd.Series(later.astype("datetime64[D]")), rule.unit))
        if kind_of(cells) == "date":
            unsound |= (period_starts(cells, rule.unit) != cells).to_numpy() & ~np.isnan(low)
        high, dates = np.where(np.isfinite(high), nexts - 1, high), np.floor(dates)
    np.fmax.at(least, whose, np.ceil(low - dates - _SLACK).clip(min=-rule.shift_days))
    np.fmin.at(most, whose, np.floor(high - dates + _SLACK).clip(max=rule.shift_days))
    impossible = (least > most) | ((least == 0) & (most == 0))
    return _wrong(unsound | (impossible[whose] & ~np.isnan(dates)))


def _of_numbers(
    cells: pd.Series,
    truth: Floats,
    pool: Floats,
    draws: Indexes,
    rule: Treatment,
    labels: Labels | None,
) -> str | None:
    from scipy.stats import binomtest, norm

    low, high, missing = ends_of(cells, labels)
    least, most, pool = truth, truth, np.sort(pool[~np.isnan(pool)])
    if rule.swap and len(pool):
        reach, last = swap_reach(rule.swap, len(pool)), len(pool) - 1
        least = pool[(np.searchsorted(pool, truth) - reach).clip(0, last)]
        most = pool[(np.searchsorted(pool, truth, side="right") - 1 + reach).clip(0, last)]
    margin = _DEVIATIONS * rule.noise + noise_step(rule.noise) if rule.noise else 0
    reached = (low <= bounded(most + margin, rule)) & (bounded(least - margin, rule) <= high)
    exact = low == high
    reached &= ~exact | (bounded(low, rule) == low)
    if not rule.noise:
        reached &= ~exact | np.isin(low, bounded(pool, rule))
    if fault := _wrong(np.where(np.isnan(truth), missing == 0, ~reached)):
        return fault
    counted = ~np.isnan(truth) & ~pd.Index(draws).duplicated()
    if not (counted.any() and exact[counted].all()):
        return None
    truth, released = truth[counted], low[counted]
    moved = released != bounded(truth, rule)
    if rule.noise and not rule.swap:
        # Where a draw of two deviations always shows, at least that share of cells should change.
        step, far = noise_step(rule.noise), 2 * rule.noise
        shows = np.logical_and(
            *(bounded(truth + by, rule) != bounded(truth, rule) for by in (step - far, far - step))
        )
        chance = 2 * norm.sf(2)
    else:
        # A value that fills under a third of its run is mostly swapped for another. The runs at
        # the two ends may be short.
        coarse, below, counts = np.unique(bounded(pool, rule), True, return_counts=True)
        room = np.minimum(
            np.minimum(below, len(pool) - below - counts), swap_reach(rule.swap or 0, len(pool))
        )
        shows, chance = np.isin(bounded(truth, rule), coarse[3 * (counts - 1) < room]), 0.25
    hits, tried = int(moved[shows].sum()), int(shows.sum())
    if tried and binomtest(hits, tried, chance, alternative="less").pvalue < _CHANCE:
        return f"only {percent(moved.mean())} changed"
    return None
