"""Counts the people whom some of a person's events fit. It shares no code with the generalizing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairveil.arrays import Indexes
from fairveil.privacy.risk import classes_of

# Combinations at a time, and in all. Past the second, a person is taken to fit only those with
# the same whole history, which errs on the safe side: at first only where those are enough.
_BATCH, _WORK = 2_000_000, 50_000_000


class Histories:
    """People's `classes` in the main table, and for each table its events' owners and items.

    `groups` tells people apart by class and numbers of rows, and `whole` by every event too.
    """

    def __init__(self, classes: Indexes, tables: Sequence[tuple[Indexes, Indexes]]) -> None:
        counts = [np.bincount(owners, minlength=len(classes)) for owners, _ in tables]
        keys = pd.DataFrame(dict(enumerate([classes, *counts])))
        self.groups = classes_of(keys, list(keys))
        owners = np.concatenate([owners for owners, _ in tables])
        items = np.concatenate([own * len(tables) + n for n, (_, own) in enumerate(tables)])
        order = np.lexsort([items, owners])
        self.owners, self.items = owners[order], items[order]
        lengths = np.sum(counts, axis=0)
        firsts, same = lengths.cumsum() - lengths, np.zeros(len(classes), dtype=np.intp)
        for length in np.unique(lengths[lengths > 0]):
            people = np.flatnonzero(lengths == length)
            lines = pd.DataFrame(self.items[firsts[people, None] + np.arange(length)])
            same[people] = classes_of(lines, list(lines))
        self.whole = pd.factorize(self.groups * len(classes) + same)[0]


class _Held(NamedTuple):
    """A combination of events, once for each history that has it.

    It can grow by the runs of equal items from `run` on. `spare` of that run's are unused.
    """

    combination: Indexes
    history: Indexes
    run: Indexes
    spare: Indexes

    def take(self, places: np.ndarray | slice) -> _Held:
        return _Held(*(column[places] for column in self))


def fewest_fitting(histories: Histories, known: Sequence[int], enough: int) -> tuple[Indexes, bool]:
    """By each number of events `known`, from 0 up, the fewest people that a person's could fit.

    Also whether that is exact. If not, it is a lower bound.
    """
    whole = histories.whole
    alike, examples = np.bincount(whole), np.unique(whole, return_index=True)[1]
    own = np.isin(histories.owners, examples)
    pairs = np.column_stack([whole[histories.owners[own]], histories.items[own]])
    runs, copies = np.unique(pairs, axis=0, return_counts=True)
    ends = np.searchsorted(runs[:, 0], np.arange(len(alike)), side="right")
    stride, copies = int(runs[:, 1].max(initial=0)) + 1, np.append(copies, 0)
    fewest = np.full((len(known), len(alike)), len(whole))
    firsts = np.append(0, ends[:-1])
    start = _Held(histories.groups[examples], np.arange(len(alike)), firsts, copies[firsts])
    waiting, work, exact = [(0, start)], 0, True
    while waiting:
        depth, held = waiting.pop()
        combination = pd.factorize(held.combination)[0]
        fitting = np.bincount(combination, alike[held.history]).astype(np.intp)[combination]
        for line in fewest[np.searchsorted(known, depth) :]:
            np.minimum.at(line, held.history, fitting)
        if depth == known[-1]:
            continue
        deeper = fewest[np.searchsorted(known, depth + 1) :]
        # Nobody can fit fewer than those with their whole history.
        open_ = deeper[0, held.history] > alike[held.history]
        if work > _WORK:
            given_up = held.history[open_ & ((alike[held.history] >= enough) | (work > 2 * _WORK))]
            deeper[:, given_up], exact = alike[given_up], exact and not len(given_up)
            open_ = deeper[0, held.history] > alike[held.history]
        held = held._replace(combination=combination)
        held = held.take(np.bincount(combination, open_)[combination] > 0)
        batches = list(_batches(held, ends[held.history] - held.run))
        if len(batches) > 1:
            waiting += [(depth, batch) for batch in batches]
        elif batches:
            waiting.append((depth + 1, _grown(held, ends, runs[:, 1], copies, stride)))
            work += len(waiting[-1][1].history)
    return fewest[:, whole], exact


def _batches(held: _Held, growth: Indexes) -> Iterator[_Held]:
    """Whole combinations, which together grow into about a batch."""
    if not growth.any():
        return
    before = np.bincount(held.combination, growth).cumsum()
    batch = pd.factorize((before // _BATCH)[held.combination])[0]
    order = np.argsort(batch, kind="stable")
    yield from map(held.take, np.split(order, np.flatnonzero(np.diff(batch[order])) + 1))


def _grown(held: _Held, ends: Indexes, items: Indexes, copies: Indexes, stride: int) -> _Held:
    """Each combination with one event more. Items only rise, so each is made once."""
    growth = ends[held.history] - held.run
    parent = np.repeat(np.arange(len(growth)), growth)
    step = np.arange(len(parent)) - np.repeat(growth.cumsum() - growth, growth)
    run = held.run[parent] + step
    spare = np.where(step == 0, held.spare[parent], copies[run]) - 1
    following = run + (spare == 0)
    return _Held(
        held.combination[parent] * stride + items[run],
        held.history[parent],
        following,
        np.where(spare == 0, copies[following], spare),
    )
