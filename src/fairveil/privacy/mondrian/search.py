"""The compiled part of refining: simulated annealing (Kirkpatrick and others, 1983) on classes.

A *box* is what some rows' cells must cover, as one line of numbers. Two are joined by taking the
larger of each end, and the union of each word of bits. `Classes.boxes` has a line for each row,
then one for each row's class without it, and then one for each class.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairveil.arrays import Floats
from fairveil.privacy.compiled import compiled, inlined
from fairveil.privacy.criteria import Criteria, Ints, satisfies, tally_space

Words = NDArray[np.int64]

# Each ordered column has three ends: minus its least code, its greatest, and that but for missing.
ENDS = 3
NOTHING = -(2**40)
# The rows of a class that are tried in a swap.
_PARTNERS = 16
_TINY = 1e-9


class Ruler(NamedTuple):
    """What a box loses. `trees` says of each ordered column whether it has a hierarchy.

    `weights` has the ordered columns' and then, at the last word of each set, one value's share.
    """

    trees: NDArray[np.bool_]
    weights: Floats
    axis: Floats
    ancestors: Ints
    ancestor_loss: Floats


class Classes(NamedTuple):
    """Class c has the rows `members[c, :sizes[c]]`. `losses` is that of a row in each box."""

    boxes: Words
    losses: Floats
    homes: Ints
    members: Ints
    sizes: Ints


class Start(NamedTuple):
    """The first classes are runs of rows that begin at `edges`. `rows` are those of the table."""

    rows: Ints
    edges: Ints
    near: Ints


@inlined
def _loss(ruler: Ruler, boxes: Words, a: int, b: int) -> float:
    """That of a row, in the box that joins two."""
    ordered, loss = len(ruler.trees), 0.0
    for column in range(ordered):
        at = ENDS * column
        low, high = -max(boxes[a, at], boxes[b, at]), max(boxes[a, at + 2], boxes[b, at + 2])
        if high >= 0:
            gap = max(boxes[a, at + 1], boxes[b, at + 1]) > high
            if not ruler.trees[column]:
                width = ruler.axis[high] - ruler.axis[low]
                loss += ruler.weights[column] * ((1 + width) / 2 if gap else width)
            elif gap:
                loss += ruler.weights[column]
            elif low < high:
                level = 0
                while ruler.ancestors[level, low] != ruler.ancestors[level, high]:
                    level += 1
                loss += ruler.weights[column] * ruler.ancestor_loss[level, low]
    values = 0
    for column in range(ordered, len(ruler.weights)):
        at = (ENDS - 1) * ordered + column
        bits = np.uint64(boxes[a, at] | boxes[b, at])
        while bits:
            bits &= bits - np.uint64(1)
            values += 1
        if ruler.weights[column]:
            loss += ruler.weights[column] * (values if values > 1 else 0)
            values = 0
    return loss


@compiled
def refresh(ruler: Ruler, classes: Classes, which: int) -> None:
    """Work out a class's boxes from its members."""
    boxes, size, ends = classes.boxes, classes.sizes[which], ENDS * len(ruler.trees)
    rows = len(classes.homes)
    whole = 2 * rows + which
    for at in range(boxes.shape[1]):
        # The greatest end and the next; or the bits that are set at all, and twice.
        first = second = NOTHING if at < ends else 0
        for index in range(size):
            own = boxes[classes.members[which, index], at]
            if at < ends:
                first, second = max(first, own), max(second, min(first, own))
            else:
                first, second = first | own, second | (first & own)
        boxes[whole, at] = first
        for index in range(size):
            row = classes.members[which, index]
            own = boxes[row, at]
            if at < ends:
                boxes[rows + row, at] = second if own == first else first
            else:
                boxes[rows + row, at] = (first & ~own) | second
    classes.losses[whole] = _loss(ruler, boxes, whole, whole)
    for index in range(size):
        without = rows + classes.members[which, index]
        classes.losses[without] = _loss(ruler, boxes, without, without)


@inlined
def _put(classes: Classes, row: int, into: int) -> None:
    home, index = classes.homes[row], 0
    while classes.members[home, index] != row:
        index += 1
    classes.sizes[home] -= 1
    classes.members[home, index] = classes.members[home, classes.sizes[home]]
    classes.members[into, classes.sizes[into]] = row
    classes.sizes[into] += 1
    classes.homes[row] = into


