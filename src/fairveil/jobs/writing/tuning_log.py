"""The trials that `tune` has finished, kept on disk so that an interrupted run can go on."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import tempfile
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from fairveil.errors import InputError
from fairveil.jobs.provenance import choose_seed
from fairveil.jobs.writing.output import PathLike, write_text
from fairveil.jobs.writing.ownership import starts_with
from fairveil.pipeline.source import Source
from fairveil.search.records import PlanTrial


class TuningLog:
    """A hidden file beside `out`. Its first line says which table, plan and seed it is of."""

    def __init__(self, out: PathLike | None, source: Source, seed: int | None) -> None:
        hierarchies = [hierarchy.paths for hierarchy in source.treatments.hierarchies.values()]
        about = [version("fairveil"), source.digest, source.plan.to_dict(), hierarchies]
        self.about = hashlib.sha256(json.dumps(about).encode()).hexdigest()
        self.path = None if out is None else _beside(Path(out).resolve())
        self.trials: list[PlanTrial] = []
        lines = []
        if self.path and os.path.lexists(self.path):
            if self.path.is_symlink() or not starts_with(self.path, b'{"about": '):
                raise InputError(f"{self.path} is not a log of tune's. Move it away.")
            with contextlib.suppress(OSError, ValueError), self.path.open(encoding="utf-8") as file:
                for line in file:
                    lines.append(json.loads(line))
        if lines and lines[0]["about"] == self.about and seed in (None, lines[0]["seed"]):
            seed, self.trials = lines[0]["seed"], [PlanTrial(**line) for line in lines[1:]]
        self.seed = choose_seed(seed)

    def add(self, trial: PlanTrial) -> None:
        self.trials.append(trial)
        if self.path is None:
            return
        lines = [{"about": self.about, "seed": self.seed}, *map(asdict, self.trials)]
        # Replaced whole, so that an interrupt while writing costs no earlier trial.
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fairveil-", dir=self.path.parent) as folder:
                (fresh := Path(folder, "log")).touch(0o600)
                write_text(fresh, "".join(json.dumps(line) + "\n" for line in lines))
                fresh.replace(self.path)
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror}.") from None

    def close(self) -> None:
        if self.path:
            self.path.unlink(missing_ok=True)


def _beside(out: Path) -> Path:
    return out.with_name(f".{out.name}.tuning")
