"""How many people of a population each released class could stand for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairveil.table.cells import Labels
from fairveil.table.coverage import Coverage
from fairveil.table.domain import Domain

_PEOPLE_AT_ONCE = 32_768
_CLASSES_AT_ONCE = 512


def population_sizes(
    cells: pd.DataFrame,
    population: pd.DataFrame,
    labels: Mapping[str, Labels],
    overlapping: bool = False,
) -> NDArray[np.intp]:
    """For each row of `cells`, the rows of `population` that it covers in every column.

    Where classes are `overlapping`, a person whom several cover counts for a share of each.
    """
    domains = {name: Domain(population[name]) for name in cells}
    coverages = {name: Coverage(cells[name], domains[name], labels.get(name)) for name in cells}
    codes = {name: domains[name].codes(population[name]) for name in cells}
    if all((one.counts() + one.missing <= 1).all() for one in coverages.values()):
        counts = pd.DataFrame(codes).value_counts()
        wanted = pd.MultiIndex.from_arrays([_only_code(one) for one in coverages.values()])
        return counts.reindex(wanted, fill_value=0).to_numpy()
    sizes = np.zeros(len(cells))
    for start in range(0, len(population), _PEOPLE_AT_ONCE):
        bits = {n: _bits(coverages[n], codes[n][start : start + _PEOPLE_AT_ONCE]) for n in cells}
        if overlapping:
            covering = sum(
                np.unpackbits(one, axis=1).sum(axis=0) for _, one in _inside(bits, coverages)
            )
        for some, inside in _inside(bits, coverages):
            if overlapping:
                owners, people = np.nonzero(np.unpackbits(inside, axis=1))
                sizes[some] += np.bincount(owners, 1 / np.asarray(covering)[people], len(inside))
            else:
                sizes[some] += np.bitwise_count(inside).sum(axis=1, dtype=np.intp)
    return (sizes + 1e-6).astype(np.intp)


def _inside(
    bits: Mapping[str, NDArray[np.uint8]], coverages: Mapping[str, Coverage]
) -> Iterator[tuple[slice, NDArray[np.uint8]]]:
    """For some classes at a time, one bit a person: whether all the class's cells cover them."""
    for first in range(0, len(next(iter(coverages.values())).rows), _CLASSES_AT_ONCE):
        some = slice(first, first + _CLASSES_AT_ONCE)
        yield some, np.bitwise_and.reduce([bits[n][one.rows[some]] for n, one in coverages.items()])


def _only_code(coverage: Coverage) -> NDArray[np.intp]:
    codes = np.where(coverage.first == coverage.last, coverage.first, -1)
    codes[coverage.listed[:, 0]] = coverage.listed[:, 1]
    return np.where(coverage.missing, coverage.domain.missing, codes)[coverage.rows]


def _bits(coverage: Coverage, codes: NDArray[np.int32]) -> NDArray[np.uint8]:
    """For each cell, one bit a person: whether it covers them."""
    values, index = np.unique(codes, return_inverse=True)
    cells = np.arange(len(coverage.first))
    parts = np.split(cells, range(_CLASSES_AT_ONCE, len(cells), _CLASSES_AT_ONCE))
    return np.vstack(
        [np.packbits(coverage.allows(part[:, None], values)[:, index], axis=1) for part in parts]
    )
