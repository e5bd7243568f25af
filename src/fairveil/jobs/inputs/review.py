"""Once a job refuses its plan, finds the plan's other mistakes, so that one run lists them all."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

from fairveil.addresses import is_address
from fairveil.errors import InputError, mistakes_in, mistakes_of, refuse
from fairveil.evaluation.limits import check_limit_names
from fairveil.pipeline.checks import SIDES, plan_mistakes
from fairveil.pipeline.names import named_by, respell
from fairveil.pipeline.opening import hierarchies_of, open_source
from fairveil.pipeline.registry import Side, methods_of
from fairveil.plan import Plan, PlanLike, examine
from fairveil.plan.mistakes import Key, touches
from fairveil.plan.salvage import Salvage, salvage
from fairveil.table.reading import Loaded, TableLike, load, path_of

# A larger table is not read just to say more about a plan that is refused already.
QUICK_BYTES = 20_000_000
QUICK_CELLS = 5_000_000


class Review:
    """A job's plan, whose keys are sound. `sides` are the methods that the job runs as planned."""

    def __init__(
        self, plan: PlanLike | Salvage[Plan], table: TableLike, sides: Sequence[Side] = SIDES
    ) -> None:
        self._found, self._table, self._sides = examine(plan), table, sides
        self.plan = self._found.plan
        with self.listing_all():
            refuse(self._found.mistakes)

    @contextmanager
    def listing_all(self) -> Iterator[None]:
        """An InputError from the block gains the other mistakes. Only then are they sought."""
        try:
            yield
        except InputError as error:
            first = mistakes_in(error)
            if others := [one for one in self._others() if one not in first]:
                refuse(chain(first, others))
            raise

    def _others(self) -> Iterator[str]:
        plan, faulty = self.plan, set(self._found.faulty)
        if (loaded := _glance(self._table, plan, faulty)) is not None:
            keys, lacking, misnamed = respell(plan, list(loaded.frame.columns), named_by(plan))
            bound = salvage(Plan, keys, faulty)
            plan = bound.plan
            yield from (*lacking, *(() if self._found.mistakes else bound.mistakes))
            yield from _values(plan, loaded, faulty)
            faulty |= misnamed
            yield from _hierarchies(plan, faulty)
        yield from plan_mistakes(plan, self._sides, bound=loaded is not None, faulty=faulty)
        yield from mistakes_of(check_limit_names, plan)


def _glance(table: TableLike, plan: Plan, faulty: Collection[Key]) -> Loaded | None:
    """The table, if it is quick to read and the plan says how."""
    try:
        if path := path_of(table):
            path = path.expanduser()
            files = path.rglob("*") if path.is_dir() else [path]
            quick = sum(map(os.path.getsize, files)) <= QUICK_BYTES
        elif is_address(table):
            # Its size is unknown, and a wrong password that is tried again may lock the account.
            quick = False
        else:
            rows, columns = getattr(table, "shape", (0, 0))
            quick = rows * columns <= QUICK_CELLS
        return load(table, plan) if quick and not touches("input", faulty) else None
    except (OSError, ValueError, RuntimeError):
        return None


def _values(plan: Plan, loaded: Loaded, faulty: Collection[Key]) -> Iterator[str]:
    """Each favorable or privileged value that its column lacks."""
    # Under ε no message may depend on the rows, and Safe Harbor and treatments change the values.
    unsure = ("privacy.method", "safe_harbor", "columns.missing", "columns.categorical")
    if any(touches(key, faulty) for key in unsure) or mistakes_of(methods_of, plan):
        return
    if (
        plan.safe_harbor
        or plan.treatments
        or touches("treatments", faulty)
        or methods_of(plan).privacy.spends_budget
    ):
        return
    keys = plan.to_dict()
    rules = [
        (name, {"protected": {name: rule}}) for name, rule in keys.get("protected", {}).items()
    ]
    rules += [(plan.target.column, {"target": keys["target"]})] if plan.target else []
    for name, rule in rules:
        codes = [name] if name in plan.columns.categorical else []
        alone = salvage(Plan, {"columns": {"categorical": codes}} | rule)
        if name in loaded.frame and name not in loaded.doubts and not alone.mistakes:
            yield from mistakes_of(open_source, loaded.frame[[name]], alone.plan)


def _hierarchies(plan: Plan, faulty: Collection[Key]) -> Iterator[str]:
    for name, file in plan.columns.hierarchies.items():
        if name in plan.columns.quasi or not touches("columns.quasi", faulty):
            columns = plan.columns.model_copy(update={"hierarchies": {name: file}})
            yield from mistakes_of(hierarchies_of, plan.model_copy(update={"columns": columns}))
