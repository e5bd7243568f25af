"""The compiled part of Mondrian: at each node, make the cut that loses least."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.privacy.compiled import compiled
from fairveil.privacy.criteria import Criteria, Ints, satisfies, tally_space

RANGE, SET, TREE = 0, 1, 2

# A cut: it divides order[start:end] at `middle`. Rows go right if their code is above
# `threshold` or, where that is -1, among listed[first:last].
START, MIDDLE, END, COLUMN, THRESHOLD, FIRST, LAST = range(7)

# Only the widest columns are tried, so that the work grows with the columns, not their square.
CANDIDATE_COLUMNS = 8
# Positions tried in one column when l or t refuses the best one.
ATTEMPTS = 8
# Past this depth cuts go for balance, as peeling off a few rows at a time is quadratic.
GREEDY_DEPTH = 60


class Space(NamedTuple):
    """The quasi-identifiers. Column j has the values from `starts[j]` of the per-value arrays.

    `codes` may have further lines, for groups that are cut apart first. The kernel leaves those.
    """

    codes: Ints
    shapes: Ints
    starts: Ints
    missing: Ints
    sizes: Floats
    axis: Floats
    ancestors: Ints
    ancestor_loss: Floats
    weights: Floats


@compiled
def grow(
    space: Space, criteria: Criteria, order: Ints, start: int, end: int, depth: int, defer: int
) -> tuple[NDArray[np.int64], Ints, NDArray[np.int64]]:
    """Cut order[start:end] in place. Nodes of at most `defer` rows are handed back uncut."""
    columns, total = len(space.shapes), end - start
    widest = min(total, np.max(space.starts[1:] - space.starts[:-1]))
    slots = np.zeros(space.starts[-1], dtype=np.int32)
    values = np.empty(space.starts[-1], dtype=np.int32)
    counts = np.empty(space.starts[-1], dtype=np.int32)
    found = np.empty(columns, dtype=np.int32)
    ranks = np.empty((columns, total), dtype=np.int32)
    keys = np.empty(widest, dtype=np.int64)
    marks = np.empty((5, widest), dtype=np.int32)
    losses = np.empty((3, widest))
    widths = np.empty(columns)
    moved = np.empty(total, dtype=np.int32)
    tally = tally_space(criteria)

    cuts = np.empty((total // criteria.k + 1, 7), dtype=np.int64)
    listed = np.empty(1024, dtype=np.int32)
    deferred = np.empty((len(cuts) if defer else 0, 3), dtype=np.int64)
    stack = np.empty((len(cuts) + 1, 3), dtype=np.int64)
    stack[0, 0], stack[0, 1], stack[0, 2] = start, end, depth
    waiting, made, used, handed = 1, 0, 0, 0
    while waiting:
        waiting -= 1
        start, end, depth = stack[waiting, 0], stack[waiting, 1], stack[waiting, 2]
        if end - start < 2 * criteria.k:
            continue
        if end - start <= defer:
            deferred[handed, 0], deferred[handed, 1], deferred[handed, 2] = start, end, depth
            handed += 1
            continue
        rows = order[start:end]
        _rank(space, rows, slots, keys, values, counts, found, ranks, widths)
        column, at = _choose(
            space, criteria, rows, depth, values, counts, found, ranks, widths, marks, losses,
            moved, tally,
        )  # fmt: skip
        if column < 0:
            continue
        middle = start + _divide(rows, ranks[column], at, moved)
        for index in range(len(rows)):
            rows[index] = moved[index]
        base, first, threshold = space.starts[column], used, -1
        if space.shapes[column] == SET:
            for rank in range(at + 1, found[column]):
                if used == len(listed):
                    listed = np.concatenate((listed, listed))
                listed[used] = values[base + rank]
                used += 1
        else:
            threshold = (values[base + at] + values[base + at + 1] - 1) // 2
        cut = cuts[made]
        cut[START], cut[MIDDLE], cut[END], cut[COLUMN] = start, middle, end, column
        cut[THRESHOLD], cut[FIRST], cut[LAST] = threshold, first, used
        made += 1
        for low, high in ((middle, end), (start, middle)):
            stack[waiting, 0], stack[waiting, 1], stack[waiting, 2] = low, high, depth + 1
            waiting += 1
    return cuts[:made].copy(), listed[:used].copy(), deferred[:handed].copy()


@compiled
def _rank(
    space: Space, rows: Ints, slots: Ints, keys: NDArray[np.int64], values: Ints, counts: Ints,
    found: Ints, ranks: Ints, widths: Floats,
) -> None:  # fmt: skip
    """List each column's values in this node, sets by falling frequency, and rank each row."""
    codes = space.codes
    for column in range(len(found)):
        base, distinct = space.starts[column], 0
        for index in range(len(rows)):
            code = codes[column, rows[index]]
            ranks[column, index] = code
            if slots[base + code] == 0:
                keys[distinct] = code
                distinct += 1
            slots[base + code] += 1
        if space.shapes[column] == SET:
            for rank in range(distinct):
                keys[rank] += np.int64(len(rows) - slots[base + keys[rank]]) << 32
        _sort(keys, distinct)
        for rank in range(distinct):
            code = keys[rank] & 0xFFFFFFFF
            values[base + rank], counts[base + rank] = code, slots[base + code]
            slots[base + code] = rank
        if distinct > 1:
            for index in range(len(rows)):
                ranks[column, index] = slots[base + ranks[column, index]]
        for rank in range(distinct):
            slots[base + values[base + rank]] = 0
        found[column] = distinct
        if distinct < 2:
            widths[column] = 0
        elif space.shapes[column] == SET:
            widths[column] = distinct / space.sizes[column]
        else:
            top = base + distinct - 1
            gap = values[top] == space.missing[column]
            widths[column] = _span_loss(space, column, values[base], values[top - gap], gap)
        widths[column] *= space.weights[column]


