"""The released rows closest to each person, with every tie kept."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fairveil.arrays import Floats
from fairveil.attacks.controlled.columns import Column, Ints
from fairveil.table.combinations import combinations

# Among rows equally near, the narrowest cells win: a vague row that fits everyone must not
# hide an exact one.
_VAGUENESS = 1e-9
_TIE = 1e-13
# A bound is quickest in one byte, but with fewer steps to a column it rules little out.
_FEWEST_LEVELS = 12
_BLOCK_ROWS = 50_000
_CHUNK_BYTES = 400_000
_PAIRS_AT_ONCE = 500_000


class Nearest:
    """Finds the released rows closest to each of `people`, on `columns`.

    Rows that read alike are one kind, and are searched once. `score` is each person's distance to
    the closest row, summed over the columns. `ties` counts the rows at that distance, and `covered`
    says that they allow all of the person's values.
    """

    def __init__(self, columns: list[Column], people: Ints) -> None:
        self._columns = columns
        self._codes = [column.truth.codes[people] for column in columns]
        self._kind = combinations([column.rows for column in columns])
        sizes = np.bincount(self._kind)
        example = np.empty(len(sizes), dtype=np.intp)
        example[self._kind] = np.arange(len(self._kind))
        self._cells = [column.rows[example] for column in columns]
        pairs = list(zip(columns, self._cells, strict=True))
        self._vague = _VAGUENESS * np.sum([np.log(c.count)[cells] for c, cells in pairs], axis=0)
        blank = np.all([column.anything[cells] for column, cells in pairs], axis=0)
        kinds = np.flatnonzero(~blank | blank.all())

        self.score = np.full(len(people), np.inf)
        blocks = np.array_split(kinds, -(-len(kinds) // _BLOCK_ROWS))
        found = [part for block in blocks for part in self._search(block)]
        who, kind = self._closest(*(np.concatenate(p) for p in zip(*found, strict=True)))[:2]
        self._hits = sparse.csr_array((np.ones(len(who)), (who, kind)), (len(people), len(sizes)))
        self.ties: Floats = self._hits @ sizes
        self.covered = np.zeros(len(people), dtype=bool)
        self.covered[who[self.score[who] <= self._vague[kind]]] = True

    def votes(self, labels: Ints, size: int, people: slice = slice(None)) -> sparse.csr_array:
        """For each person, how many of the closest rows bear each label."""
        return self._hits[people] @ self._tally(labels, size)

    def share_labelled(self, labels: Ints, wanted: Ints) -> Floats:
        """For the first people, the share of their closest rows that bear the label wanted."""
        own = self._tally(labels, int(labels.max()) + 1).T.tocsr()[wanted]
        share: Floats = own.multiply(self._hits[: len(wanted)]).sum(axis=1)
        return share / self.ties[: len(wanted)]

    def agreement(self, other: Nearest) -> Floats:
        """The chance that a closest row drawn here and one drawn in `other` are the same row."""
        both = self.votes(other._kind, other._hits.shape[1]).multiply(other._hits).sum(axis=1)
        chance: Floats = both / (self.ties * other.ties)
        return chance

    def _tally(self, labels: Ints, size: int) -> sparse.csr_array:
        shape = (self._hits.shape[1], size)
        return sparse.csr_array((np.ones(len(labels)), (self._kind, labels)), shape)

    def _measure(self, who: Ints, kind: Ints) -> Floats:
        total: Floats = self._vague[kind]
        for column, cells, codes in zip(self._columns, self._cells, self._codes, strict=True):
            total += column.distance(cells[kind], codes[who])
        return total

    def _closest(self, who: Ints, kind: Ints, score: Floats) -> tuple[Ints, Ints, Floats]:
        np.minimum.at(self.score, who, score)
        keep = score <= self.score[who] + _TIE
        return who[keep], kind[keep], score[keep]

    def _search(self, block: Ints) -> list[tuple[Ints, Ints, Floats]]:
        """Rule most rows out by a coarse lower bound, and measure the rest exactly."""
        levels = max(255 // len(self._columns), _FEWEST_LEVELS)
        floors = [
            _floors(column, cells[block], codes, levels)
            for column, cells, codes in zip(self._columns, self._cells, self._codes, strict=True)
        ]
        people, found = len(self.score), []
        dtype = np.min_scalar_type(levels * len(floors))
        step = max(_CHUNK_BYTES // len(block), 1)
        for batch in np.array_split(np.arange(people), -(-people // (32 * step))):
            bound = np.zeros((len(batch), len(block)), dtype=dtype)
            for start in range(0, len(batch), step):
                part, some = bound[start : start + step], batch[start : start + step]
                for table, line in floors:
                    part += table[line[some]]
            best = np.minimum(self._measure(batch, block[bound.argmin(axis=1)]), self.score[batch])
            reach = np.minimum(best * levels + 1e-6, levels * len(floors)).astype(dtype)
            left = np.flatnonzero(bound <= reach[:, None])
            for start in range(0, len(left), _PAIRS_AT_ONCE):
                who, kind = np.divmod(left[start : start + _PAIRS_AT_ONCE], len(block))
                who, kind = batch[who], block[kind]
                found.append(self._closest(who, kind, self._measure(who, kind)))
        return found


def _floors(
    column: Column, cells: Ints, codes: Ints, levels: int
) -> tuple[NDArray[np.uint8], Ints]:
    """Lower bounds on the distance to each cell, in `levels` steps, and each person's line."""
    used, spread = (
        np.unique(cells, return_inverse=True)
        if column.size > len(cells)
        else (np.arange(column.size), cells)
    )
    if column.domain.ordered:
        places = column.truth.axis[codes]
        steps = (places - column.truth.axis[0]) / (column.domain.span or 1.0) * 2 * levels
        bands, line = np.unique(np.floor(steps), return_inverse=True)
        least, most = np.full(len(bands), np.nan), np.full(len(bands), np.nan)
        np.fmin.at(least, line, places)
        np.fmax.at(most, line, places)
        table = (column.gap(used, least[:, None], most[:, None]) * levels).astype(np.uint8)
        table[np.isnan(bands)] = ~column.missing[used] * levels
    else:
        values, line = np.unique(codes, return_inverse=True)
        table = ~column.covers(used, values[:, None]) * np.uint8(levels)
    return table.take(spread, axis=1), line
