"""The releases that have been tried for the Choose step, and the work that adds to them."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from fairveil.jobs.trade_off.points import Point
from fairveil.jobs.trade_off.trying import sections_of, trade_off
from fairveil.page.worker import Worker
from fairveil.pipeline.registry import methods_of
from fairveil.plan import Plan


class Comparison:
    """`of` is all that its points have in common, and `first` the plan that they are around.

    Once the user has stopped it, or it has failed, it goes on only when asked.
    """

    def __init__(self, of: object, first: Plan) -> None:
        self.of, self.first, self.own = of, first, methods_of(first).privacy
        self.worker: Worker[Point] | None = None
        self._points: list[Point] = []
        self._whole = self._of_all = self._stopped = False
        self._asked: object = None

    @property
    def points(self) -> list[Point]:
        return [*self._points, *(self.worker.results if self.worker else ())]

    @property
    def running(self) -> bool:
        return bool(self.worker and self.worker.running)

    @property
    def error(self) -> str:
        return self.worker.error if self.worker else ""

    @property
    def whole(self) -> bool:
        return self._whole or (self._of_all and not self.running and not self.error)

    def point_of(self, plan: Plan) -> Point | None:
        wanted = sections_of(plan)
        return next((one for one in self.points if (one.privacy, one.fairness) == wanted), None)

    def is_due(self, plan: Plan) -> bool:
        """Whether there is work that should start unasked. What has failed is not tried again."""
        if self.running:
            return False
        if self.point_of(plan) is None:
            return self._asked != sections_of(plan) or not (self.error or self._stopped)
        return not (self.whole or self._stopped or self.error)

    def go_on(self, table: str, plan: Plan, seed: int, folder: Path, *, asked: bool) -> None:
        """A choice that the user made by hand comes first, and alone."""
        self.pause()
        self._stopped &= not asked
        if not self._points:
            self.first, self.own = plan, methods_of(plan).privacy
        self._of_all = not self._stopped and (not self._points or self.point_of(plan) is not None)
        self._asked = sections_of(plan)
        around = self.first if self._of_all else plan
        task = partial(trade_off, table, around, seed, self._points, others=self._of_all)
        self.worker = Worker(task, folder)

    def pause(self) -> None:
        if self.worker:
            self._whole = self.whole
            self.worker.discard()
            self._points, self.worker, self._of_all = self.points, None, False

    def stop(self) -> None:
        self.pause()
        self._stopped = True
