"""All that the page knows. It lives in the server, so a reload of the page loses nothing."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairveil.jobs.provenance import choose_seed
from fairveil.jobs.trade_off.trying import common_to_all
from fairveil.page.comparing import Comparison
from fairveil.page.draft import Draft, Place
from fairveil.page.releasing import Attempt, Made
from fairveil.page.uploads import Uploads
from fairveil.plan.editing import Keys


class Workspace:
    """`refusal` is why the last request did nothing. `earlier` are releases that were handed out.

    One seed serves every run, so the release is the one that was chosen, and trying again does not
    roll the dice anew.
    """

    def __init__(self, folder: Path) -> None:
        self._lock = threading.Lock()
        self.uploads = Uploads(folder)
        self.draft = Draft(self.uploads)
        self.seed = choose_seed(None)
        self.refusal: tuple[Place, list[str]] = Place(), []
        self.attempt: Attempt | None = None
        self.earlier: list[Attempt] = []
        self._comparison: Comparison | None = None
        self._numbers = itertools.count(1)

    def open(self, table: str, keys: Keys | None = None) -> None:
        self._pause_comparing()
        self.put_aside()
        self.draft.open(table, keys)

    @contextmanager
    def held(self) -> Iterator[None]:
        """For one request at a time."""
        with self._lock:
            self.draft.follow_file()
            yield

    def _inputs(self) -> object:
        return self.draft.table, self.draft.stamp, self.seed, dict(self.uploads.named)

    @property
    def comparison(self) -> Comparison:
        """That of the plan as it stands. InputError, if the plan cannot be run."""
        plan = self.draft.plan()
        of = self._inputs(), common_to_all(plan)
        if self._comparison is None or self._comparison.of != of:
            self._pause_comparing()
            self._comparison = Comparison(of, plan)
        return self._comparison

    def compare(self, *, asked: bool) -> None:
        comparison, plan = self.comparison, self.draft.plan()
        if asked or comparison.is_due(plan):
            folder = self.uploads.new_folder()
            comparison.go_on(str(self.draft.table), plan, self.seed, folder, asked=asked)

    def _pause_comparing(self) -> None:
        if self._comparison:
            self._comparison.pause()

    def release(self) -> None:
        plan, folder = self.draft.plan(), self.uploads.new_folder()
        self._pause_comparing()
        self.put_aside()
        of = Made(self._inputs(), self.draft.keys)
        self.attempt = Attempt(
            next(self._numbers), of, folder, str(self.draft.table), plan, self.seed
        )

    def is_current(self, attempt: Attempt) -> bool:
        return attempt.of == (self._inputs(), self.draft.keys)

    def may_hand_out(self, attempt: Attempt) -> bool:
        return bool(attempt.record and attempt.record.passed) and self.is_current(attempt)

    def put_aside(self) -> None:
        """The evidence for a table that was handed out stays. Any other attempt is removed."""
        if self.attempt and self.attempt.handed_out:
            self.earlier.append(self.attempt)
        elif self.attempt:
            self.attempt.worker.discard()
        self.attempt = None

    def close(self) -> None:
        self._pause_comparing()
        for attempt in filter(None, [self.attempt, *self.earlier]):
            attempt.worker.discard()
