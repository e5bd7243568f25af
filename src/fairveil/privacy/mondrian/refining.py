"""Improves Mondrian's classes by local search, in stretches of the tree that are searched apart."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np

from fairveil.arrays import Indexes
from fairveil.privacy.criteria import Criteria, Ints
from fairveil.privacy.mondrian import search
from fairveil.privacy.mondrian.kernel import SET, TREE, Space
from fairveil.privacy.mondrian.search import Classes, Ruler, Start
from fairveil.privacy.promise import members_of
from fairveil.progress import handing_on, step

# The classes of a stretch. Finding each row's neighbours takes time in proportion.
_STRETCH = 1200
# The temperatures, as shares of a class's mean loss.
_HEATS = (*np.geomspace(0.02, 0.004, 8), 0.0)
# At each, for each row: the moves or swaps that are tried, and the classes dissolved or gathered.
_STEPS, _REGROUPINGS = 16, 0.25
# The first classes, of Mondrian's, whose rows a row may be put with.
_NEIGHBOURS = 12
# Classes of more rows, or of more times k, are left as they are.
_ROOM, _ROOM_IN_K = 128, 8
# Past so many words of bits, a column's rarest values share theirs, and count as one.
_MOST_WORDS = 8


def refine(space: Space, criteria: Criteria, classes: Indexes, kinds: Indexes) -> Indexes:
    """Each row's new class. Rows pass only between classes that are of one of the `kinds`."""
    members, refined = members_of(classes), classes.copy()
    room = max(_ROOM, _ROOM_IN_K * criteria.k)
    small = np.flatnonzero(np.bincount(classes) < room)
    stretches = [
        [members[one] for one in stretch]
        for alike in members_of(kinds, small)
        for stretch in np.array_split(alike, math.ceil(len(alike) / _STRETCH))
        if len(stretch) > 1
    ]
    used, threads = len(members), ThreadPoolExecutor(joblib.cpu_count(), initializer=handing_on())
    with step("Refining the classes", len(stretches)) as advance:
        try:
            for rows, homes in threads.map(
                lambda one: _search(space, criteria, one, room), stretches
            ):
                refined[rows], used = used + homes, used + len(rows)
                advance()
        finally:
            threads.shutdown(cancel_futures=True)
    return np.unique(refined, return_inverse=True)[1]


def _search(
    space: Space, criteria: Criteria, first: Sequence[Indexes], room: int
) -> tuple[Ints, Ints]:
    """A stretch's rows, and the class of each. It depends on nothing outside the stretch."""
    rows, lengths = np.concatenate(first).astype(np.int32), np.array(list(map(len, first)))
    homes = np.repeat(np.arange(len(first), dtype=np.int32), lengths)
    edges = np.append(0, lengths.cumsum()).astype(np.int32)
    ruler, own = _measured(space, rows)
    most = len(rows) // criteria.k + 1
    members, sizes = np.zeros((most, room), dtype=np.int32), np.zeros(most, dtype=np.int32)
    members[homes, np.arange(len(rows)) - edges[homes]] = np.arange(len(rows))
    sizes[: len(first)] = lengths
    boxes = np.vstack([own, np.zeros((len(rows) + most, own.shape[1]), dtype=np.int64)])
    classes = Classes(
        np.ascontiguousarray(boxes), np.zeros(len(boxes)), homes.copy(), members, sizes
    )
    for which in range(len(first)):
        search.refresh(ruler, classes, which)

    def loss() -> float:
        return math.fsum(classes.losses[2 * len(rows) :] * sizes)

    if not (before := loss()):
        return rows, homes
    near = np.zeros((len(rows), min(_NEIGHBOURS, len(first))), dtype=np.int32)
    search.find_near(ruler, classes, near, len(first))
    start, state = Start(rows, edges, near), np.ones(1, dtype=np.uint64)
    # A step takes time in proportion to the size of a class.
    effort = len(rows) * min(1, 16 * len(first) / len(rows))
    for heat in _HEATS:
        steps = int(effort * _STEPS), int(effort * _REGROUPINGS * min(1, 16 / criteria.k))
        search.anneal(ruler, criteria, start, classes, heat * before / len(first), *steps, state)
    return rows, classes.homes if loss() < before else homes


def _measured(space: Space, rows: Ints) -> tuple[Ruler, search.Words]:
    """How these rows' boxes lose, and the box of each alone."""
    ordered = np.flatnonzero(space.shapes != SET)
    weights, lines = list(space.weights[ordered]), []
    for column in ordered:
        codes = space.codes[column, rows].astype(np.int64)
        places = codes + space.starts[column]
        lines += [-places, places, np.where(codes == space.missing[column], search.NOTHING, places)]
    for column in np.flatnonzero(space.shapes == SET):
        words = list(_bits(space.codes[column, rows]))
        weights += [0.0] * (len(words) - 1) + [space.weights[column] / space.sizes[column]]
        lines += words
    trees = space.shapes[ordered] == TREE
    ruler = Ruler(trees, np.array(weights), space.axis, space.ancestors, space.ancestor_loss)
    return ruler, np.column_stack(lines)


def _bits(codes: Ints) -> Iterator[search.Words]:
    _, values, counts = np.unique(codes, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))[values] % (64 * _MOST_WORDS)
    for word in range(ranks.max() // 64 + 1):
        yield np.where(ranks // 64 == word, np.int64(1) << ranks % 64, 0)