@compiled
def _sort(keys: NDArray[np.int64], count: int) -> None:
    """Shell's sort: it allocates nothing, and compiles in a fraction of the library sort's time."""
    gap = 1
    while gap < count // 4:
        gap = gap * 9 // 4 + 2
    while gap:
        for index in range(gap, count):
            key, place = keys[index], index
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
        gap = max(gap * 4 // 9, 1) if gap > 1 else 0


@compiled
def _span_loss(space: Space, column: int, low: int, high: int, missing: bool) -> float:
    base = space.starts[column]
    if space.shapes[column] == RANGE:
        width = space.axis[base + high] - space.axis[base + low]
        return (1 + width) / 2 if missing else width
    if missing:
        return 1.0
    if low == high:
        return 0.0
    level = 0
    while space.ancestors[level, base + low] != space.ancestors[level, base + high]:
        level += 1
    return space.ancestor_loss[level, base + low]


@compiled
def _choose(
    space: Space, criteria: Criteria, rows: Ints, depth: int, values: Ints, counts: Ints,
    found: Ints, ranks: Ints, widths: Floats, marks: Ints, losses: Floats, moved: Ints, tally: Ints,
) -> tuple[int, int]:  # fmt: skip
    """The column and last left-hand rank of the best allowed cut; column -1 if there is none."""
    total, scores = len(rows), losses[2]
    best, best_column, best_at, tried = np.inf, -1, -1, 0
    while tried < CANDIDATE_COLUMNS * (1 if best_column >= 0 else 4):
        column = -1
        for other in range(len(found)):
            untried = found[other] > 1 and widths[other] >= 0
            if untried and (column < 0 or widths[other] > widths[column]):
                column = other
        if column < 0:
            break
        widths[column] = -1
        base, positions = space.starts[column], found[column] - 1
        left, balanced, smaller_side = 0, -1, criteria.k - 1
        for at in range(positions):
            left += counts[base + at]
            if min(left, total - left) > smaller_side:
                balanced, smaller_side = at, min(left, total - left)
        if balanced < 0:
            continue
        tried += 1
        _side_losses(space, column, total, values, found, ranks, marks, losses)
        left = 0
        for at in range(positions):
            left += counts[base + at]
            if min(left, total - left) < criteria.k:
                scores[at] = np.inf
            elif depth > GREEDY_DEPTH:
                scores[at] = abs(total - 2 * left)
            else:
                scores[at] = left * losses[0, at] + (total - left) * losses[1, positions - 1 - at]
        for attempt in range(ATTEMPTS + 1):
            at = balanced
            if attempt < ATTEMPTS:
                for other in range(positions):
                    if scores[other] < scores[at]:
                        at = other
            if scores[at] >= best:
                break
            allowed = len(criteria.ordered) == 0 and criteria.people.shape[1] == 0
            if not allowed:
                left = _divide(rows, ranks[column], at, moved)
                allowed = satisfies(criteria, moved[:left], tally) and satisfies(
                    criteria, moved[left:total], tally
                )
            if allowed:
                best, best_column, best_at = scores[at], column, at
                break
            scores[at] = np.inf
    return best_column, best_at


@compiled
def _side_losses(
    space: Space, column: int, total: int, values: Ints, found: Ints, ranks: Ints, marks: Ints,
    losses: Floats,
) -> None:  # fmt: skip
    """losses[0, b]: the loss of a row among the first b + 1 ranks of `column`; [1, b]: the last.

    All that matters of another column is how far from each end each of its values first shows.
    """
    bins = found[column]
    for at in range(bins):
        losses[0, at] = losses[1, at] = 0
    for other in range(len(found)):
        distinct, base = found[other], space.starts[other]
        if distinct < 2:
            continue
        for rank in range(distinct):
            marks[0, rank] = marks[1, rank] = bins
        for index in range(total):
            rank, at = ranks[other, index], ranks[column, index]
            marks[0, rank] = min(marks[0, rank], at)
            marks[1, rank] = min(marks[1, rank], bins - 1 - at)
        is_set, size = space.shapes[other] == SET, space.sizes[other]
        has_gap = not is_set and values[base + distinct - 1] == space.missing[other]
        for side in range(2):
            for at in range(bins):
                marks[2, at] = 0
            for rank in range(distinct - has_gap):
                at = marks[side, rank]
                if marks[2, at] == 0:
                    marks[3, at] = rank
                marks[4, at] = rank
                marks[2, at] += 1
            gap_at = marks[side, distinct - 1] if has_gap else bins
            seen, low, high, loss = 0, distinct, 0, 0.0
            for at in range(bins - 1):
                if marks[2, at]:
                    seen += marks[2, at]
                    low, high = min(low, marks[3, at]), max(high, marks[4, at])
                if is_set:
                    loss = seen / size if seen > 1 else 0.0
                elif seen and (marks[2, at] or at == gap_at):
                    loss = _span_loss(
                        space, other, values[base + low], values[base + high], at >= gap_at
                    )
                losses[side, at] += loss * space.weights[other]


@compiled
def _divide(rows: Ints, ranks: Ints, at: int, into: Ints) -> int:
    """Copy the rows of rank up to `at`, then the others, and count the former."""
    left, right = 0, len(rows) - 1
    for index in range(len(rows)):
        goes_left = ranks[index] <= at
        into[left if goes_left else right] = rows[index]
        left += goes_left
        right -= not goes_left
    return left


@compiled
def descend(
    codes: Ints, cuts: NDArray[np.int64], children: NDArray[np.int64], listed: Ints
) -> NDArray[np.int64]:
    """For each row, the start of the class that the cuts lead it to. Cut 0 is the root."""
    starts = np.zeros(codes.shape[1], dtype=np.int64)
    for row in range(len(starts)):
        node = 0 if len(cuts) else -1
        while node >= 0:
            cut = cuts[node]
            code = codes[cut[COLUMN], row]
            right = 0 <= cut[THRESHOLD] < code
            for index in range(cut[FIRST], cut[LAST]):
                right |= listed[index] == code
            starts[row] = cut[MIDDLE] if right else cut[START]
            node = children[node, int(right)]
    return starts
