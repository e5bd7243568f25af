"""A release as the page hands it over: two archives, and the report to read and print."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairveil.errors import GuaranteeError
from fairveil.jobs.release import release
from fairveil.jobs.writing.ownership import PAGE, PRIVATE, PUBLIC
from fairveil.page.worker import Worker
from fairveil.plan import Plan
from fairveil.plan.editing import Keys
from fairveil.progress import step
from fairveil.results import ReleaseRecord

_NAMES = {PUBLIC: "TO-SHARE-public-data", PRIVATE: "DO-NOT-SHARE-private-evidence"}


def release_into(folder: Path, table: str, plan: Plan, seed: int) -> Iterator[ReleaseRecord]:
    try:
        report = release(table, plan, out=folder / "release", seed=seed).report
    except GuaranteeError as refusal:
        report = refusal.report
    with step("Packing the downloads"):
        for part in (PUBLIC, PRIVATE) if report["passed"] else (PRIVATE,):
            shutil.make_archive(str(folder / part), "zip", folder / "release", part)
    yield report._record


class Made(NamedTuple):
    inputs: object
    keys: Keys


class Attempt:
    """`of` is all that it was made from. It is `handed_out` once its table has been downloaded."""

    def __init__(
        self, number: int, of: Made, folder: Path, table: str, plan: Plan, seed: int
    ) -> None:
        self.number, self.of, self.handed_out = number, of, False
        self.worker = Worker(partial(release_into, folder, table, plan, seed), folder)

    @property
    def record(self) -> ReleaseRecord | None:
        return next(iter(self.worker.results), None)

    @property
    def report(self) -> Path:
        return self.worker.folder / "release" / PRIVATE / PAGE

    def archive(self, part: str) -> Path:
        return self.worker.folder / f"{part}.zip"

    def archive_name(self, part: str) -> str:
        """Two archives of one release end alike. No name tells of the source."""
        assert self.record
        return f"{_NAMES[part]}-{self.record.provenance.created[:10]}-{self.number}.zip"
