"""Bootstrap draws of a table of counts, without touching the rows again for each draw."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

DRAWS = 1000
# Beyond this many different units, units are dealt at random into this many blocks.
MAX_UNITS = 2000


def draw_counts(
    cells: NDArray[np.intp],
    size: int,
    weights: NDArray[np.float64] | None,
    seed: int | None,
    person: NDArray[np.intp] | None = None,
) -> NDArray[np.float64]:
    """The weight in each of `size` cells, for each resample of the rows.

    Rows of one cell and one weight are interchangeable, so a multinomial over them is the row
    bootstrap exactly. With `person`, people are resampled, each with all their rows.
    """
    rng = np.random.default_rng(seed)
    if person is not None:
        people, units = np.unique(person, return_inverse=True)
        units = rng.permutation(len(people))[units] % MAX_UNITS
        copies = np.ones(min(len(people), MAX_UNITS), dtype=np.intp)
        weights = np.ones(len(cells)) if weights is None else weights
    elif weights is None:
        return _multinomial(np.bincount(cells, minlength=size), rng)
    else:
        levels, level_of = np.unique(weights, return_inverse=True)
        keys, copies = np.unique(level_of * size + cells, return_counts=True)
        if len(keys) > MAX_UNITS:
            return draw_counts(cells, size, weights, seed, np.arange(len(cells)))
        units, cells, weights = np.arange(len(keys)), keys % size, levels[keys // size]
    holdings = sparse.csr_array((weights, (units, cells)), shape=(len(copies), size))
    return _multinomial(copies, rng) @ holdings


def _multinomial(copies: NDArray[np.intp], rng: np.random.Generator) -> NDArray[np.float64]:
    return rng.multinomial(copies.sum(), copies / copies.sum(), DRAWS).astype(np.float64)