@inlined
def _leaving(classes: Classes, row: int) -> float:
    """The change in the loss of a row's class, once the row has left it."""
    rows, home = len(classes.homes), classes.homes[row]
    size = classes.sizes[home]
    return (size - 1) * classes.losses[rows + row] - size * classes.losses[2 * rows + home]


@inlined
def _joining(ruler: Ruler, classes: Classes, row: int, into: int) -> float:
    whole, size = 2 * len(classes.homes) + into, classes.sizes[into]
    return (size + 1) * _loss(ruler, classes.boxes, whole, row) - size * classes.losses[whole]


@compiled
def _holds(
    criteria: Criteria, start: Start, classes: Classes, which: int, work: Ints, tally: Ints
) -> bool:
    size = classes.sizes[which]
    if len(criteria.ordered) == 0 and criteria.people.shape[1] == 0:
        return size >= criteria.k or size == 0
    for index in range(size):
        work[index] = start.rows[classes.members[which, index]]
    return size == 0 or satisfies(criteria, work[:size], tally)


@inlined
def _draw(state: NDArray[np.uint64], below: int) -> int:
    """Knuth's linear congruential generator, so that no thread's draws depend on another's."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    scaled = (state[0] >> np.uint64(32)) * np.uint64(below)
    return np.int64(scaled >> np.uint64(32))  # type: ignore[return-value]


@inlined
def _neighbour(
    start: Start, classes: Classes, row: int, rank: int, state: NDArray[np.uint64]
) -> int:
    """The class that now has some row of a first class near this one."""
    first = start.near[row, rank]
    low = start.edges[first]
    return classes.homes[low + _draw(state, start.edges[first + 1] - low)]


@compiled
def find_near(ruler: Ruler, classes: Classes, near: Ints, count: int) -> None:
    """For each row, the first classes that it would lose least in."""
    rows, ranks = near.shape
    costs = np.empty(ranks)
    for row in range(rows):
        for rank in range(ranks):
            costs[rank] = np.inf
        for which in range(count):
            whole = 2 * rows + which
            if classes.losses[whole] < costs[ranks - 1]:
                cost, rank = _loss(ruler, classes.boxes, whole, row), ranks - 1
                cost += 2 * (cost - classes.losses[whole])
                if cost < costs[rank]:
                    while rank and costs[rank - 1] > cost:
                        costs[rank], near[row, rank] = costs[rank - 1], near[row, rank - 1]
                        rank -= 1
                    costs[rank], near[row, rank] = cost, which


@compiled
def anneal(
    ruler: Ruler, criteria: Criteria, start: Start, classes: Classes, heat: float, steps: int,
    regroupings: int, state: NDArray[np.uint64],
) -> None:  # fmt: skip
    """At one temperature: move or swap rows, and then dissolve or gather classes."""
    homes = classes.homes
    rows, room = len(homes), classes.members.shape[1]
    work, tally = np.empty(room, dtype=np.int32), tally_space(criteria)
    log = np.empty((room, 2), dtype=np.int32)
    pool = np.empty(start.near.shape[1] + 1, dtype=np.int32)
    for step in range(steps + regroupings):
        row, done = _draw(state, rows), 0
        home = homes[row]
        allowed = -heat * np.log((_draw(state, 2**30) + 1) / 2**30) - _TINY
        if step < steps:
            other = _neighbour(start, classes, row, _draw(state, start.near.shape[1]), state)
            if other == home:
                continue
            partner = _best_partner(ruler, criteria.k, classes, row, other, allowed, state)
            if partner < 0:
                continue
            if partner != row:
                _put(classes, partner, home)
                log[0, 0], log[0, 1], done = partner, other, 1
            _put(classes, row, other)
            log[done, 0], log[done, 1], done, change = row, home, done + 1, -np.inf
            refresh(ruler, classes, home)
            refresh(ruler, classes, other)
        elif step % 2:
            done, change = _dissolve(ruler, start, classes, home, log, state)
        else:
            done, change = _gather(ruler, criteria.k, start, classes, row, log, pool, state)
        kept = change < allowed
        for index in range(done if kept else 0):
            for which in (log[index, 1], homes[log[index, 0]]):
                kept = kept and _holds(criteria, start, classes, which, work, tally)
        for index in range(-1 if kept else done - 1, -1, -1):
            other = homes[log[index, 0]]
            _put(classes, log[index, 0], log[index, 1])
            refresh(ruler, classes, other)
            refresh(ruler, classes, log[index, 1])


@inlined
def _best_partner(
    ruler: Ruler, k: int, classes: Classes, row: int, other: int, allowed: float,
    state: NDArray[np.uint64],
) -> int:  # fmt: skip
    """The row of the `other` class to swap with; `row` itself to move alone; -1 for neither."""
    boxes, losses, homes, members, sizes = classes
    rows, home, best = len(homes), homes[row], -1
    ours, theirs = sizes[home], sizes[other]
    if max(ours, theirs) >= members.shape[1]:
        return best
    least = allowed
    if ours > k:
        alone = _leaving(classes, row) + _joining(ruler, classes, row, other)
        if alone < least:
            best, least = row, alone
    before = ours * losses[2 * rows + home] + theirs * losses[2 * rows + other]
    index = _draw(state, theirs)
    for _ in range(min(theirs, _PARTNERS)):
        index = index + 1 if index + 1 < theirs else 0
        partner = members[other, index]
        change = ours * losses[rows + row] - before
        if change + theirs * losses[rows + partner] < least:
            change += theirs * _loss(ruler, boxes, rows + partner, row)
            if change < least:
                change += ours * (_loss(ruler, boxes, rows + row, partner) - losses[rows + row])
                if change < least:
                    best, least = partner, change
    return best


@compiled
def _dissolve(
    ruler: Ruler, start: Start, classes: Classes, home: int, log: Ints, state: NDArray[np.uint64]
) -> tuple[int, float]:
    """Give each row of a class to its cheapest neighbour. The rows moved, and the change."""
    size = classes.sizes[home]
    change = -size * classes.losses[2 * len(classes.homes) + home]
    for done in range(size):
        row, best, least = classes.members[home, 0], -1, np.inf
        for rank in range(start.near.shape[1]):
            other = _neighbour(start, classes, row, rank, state)
            if other != home and classes.sizes[other] < classes.members.shape[1] - 1:
                cost = _joining(ruler, classes, row, other)
                if cost < least:
                    best, least = other, cost
        change += least
        if change >= 0:
            return done, np.inf
        _put(classes, row, best)
        refresh(ruler, classes, best)
        log[done, 0], log[done, 1] = row, home
    return size, change


@compiled
def _gather(
    ruler: Ruler, k: int, start: Start, classes: Classes, row: int, log: Ints, pool: Ints,
    state: NDArray[np.uint64],
) -> tuple[int, float]:  # fmt: skip
    """Split off a new class, of a row and those that its class and the neighbours can spare."""
    boxes, losses, homes, members, sizes = classes
    donors, spare = 0, 0
    for rank in range(-1, start.near.shape[1]):
        other = homes[row] if rank < 0 else _neighbour(start, classes, row, rank, state)
        fresh = sizes[other] > k
        for index in range(donors):
            fresh = fresh and pool[index] != other
        if fresh:
            pool[donors], donors, spare = other, donors + 1, spare + sizes[other] - k
    if sizes[homes[row]] <= k or spare < k:
        return 0, np.inf
    new = len(sizes) - 1
    while sizes[new]:
        new -= 1
    whole, change = 2 * len(homes) + new, 0.0
    for done in range(k):
        least = np.inf
        for donor in range(donors if done else 0):
            for index in range(sizes[pool[donor]] if sizes[pool[donor]] > k else 0):
                other = members[pool[donor], index]
                cost = _leaving(classes, other) + k * _loss(ruler, boxes, whole, other)
                if cost < least:
                    row, least = other, cost
        change += _leaving(classes, row)
        log[done, 0], log[done, 1] = row, homes[row]
        _put(classes, row, new)
        refresh(ruler, classes, log[done, 1])
        refresh(ruler, classes, new)
    return k, change + k * losses[whole]
